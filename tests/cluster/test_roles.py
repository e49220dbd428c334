"""`pricewire run`, as an operator uses it."""

import asyncio
import json

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Site

from pricewire.bus.topics import PRICE_EVENTS
from pricewire.core.errors import SettingsError, Unavailable
from pricewire.core.settings import load_settings
from pricewire.runtime.roles import Role
from pricewire.server.roles import require_cluster, run_role
from tests.cluster.rig import read_raw, role_processes
from tests.support import eventually
from tests.support.server import DEFAULTS, Client, free_port, make_settings, run_cli

KAFKA = {"kafka_bootstrap": "127.0.0.1:9"}  # only checked, never reached


@pytest.fixture
async def page():
    async def kettle(_request):
        offer = {"@type": "Offer", "price": "19.90", "priceCurrency": "EUR"}
        markup = json.dumps({"@type": "Product", "name": "Kettle", "offers": offer})
        body = f'<h1>Kettle</h1><script type="application/ld+json">{markup}</script><p class="price">19.90 €</p>'
        return web.Response(text=body, content_type="text/html")

    app = web.Application()
    app.router.add_get("/kettle", kettle)
    async with Site(app, host="127.0.0.1") as site:
        yield str(site.make_url("/kettle"))


async def answers(api, path):
    try:
        return (answer := await api.request("GET", path)).status == 200 and answer.body
    except aiohttp.ClientError:
        return False


@pytest.mark.cluster
@pytest.mark.timeout(400)
@pytest.mark.slow
async def test_roles_start_in_any_order_in_one_folder_and_stop_cleanly(home, cluster, page):
    async with (
        role_processes(home, **cluster, api_key="", browser_pages=0) as start,
        aiohttp.ClientSession() as session,
    ):
        port = free_port()
        # It needs no database, and learns the topics' prefix from the server.
        fetcher = await start("fetcher", "--port", port, database_url="", kafka_topic_prefix="")
        others = [await start("ingest"), await start("scheduler", "--port", 0)]
        await eventually((home / "server.address").exists, 200)
        api = Client(session, (home / "server.address").read_text(), (home / "admin.key").read_text().strip())
        probe = Client(session, f"http://127.0.0.1:{port}", None)
        await eventually(lambda: answers(probe, "/healthz"), 200)

        assert (await api.fresh_price(page))["price"] == "19.90"
        assert 'pricewire_fetches_total{status="ok",via="http"} 1.0' in await probe.get("/metrics")
        (record,) = await eventually(lambda: asyncio.to_thread(read_raw, cluster, PRICE_EVENTS.name))
        event = json.loads(record.value)
        assert (event["type"], event["url"], record.key) == ("offer.first_seen", page, str(event["offer_id"]).encode())

        (listed,) = (await api.get("/v1/fetchers"))["fetchers"]
        await api.call("PATCH", f"/v1/fetchers/{listed['name']}", {"directive": "stop"})
        assert await fetcher.wait() == 0
        for process in others:
            process.terminate()
        assert [await process.wait() for process in others] == [0, 0]
        assert not [process for process in (fetcher, *others) if "Traceback" in process.log.read_text()]


@pytest.mark.cluster
@pytest.mark.parametrize("database", ["sqlite", "postgres"])
async def test_serve_works_on_kafka_with_either_database(pricewire, cluster, kafka, database, page):
    roles = [Role.SCHEDULER, Role.FETCHER, Role.INGEST]
    async with pricewire(roles=roles, **cluster if database == "postgres" else kafka, browser_pages=0) as api:
        assert (await api.fresh_price(page))["price"] == "19.90"


@pytest.mark.cluster
async def test_a_fetcher_refuses_a_server_that_does_not_read_kafka(pricewire, home, kafka):
    async with pricewire(roles=[Role.SCHEDULER]) as api:
        with pytest.raises(SettingsError, match="has no PRICEWIRE_KAFKA_BOOTSTRAP"):
            await run_role(make_settings(home, **kafka, server=api.address), Role.FETCHER, "127.0.0.1", None)


@pytest.mark.slow
async def test_an_unreachable_back_end_is_named(home):
    nowhere = f"127.0.0.1:{free_port()}"
    url = f"postgresql://someone:hush@{nowhere}/prices?password=hush"
    done = await run_cli(home, "run", "ingest", database_url=url, kafka_bootstrap=nowhere)
    assert (done.returncode, "hush" in done.stderr, done.stderr.count("\n")) == (1, False, 1)
    assert "PRICEWIRE_DATABASE_URL" in done.stderr
    with pytest.raises(Unavailable, match=f"{nowhere} .PRICEWIRE_KAFKA_BOOTSTRAP"):
        await run_role(
            make_settings(home, kafka_bootstrap=nowhere, server=f"http://{nowhere}"), Role.FETCHER, "127.0.0.1", None
        )


async def test_a_role_without_the_clusters_settings_exits_with_2(home):
    done = await run_cli(home, "run", "scheduler")
    assert done.returncode == 2
    assert "PRICEWIRE_DATABASE_URL and PRICEWIRE_KAFKA_BOOTSTRAP" in done.stderr


@pytest.mark.parametrize(
    ("role", "settings", "named"),
    [
        ("ingest", KAFKA, "PRICEWIRE_DATABASE_URL"),
        ("crawler", KAFKA | {"database_url": "sqlite:///prices.db"}, "PRICEWIRE_DATABASE_URL"),
        ("observers", {"database_url": "postgresql:///prices"}, "PRICEWIRE_KAFKA_BOOTSTRAP"),
        ("fetcher", {}, "PRICEWIRE_KAFKA_BOOTSTRAP"),
        ("fetcher", KAFKA | {"server": "http://one:8750,two:8750"}, "PRICEWIRE_SERVER"),
        ("fetcher", {"kafka_bootstrap": "kafka://one:9092"}, "PRICEWIRE_KAFKA_BOOTSTRAP"),
        ("fetcher", {"kafka_bootstrap": "one:9092,two:99999"}, "two:99999"),
        ("fetcher", KAFKA | {"kafka_security": "SASL_SSL", "kafka_username": "u"}, "PRICEWIRE_KAFKA_PASSWORD"),
        ("fetcher", KAFKA | {"kafka_password": "p"}, "PRICEWIRE_KAFKA_SECURITY"),
        ("fetcher", KAFKA | {"kafka_ca_file": __file__}, "PRICEWIRE_KAFKA_SECURITY"),
        ("fetcher", KAFKA | {"kafka_security": "SSL", "kafka_key_file": __file__}, "PRICEWIRE_KAFKA_CERT_FILE"),
        ("fetcher", KAFKA | {"kafka_topic_prefix": "a b"}, "PRICEWIRE_KAFKA_TOPIC_PREFIX"),
    ],
)
def test_settings_that_cannot_work_together_are_refused_by_name(home, role, settings, named):
    with pytest.raises(SettingsError, match=named):
        require_cluster(load_settings(home=home, **DEFAULTS | settings), Role(role))
