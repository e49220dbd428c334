"""The pure parts, on cases that would be slow to set up as shops."""

from decimal import Decimal

import pytest

from pricewire.core.messages.recipes import shape_of
from pricewire.core.rules import Rule
from pricewire.fetcher.http.client import Request
from pricewire.fetcher.recipes.learn.noise import differences, plausible
from pricewire.fetcher.recipes.learn.spans import template_of
from pricewire.fetcher.recipes.lifecycle import Recipe, RecipeEvent, RecipeStage, advance
from pricewire.fetcher.recipes.notation import spellings
from pricewire.fetcher.recipes.safety import is_read_only
from pricewire.fetcher.recipes.times import dates_in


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
        ("GET", "/api/track-jacket", None, True),
        ("GET", "/cart.js", None, True),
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
    request = Request(f"https://shop.example{path}", method, {}, body)
    assert is_read_only(request, "https://shop.example/p/track-jacket") is safe


@pytest.mark.parametrize(
    ("amount", "text", "later", "read"),
    [
        ("24.99", b"24.990", b"1500.000", "1500"),
        ("24990", b"24.990", b"1.500.000", "1500000"),
        ("1299.5", b"1.299,50", b"999,00", "999"),
        ("20", b"20", b"19.5", "19.5"),
        ("19.99", b"1999", b"250", "2.5"),
        ("1299", "1\xa0299".encode(), "12\xa0345".encode(), "12345"),
    ],
)
def test_a_notation_reads_other_amounts_as_it_read_the_first(amount, text, later, read):
    notation = spellings(Decimal(amount))[text]
    assert notation.pattern.fullmatch(later)
    assert notation.read(later) == Decimal(read)


def cards(*numbers):
    return "<ul>" + "".join(f'<li><a href="/p/{n}x">Jug {"abcdef"[n]}</a> ${n}.99</li>' for n in numbers) + "</ul>"


def products(*numbers, more=""):
    return "[" + ",".join(f'{{"id":{n},"name":"Jug {"abcdef"[n % 6]}"{more}}}' for n in numbers) + "]"


@pytest.mark.parametrize(
    ("first", "second", "harmless", "suspect"),
    [
        ("<p>12 viewers", "<p>9 viewers", "<p>240 viewers", "<p>0 viewers"),
        ('{"light":1}', '{"light":2}', '{"light":1}', '{"light":3}'),
        (
            '<a href="/x/9f3a61bc07/y">',
            '<a href="/x/9f77e0d412/y">',
            '<a href="/x/01d2c3b4a5/y">',
            '<a href="/x/01d2c3b4a5/z">',
        ),
        ('{"t":"aB3+x/9Qz0=="}', '{"t":"Zk/2mm+41w=="}', '{"t":"p0p0p0p0p+A=="}', '{"t":"sold_out"}'),
        (cards(1, 2), cards(1, 3), cards(4, 5, 0), cards(4).replace("</ul>", "<li>Sold out</li></ul>")),
        (cards(1, 2), cards(2, 1), cards(), cards(1).replace("$", "<script>sale()</script>")),
        (products(1, 2), products(3, 4), products(5), products(5, more=',"off":20')),
        (products(1, 2), products(3, 4), products(), products(700)),
    ],
)
def test_noise_is_no_more_than_what_was_seen_to_vary(first, second, harmless, suspect):
    first, second, harmless, suspect = (f"200 \n\n{text}".encode() for text in (first, second, harmless, suspect))
    template = template_of(first, differences(0, first, second, ("700",)))
    assert [template.match(content) is not None for content in (first, second, harmless, suspect)] == [True] * 3 + [
        False
    ]


def test_words_that_vary_and_ids_that_name_something_are_no_noise():
    assert differences(0, b'200 \n\n{"s":"in_stock"}', b'200 \n\n{"s":"low_stock"}', ()) is None
    first, second = (
        b'200 \n\n{"chosen":"%s","all":["a1b2c3d4","e5f6a7b8"]}' % one for one in (b"a1b2c3d4", b"e5f6a7b8")
    )
    assert plausible([first], differences(0, first, second, ())) == []


@pytest.mark.parametrize(
    "text",
    ["2031-05-01T00:00:00Z", "2031-05-01T09:00+09:00", "2031-04-30", "Thu, 01 May 2031 00:00:00 GMT", "1935360000000"],
)
def test_dates_are_found_in_each_notation(text):
    assert 1_935_360_000 in dates_in(f'{{"till":"{text}"}}'.encode())


def test_learning_pauses_after_three_failures_or_one_refutation():
    recipe, stages = Recipe(), []
    for event in (
        RecipeEvent.FAILED,
        RecipeEvent.FAILED,
        RecipeEvent.FAILED,
        RecipeEvent.PROVED,
        RecipeEvent.FAILED,
        RecipeEvent.REFUTED,
    ):
        recipe = advance(recipe, event, 1000)
        stages.append(recipe.stage_at(1001, pause=60))
    assert stages == ["unproved", "unproved", "suspended", "proved", "proved", "suspended"]
    assert recipe.stage_at(1060, pause=60) is recipe.stage_at(500, pause=60) is RecipeStage.UNPROVED
