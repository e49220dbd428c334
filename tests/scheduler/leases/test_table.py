"""The lease state machine under any order of events: no slot leaks, and no shop is asked too much."""

import asyncio
import time

from hypothesis import given, settings
from hypothesis import strategies as st

from pricewire.core import clock
from pricewire.core.messages.leases import Robots
from pricewire.core.settings import Settings
from pricewire.scheduler.leases.ready_queues import ReadyQueues
from pricewire.scheduler.leases.table import LeaseTable

STEPS = st.lists(
    st.tuples(st.sampled_from(["lend", "lend", "permit", "cancel", "sent", "close", "beat"]), st.integers(0, 11)),
    max_size=60,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(STEPS, st.sampled_from([0, 1e-9]), st.integers(1, 3))
def test_slots_are_accounted_for_whatever_happens(steps, delay, concurrency):
    asyncio.run(play(steps, ReadyQueues(Settings(shop_delay=delay, shop_concurrency=concurrency)), concurrency))


async def play(steps, queues, concurrency):
    table, now = LeaseTable(queues, epoch=1, lease_seconds=30), clock.now()
    shops = [queues.shop(name) for name in ("a.example", "b.example")]
    for shop in shops:
        shop.set_robots(Robots(), now)
    leases, asking = [], []
    for step, choice in steps:
        shop, token = shops[choice % 2], leases[choice % len(leases)].token if leases else "none"
        if step == "lend" and shop.room(now):
            leases.append(table.lend("one", shop, now, purpose="price", url="", offer_id=len(leases)))
        elif step == "permit":
            asking.append(asyncio.ensure_future(table.permit(token, shop)))
        elif step == "cancel" and asking:
            asking[choice % len(asking)].cancel()
        elif step == "sent":
            table.sent(token)
        elif step == "beat":
            table.extend([token], time.monotonic() + 20)
            assert token not in [active.lease.token for active in table.expired(time.monotonic() + 45)]
        elif step == "close":
            finish(queues, table, token)
        await asyncio.sleep(0)
        for shop in shops:
            holders = [active for active in table.active.values() if active.permit_shop is shop]
            assert shop.pace.in_flight == len(holders) <= concurrency
            assert sum(active.unsent for active in holders) == shop.pace.awaiting_send
            assert shop.lent == len(shop.busy_offers) <= concurrency
    for active in table.expired(time.monotonic() + clock.HOUR):
        finish(queues, table, active.lease.token)
    await asyncio.wait_for(asyncio.gather(*asking, return_exceptions=True), 10)
    queues.close()
    assert all(shop.room(now) and not shop.pace.in_flight for shop in shops)
    assert [lease.sequence for lease in leases] == sorted({lease.sequence for lease in leases})


def finish(queues, table, token):
    if active := table.close(token):
        table.free(active)
        queues.refresh(active.shop)
