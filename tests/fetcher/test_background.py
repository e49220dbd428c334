import asyncio
import os
import sys

import psutil
import pytest

from pricewire.fetcher import background
from tests.fetcher.rig import open_rig, read_rightly
from tests.fetcher.shops import Ajax, Shop
from tests.fetcher.test_service import held_until
from tests.support import eventually

pytestmark = pytest.mark.skipif(os.cpu_count() < 2 or sys.platform == "win32", reason="it gets no second process")


@pytest.fixture(autouse=True)
def always_busy(monkeypatch):
    monkeypatch.setattr(background, "BUSY_SHARE", 0)
    monkeypatch.setattr(background, "BUSY_SECONDS", 0.1)
    # The other tests keep every core busy.
    monkeypatch.setattr(background, "NICENESS", 1)
    monkeypatch.setattr(background, "LONGEST_SILENCE", 30)


def children():
    running = (child for child in psutil.Process().children() if child.status() != "zombie")
    return [child for child in running if "fetcher.background" in " ".join(child.cmdline())]


async def in_use(rig, shop):
    """The process, once it has fetched a page after a view."""
    port = int(shop.url(shop.products[0]).split("/")[2].partition(":")[2])
    assert (await rig.read(shop.url(shop.products[0]), urgent=True)).status == "ok"

    async def has_fetched():
        await read_rightly(rig, shop, shop.products[:1])
        return [child for child in children() if any(port in one.raddr for one in child.net_connections())]

    return (await eventually(has_fetched))[0]


async def test_beside_views_other_checks_move_to_a_process_that_keeps_the_pace_and_yields_the_cores():
    async with open_rig() as rig, Shop().open() as shop, Ajax().open() as ajax:
        child = await in_use(rig, shop)
        rig.paced, rig.calls = True, []
        assert await read_rightly(rig, ajax, ajax.products[:1] * 2) == ["browser", "replay"]
        assert {kind for kind, _ in rig.calls} == {"robots", "permit", "sent"}
        family = [child, *child.children(recursive=True)]
        assert len(family) > 2
        assert child.nice() > psutil.Process().nice()
    await eventually(lambda: not any(one.is_running() and one.status() != "zombie" for one in family))


async def test_without_views_none_is_started_and_an_idle_one_ends(monkeypatch):
    monkeypatch.setattr(background, "IDLE_SECONDS", 1)
    async with open_rig(browser_pages=0) as rig, Shop().open() as shop:
        until = asyncio.get_running_loop().time() + 3 * background.BUSY_SECONDS
        while asyncio.get_running_loop().time() < until:
            await read_rightly(rig, shop, shop.products[:1])
        assert not children()
        await in_use(rig, shop)
        await eventually(lambda: not children())


@pytest.mark.parametrize("fault", [psutil.Process.kill, psutil.Process.suspend])
async def test_if_it_dies_or_starves_its_leases_are_given_back_and_checks_go_on(fault, monkeypatch):
    monkeypatch.setattr(background, "CLOSING_SECONDS", 0)
    async with open_rig(browser_pages=0) as rig, Shop().open() as shop:
        child = await in_use(rig, shop)
        before = shop.hits("/p/")
        held = asyncio.create_task(rig.read(held_until(asyncio.Event(), shop)))
        await eventually(lambda: shop.hits("/p/") != before)
        monkeypatch.setattr(background, "LONGEST_SILENCE", 0.5)
        fault(child)
        await eventually(lambda: rig.released)
        held.cancel()
        await read_rightly(rig, shop, shop.products[1:2])
