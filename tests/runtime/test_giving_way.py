import asyncio
import time

from pricewire.runtime import tasks
from pricewire.runtime.tasks import Batcher


async def work(order, steps):
    for _ in range(steps):
        until = time.monotonic() + 0.001
        while time.monotonic() < until:
            pass
        order.append("step")
        await asyncio.sleep(0)


def recording(order):
    async def handle(items):
        order.append("batch")
        return items

    return Batcher(handle, urgent=False)


async def test_a_batch_that_is_not_urgent_waits_for_the_loop_s_other_work(monkeypatch):
    monkeypatch.setattr(tasks, "_LONGEST_GIVING_WAY", 60)
    order = []
    await asyncio.gather(recording(order).submit(1), work(order, 10))
    assert order == ["step"] * 10 + ["batch"]


async def test_it_is_not_put_off_for_ever():
    order = []
    busy = asyncio.create_task(work(order, 10**6))
    assert await recording(order).submit(1) == 1
    assert not busy.done()
    busy.cancel()
