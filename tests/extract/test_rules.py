from decimal import Decimal

import pytest

from pricewire.core.rules import Pin, Rule, Step
from pricewire.extract import check_rule, explain_page, read_page
from pricewire.extract.pins.json_query import compile_path, values_at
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
    reading = read_page(product().replace("Ausverkauft", ""), rule=Rule(**{field: pin}))
    assert (reading.status, reading.price) == ("error", None)
    assert reading.detail.startswith("rule no longer matches")


def lamp(buy_box, button="<button>Add to cart</button>"):
    return page(f'<main><h1>Lamp</h1><p>Shade $12.00</p><div class="buy">{buy_box}</div>{button}</main>')


PLAIN = '<span class="price">$40.00</span>'
SALES = [
    '<span class="price" style="text-decoration:line-through">$40.00</span> <b>$30.00</b>',
    '<del><span class="price">$40.00</span></del> <ins><span class="price">$30.00</span></ins>',
    '<s class="before">$40.00</s> <span class="after">$30.00</span>',
    'Was <span class="price">$40.00</span> Now <span>$30.00</span> Save $10.00',
]


@pytest.mark.parametrize("sale", SALES)
@pytest.mark.parametrize("pin", [{"candidate": "text:main > div.buy > span.price"}, {"css": "div.buy > span.price"}])
def test_a_pinned_price_follows_a_sale(sale, pin):
    assert pinned(lamp(PLAIN), **pin).price == 40
    assert pinned(lamp(sale), **pin).price == 30


def test_a_price_that_was_pinned_in_a_sale_follows_its_end():
    chosen = next(other for other in explain_page(lamp(SALES[1])).candidates if other.amount == 30)
    assert pinned(lamp(PLAIN), candidate=chosen.id).price == 40


def test_pinned_markup_that_the_page_strikes_out_is_not_the_price():
    html = page('LD{"name":"Lamp","offers":{"price":"40.00"}}\n<h1>Lamp</h1><p><del>$40.00</del> $30.00</p>')
    assert pinned(html, json_path="$.offers.price").price == 30


def test_a_struck_price_with_nothing_beside_it_is_reported():
    assert pinned(lamp(f"<del>{PLAIN}</del>"), css=".price").status == "error"


@pytest.mark.parametrize("stock", [None, Pin(css="button")])
def test_a_sell_out_does_not_fail_the_rule(stock):
    reading = read_page(lamp("Sold out", button=""), rule=Rule(price=Pin(css=".price"), availability=stock))
    assert (reading.status, reading.price, reading.availability) == ("no_price", None, "out_of_stock")


def test_a_restock_takes_a_pinned_badge_away():
    rule = Rule(availability=Pin(css=".sold-out"))
    assert read_page(lamp(f'{PLAIN}<p class="sold-out">Sold out</p>'), rule=rule).availability == "out_of_stock"
    assert read_page(lamp(PLAIN), rule=rule).availability == "in_stock"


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
        ("$.a[?(@.b=='2')].b", [2]),
        ("$.@graph[?(@.sku==12)].sale-price", [4]),
        ("$.@graph[?(@.@type==Offer)].sale-price", [4]),
        ("$.a[?@.b > 1 && @.b < 3].b", [2]),
    ],
)
def test_json_paths(path, values):
    state = {"a": [{"b": 1}, {"b": 2}], "c d": 3, "@graph": [{"@type": "Offer", "sku": "12", "sale-price": 4}]}
    state["itself"] = state
    assert values_at(compile_path(path), state) == values


@pytest.mark.parametrize(
    ("text", "price"),
    [("Back on 12 March", None), ("Only 3 left", None), ("129", 129), ("From 129", 129), ("Now at 1.50 a share", 1.5)],
)
def test_a_number_in_a_sentence_is_no_pinned_price(text, price):
    assert pinned(page(f'<h1>Lamp</h1><p class="amount">{text}</p>'), css=".amount").price == price
