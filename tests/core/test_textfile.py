import random

import pytest

from pricewire.core.textfile import BadFile, decode_text, read_lines, read_text

MIXED = "url;name\nhttps://shop.test/1;Größe 5 € 日本語\n"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_with_and_without_a_mark(encoding, mark):
    assert decode_text((mark + MIXED).encode(encoding)) == MIXED


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Café"),
        ("cp1252", "£5"),
        ("cp1252", "Crème, 5 m³"),
        ("cp1250", "12,50 zł"),
        ("cp1252", "Größe – 12,50 € „Bürostuhl“ l’été, 5 m³ ¿qué? ação"),
        ("cp1250", "Żółta łódź podwodna, książka dla dzieci i mały ręcznik"),
        ("cp1251", "Чайник электрический стальной, большая кружка для чая"),
        ("cp1253", "Ηλεκτρικός βραστήρας νερού και μεγάλη κούπα για τσάι"),
        ("cp932", "電気ケトルとステンレスのマグカップ、送料無料です"),
        ("gb18030", "不锈钢电热水壶和大号茶杯，我们的产品全国包邮"),
        ("cp949", "스테인리스 전기 주전자와 큰 머그컵을 무료로 배송합니다"),
    ],
)
def test_legacy_code_pages(encoding, words):
    text = f"url,name\nhttps://shop.test/products/1,{words}\n"
    assert decode_text(text.encode(encoding)) == text


def test_a_legacy_byte_in_utf8_is_reported_with_its_line():
    with pytest.raises(BadFile, match=r"line 2: .*save the file as UTF-8"):
        decode_text("Größe 日本\n".encode() + b"caf\xe9")


@pytest.mark.parametrize("data", [b"a\r\nb\r\n", b"a\rb\r", b"a\r\r\nb\n", b"a\r\nb\r\n\x1a", b"a\nb\n\x1a"])
def test_line_ends(data):
    assert decode_text(data) == "a\nb\n"


def test_lines_keep_their_numbers(tmp_path):
    path = tmp_path / "seeds.txt"
    path.write_bytes("# shops\r\n\r\n  https://a.test/#top \r\n\ufeffword\xa0\r\n".encode("utf-16"))
    assert read_lines(path) == [(3, "https://a.test/#top"), (4, "word")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"x" * 2001, "too large"),
        (b"%PDF-1.7", "binary"),
        (random.Random(1).randbytes(2000), "binary"),
    ],
    ids=["missing", "large", "pdf", "noise"],
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "list.txt"
    if content:
        path.write_bytes(content)
    with pytest.raises(BadFile, match=rf"list\.txt: .*{cause}"):
        read_text(path, limit=2000)


def test_a_folder_is_named_as_one(tmp_path):
    with pytest.raises(BadFile, match="a folder"):
        read_text(tmp_path)
