"""What tests share: waiting for conditions, a running Pricewire, and small real servers around it."""

import asyncio
import inspect


async def eventually(condition, timeout=60.0):
    """Wait until `condition()` (sync or async) gives something true, and return that."""
    deadline = asyncio.get_running_loop().time() + timeout
    while True:
        outcome = condition()
        if inspect.isawaitable(outcome):
            outcome = await outcome
        if outcome:
            return outcome
        if asyncio.get_running_loop().time() > deadline:
            raise AssertionError(f"still {outcome!r} after {timeout} s")
        await asyncio.sleep(0.02)
