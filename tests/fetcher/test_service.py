import asyncio
import os
import signal
import sys

import aiohttp
import psutil
import pytest

from pricewire.core.control import Directive, Heartbeat, TakeLeases
from pricewire.core.errors import SettingsError, Unavailable
from pricewire.fetcher.service import Fetcher
from pricewire.net.guard import AddressGuard
from pricewire.net.proxy import CAUSE_HEADER, guard_proxy
from tests.fetcher.rig import Rig, loopback_settings, open_rig, read_rightly
from tests.fetcher.shops import Product, Shop, html, serving
from tests.support import eventually
from tests.support.server import free_port


def held_until(event, shop):
    async def page(request):
        await event.wait()
        return shop.page(shop.products[0], request)

    shop.overrides["/p/kettle"] = page
    return shop.url(shop.products[0])


async def test_told_to_stop_it_finishes_its_work_first():
    rig, answer = Rig(), asyncio.Event()
    async with Shop().open() as shop:
        fetcher = asyncio.create_task(Fetcher(loopback_settings(browser_pages=0), rig, rig.publish).run())
        reading = asyncio.create_task(rig.read(held_until(answer, shop)))
        await eventually(lambda: shop.hits("/p/"))
        rig.directive = Directive.STOP
        await eventually(lambda: rig.beats and rig.beats[-1].tokens == ("1",))
        answer.set()
        await fetcher
        assert (await reading).status == "ok"
    assert not rig.released


async def test_cancelled_it_gives_its_leases_back():
    async with Shop().open() as shop:
        async with open_rig(browser_pages=0) as rig:
            reading = asyncio.create_task(rig.read(held_until(asyncio.Event(), shop)))
            await eventually(lambda: shop.hits("/p/"))
        reading.cancel()
    assert rig.released == ["1"]


async def test_it_outlasts_a_scheduler_that_is_away():
    def failing_once(call):
        refused = set()

        async def flaky(message):
            if isinstance(message, Heartbeat | TakeLeases | list) and type(message) not in refused:
                refused.add(type(message))
                raise Unavailable("restarting")
            return await call(message)

        return flaky

    rig = Rig()
    rig.call, rig.publish = failing_once(rig.call), failing_once(rig.publish)
    async with open_rig(rig, browser_pages=0), Shop().open() as shop:
        await read_rightly(rig, shop, shop.products[:1])


def test_a_browser_that_does_not_exist_is_a_wrong_setting(tmp_path):
    with pytest.raises(SettingsError, match="PRICEWIRE_BROWSER"):
        Fetcher(loopback_settings(browser=tmp_path / "chromium"), Rig(), Rig().publish)


def workers():
    children = psutil.Process().children()
    return [
        child for child in children if child.status() != "zombie" and "fetcher.workers" in " ".join(child.cmdline())
    ]


@pytest.mark.skipif(os.cpu_count() < 2, reason="one core gets no processes")
async def test_a_backlog_of_pages_is_read_in_processes_whose_death_loses_nothing():
    async with Shop().open() as shop:
        shop.products = [Product(n, f"item-{n}", 1000 + n) for n in range(30)]

        async def read_all():
            await asyncio.gather(*(read_rightly(rig, shop, [product]) for product in shop.products))
            return workers()

        async with open_rig(browser_pages=0) as rig:
            (await eventually(read_all))[0].kill()
            await read_all()
    assert not workers()


RENDER_AND_WAIT = """
import asyncio
from tests.fetcher.rig import open_rig
from tests.fetcher.shops import Ajax
async def main():
    async with open_rig(render_timeout=60) as rig, Ajax().open() as shop:
        print("read by", (await rig.read(shop.url(shop.products[0]))).via, flush=True)
        await asyncio.Future()
asyncio.run(main())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
@pytest.mark.parametrize("stop", [lambda pid: os.kill(pid, signal.SIGKILL), lambda pid: os.killpg(pid, signal.SIGINT)])
async def test_no_browser_outlives_the_process(request, stop):
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.DEVNULL}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", RENDER_AND_WAIT, cwd=request.config.rootpath, start_new_session=True, **pipes
    )
    while (line := await process.stdout.readline()) != b"read by browser\n":
        assert line
    family = psutil.Process(process.pid).children(recursive=True)
    stop(process.pid)
    await process.wait()

    def alive(member):
        try:
            return member.status() != "zombie"
        except psutil.NoSuchProcess:
            return False

    assert len(family) > 2
    await eventually(lambda: not any(map(alive, family)))


async def test_the_guard_s_proxy_forwards_tunnels_and_refuses():
    async def echo(request):
        return html(f"{request.method} {request.path_qs} {await request.text()}")

    async def tunnel(origin):
        reader, writer = await asyncio.open_connection(*proxy.removeprefix("http://").split(":"))
        writer.write(f"CONNECT {origin[7:]} HTTP/1.1\r\n\r\nGET /in HTTP/1.0\r\n\r\n".encode())
        answer = await reader.read()
        writer.close()
        return answer

    guard = AddressGuard(loopback_settings().allow_networks)
    async with (
        guard_proxy(guard) as proxy,
        serving(echo) as allowed,
        serving(echo, "127.0.0.2") as barred,
        aiohttp.ClientSession(proxy=proxy) as session,
    ):
        assert await (await session.post(f"{allowed}/a?b=c", data="body")).text() == "POST /a?b=c body"
        assert (await session.get(barred)).headers[CAUSE_HEADER] == "refused"
        assert (await session.get(f"http://127.0.0.1:{free_port()}")).headers[CAUSE_HEADER] == "unreachable"
        assert (await tunnel(allowed)).endswith(b"GET /in ")
        assert (await tunnel(barred)).startswith(b"HTTP/1.1 403")
