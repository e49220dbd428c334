from decimal import Decimal

import pytest
from sqlalchemy import update

from pricewire.bus.topics import NOTICES
from pricewire.core import clock
from pricewire.core.clock import DAY
from pricewire.core.errors import NotFound
from pricewire.core.messages.notices import CurrencySettled
from pricewire.core.people import ADMIN_VIEWER
from pricewire.observers.comparison.matrix import price_matrix
from pricewire.observers.comparison.price_stats import PricePoint, lowest_and_usual
from pricewire.observers.comparison.rates import ExchangeRates, store_rates
from pricewire.observers.comparison.report import compare_offers
from pricewire.storage.sql import insert_rows, update_rows
from pricewire.storage.tables.ingest import history, readings
from pricewire.storage.tables.offers import list_entries
from tests.observers.comparison.world import gtin

RATES = ExchangeRates(base="EUR", rates={"USD": "1.25", "GBP": "0.5"})


async def kettle(world, shop, price, **fields):
    return await world.offer(shop, "Kettle", price, gtin=gtin(1), **fields)


async def test_offers_go_by_stock_then_currency_then_price(world):
    own = await kettle(world, "a", "100.00")
    sold_out = await kettle(world, "b", "5.00", availability="out_of_stock")
    unknown = await kettle(world, "c", "95.00", availability=None)
    pounds = await kettle(world, "d", "30.00", currency="GBP")
    cheaper = await kettle(world, "e", "9.50")
    unpriced = await kettle(world, "f", None, status="no_price")
    yen = await kettle(world, "g", "1", currency="JPY")
    report = await world.compare(own)
    assert [offer.offer_id for offer in report.offers] == [cheaper, own, pounds, yen, unpriced, unknown, sold_out]
    assert (report.cheapest.offer_id, report.spread, report.saving) == (cheaper, Decimal("90.50"), Decimal("90.50"))
    assert (await world.compare(pounds)).cheapest.offer_id == pounds

    await world.database.write(store_rates, RATES)
    report = await world.compare(own)
    in_stock = [(offer.offer_id, offer.comparable_price) for offer in report.offers[:4]]
    assert in_stock == [(cheaper, Decimal("9.50")), (pounds, 75), (own, 100), (yen, None)]


async def test_an_offer_that_is_unread_or_alone_is_compared_too(world):
    unread = await world.unread("a")
    report = await world.compare(unread)
    assert ([offer.status for offer in report.offers], report.cheapest, report.spread) == ([None], None, None)
    other = await kettle(world, "b", "10.00")
    await world.link(unread, other)
    report = await world.compare(unread)
    assert (report.currency, report.cheapest.offer_id, report.saving) == ("USD", other, None)
    with pytest.raises(NotFound):
        await world.database.read(compare_offers, ADMIN_VIEWER, "https://a.test/unknown", clock.now(), 300)


async def test_only_a_recent_successful_check_can_be_cheapest(world):
    own = await kettle(world, "a", "100.00")
    current = await kettle(world, "b", "90.00", priced_at=clock.now() - 1.5 * DAY)
    blocked = await kettle(world, "c", "10.00", status="blocked", priced_at=clock.now() - 60 * DAY)
    await kettle(world, "d", "20.00", status="error")
    await kettle(world, "e", "30.00", priced_at=clock.now() - 3 * DAY)
    await kettle(world, "f", "40.00", priced_at=clock.now() + DAY)
    await kettle(world, "g", "50.00", status="gone")
    await kettle(world, "h", "5.00", currency="GBP")
    await kettle(world, "i", "6.00", currency=None)
    report = await world.compare(own)
    assert (report.cheapest.offer_id, report.saving, report.spread) == (current, 10, 10)
    reasons = [None, None, "no_rate", "no_currency", "failing", "failing", "outdated", "outdated", "gone"]
    assert [offer.left_out for offer in report.offers] == reasons
    assert (await world.compare(blocked)).saving is None
    assert [event.offer_id for event in world.cheapest_events] == [current]

    def dollars(connection):
        columns, rows = price_matrix(connection)
        return next(dict(zip(columns, row, strict=True)) for row in list(rows) if "USD" in row)

    row = await world.database.read(dollars)
    assert (row["lowest"], row["cheapest_shop"], row["c.test"], row["e.test"]) == (90, "b.test", None, None)
    assert row["left_out"].startswith("c.test: its last check failed; d.test")


async def test_a_free_product_is_the_cheapest(world):
    own, free = await kettle(world, "a", "100.00"), await kettle(world, "b", "0")
    report = await world.compare(own)
    assert (report.cheapest.offer_id, report.saving, report.cheapest.lowest_30d) == (free, 100, 0)


