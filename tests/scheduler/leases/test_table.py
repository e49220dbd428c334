"""The lease state machine under any order of events: no slot leaks, and no shop is asked too much."""

import asyncio
import time

from hypothesis import given, settings
from hypothesis import strategies as st

from pricewire.core import clock
from pricewire.core.messages.leases import Robots
from pricewire.core.settings import Settings
from pricewire.scheduler.leases.ready_queues import Board
from pricewire.scheduler.leases.table import Ledger

STEPS = st.lists(
    st.tuples(st.sampled_from(["lend", "lend", "permit", "cancel", "sent", "close", "beat"]), st.integers(0, 11)),
    max_size=60,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(STEPS, st.sampled_from([0, 1e-9]), st.integers(1, 3))
def test_slots_are_accounted_for_whatever_happens(steps, delay, concurrency):
    asyncio.run(play(steps, Board(Settings(shop_delay=delay, shop_concurrency=concurrency)), concurrency))


async def play(steps, board, concurrency):
    ledger, now = Ledger(board, epoch=1, lease_seconds=30), clock.now()
    shops = [board.shop(name) for name in ("a.example", "b.example")]
    for shop in shops:
        shop.set_robots(Robots(), now)
    leases, asking = [], []
    for step, choice in steps:
        shop, token = shops[choice % 2], leases[choice % len(leases)].token if leases else "none"
        if step == "lend" and shop.room(now):
            leases.append(ledger.lend("one", shop, now, purpose="price", url="", offer_id=len(leases)))
        elif step == "permit":
            asking.append(asyncio.ensure_future(ledger.permit(token, shop)))
        elif step == "cancel" and asking:
            asking[choice % len(asking)].cancel()
        elif step == "sent":
            ledger.sent(token)
        elif step == "beat":
            ledger.extend([token], time.monotonic() + 20)
            assert token not in [loan.lease.token for loan in ledger.expired(time.monotonic() + 45)]
        elif step == "close":
            finish(board, ledger, token)
        await asyncio.sleep(0)
        for shop in shops:
            holders = [loan for loan in ledger.loans.values() if loan.permit_shop is shop]
            assert shop.pace.in_flight == len(holders) <= concurrency
            assert sum(loan.unsent for loan in holders) == shop.pace.awaiting_send
            assert shop.lent == len(shop.busy_offers) <= concurrency
    for loan in ledger.expired(time.monotonic() + clock.HOUR):
        finish(board, ledger, loan.lease.token)
    await asyncio.wait_for(asyncio.gather(*asking, return_exceptions=True), 10)
    board.close()
    assert all(shop.room(now) and not shop.pace.in_flight for shop in shops)
    assert [lease.sequence for lease in leases] == sorted({lease.sequence for lease in leases})


def finish(board, ledger, token):
    if loan := ledger.close(token):
        ledger.free(loan)
        board.review(loan.shop)
