import gzip
import json
from decimal import Decimal

import pytest
from multidict import CIMultiDict, CIMultiDictProxy

from pricewire.core.messages.bulk import BulkOrder, SourceKind
from pricewire.fetcher.bulk.fetching import read_reply
from pricewire.fetcher.bulk.own_request import _ways_to_list
from pricewire.fetcher.bulk.platforms import platform_hint
from pricewire.fetcher.bulk.reply import UnusableReply
from pricewire.fetcher.http.client import Response
from pricewire.fetcher.recipes.program import ProgramStep
from pricewire.fetcher.recipes.template import InputTemplate

SHOP = "https://a.example"
NOW = 1_800_000_000


def response(body, url=f"{SHOP}/", **headers):
    body = body if isinstance(body, str | bytes) else json.dumps(body)
    return Response(url, 200, CIMultiDictProxy(CIMultiDict(headers)), body.encode() if isinstance(body, str) else body)


def entries(kind, part, body):
    reply = read_reply(BulkOrder(source="", kind=kind, part=part), response(body, part), NOW)
    return {entry.key.removeprefix(SHOP): entry for entry in reply.entries}


@pytest.mark.parametrize(
    ("path", "page", "first"),
    [
        (
            "/en-ca/collections/tea/products/pot",
            '<img src="//cdn.shopify.com/a.png">',
            "/en-ca/products.json?limit=250&page=1",
        ),
        ("/product/pot/", '<body class="single woocommerce">', "/wp-json/wc/store/v1/products?page=1&per_page=100"),
        (
            "/blog/?product=pot",
            f'<link rel="https://api.w.org/" href="{SHOP}/blog/?rest_route=/"><body class="woocommerce">',
            "/blog/?page=1&per_page=100&rest_route=/wc/store/v1/products",
        ),
        ("/pot", "<p>We moved from Shopify to WooCommerce.</p>", None),
    ],
)
def test_a_platform_is_known_by_its_page(path, page, first):
    hint = platform_hint(response(page, SHOP + path))
    assert (hint and hint.parts[0].removeprefix(SHOP)) == first


def test_a_shopify_product_whose_variants_differ_needs_its_page():
    variants = [{"id": 1, "price": "20.00", "available": False}, {"id": 2, "price": "25.00", "available": True}]
    body = {"products": [{"handle": "pot", "variants": variants}, {"handle": "gift", "variants": variants[:1]}]}
    found = entries(SourceKind.PLATFORM, f"{SHOP}/products.json?limit=250&page=1", body)
    assert {key: (entry.prices, entry.is_exact, entry.role) for key, entry in found.items()} == {
        "/products/pot": ((20, 25), False, "product"),
        "/products/pot?variant=1": ((20,), True, "variant"),
        "/products/pot?variant=2": ((25,), True, "variant"),
        "/products/gift": ((20,), True, "product"),
        "/products/gift?variant=1": ((20,), True, "alias"),
    }


def test_woocommerce_has_minor_units_and_a_zero_or_a_range_is_no_price():
    def product(slug, price, digits=2, **more):
        prices = {"price": price, "currency_minor_unit": digits, **more}
        return {"permalink": f"{SHOP}/{slug}", "prices": prices, "is_in_stock": True}

    body = [product("a", "2450"), product("b", "1500", 0), product("c", "0"), product("d", "9", price_range={"min": 9})]
    found = entries(SourceKind.PLATFORM, f"{SHOP}/wp-json/wc/store/v1/products?page=1", body)
    assert [entry.prices for entry in found.values()] == [(Decimal("24.50"),), (1500,), (), ()]


def test_a_feed_as_text_or_packed_follows_the_dates_of_its_sales():
    feed = (
        "\ufeffid\tlink\tprice\tsale price\tsale price effective date\tavailability\r\n"
        f"1\t{SHOP}/a\t20,50 EUR\t15,00 EUR\t2020-01-01T00:00+01:00/2020-02-01\tin stock\r\n"
        f"2\t{SHOP}/b\t20.50 EUR\t15.00 EUR\t2020-01-01/2030-02-01T00:00Z\tin_stock\r\n"
    ).encode()
    for body in (feed, gzip.compress(feed)):
        found = entries(SourceKind.FEED, f"{SHOP}/feed", body)
        assert [(*entry.prices, entry.currency) for entry in found.values()] == [(Decimal("20.5"), "EUR"), (15, "EUR")]


@pytest.mark.parametrize("body", ["<html>Sorry", "[1]", '{"products": [{"handle": 5}]}', '{"products": [', "null"])
def test_an_unexpected_reply_is_named_as_unusable(body):
    with pytest.raises(UnusableReply):
        entries(SourceKind.PLATFORM, f"{SHOP}/products.json?page=1", body)


@pytest.mark.parametrize(
    ("url", "body", "asked"),
    [
        ("/p?ids=A1&x=1", None, ["/p?ids=A1,B2&x=1", "/p?ids=A1&ids=B2&x=1"]),
        ("/prices/A1", None, ["/prices/A1,B2"]),
        ("/p?v=%5B%22A1%22%5D", None, ["/p?v=%5B%22A1%22%2C%22B2%22%5D"]),
        ("/p", '{"skus":["A1"]}', ['{"skus":["A1","B2"]}']),
        ("/p", '{"items":[{"sku":"A1","qty":1}]}', ['{"items":[{"sku":"A1","qty":1},{"sku":"B2","qty":1}]}']),
        ("/p", r'{"query":"{p(ids:[\"A1\"]){id}}"}', [r'{"query":"{p(ids:[\"A1\",\"B2\"]){id}}"}']),
        ("/p", '{"sku":"A1"}', []),
    ],
)
def test_the_ways_to_ask_for_several_ids(url, body, asked):
    step = ProgramStep(url=url, body=body, template=InputTemplate(digest=""))
    assert [
        (listing.body or listing.url).replace(
            "⟦ids⟧", separator.join(item.replace("⟦id⟧", key) for key in ("A1", "B2"))
        )
        for listing, item, separator in _ways_to_list(step, "A1")
    ] == asked
