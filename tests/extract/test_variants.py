import html
import json

import pytest

from pricewire.extract import read_page
from tests.extract.cases import page

URL = "https://shop.example/product/jug/"
SIZES = {"small": (20, False), "medium": (24.5, True), "large": (31, True)}


def woocommerce(default="", summary=""):
    variations = [
        {
            "variation_id": 100 + number,
            "attributes": {"attribute_size": size},
            "display_price": price,
            "is_in_stock": in_stock,
            "sku": f"JUG-{size}",
        }
        for number, (size, (price, in_stock)) in enumerate(SIZES.items())
    ]
    options = "".join(f'<option value="{size}" {"selected" * (size == default)}>{size.title()}' for size in SIZES)
    return page(f"""<main><h1>Jug</h1><p class="price">$20.00 – $31.00</p>
<form class="variations_form" data-product_variations="{html.escape(json.dumps(variations))}">
<select name="attribute_size"><option value="">Choose an option{options}</select>
<div class="woocommerce-variation single_variation">{summary}</div><button>Add to cart</button></form></main>""")


def shopify():
    variants = [
        {"id": 4000000 + number, "public_title": size, "price": int(price * 100), "available": in_stock}
        for number, (size, (price, in_stock)) in enumerate(SIZES.items())
    ]
    state = json.dumps({"title": "Jug", "variants": variants}, separators=(",", ":"))
    script = f'<script type="application/json">{state}</script>'
    return page(f'{script}<main><h1>Jug</h1><p class="price">From $20.00</p><button>Add to cart</button></main>')


def summary(reading):
    return reading.status, reading.price, reading.availability


@pytest.mark.parametrize(("size", "expected"), SIZES.items())
def test_reads_the_variant_that_the_url_names(size, expected):
    stock = "in_stock" if expected[1] else "out_of_stock"
    reading = read_page(woocommerce(), f"{URL}?attribute_size={size}")
    assert (*summary(reading), reading.sku) == ("ok", expected[0], stock, f"JUG-{size}")
    by_id = read_page(shopify(), f"https://shop.example/products/jug?variant={4000000 + list(SIZES).index(size)}")
    assert summary(by_id) == ("ok", expected[0], stock)


def test_reads_the_default_variant():
    assert summary(read_page(woocommerce(default="large"), URL)) == ("ok", 31, "in_stock")


def test_the_range_that_stays_on_show_is_not_the_chosen_variants_price():
    shown = '<span class="price">$20.00</span><div><p class="stock out-of-stock">Out of stock</p></div>'
    reading = read_page(woocommerce("small", shown), f"{URL}?attribute_size=small")
    assert summary(reading) == ("ok", 20, "out_of_stock")


def test_with_none_chosen_the_cheapest_that_can_be_bought_counts():
    assert summary(read_page(woocommerce(), URL)) == ("ok", 24.5, "in_stock")
    assert summary(read_page(shopify(), "https://shop.example/products/jug")) == ("ok", 24.5, "in_stock")


def test_a_deleted_variant_is_gone():
    assert summary(read_page(woocommerce(), f"{URL}?attribute_size=huge")) == ("gone", None, None)
    assert read_page(shopify(), "https://shop.example/products/jug?variant=4000077").status == "gone"


def test_a_parameter_that_names_no_variant_changes_nothing():
    assert summary(read_page(woocommerce(), f"{URL}?from=newsletter&v=3")) == ("ok", 24.5, "in_stock")


@pytest.mark.parametrize(("body", "url"), [(woocommerce(), URL), (shopify(), "https://shop.example/products/jug")])
def test_each_listed_variant_has_an_address_that_reads_as_it(body, url):
    variants = read_page(body, url).variants
    assert [variant.price for variant in variants] == [price for price, _ in SIZES.values()]
    for variant in variants:
        assert summary(read_page(body, variant.url)) == ("ok", variant.price, variant.availability)


@pytest.mark.parametrize(
    ("lang", "button", "note"),
    [("en", "Add to cart", ""), ("de", "In den Warenkorb", " – ausverkauft"), ("fr", "Ajouter au panier", " (épuisé)")],
)
def test_a_size_that_cannot_be_chosen_is_sold_out(lang, button, note):
    sizes = f'<option value="s">S<option value="m" {"" if note else "disabled"}>M{note}<option value="l">L'
    body = f'<main><h1>Polo</h1><p>29,00 €</p><select name="size">{sizes}</select><button>{button}</button></main>'
    assert summary(read_page(page(body, lang), f"{URL}?size=m")) == ("ok", 29, "out_of_stock")
    assert summary(read_page(page(body, lang), f"{URL}?size=l")) == ("ok", 29, "in_stock")


def test_a_range_that_is_repeated_for_screen_readers_gives_its_bottom():
    prices = '<p class="price">$9.50 – $45.00 <span class="price sr">Price range: $9.50 through $45.00</span></p>'
    assert read_page(page(f"<main><h1>Beans</h1>{prices}<button>Add to cart</button></main>"), URL).price == 9.5


@pytest.mark.parametrize(
    ("first", "status"), [('<a href="?variant=12" aria-current="true">S</a>', "gone"), ("<b>S</b>", "ok")]
)
def test_a_variant_is_gone_if_a_row_of_links_has_chosen_another(first, status):
    links = f'<p>Size: {first} <a href="?variant=13">M</a> <a href="?variant=15">L</a></p>'
    body = page(f"<main><h1>Jug</h1><p>$27.00</p>{links}<button>Add to cart</button></main>")
    assert read_page(body, f"{URL}?variant=14").status == status
