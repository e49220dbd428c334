from decimal import Decimal

import pytest

from pricewire.core.textfile import BadFile
from pricewire.transfer import cells
from pricewire.transfer.watchlist import read_watch_list

A, B = "https://shop.test/a", "https://shop.test/b"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "list").write_bytes(text.encode(encoding))
        return read_watch_list(tmp_path / "list")

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"url,target price\n{A},12.50\n{B},1299\n",
        f"sep=;\r\nMy list;\r\n;\r\nZIELPREIS;Wo\r\n12,50 €;{A}\r\n\r\n1.299;{B}\r\n",
        f'Link\tTarget (EUR)\r{A}\t12.5\r{B}\t"1,299"\r',
        f"URL | Price\n{A} | $12.50\n{B} | $1,299\n",
        f"Copied from,https://wiki.test/list\n#,url,target\n1,{A},12.5\n#,url,target\n2,{B},1 299.-\n",
        f"```\n| url | target |\n|---|--:|\n| {A} | 12.50 |\n| {B} | 1299 |\n```\n",
        f'[\n{{"url": "{A}",\n"target": 12.5}}, {{"url": "{B}", "target": 1299}}]',
        f'# saved\n{{"url": "{A}", "target": 12.5}},\n{{"url": "{B}", "target": 1299}},\n',
        f"{A},12.50\n{B},1299\n",
        f"{A};12,50\n{B};1299,00\n",
        f"{A} 12,50\n{B} 1299\n",
        f'url;target\n=HYPERLINK("{A}";"see");12,5\n{B};1299\n',
        f'{{"url": "{A}", "target_price": "12.500"}}\n{{"target_price": 1299, "url": "{B}"}}\n',
    ],
)
def test_the_same_list_however_it_is_saved(read, text):
    found = read(text, "utf-16")
    assert [(row.url, row.target_price) for row in found.rows] == [(A, Decimal("12.5")), (B, 1299)]
    assert found.problems == []


@pytest.mark.parametrize(
    "urls",
    [
        [f"{A},id7.html", f"{B},id8.html"],
        [f"{A}?size=1,2", f"{B}?size=3,4"],
        [f"{A},123", B],
        [f"{A};v=1"],
        [f"{A} and b.html", B],
    ],
)
def test_separators_inside_listed_urls_are_kept(read, urls):
    assert [row.url for row in read("\n".join(urls)).rows] == urls


def test_a_pasted_list(read):
    found = read(f"Wish list\n# {A}/old\n- {A}\n<{B}> # soon\nshop.test/c\n{A}?utm_source=mail\n")
    assert [(row.line, row.url) for row in found.rows] == [(3, A), (4, B)]
    assert list(map(str, found.problems)) == ['line 5: "shop.test/c" is not an http(s) URL; put https:// in front']


def test_unknown_headings_are_not_guessed_at(read):
    found = read(f"リンク,数量\n{A},2\n")
    assert ([(row.url, row.target_price) for row in found.rows], found.problems) == ([(A, None)], [])
    assert found.notes[-1] == 'not read: column "数量"'


def test_an_analysts_sheet_with_a_column_for_each_competitor(read):
    found = read(
        "SKU;Product;Price;Tags;Photo;Alpha;Beta;Margin\n"
        f'007;Café kettle;£24,50;"home; sale";https://cdn.test/7;{A};{B};3\n',
        "cp1252",
    )
    assert [row.url for row in found.rows] == [A, B]
    assert found.rows[1].model_dump(mode="json", exclude_defaults=True) == {
        "line": 2,
        "url": B,
        "name": "Café kettle",
        "tags": ["home", "sale"],
        "own_sku": "007",
        "own_price": "24.50",
        "own_currency": "GBP",
    }
    assert found.notes == ['column "Price" was read as the own price', 'not read: column "Photo", column "Margin"']


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"{B},1.234", "write 1234 for thousands, or 1.2340 for decimals"),
        (f"{B},12,50", "3 cells, but the header has 2"),
        (f'{B},"12', "never closed"),
        *((f"{B},{amount}", "not an amount") for amount in ("-5", "0", "10%", "10-20", "5k", "1.2.2024", "cheap")),
        ("ftp://shop.test/b,5", "not an http(s) URL"),
        (f"{B} {A},5", "several URLs"),
        (",5", "no URL"),
        (f"{A},6", "the same URL as line 2, with another target price"),
    ],
)
def test_a_bad_row_is_reported_and_the_others_go_in(read, row, cause):
    found = read(f"url,target\n{A},5\n{row}\n{A}/c,7\n")
    assert [(row.url, row.target_price) for row in found.rows] == [(A, 5), (f"{A}/c", 7)]
    assert [problem.line for problem in found.problems] == [3]
    assert cause in found.problems[0].cause


@pytest.mark.parametrize(("other", "amounts"), [("5.50", ["1.234"]), ("5,50", ["1234"]), (f"5,5\n{A}/c;5.5", [])])
def test_the_column_settles_an_ambiguous_amount_only_if_it_agrees(read, other, amounts):
    found = read(f"url;target\n{A};1.234\n{B};{other}\n")
    assert [str(row.target_price) for row in found.rows if row.url == A] == amounts


def test_lines_are_counted_through_cells_that_span_them(read):
    found = read(f'name,url\n"two\nlines",{A}\nnext,{B}\n')
    assert [(row.line, row.name) for row in found.rows] == [(2, "two lines"), (4, "next")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no URLs"),
        ("a,b\n1,2\n", "no URLs"),
        (f"<html>{A}", "HTML"),
        ("PK\x03\x04", "damaged"),
        (f"{A}\n" * 6, "5 rows"),
    ],
)
def test_a_file_that_cannot_be_used(read, monkeypatch, text, cause):
    monkeypatch.setattr(cells, "MAX_ROWS", 5)
    with pytest.raises(BadFile, match=cause):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        f"Look at this! {A} via the app\n{B}\n",
        f"Hey, look at this, {A} via the app\nNice, cheap: {B}.\n",
        f"{A} via the app\nLook at this! {B}\n",
        f"Taken from https://wiki.test/x today,\nurl,note\nLook! {A} via the app,\n{B},see https://wiki.test/y too\n",
        f'{{"url": "Look at this!\\n{A}\\nvia the app"}}\n{{"url": "{B}"}}\n',
    ],
)
def test_share_text_gives_its_url(read, text):
    found = read(text)
    assert ([row.url for row in found.rows], found.problems) == ([A, B], [])


def test_a_url_is_never_cut_at_a_space_in_silence(read):
    found = read(f"{A}/blue kettle 9.90\n{A}/Red Kettle\n")
    assert [(row.url, row.target_price) for row in found.rows] == [
        (f"{A}/blue kettle", Decimal("9.90")),
        (f"{A}/Red Kettle", None),
    ]
    found = read(f"{A}\n{A}/k-7 Steel kettle\nSee {B} c now\n")
    assert [row.url for row in found.rows] == [A, f"{A}/k-7", B]
    assert found.notes[-1].startswith("line 2, 3: the URL was taken to end at the space")
