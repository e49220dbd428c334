import json
import time
from decimal import Decimal
from http.client import HTTPConnection

import pytest

from benchmarks.fetching.shop import Kind, Shop, open_shop
from benchmarks.fetching.shop.assets import signature
from benchmarks.fetching.shop.catalog import FIRST_PRODUCT, FIRST_SALE_PRODUCT, Prices, product_path
from benchmarks.fetching.shop.routes import Routes
from benchmarks.harness import BenchmarkError

NOW = 1_800_000_000


def asked(shop, number):
    connection = HTTPConnection(shop.name)
    connection.request("GET", f"/api/products/{number}/offer")
    cents = json.load(connection.getresponse())["product"]["offer"]["price"]
    connection.close()
    return Decimal(cents) / 100


@pytest.mark.parametrize("number", range(FIRST_PRODUCT, FIRST_PRODUCT + 3))
def test_an_outdated_price_or_a_neighbours_voids_the_run(number):
    shop = Shop(Kind.AJAX, 1, 0, Prices())
    shop.check("Peer", number, Decimal(shop.prices.at(number, NOW)) / 100, NOW - 1, NOW + 1)
    for wrong in (shop.prices.at(number, NOW - 60), shop.prices.at(number + 1, NOW)):
        with pytest.raises(BenchmarkError, match="Peer read"):
            shop.check("Peer", number, Decimal(wrong) / 100, NOW, NOW)


def test_a_tenth_of_the_prices_change_when_the_shop_skips_a_tenth_of_a_minute():
    prices = Prices()
    prices.skip_ahead(NOW, 6)
    changed = sum(prices.at(number, NOW - 0.001) != prices.at(number, NOW) for number in range(2000))
    assert 170 < changed < 230


def test_the_checker_knows_the_prices_of_a_running_shop():
    with open_shop(Kind.AJAX) as shop:
        shop.skip_ahead(time.time(), 60)
        began, before = time.time(), asked(shop, FIRST_SALE_PRODUCT)
        shop.check("Test", FIRST_PRODUCT, asked(shop, FIRST_PRODUCT), began, time.time())
        shop.start_sale()
        after = asked(shop, FIRST_SALE_PRODUCT)
    assert after < before
    shop.check("Test", FIRST_SALE_PRODUCT, after, time.time(), time.time())


@pytest.mark.parametrize("kind", Kind)
def test_pages_are_100_kb_differ_between_visits_and_hold_the_price_only_when_static(kind):
    routes = Routes(kind, "http://127.0.0.1:1")
    first, second = (routes.answer(product_path(FIRST_SALE_PRODUCT), NOW).body for _ in range(2))
    assert first != second
    assert 95_000 < len(first) < 105_000
    assert (f'"price-now">${Prices().at(FIRST_SALE_PRODUCT, NOW) / 100:.2f}'.encode() in first) == (kind is Kind.STATIC)


def test_a_signed_request_cannot_be_replayed():
    routes = Routes(Kind.SIGNED, "http://127.0.0.1:1")
    request = f"/api/products/7/offer?nonce=1&sig={signature(7, '1')}"
    attempts = (request.replace("/7/", "/8/"), request.replace("nonce=1", "nonce=2"), request, request)
    assert [routes.answer(attempt, NOW).status[:3] for attempt in attempts] == ["403", "403", "200", "403"]
