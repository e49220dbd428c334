from decimal import Decimal

import pytest

from pricewire.extract import explain_page, read_page
from tests.extract.cases import page, trap_cases, written_cases


def test_reads_details_from_structured_data():
    html = page("""
LD{"name":"Fern Kettle","brand":{"name":"Fern &amp; Co"},"image":["/k.jpg"],"gtin13":"4006381333931","mpn":"FK-1","sku":77,"offers":{"price":47.5,"priceCurrency":"GBP","seller":{"name":"Ombry"},"shippingDetails":{"shippingRate":{"value":3.5}}}}
<h1>Fern Kettle</h1>""")  # noqa: E501
    reading = read_page(html, "https://shop.example/p/kettle").model_dump(mode="json", exclude_none=True)
    assert reading == {
        "url": "https://shop.example/p/kettle",
        "status": "ok",
        "price": "47.50",
        "currency": "GBP",
        "currency_source": "page",
        "evidence": "json-ld:$.offers.price",
        "title": "Fern Kettle",
        "brand": "Fern & Co",
        "image": "https://shop.example/k.jpg",
        "gtin": "4006381333931",
        "mpn": "FK-1",
        "sku": "77",
        "seller": "Ombry",
        "delivery_cost": "3.50",
        "variants": [],
    }


def test_reads_details_from_the_text():
    html = page("""<h1>Kessel Farn</h1><p><s>59,00 €</s> 47,50 €</p><p>Versand: 3,90 €</p><button>Kaufen</button>
<p>Verkauf durch <a href="/o">Ombry GmbH</a></p><p>Marke: Farn</p><p>Art.-Nr.: K-77</p>
<table><tr><th>EAN<td>4006381333931<tr><th>Herstellernummer<td>FK-1</table>""")
    reading = read_page(html)
    assert (reading.list_price, reading.delivery_cost, reading.seller) == (59, Decimal("3.90"), "Ombry GmbH")
    assert (reading.brand, reading.sku, reading.gtin, reading.mpn) == ("Farn", "K-77", "4006381333931", "FK-1")


def test_a_page_without_a_price_still_says_what_it_sells():
    reading = read_page(
        page('LD{"name":"Lamp","sku":"L1","gtin":"4006381333932","image":"javascript:x"}\n<h1>Lamp</h1>')
    )
    assert (reading.status, reading.title, reading.sku) == ("no_price", "Lamp", "L1")
    assert (reading.gtin, reading.image) == (None, None)


def test_lists_the_other_variants():
    case = next(case for case in trap_cases() if "variant" in case.name)
    variants = read_page(case.html, case.url).variants
    assert [(v.name, v.price, v.currency, v.availability) for v in variants] == [
        ("Single", 69, "GBP", "out_of_stock"),
        ("Double", 94, "GBP", "in_stock"),
    ]
    assert variants[0].url.endswith("?variant=801")


def test_abstains_between_two_prices():
    html = page('LD{"name":"Lamp","offers":[{"price":10},{"price":20},{"price":30},{"price":40}]}\n<h1>Lamp</h1>')
    reading = read_page(html)
    assert (reading.status, reading.price) == ("no_price", None)
    assert reading.detail.startswith("more than one price")


def test_the_address_names_the_dollar():
    html = page("<h1>Lamp</h1><p>$20.00</p><button>Add to cart</button>", "en-US")
    urls = ["https://shop.example.com.au/p/1", "https://shop.example.com/en-ca/p/1", "https://shop.example.io/p/1"]
    assert [read_page(html, url).currency for url in urls] == ["AUD", "CAD", "USD"]


def test_menus_and_footers_change_nothing():
    """Large pages are read by a shorter way, which must come to the same."""
    links = "".join(
        f'<li><a href="/c/{number}">Department number {number} of the shop</a></li>' for number in range(120)
    )
    for case in (*trap_cases(), *written_cases()):
        # On a full page, a number with no sign, name or label is as likely a rating.
        if case.expected["price"] and "a bare number" not in case.name and b"<body>" in case.html:
            html = case.html.replace(b"<body>", f"<body><nav><ul>{links}</ul></nav>".encode())
            html += f"<footer><ul>{links}</ul></footer>".encode()
            reading = read_page(html, case.url)
            assert (case.name, reading.price) == (case.name, case.expected["price"])
            # On a large page, a working button and the markup together outweigh words that a style sheet may hide.
            if case.expected["availability"] and "still works" not in case.name:
                assert (case.name, reading.availability) == (case.name, case.expected["availability"])
            assert [c.amount for c in explain_page(html, case.url).candidates if c.chosen] == [reading.price]


def delivery(body):
    reading = read_page(page(body), "https://shop.example/p/kettle")
    return reading.seller, reading.delivery_cost, reading.delivery_currency


def test_a_delivery_cost_keeps_its_own_currency():
    box = "<main><h1>Kettle</h1><p class=price>€40.00</p>{}<button>Add to cart</button></main>"
    assert delivery(box.format("<p>Delivery: £6.00</p>")) == (None, 6, "GBP")
    assert delivery(box.format("<p>Delivery: €6.00</p>")) == (None, 6, None)
    rate = '"shippingDetails":{"shippingRate":{"value":900,"currency":"JPY"}}'
    markup = f'LD{{"name":"Kettle","offers":{{"price":40,"priceCurrency":"EUR",{rate}}}}}\n'
    assert delivery(f"\n{markup}{box.format('')}") == (None, 900, "JPY")


@pytest.mark.parametrize("terms", ["+ €4.90 delivery", "Free delivery"])
def test_another_sellers_row_lends_no_delivery_cost(terms):
    row = f"<div><p><b>€43.00</b></p><p>{terms}</p><p>Sold by Brisk Trade</p></div>"
    assert delivery(f"<main><h1>Kettle</h1><p class=price>€40.00</p><button>Buy now</button>{row}</main>")[:2] == (
        None,
        None,
    )


def test_another_sellers_markup_lends_no_delivery_cost():
    offer = '{{"price":40,"priceCurrency":"EUR","seller":"{}","shippingDetails":{{"shippingRate":{{"value":{}}}}}}}'
    markup = f'\nLD{{"name":"Kettle","offers":[{offer.format("Brisk Trade", 9)},{offer.format("Ombry", 3)}]}}\n'
    box = "<main><h1>Kettle</h1><p class=price>€40.00</p><p>Sold by Ombry GmbH</p><button>Buy now</button></main>"
    assert delivery(markup + box) == ("Ombry GmbH", 3, None)
