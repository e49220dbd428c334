from decimal import Decimal

import pytest

from pricewire.core.rules import Rule
from pricewire.extract import read_page
from pricewire.extract.fields.currencies import settle_by_replies
from tests.extract.cases import page


def read(price="$20.00", more="", lang="en", url="https://shop.example/p/lamp", **rule):
    html = page(f'{more}<main><h1>Lamp Orla</h1><p class="price">{price}</p><button>Add to cart</button></main>', lang)
    return read_page(html, url, rule=Rule(**rule))


@pytest.mark.parametrize(
    ("price", "lang", "url", "currency"),
    [
        ("$20.00", "en", "https://shop.example/p/lamp", "USD"),
        ("$20.00", "en-GB", "https://shop.example.co.uk/p/lamp", "USD"),
        ("$20.00", "en-US", "https://shop.example.com.au/p/lamp", "AUD"),
        ("$20.00", "en", "https://nz.shop.example/p/lamp", "NZD"),
        ("$20.00", "en", "https://shop.example/ca/en/p/lamp", "CAD"),
        ("$20.00", "en", "https://shop.example/en-sg/p/lamp", "SGD"),
        ("$20.00", "ar", "https://shop.example/ar/p/lamp", "USD"),
        ("20,00 $", "fr", "https://shop.example/p/lamp", "CAD"),
        ("$24.990", "es", "https://shop.example/p/lamp", None),
        ("£20.00", "en", "https://shop.example/p/lamp", "GBP"),
        ("£20.00", "en", "https://shop.example.com.eg/p/lamp", "EGP"),
        ("¥2,000", "en", "https://shop.example/p/lamp", "JPY"),
        ("¥2,000", "zh", "https://shop.example/p/lamp", "CNY"),
        ("200 kr", "en", "https://shop.example/p/lamp", "SEK"),
        ("200 kr", "nb", "https://shop.example/p/lamp", "NOK"),
        ("Rs. 2,000", "en", "https://shop.example/p/lamp", "INR"),
        ("Rs. 2,000", "en", "https://shop.example.pk/p/lamp", "PKR"),
        ("200 lei", "ro", "https://shop.example.md/p/lamp", "MDL"),
        ("200 лей", "ru", "https://shop.example/p/lamp", "MDL"),
    ],
)
def test_assumes_a_shared_signs_currency(price, lang, url, currency):
    reading = read(price, lang=lang, url=url)
    assert (reading.status, reading.currency, reading.currency_source) == ("ok", currency, currency and "assumed")


@pytest.mark.parametrize(
    "statement",
    [
        '<select name="currency"><option>USD</option><option selected>CAD</option><option>AUD</option></select>',
        '<label>Currency</label><select><option value="USD">US<option value="CAD" selected>CA</select>',
        '<ul class="currencies"><li><a href=?c=1>US Dollar</a><li class=active><a href=?c=2>Canadian Dollar</a></ul>',
        '<div id="currency"><button>CAD $</button><ul><li>USD $</li><li>CAD $</li><li>AUD $</li></ul></div>',
        '<div class="switcher-currency"><strong>CAD</strong><ul><li><a href="#">USD - US Dollar</a></li></ul></div>',
        '<form id="form-currency"><ul><li>€ Euro</li><li>£ Pound Sterling</li><li>$ Canadian Dollar</li></ul></form>',
        '<meta property="og:price:currency" content="CAD">',
        '<meta itemprop="priceCurrency" content="CAD">',
        '<div data-currency="cad"></div>',
        '<input type="hidden" name="currency_code" value="CAD">',
        '<div data-shop="{&quot;currency&quot;:{&quot;id&quot;:2,&quot;iso_code&quot;:&quot;CAD&quot;}}"></div>',
        '<script>a={"currency":"USD","currencyCode":"USD"};Shopify.currency = {"active":"CAD","rate":"1.3"}</script>',
        '<script>shop = {baseCurrency: "USD", currency: "CAD"}</script>',
        "<footer>All prices are in Canadian dollars. Payments are processed in USD.</footer>",
        "<footer>Prices in <b>CAD</b></footer>",
        "<header>Free delivery over $75 CAD</header>",
    ],
)
def test_takes_the_currency_that_the_page_states(statement):
    reading = read(more=statement, lang="en-US", currency="AUD")
    assert (reading.currency, reading.currency_source, reading.currency_sign) == ("CAD", "page", "$")


@pytest.mark.parametrize(
    "aside",
    [
        '<div class="currency"><a href="?currency=CAD">CAD</a></div>',
        '<select name="currency"><option>CAD</option><option>USD</option></select>',
        "<footer>You can also pay in CAD</footer>",
        "<footer>About 27 CAD</footer>",
        "<footer>Download the CAD drawing</footer>",
        '<script>list = [{"currency":"CAD"},{"currency":"AUD"},{"currency":"USD"}]</script>',
    ],
)
def test_another_currency_on_offer_states_nothing(aside):
    reading = read(more=aside)
    assert (reading.currency, reading.currency_source) == ("USD", "assumed")


@pytest.mark.parametrize(
    ("price", "ruled", "currency"),
    [
        ("$20.00", "CAD", "CAD"),
        ("200 kr", "DKK", "DKK"),
        ("20.00", "CHF", "CHF"),
        ("20,00 €", "USD", "EUR"),
        ("200 SEK", "NOK", "SEK"),
        ("US$20.00", "CAD", "USD"),
        ("£20.00", "USD", "GBP"),
    ],
)
def test_a_rule_settles_only_what_the_page_leaves_open(price, ruled, currency):
    assert read(price, currency=ruled).currency == currency


def test_replies_settle_an_open_currency():
    replies = [{"rates": {"USD": 0.7}}, {"data": {"activeChannel": {"currencyCode": "CAD"}}}]
    settled = settle_by_replies(read(), replies)
    assert (settled.price, settled.currency, settled.currency_source) == (Decimal("20.00"), "CAD", "page")
    assert settle_by_replies(read("20.00"), replies).currency == "CAD"


@pytest.mark.parametrize(("price", "currency"), [("US$20.00", "CAD"), ("$20.00", "EUR")])
def test_replies_do_not_overrule_the_page(price, currency):
    reading = read(price)
    assert settle_by_replies(reading, [{"currency": currency}]) == reading
