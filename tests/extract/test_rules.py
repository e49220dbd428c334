from decimal import Decimal

import pytest

from pricewire.core.rules import Pin, Rule, Step
from pricewire.extract import check_rule, explain_page, read_page
from pricewire.extract.parse.json_path import follow, parse_path
from tests.extract.cases import page


def product(name="Lamp", price="40.00", club="32.00", banner=""):
    return page(f"""{banner}
LD{{"name":"{name}","offers":{{"price":"{price}","priceCurrency":"USD","availability":"InStock"}}}}
<script>window.state = {{"quote": {{"cents": 1250, "total": "12.50", "soldOut": true, "left": 3}}}};</script>
<main><h1>{name}</h1><p class="price" id="p{len(name)}"><del>$99.00</del> ${price}</p>
<p>Members: <b class="club">${club}</b></p><p class="depot">Ausverkauft</p><button>Add to cart</button></main>""")


def pinned(html, **pin):
    return read_page(html, rule=Rule(price=Pin(**pin)))


def test_pins_the_price_to_a_selector():
    reading = pinned(product(), css=".club")
    assert (reading.price, reading.currency, reading.evidence) == (32, "USD", "rule:.club")
    assert pinned(product(), css=".price").price == 40


def test_pins_the_price_to_a_json_path():
    assert pinned(product(), json_path="$.offers.price").price == 40
    assert pinned(product(), json_path="quote.total").price == Decimal("12.50")


def test_follows_a_fare_on_a_page_that_is_no_product():
    rule = Rule(price=Pin(css="td:last-child"), currency="EUR", locale="de")
    reading = read_page("<h1>Fares</h1><table><tr><td>Diesel<td>1,799</table>", "https://fuel.example/", rule=rule)
    assert (reading.status, reading.price, reading.currency) == ("ok", Decimal("1.799"), "EUR")


def test_follows_a_quote_in_a_body_that_is_json():
    body = b'{"rates": [{"id": "a", "rate": 1.5}, {"id": "b", "rate": 1.08345}]}'
    assert pinned(body, json_path="$.rates[?(@.id=='b')].rate").price == Decimal("1.08345")


def test_every_candidate_can_be_pinned_and_holds_on_the_shops_other_pages():
    other = product("Standing Lamp", "70.00", "56.00", banner="<div>Free delivery over $50.00</div>")
    becomes = {40: 70, 32: 56, 99: 99}
    candidates = explain_page(product()).candidates
    assert {candidate.amount for candidate in candidates} == becomes.keys()
    for candidate in candidates:
        assert pinned(product(), candidate=candidate.id).price == candidate.amount
        assert pinned(other, candidate=candidate.id).price == becomes[candidate.amount]
        place = "json_path" if candidate.where.startswith("$") else "css"
        assert pinned(product(), **{place: candidate.where}).price == candidate.amount


def test_explains_the_pin_and_the_losers():
    chosen, *others = explain_page(product(), rule=Rule(price=Pin(css=".club"))).candidates
    assert (chosen.chosen, chosen.amount, chosen.reasons[0]) == (True, 32, "pinned by a rule")
    assert any(reason.startswith("struck out") for other in others if other.amount == 99 for reason in other.reasons)


@pytest.mark.parametrize(
    ("pin", "stock"),
    [
        (Pin(css=".depot"), "out_of_stock"),
        (Pin(css="button"), "in_stock"),
        (Pin(json_path="$.quote.soldOut"), "out_of_stock"),
        (Pin(json_path="$.quote.left"), "in_stock"),
        (Pin(candidate="json-ld:$.offers.price"), "in_stock"),
    ],
)
def test_pins_the_stock(pin, stock):
    assert read_page(product(), rule=Rule(availability=pin)).availability == stock


@pytest.mark.parametrize("field", ["price", "availability"])
@pytest.mark.parametrize(
    "pin", [Pin(css=".gone"), Pin(css="h1"), Pin(css="p["), Pin(json_path="$.gone"), Pin(candidate="text:gone")]
)
def test_a_rule_that_stops_matching_is_reported(field, pin):
    reading = read_page(product(), rule=Rule(**{field: pin}))
    assert (reading.status, reading.price) == ("error", None)
    assert reading.detail.startswith("rule no longer matches")


def test_a_challenge_is_not_blamed_on_the_rule():
    assert pinned(page("<h1>Are you a robot?</h1>"), css=".price").status == "blocked"


@pytest.mark.parametrize(
    "rule",
    [
        Rule(price=Pin(css="div >")),
        Rule(availability=Pin(json_path="$.a[")),
        Rule(price=Pin(json_path="$")),
        Rule(steps=(Step(action="click", css="[[["),)),
    ],
)
def test_check_rule_refuses_what_cannot_be_parsed(rule):
    with pytest.raises(ValueError, match="is not a"):
        check_rule(rule)


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("$.a[-1].b", [2]),
        ("a[*].b", [1, 2]),
        ("$..b", [1, 2]),
        ("$['c d']", [3]),
        ("$.a[?(@.b==2)].b", [2]),
        ("$.a[5]", []),
    ],
)
def test_json_paths(path, values):
    assert follow(parse_path(path), {"a": [{"b": 1}, {"b": 2}], "c d": 3}) == values


@pytest.mark.parametrize(
    ("text", "price"),
    [("Back on 12 March", None), ("Only 3 left", None), ("129", 129), ("From 129", 129), ("Now at 1.50 a share", 1.5)],
)
def test_a_number_in_a_sentence_is_no_pinned_price(text, price):
    assert pinned(page(f'<h1>Lamp</h1><p class="amount">{text}</p>'), css=".amount").price == price