async def test_a_currency_that_is_settled_later_is_compared_and_fires_nothing(world):
    own, unknown = await kettle(world, "a", "100.00"), await kettle(world, "b", "80.00", currency=None)
    await world.database.write(update_rows, readings, [{"offer_id": unknown, "currency": "USD"}])
    await world.publish(NOTICES, CurrencySettled(offer_id=unknown, currency="USD"))
    assert (await world.compare(own)).cheapest.offer_id == unknown
    await world.change(own, price=Decimal(99))
    assert world.cheapest_events == []
    await world.change(own, price=Decimal(70))
    assert [(event.offer_id, event.previous_price) for event in world.cheapest_events] == [(own, 80)]


async def test_unit_prices(world):
    cases = {"Cola 6 x 330 ml": ("2.51", "l"), "Napkins, 500 pieces": ("0.00994", "piece"), "Kettle": (None, None)}
    for title, expected in cases.items():
        offer = (await world.compare(await world.offer("a", title, "4.97"))).model_dump(mode="json")["offers"][0]
        assert (offer["unit_price"], offer["unit"]) == expected


async def test_a_fake_discount_shows_against_the_usual_price(world):
    offer_id = await kettle(world, "a", "100.00")
    points = [
        (400, "10", "USD", "in_stock", False),
        (200, "80", "USD", "in_stock", False),
        (35, "100", "USD", "in_stock", False),
        (20, "1", "USD", "in_stock", True),
        (12, "2", "USD", "out_of_stock", False),
        (10, "3", "JPY", "in_stock", False),
        (5, "150", "USD", "in_stock", False),
    ]
    rows = [
        {"offer_id": offer_id, "at": clock.now() - days * DAY, "price": Decimal(price), "currency": currency}
        | {"availability": availability, "struck": struck}
        for days, price, currency, availability, struck in points
    ]
    await world.database.write(insert_rows, history, rows)
    (offer,) = (await world.compare(offer_id)).offers
    assert (offer.lowest_30d, offer.usual_30d, offer.lowest_90d, offer.usual_90d) == (100, 100, 80, 80)


def test_nothing_is_usual_in_a_time_without_checks():
    points = [PricePoint(0, Decimal(5), "USD")]
    assert lowest_and_usual(points, "USD", since=100, until=50) == (None, None)
    assert lowest_and_usual(points, "USD", since=-100, until=0) == (5, 5)


async def test_a_change_of_cheapest_shop_is_one_event(world):
    first = await kettle(world, "a", "100.00")
    second = await kettle(world, "b", "110.00")
    await world.change(first, price=Decimal(105))
    await world.change(second, price=Decimal(105))
    await kettle(world, "c", "1.00", currency="GBP")
    await kettle(world, "d", "1.00", priced_at=clock.now() - 60 * DAY)
    assert world.cheapest_events == []
    await world.change(second, price=Decimal(90))
    await world.change(second, availability="out_of_stock")
    third = await kettle(world, "e", "50.00")
    assert [(e.offer_id, e.price, e.previous_url, e.previous_price, e.product_id) for e in world.cheapest_events] == [
        (second, 90, world.urls[first], 105, first),
        (first, 105, world.urls[second], 90, first),
        (third, 50, world.urls[first], 105, first),
    ]


async def test_with_rates_another_currency_can_be_the_cheapest(world):
    await world.database.write(store_rates, RATES)
    await kettle(world, "a", "100.00")
    await kettle(world, "b", "41.00", currency="GBP")
    euros = await kettle(world, "c", "79.00", currency="EUR")
    assert [(e.offer_id, e.currency, e.previous_currency) for e in world.cheapest_events] == [(euros, "EUR", "USD")]


async def test_the_matrix_has_a_row_for_each_product_and_currency(world):
    first = await kettle(world, "a", "100.00")
    await kettle(world, "b", "90.00")
    await kettle(world, "c", "5.00", availability="out_of_stock")
    await kettle(world, "c", "70.00", currency="GBP")
    lamp = await world.offer("b", "Lamp", "20.00")

    def read(connection):
        columns, rows = price_matrix(connection)
        return columns[-5:], [(*row[:2], row[5], *row[-5:]) for row in rows]

    columns, rows = await world.database.read(read)
    assert columns == ["lowest", "cheapest_shop", "a.test", "b.test", "c.test"]
    assert rows == [
        (first, "Kettle", "GBP", 70, "c.test", None, None, 70),
        (first, "Kettle", "USD", 90, "b.test", 100, 90, None),
        (lamp, "Lamp", "USD", 20, "b.test", None, 20, None),
    ]


async def test_an_own_price_stands_only_beside_its_currency(world):
    await kettle(world, "a", "100.00")
    await kettle(world, "b", "70.00", currency="GBP")
    pricing = update(list_entries).values(own_price=Decimal(65), own_currency="GBP")
    await world.database.write(lambda connection: connection.execute(pricing))
    rows = await world.database.read(lambda connection: list(price_matrix(connection)[1]))
    assert [row[4:6] for row in rows] == [[65, "GBP"], [None, "USD"]]
