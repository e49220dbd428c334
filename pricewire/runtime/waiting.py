"""Sleeping until work is due or announced."""

import asyncio

from pricewire.core import clock

# Signals between processes may be lost, so no wait is longer than this.
_MAX_SLEEP_SECONDS = 10.0


async def wait_until(due_at: float | None, *wakers: asyncio.Event) -> None:
    """Return at `due_at`, or once one of the events is set, or after a while in any case."""
    seconds = _MAX_SLEEP_SECONDS if due_at is None else min(due_at - clock.now(), _MAX_SLEEP_SECONDS)
    waits = [asyncio.create_task(waker.wait()) for waker in wakers]
    try:
        await asyncio.wait(waits, timeout=max(seconds, 0), return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
