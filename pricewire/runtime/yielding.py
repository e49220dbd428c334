"""Letting background work give way."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_REST_PER_SECOND_WORKED = 4
_FIRST_SAMPLE_SECONDS, _LONGEST_SAMPLE_SECONDS = 0.002, 0.05


@asynccontextmanager
async def yielding_cpu(longest: float) -> AsyncIterator[None]:
    """After the block, sleep for as long as the rest of this process keeps the CPU busy, up to `longest` seconds.

    Price checks then go first. Meanwhile messages pile up into larger batches, which cost less for each.
    """
    started = time.monotonic()
    yield
    rest = min(longest, _REST_PER_SECOND_WORKED * (time.monotonic() - started))
    sample = _FIRST_SAMPLE_SECONDS
    while rest > 0:
        used, pause = time.process_time(), min(rest, sample)
        await asyncio.sleep(pause)
        rest = rest - pause if time.process_time() - used > pause / 4 else 0
        sample = min(4 * sample, _LONGEST_SAMPLE_SECONDS)
