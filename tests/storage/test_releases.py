"""What a release stored opens in this version, whole."""

import json
import tarfile

import pytest
from sqlalchemy import create_engine, inspect

from pricewire.storage.engines import database_url, migrate
from tests.storage.record_release import RELEASES
from tests.support.scripted import WITHOUT_FETCHER, ScriptedFetcher, reading
from tests.support.server import make_settings

CACHES = {"recipes", "alembic_version"}
# A fetch cache and a retry timer: neither was a user's data.
DROPPED_COLUMNS = {"memo", "first_tried_at"}
MOVED = {
    "offers": """
        SELECT id, url, created_at, offer_plans.*, recheck_load AS appetite, rule, name, own_sku, own_price,
        own_currency FROM offers JOIN offer_plans ON offer_plans.offer_id = id
        LEFT JOIN list_entries ON list_entries.offer_id = id AND person = 'admin'
        LEFT JOIN offer_rules ON offer_rules.offer_id = id
    """,
    "offer_tags": "SELECT * FROM list_tags WHERE person = 'admin'",
}


@pytest.fixture(params=sorted({path.name.partition("-")[0] for path in RELEASES.iterdir()}))
def released(request, home, each_empty_database):
    """Unpacks a release's data, and gives the engine of its database."""
    with tarfile.open(
        RELEASES / f"{request.param}-{'postgres' if each_empty_database else 'sqlite'}.tar.xz"
    ) as archive:
        archive.extractall(home, filter="data")
    engine = create_engine(database_url(make_settings(home, **each_empty_database)))
    if each_empty_database:
        with engine.begin() as connection:
            connection.connection.execute((home / "postgres.sql").read_text("utf-8"))
        engine.dispose()  # the dump has emptied this connection's search path
    yield engine
    engine.dispose()


def rows(engine, query, columns=None):
    with engine.connect() as connection:
        found = connection.exec_driver_sql(query).mappings().all()
    kept = [{name: row[name] for name in columns or row if name not in DROPPED_COLUMNS} for row in found]
    return sorted(kept, key=repr)


def is_within(old, new):
    """Whether the new answer says all that the old one did."""
    if isinstance(old, dict):
        return all(name in new and is_within(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def test_the_migrations_keep_every_row(released):
    tables = set(inspect(released).get_table_names()) - CACHES
    before = {table: found for table in tables if (found := rows(released, f"SELECT * FROM {table}"))}
    assert {"offers", "history", "alerts", "deliveries", "crawl_pages", "offer_links", "api_keys"} <= before.keys()
    migrate(released.url)
    for table, old in before.items():
        assert rows(released, MOVED.get(table, f"SELECT * FROM {table}"), old[0]) == old, table


async def test_the_api_gives_the_same_answers_and_the_work_goes_on(released, pricewire, home, each_empty_database):
    answers = json.loads((home / "answers.json").read_text())
    async with pricewire(roles=WITHOUT_FETCHER, **each_empty_database) as api:
        for key, path, query, old in answers:
            new = await api.with_key(key).get(path, **query)
            for alert in old["alerts"] if path == "/v1/alerts" else ():
                del alert["title"]  # the release showed everyone the admin's name for the offer
            assert is_within(old, new), (path, old, new)

        shopper = api.with_key(answers[-1][0])
        waiting = next(alert for alert in (await shopper.get("/v1/alerts"))["alerts"] if alert["name"] == "Waits")
        (told,) = (await shopper.get("/v1/notifications"))["notifications"]
        price = await api.get("/v1/price", url=waiting["url"])
        assert price["url"] in [offer["url"] for offer in (await api.get("/v1/search", q=price["title"]))["offers"]]
        await shopper.call("PATCH", f"/v1/alerts/{waiting['id']}", {"below": price["price"]})
        await api.call("PATCH", f"/v1/shops/{price['shop']}", {"paused": False, "delay": 0})
        fetcher = ScriptedFetcher(api)
        cheaper = reading(f"{float(price['price']) - 1:.2f}", currency=price["currency"])
        await api.browse(waiting["url"], max_age=0)
        while (lease := await fetcher.take_one()).url != waiting["url"]:
            await fetcher.answer(lease, reading(status="blocked"))
        await fetcher.answer(lease, cheaper)
        (fired,) = (await shopper.get("/v1/notifications", after=told["id"], wait=60))["notifications"]
        assert (fired["alert_id"], fired["data"]["previous_price"]) == (waiting["id"], price["price"])


async def test_alerts_and_their_offers_go_to_their_keys_and_the_rest_to_the_admin(
    released, pricewire, home, each_empty_database
):
    key = json.loads((home / "answers.json").read_text())[-1][0]
    async with pricewire(roles=(), **each_empty_database) as api:
        theirs, admins = await api.with_key(key).get("/v1/me/export"), await api.get("/v1/me/export")
    assert {offer["url"] for offer in theirs["offers"]} == {alert["url"] for alert in theirs["alerts"]}
    assert not any(offer["name"] or offer["tags"] or offer["own_sku"] for offer in theirs["offers"])
    assert [(offer["name"], offer["tags"]) for offer in admins["offers"] if offer["own_sku"]] == [
        ("Küche 厨房", ["gifts"])
    ]
    assert [alert["tag"] for alert in admins["alerts"]] == ["gifts"]


def test_the_id_of_a_deleted_offer_is_not_given_out_again(released):
    with released.begin() as connection:
        last = connection.exec_driver_sql("SELECT max(id) FROM offers").scalar()
        connection.exec_driver_sql(f"DELETE FROM offers WHERE id = {last}")
    migrate(released.url)
    with released.begin() as connection:
        adding = "INSERT INTO offers (url, shop, created_at) VALUES ('https://a.example/', 'a.example', 0) RETURNING id"
        assert connection.exec_driver_sql(adding).scalar() > last
