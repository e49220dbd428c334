"""Sleeping until work is due or announced."""

import asyncio
from contextlib import suppress

from pricewire.core import clock

# Signals between processes may be lost, so look now and then anyway.
_LONGEST_SLEEP = 10.0


async def wait_until(due_at: float | None, wake: asyncio.Event) -> None:
    seconds = _LONGEST_SLEEP if due_at is None else min(due_at - clock.now(), _LONGEST_SLEEP)
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await wake.wait()
