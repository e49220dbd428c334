"""The pure parts, on cases that would be slow to set up as shops."""

from decimal import Decimal

import pytest

from pricewire.core.messages.recipes import shape_of
from pricewire.core.rules import Rule
from pricewire.fetcher.gist import Gist
from pricewire.fetcher.http import Request
from pricewire.fetcher.recipes.facts import Facts, Source
from pricewire.fetcher.recipes.marks import marks_of
from pricewire.fetcher.recipes.safety import is_read_only
from pricewire.fetcher.recipes.views import parse_reply
from pricewire.fetcher.recipes.wire import fields_of, with_fields


@pytest.mark.parametrize(
    ("path", "shape"),
    [
        ("/products/blue-kettle", "/products/*"),
        ("/de-at/p/123/kettle.html?size=m&variant=2", "/de-at/p/*/*.html?size&variant"),
        ("/blue-kettle/dp/B00?x", "/*/dp/*?*"),
        ("/#/item/7?colour=red", "/#item/*?colour"),
    ],
)
def test_shapes(path, shape):
    url = f"https://shop.example{path}"
    assert shape_of(url) == shape
    assert len({shape, shape_of(url, Rule(locale="de")), shape_of(url, Rule(locale="fr"))}) == 3


@pytest.mark.parametrize(
    ("method", "path", "body", "safe"),
    [
        ("GET", "/api/7", None, True),
        ("GET", "/?add-to-cart=7", None, False),
        ("GET", "/api?do=addToBasket&id=7", None, False),
        ("GET", "/graphql?query=mutation{x}", None, False),
        ("PUT", "/api/price", b"{}", False),
        ("POST", "/api/price", b'{"id": 7}', True),
        ("POST", "/api", b'{"id": 7}', False),
        ("POST", "/api/price", b'{"id": 7, "action": "reserve"}', False),
        ("POST", "/api/price/update", b"id=7", False),
        ("POST", "/graphql", b'{"query": "query P { cart { id } }"}', True),
        ("POST", "/graphql", b'[{"query": "{ a }"}, {"query": "fragment F on P { a }\\n mutation { b }"}]', False),
        ("POST", "/graphql", b'{"operationName": "GetProduct", "extensions": {"hash": "ab12"}}', True),
        ("POST", "/graphql", b'{"operationName": "AddProduct", "extensions": {"hash": "ab12"}}', False),
    ],
)
def test_only_requests_that_change_nothing_are_safe(method, path, body, safe):
    assert is_read_only(method, 200, fields_of(Request(f"https://shop.example{path}", method, {}, body))) is safe


def test_a_field_is_replaced_in_its_own_notation():
    request = Request("https://shop.example/a/1?id=1&x=%7e&id=2", "POST", {}, b'{"v":{"id":1,"s":"1","ids":[1,2]}}')
    changes = {"path:1": "a/b", "query:id": "5&6", "json:.v.id": "5", "json:.v.s": '5"', "json:.v.ids": "5"}
    changed = with_fields(request, changes)
    assert changed.url == "https://shop.example/a/a%2Fb?id=5%266&x=%7e"
    assert changed.body == b'{"v":{"id":5,"s":"5\\"","ids":[5]}}'


def test_a_value_from_a_url_cannot_break_out_of_a_query():
    inline = Source("url:/-1", '{ product(slug: "', '") { price } }')
    assert Facts("https://shop.example/p/fan", None, {}, {}).value(inline) == '{ product(slug: "fan") { price } }'
    assert Facts("https://shop.example/p/%22)%7Bx", None, {}, {}).value(inline) is None


@pytest.mark.parametrize(
    "text",
    [
        '{"p": 1}',
        ')]}\',\n{"p": 1}',
        '/**/ typeof cb === "function" && cb({"p": 1});',
        "a.b({p: 1})",
        'var x = {"p": 1};',
    ],
)
def test_replies_are_unwrapped(text):
    assert parse_reply(text) == {"p": 1}


PAGE = """<meta name="csrf" content="{token}"><h1>Kettle</h1><p class="price">{price}</p><p>{left} left</p>
<p>{viewers} people are looking</p>{banner}<div class="related"><div><a href="/p">Fan</a> {other}</div></div>
<script>context = {{"at": {clock}}}</script>"""
USUAL = {
    "token": "a1b2c3" * 5,
    "price": "$24.99",
    "left": 3,
    "viewers": 12,
    "banner": "",
    "other": "$5.00",
    "clock": 1700000000,
}


def gist(**changes):
    return Gist(PAGE.format(**USUAL | changes).encode())


def test_a_gist_ignores_noise_and_nothing_else():
    usual = gist().digest
    assert gist(token="9Z-8y_7" * 4, viewers=40, other="$6.00", clock=1700000050).digest == usual
    assert usual not in {gist(price="$24.49").digest, gist(left=0).digest, gist(banner="<b>Sold out</b>").digest}


def test_a_gist_is_not_used_if_it_could_hide_a_new_price():
    assert gist().covers(Decimal("24.99"))
    assert not gist(price="250 kroner").covers(Decimal("250.00"))
    assert not gist(price="", other="$24.99").covers(Decimal("24.99"))


def test_a_gist_keeps_cents_that_look_like_a_counter_and_a_buy_box_that_has_an_upsell():
    assert not gist(price="35,<sup>95 euro</sup>").covers(Decimal("35.95"))
    box = '<div class="form has-upsell">{} <a href="/sizes">Sizes</a></div>'
    assert gist(banner=box.format("In stock")).digest != gist(banner=box.format("Sold out")).digest


@pytest.mark.parametrize(
    ("markup", "usual", "others", "telling"),
    [
        ('<p data-sale-price="{}">', "", "0", "19.50"),
        ("<p data-discount={}>", "0", "0.00", "5"),
        ('<script type="application/json">{{"available": {}, "zoom": true}}</script>', "true", "true", "false"),
        ('<meta itemprop="priceCurrency" content="{}">', "EUR", "EUR", "GBP"),
    ],
)
def test_data_that_a_script_may_act_on_makes_a_new_mark(markup, usual, others, telling):
    known, alike, new = (marks_of(markup.format(value), "https://a.example/p") for value in (usual, others, telling))
    assert alike <= known
    assert not new <= known
