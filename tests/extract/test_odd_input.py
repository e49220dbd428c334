import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pricewire.extract import decode_page, explain_page, read_page
from tests.extract.cases import page, trap_cases, written_cases

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
CASES = [*trap_cases(), *written_cases()]
TEXTS = {
    "gbk": "青岚保温杯，售价 68 元，现货",
    "big5": "山嵐茶壺，售價 68 元，現貨",
    "shift_jis": "ひのきのまな板、価格 68 円、在庫あり",
    "euc-kr": "누리결 보온병 판매가 68 원 재고 있음",
    "windows-1251": "Чайник Заря, цена 68 руб., в наличии",
    "windows-1252": "Théière, prix 68 €",
}


@pytest.mark.parametrize(("charset", "text"), TEXTS.items())
def test_decodes_by_header_or_meta_or_guess(charset, text):
    body = f"<p>{text}</p>"
    assert text in decode_page(f'<meta charset="utf-8">{body}'.encode(charset), f"text/html; charset={charset}")
    assert text in decode_page(
        f'<meta http-equiv="Content-Type" content="text/html; charset={charset}">{body}'.encode(charset)
    )
    assert text in decode_page((body * 5).encode(charset))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_outranks_the_header_and_the_page(encoding):
    html = page('<meta charset="shift_jis"><h1>土鍋 いろり</h1><p>12,800円</p><button>カートに入れる</button>', "ja")
    reading = read_page(html.encode(encoding), content_type="text/html; charset=euc-jp")
    assert (reading.title, reading.price, reading.currency) == ("土鍋 いろり", 12800, "JPY")


def test_latin_1_means_windows_1252():
    assert decode_page(b"<meta charset=iso-8859-1>5 \x80").endswith("5 €")


def test_stray_bytes_do_not_overrule_a_declaration():
    assert decode_page("<meta charset=utf-8>5 € ".encode() + b"\xa9 M\xfcller").endswith("5 € \ufffd M\ufffdller")


ODD = {
    "empty": b"",
    "blank": b" \n",
    "binary": random.Random(1).randbytes(50_000),
    "surrogate": "<h1>\ud800</h1>",
    "frames": b"<frameset><frame src=a></frameset>",
    "deep": b"<div>" * 100_000 + b"$5",
    "deep, with stray ends": b"<div></b>" * 50_000,
    "deep, with implied ends": b"<dd><li>" * 50_000,
    "deep, with amounts": b"<h1>Lamp</h1>" + b"<a href=/x><b><i>$5 in stock" * 600,
    "deep JSON": b'<script type="application/ld+json">' + b"[" * 100_000 + b"</script>",
    "deep state": b"<script>x=" + b'{"price":' * 20_000 + b"</script>",
    "digits": b"<p>$" + b"1," * 100_000,
    "spaced digits": b"<p>" + b"111 " * 50_000,
    "unclosed tags": b"<a " * 100_000,
    "unclosed comments": b"\xe9" + b"<!--" * 50_000,
    "style": b"<style>" + b"@a{line-through" * 20_000,
}


@pytest.mark.parametrize("html", ODD.values(), ids=ODD)
def test_odd_input_gives_a_reading_without_a_price(html):
    explanation = explain_page(html, "http://[broken")
    assert explanation.reading.status in ("not_product", "no_price")
    assert explanation.model_dump_json()


def test_finds_the_price_at_any_depth():
    html = page("<div>" * 30_000 + "<h1>Lamp</h1><p>$20.00</p><button>Add to cart</button>")
    assert read_page(html).price == 20


@seeded
@given(st.sampled_from(CASES), st.sampled_from(CASES), st.floats(0, 1), st.floats(0, 1))
def test_pages_cut_and_spliced_anywhere_give_a_sound_reading(first, second, head, tail):
    html = first.html[: int(head * len(first.html))] + second.html[int(tail * len(second.html)) :]
    explanation = explain_page(html, first.url)
    reading = explanation.reading
    assert (reading.status == "ok") == (reading.price is not None)
    assert reading.price is None or reading.price > 0
    assert explanation.model_dump_json()


KEYS = """@type @id @graph name url offers price lowPrice highPrice priceCurrency priceSpecification availability
hasVariant itemOffered brand image sku gtin variants amount currency fractionDigits attributes nodes @node @offer"""
LEAVES = st.sampled_from(
    ["Product", "Lamp", "EUR", "1.299", "\ud800", "#a", "http://[", "²", 10**40, 1e300, -1, 2, 0.5, True, None]
)
JSON = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=6),
    max_leaves=15,
)


@seeded
@given(JSON, JSON)
def test_structured_data_of_any_shape_gives_a_reading(product, offers):
    fields = product if isinstance(product, dict) else {"name": product}
    data = json.dumps({"@type": "Product", "offers": offers, **fields})
    scripts = "".join(f'<script type="application/{kind}">{data}</script>' for kind in ("ld+json", "json"))
    explanation = explain_page(page(f"{scripts}<h1>Lamp</h1>"), "https://shop.example/p/1?sku=2")
    assert all(candidate.amount > 0 for candidate in explanation.candidates)
    assert explanation.model_dump_json()
