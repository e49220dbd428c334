from decimal import Decimal

import pytest
from openpyxl import Workbook

from pricewire.core.textfile import BadFile
from pricewire.transfer.watchlist import read_watch_list

EAN = "9520000001018"
KETTLE = {
    "own_sku": "K-1",
    "name": "Kettle",
    "brand": "Acme",
    "gtin": EAN,
    "own_price": Decimal("49.90"),
    "currency": "EUR",
}
FEED = f"""<?xml version="1.0"?><rss xmlns:g="http://base.google.com/ns/1.0"><channel><item><g:id>K-1</g:id>
<title>Kettle</title><link>https://mine.example/k</link><g:brand>Acme</g:brand><g:gtin>{EAN}</g:gtin>
<g:price>59.00 EUR</g:price><g:sale_price>49.90 EUR</g:sale_price></item></channel></rss>"""


def read(tmp_path, text):
    (path := tmp_path / "file").write_text(text)
    return read_watch_list(path)


@pytest.mark.parametrize(
    "text",
    [
        f"own sku,name,brand,gtin,own price,currency,cost\nK-1,Kettle,Acme,{EAN},49.90,EUR,0\n",
        f"Preisliste\n\nArtikelnummer;Bezeichnung;Marke;EAN;Preis (EUR);Bild\n"
        f"K-1;Kettle;Acme;{EAN};49,90;https://a.example/k.jpg\n",
        f'{{"own_sku": "K-1", "name": "Kettle", "brand": "Acme", "gtin": {EAN}, "own_price": "49.90 EUR"}}\n',
        f"id\ttitle\tlink\tprice\tavailability\tbrand\tgtin\n"
        f"K-1\tKettle\thttps://mine.example/k\t49.90 EUR\tin_stock\tAcme\t{EAN}\n",
        f"sku,name,price,brand,ean\nK-1,Kettle,€49.90,Acme,{EAN}\nsku,name,price,brand,ean\n",
        FEED,
    ],
)
def test_a_catalogue_needs_no_urls_and_its_own_links_are_not_tracked(tmp_path, text):
    found = read(tmp_path, text)
    assert ([row.item.model_dump(exclude_defaults=True) for row in found.items], found.rows, found.problems) == (
        [KETTLE],
        [],
        [],
    )


def test_a_workbook_that_has_dropped_a_leading_zero(tmp_path):
    book = Workbook()
    for row in (("SKU", "UPC", "Cost", "MAP"), (1001, 36000291452, 12.5, 20)):
        book.active.append(row)
    book.save(tmp_path / "own.xlsx")
    (row,) = read_watch_list(tmp_path / "own.xlsx").items
    assert (row.item.own_sku, row.item.gtin, row.item.cost, row.item.map) == (
        "1001",
        "036000291452",
        Decimal("12.5"),
        20,
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (",,5,", "the row has no own SKU"),
        ("B,9.52E+12,,", "shortened by a spreadsheet"),
        ("B,9520000001019,,", "check digit"),
        ("B,,ask us,", 'own price: "ask us" is not an amount'),
        ("B,,€5,£4", 'MAP: "£4" is not in EUR'),
        ("A,,6,", "the same own SKU as line 2, with another own price"),
        ("B,,5,4,50", "5 cells, but the header has 4"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_goes_in(tmp_path, line, cause):
    found = read(tmp_path, f"own sku,gtin,own price,map\nA,,5,\n{line}\nC,,7,\n")
    assert [row.item.own_sku for row in found.items] == ["A", "C"]
    assert [(problem.line, cause in problem.cause) for problem in found.problems] == [(3, True)]


def test_a_feed_that_is_cut_short_is_refused_whole(tmp_path):
    with pytest.raises(BadFile, match="cut short"):
        read(tmp_path, FEED[:-20])


def test_a_row_of_sums_is_no_item(tmp_path):
    found = read(tmp_path, "own sku,name,own price\nK-1,Kettle,49.90\nSUM,Sum, 5.00\nTotal,,54.90\n")
    assert [row.item.own_sku for row in found.items] == ["K-1", "SUM"]
    assert [(problem.line, "row of sums" in problem.cause) for problem in found.problems] == [(4, True)]
