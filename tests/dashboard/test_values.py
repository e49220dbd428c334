"""Chart geometry, and what people type."""

from decimal import Decimal

import pytest

from pricewire.core.clock import DAY, to_datetime
from pricewire.core.errors import BadInput
from pricewire.core.offers import HistoryPoint
from pricewire.dashboard.charts import step_chart
from pricewire.dashboard.formats import first_locale, typed_amount
from pricewire.dashboard.pages.watch_list import pasted_url


def points(*states):
    return [
        HistoryPoint(id=0, at=to_datetime(day * DAY), price=price, currency="EUR", availability=availability)
        for day, price, availability in states
    ]


def test_a_step_chart_starts_with_the_price_in_force_and_breaks_where_there_was_none():
    history = points((-9, 5, None), (-5, 20, None), (2, 12, "out_of_stock"), (4, None, None), (6, 15, None))
    chart = step_chart({1: (history, 8 * DAY)}, [Decimal(11)], 0, 10 * DAY)
    (series,) = chart.series
    assert chart.price_ticks == [10, 12, 14, 16, 18, 20, 22]
    assert series.path == "M0 16.67V16.67H20M60 58.33V58.33H80"
    assert series.sold_out_path == "M20 16.67V83.33H40"


@pytest.mark.parametrize("price", ["0.0003", "1", "74.50", "999999999999"])
def test_a_lone_price_lies_inside_its_chart(price):
    chart = step_chart({1: (points((10, price, None)), 10 * DAY)}, [], 0, 10 * DAY)
    assert 0 < chart.scale.y(Decimal(price)) < 100
    assert 2 <= len(chart.price_ticks) <= 8


def test_there_is_no_chart_without_a_price():
    assert step_chart({1: (points((1, None, "out_of_stock")), DAY), 2: ([], DAY)}, [], 0, 2 * DAY) is None


@pytest.mark.parametrize(
    ("header", "locale"),
    [("de-CH,de;q=0.9", "de_CH"), ("zh-Hant-TW", "zh_Hant_TW"), ("fr-JP", "fr"), ("xx", "en"), ("*", "en"), ("", "en")],
)
def test_the_locale_is_the_browsers_first(header, locale):
    assert first_locale(header) == locale


@pytest.mark.parametrize(
    ("text", "locale", "amount"),
    [("1.299", "de", "1299"), ("1,299.5", "en", "1299.5"), ("89,90 €", "en", "89.90"), (" 10% ", "en", "10")],
)
def test_amounts_are_read_as_typed(text, locale, amount):
    assert typed_amount(text, locale) == Decimal(amount)


@pytest.mark.parametrize("text", ["", "-5", "1e9", "12 3", "1.2.3", "5 or 6"])
def test_what_is_not_one_amount_is_refused(text):
    with pytest.raises(BadInput):
        typed_amount(text, "en")


def test_a_pasted_address_may_lack_its_scheme():
    assert pasted_url(" shop.example/a?utm_source=x ") == "https://shop.example/a"
    assert pasted_url("shop.example:8443") == "https://shop.example:8443/"
    for text in ("", "kettle", "two words.example", "javascript:alert(1)"):
        with pytest.raises(BadInput):
            pasted_url(text)
