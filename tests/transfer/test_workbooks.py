import zipfile
from decimal import Decimal

import pytest
from openpyxl import Workbook

from pricewire.core.textfile import BadFile
from pricewire.transfer import archive
from pricewire.transfer.watchlist import read_watch_list

SHOP = "https://shop.test/"


@pytest.fixture
def path(tmp_path):
    book = Workbook()
    sheet = book.active
    sheet.title = "Kitchen"
    for row in (
        ["Prices to watch"],
        [],
        ["Own SKU", "Where", "Target"],
        [7, f"{SHOP}plain", 1.234],
        ["k2", "Steel kettle", 0.1 + 0.2],
        ["k3", f'=HYPERLINK("{SHOP}"&A6,"see")', "12,50"],
        ["k4", f"{SHOP}percent", 0.1],
        ["k5", f"{SHOP}uncalculated", "=C4*2"],
    ):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    sheet["C4"].number_format = "0.000 [$€-407]"
    sheet["B5"].hyperlink = f"{SHOP}linked"
    sheet["C7"].number_format = "0%"
    book.create_sheet("Notes").append(["no links here"])
    book.create_sheet("Office").append([f"{SHOP}desk"])
    hidden = book.create_sheet("Old")
    hidden.append([f"{SHOP}hidden"])
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "list.xlsx")
    return tmp_path / "list.xlsx"


def test_cells_links_and_formulas_on_every_visible_sheet(path):
    found = read_watch_list(path)
    assert [(row.part, row.line, row.url.removeprefix(SHOP), row.own_sku, row.target_price) for row in found.rows] == [
        ("Kitchen", 4, "plain", "007", Decimal("1.234")),
        ("Kitchen", 5, "linked", "k2", Decimal("0.3")),
        ("Kitchen", 6, "k3", "k3", Decimal("12.5")),
        ("Office", 1, "desk", None, None),
    ]
    assert (found.rows[0].currency, found.rows[1].name) == ("EUR", "Steel kettle")
    assert list(map(str, found.problems)) == [
        'Kitchen, line 7: target price: "10%" is not an amount above zero',
        'Kitchen, line 8: target price: "=C4*2" is not an amount above zero',
    ]


def test_expansion_is_bounded(path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_EXPANDED_BYTES", 100_000)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/padding.xml", " " * 100_000)
    with pytest.raises(BadFile, match="expands to more than"):
        read_watch_list(path)


@pytest.mark.parametrize(("member", "cause"), [("xl/workbook.xml", "workbook is damaged"), ("content.xml", "neither")])
def test_other_zip_files_are_refused(tmp_path, member, cause):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as other:
        other.writestr(member, "<broken")
    with pytest.raises(BadFile, match=cause):
        read_watch_list(tmp_path / "other.zip")
