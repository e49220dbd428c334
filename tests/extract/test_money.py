from decimal import Decimal

import pytest
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from pricewire.core.money import format_money, is_currency, minor_digits, parse_amount, with_minor_digits
from pricewire.extract import read_page
from pricewire.extract.fields.gtin import clean_gtin
from tests.extract.cases import page

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
MARKETS = {
    "en_US": "USD", "en_GB": "GBP", "de_DE": "EUR", "fr_FR": "EUR", "nl_NL": "EUR", "de_CH": "CHF", "pt_BR": "BRL",
    "sv_SE": "SEK", "da_DK": "DKK", "pl_PL": "PLN", "cs_CZ": "CZK", "ru_RU": "RUB", "tr_TR": "TRY", "en_IN": "INR",
    "ja_JP": "JPY", "ko_KR": "KRW", "zh_CN": "CNY", "es_CL": "CLP", "vi_VN": "VND", "he_IL": "ILS", "th_TH": "THB",
    "ar_EG": "EGP", "ar_KW": "KWD", "en_ZA": "ZAR", "uk_UA": "UAH", "es_MX": "MXN",
}  # fmt: skip


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("$1,299.00", "1299.00"),
        ("1.299,00 €", "1299.00"),
        ("1.299 €", "1299"),
        ("0.299", "0.299"),
        ("1 299,5", "1299.5"),
        ("₹12,34,567.50", "1234567.50"),
        ("CHF 1'299.–", "1299"),
        ("84€95", "84.95"),
        ("$.75", "0.75"),
        ("１２，８００円", "12800"),
        ("۱۲٬۵۰۰", "12500"),
        ("1万2800円", "12800"),
        ("1.5万", "15000"),
        ("3만 5천원", "35000"),
        ("20% off: 8,00", "8.00"),
        ("on request", None),
        ("25.12.2026", None),
        ("9" * 100, None),
    ],
)
def test_parses_amounts(text, amount):
    assert parse_amount(text) == (amount and Decimal(amount))


def test_a_locale_settles_three_digits_after_a_mark():
    assert parse_amount("1,799 €", "de") == Decimal("1.799")
    assert parse_amount("1,799 €", "en-IE") == parse_amount("1,799 €", "zz-unknown") == 1799


def test_formats_without_rounding():
    assert format_money(Decimal(1299), "EUR") == "€1,299.00"
    assert format_money(Decimal("1.799"), "EUR", "de") == "1,799\xa0€"
    assert format_money(Decimal("1299.5"), None) == "1,299.50"
    assert str(with_minor_digits(Decimal("47.5"), "GBP")) == "47.50"
    assert str(with_minor_digits(Decimal("980.00"), "JPY")) == "980"
    assert str(with_minor_digits(Decimal("1.7990"), "EUR")) == "1.799"


def test_knows_currencies():
    assert [minor_digits(code) for code in ("EUR", "JPY", "KWD", None)] == [2, 0, 3, 2]
    assert [is_currency(code) for code in ("EUR", "eur", "XXX", "ABC")] == [True, False, False, False]


@seeded
@given(st.sampled_from(list(MARKETS.items())), st.integers(1, 10**10))
def test_reads_back_what_a_locale_writes(market, units):
    locale, currency = market
    amount = Decimal(units).scaleb(-minor_digits(currency))
    text = format_currency(amount, currency, locale=locale)
    assert parse_amount(text, locale) == amount

    reading = read_page(page(f"<h1>Lamp</h1><p>{text}</p><button>Add to cart</button>", locale.replace("_", "-")))
    assert (reading.price, reading.currency) == (amount, currency)


@seeded
@given(st.text("0123456789.,' €$%万千億-٣²\n", max_size=40) | st.text(max_size=20))
def test_any_text_gives_a_plain_amount_or_none(text):
    amount = parse_amount(text)
    assert amount is None or (amount.is_finite() and amount >= 0)


@pytest.mark.parametrize(
    ("text", "gtin"),
    [
        ("4006381333931", "4006381333931"),
        ("EAN: 4006381 333931", "4006381333931"),
        ("036000291452", "036000291452"),
        ("ISBN-10: 0-306-40615-2", "9780306406157"),
        ("4006381333932", None),
        ("0000000000000", None),
        ("A006381333931", None),
    ],
)
def test_checks_gtins(text, gtin):
    assert clean_gtin(text) == gtin
