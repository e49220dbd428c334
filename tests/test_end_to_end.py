"""The whole loop through the real parts: a process, a browser, shops and a webhook."""

import json
import signal
import socket
from contextlib import asynccontextmanager
from decimal import Decimal

import psutil
import pytest
from aiohttp import web
from standardwebhooks import Webhook

from tests.support import eventually
from tests.support.server import free_port, pricewire_process, run_cli


@asynccontextmanager
async def webhook():
    deliveries = []

    async def receive(request):
        deliveries.append((await request.read(), dict(request.headers)))
        return web.Response()

    runner = web.ServerRunner(web.Server(receive))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield f"http://127.0.0.1:{runner.addresses[0][1]}/", deliveries
    await runner.cleanup()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
async def test_a_browse_event_leads_to_a_signed_alert_across_a_restart(home, shops, stop):
    url = shops.ajax.url("headphones")
    async with webhook() as (target, deliveries):
        async with pricewire_process(home) as api:
            await api.browse(url)
            await eventually(lambda: api.history(url))
            assert (await api.get("/v1/price", url=url))["via"] == "browser"
            alert = await api.post("/v1/alerts", {"url": url, "below": "150.00", "notify": [target]})
            browser = psutil.Process(api.process.pid).children(recursive=True)
            api.process.send_signal(stop)
            assert await api.process.wait() == (-stop if stop == signal.SIGKILL else 0)
            assert browser
            await eventually(lambda: not any(map(is_alive, browser)))

        shops.ajax.set_price("headphones", Decimal("139.00"))
        async with pricewire_process(home) as api:
            trace = (await api.browse(url, max_age=0))["trace"]
            await eventually(lambda: deliveries)
            assert [point["price"] for point in await api.history(url)] == ["179.99", "139.00"]

    fired = Webhook(alert["secret"]).verify(*deliveries[0])
    assert fired["type"] == "alert.fired"
    assert [fired["data"][name] for name in ("url", "previous_price", "price")] == [url, "179.99", "139.00"]
    log = (home / "serve.log").read_text()
    assert "Traceback" not in log
    assert alert["secret"] not in log
    assert len([line for line in log.splitlines() if trace in line]) >= 3  # the view, the change and the alert


async def test_check_reads_each_kind_of_shop_in_order_and_stores_nothing(home, shops):
    urls = [shop.url("headphones") for shop in shops]
    failing = [
        shops.static.url("nothing"),
        f"{shops.static.origin}/assets/lamp.svg",
        f"http://127.0.0.1:{free_port()}/",
    ]
    done = await run_cli(home, "check", *urls, *failing, "--json")
    readings = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert [found["url"] for found in readings] == [*urls, *failing]
    assert [found["price"] for found in readings[:3]] == [str(shop.price("headphones")) for shop in shops]
    assert [found["status"] for found in readings[3:]] == ["gone", "error", "error"]
    assert "svg" in readings[4]["detail"]
    assert not home.exists()


async def test_check_applies_stored_rules_with_and_without_the_server(home, shops, pricewire):
    url = shops.static.url("headphones")
    async with pricewire() as api:
        await api.call("PATCH", f"/v1/shops/{url.split('/')[2]}", {"rule": {"price": {"css": "#nowhere"}}})
        through_server = await run_cli(home, "check", url)
        assert (await api.get("/v1/status"))["offers"] == 0
    for done in (through_server, await run_cli(home, "check", url)):
        assert (done.returncode, "rule no longer matches" in done.stdout) == (1, True), done


async def test_the_demo_ends_with_an_alert_and_leaves_the_users_data_alone(home):
    done = await run_cli(home, "demo", "--once", database_url=f"sqlite:///{home}/mine.db", allow_networks="")
    assert done.returncode == 0, done.stderr
    assert all(word in done.stdout for word in ("viewed", "fetched", "dropped", "alerted"))
    assert not home.exists()


@pytest.mark.slow
async def test_a_start_that_cannot_work_names_its_cause(home, tmp_path, pricewire):
    (tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        in_use = await run_cli(home, "serve", "--port", taken.getsockname()[1])
    async with pricewire(roles=()):
        locked = await run_cli(home, "serve", "--port", 0)
    for done, status, cause in [
        (in_use, 1, "already in use"),
        (locked, 1, "already using the data folder"),
        (await run_cli(tmp_path / "file" / "home", "serve", "--port", 0), 2, "cannot write to the data folder"),
        (await run_cli(home, "serve", shop_delay="soon"), 2, "PRICEWIRE_SHOP_DELAY"),
        (await run_cli(home, "check", "lamp"), 2, "not a URL"),
    ]:
        assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (status, True, False), done.stderr
