import io
import json
from datetime import datetime
from decimal import Decimal

import pytest
from openpyxl import load_workbook

from pricewire.transfer.watchlist import read_watch_list
from pricewire.transfer.writers import Format, write_table

AT = datetime.fromisoformat("2026-01-02T04:00:00+01:00")
NAMES = ["=1+1", "+1", "-20% off", "@home", "'=quoted", "a;=1+1", '=HYPERLINK("https://a.test/")', 'Größe, "L"']


@pytest.mark.parametrize("format", Format)
def test_an_export_imports_again(tmp_path, format):
    columns = ["url", "name", "title", "price", "sku", "target_price", "currency", "tags", "checked_at"]
    rows = [
        [f"https://shop.test/{index},x", name, "Shop's", Decimal(9), "s", Decimal("1.234"), "KWD", ["a", "b"], AT]
        for index, name in enumerate(NAMES)
    ]
    path = tmp_path / f"offers.{format}"
    assert write_table(columns, iter(rows), Format.of(path), path) == len(rows)
    found = read_watch_list(path)
    assert [row.model_dump(exclude_defaults=True, exclude={"line"}) for row in found.rows] == [
        {"url": row[0], "name": row[1], "target_price": Decimal("1.234"), "currency": "KWD", "tags": ["a", "b"]}
        for row in rows
    ]


def test_csv_guards_text_but_not_numbers():
    stream = io.BytesIO()
    write_table(["=shop", "change", "at"], [["\t=1;@x\x1b[2J", Decimal("-1E+1"), AT]], "csv", stream)
    assert stream.getvalue() == b"'=shop,change,at\r\n' =1;'@x,-10,2026-01-02T03:00:00Z\r\n"


def test_json_lines_keep_the_text_but_escape_controls():
    stream, row = io.BytesIO(), {"title": "=a\x1b\x9b\u202e\u2028\ud800", "price": Decimal("5.10")}
    write_table(["title", "price", "gtin"], [row], "jsonl", stream)
    assert stream.getvalue().isascii()
    assert json.loads(stream.getvalue()) == row | {"price": "5.10", "gtin": None}


def test_a_workbook_holds_no_formula_and_runs_on_to_more_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr("pricewire.transfer.xlsx.XLSX_ROWS", 2)
    write_table(["title"], [["=1+1\x00"], ["#N/A"], [Decimal("1.5")]], "xlsx", tmp_path / "out.xlsx")
    sheets = [[(cell.value, cell.data_type) for (cell,) in sheet] for sheet in load_workbook(tmp_path / "out.xlsx")]
    assert sheets == [[("title", "s"), ("=1+1", "s"), ("#N/A", "s")], [("title", "s"), (1.5, "n")]]


def test_a_workbook_keeps_each_kind_of_value_in_its_column(tmp_path):
    texts = ["<r>&amp;</r>", " padded ", "\U0001f600\ufffe"]
    rows = [[None, text, True, 7, 0.5, Decimal("-1E+1"), AT, ["a", "b"]] for text in texts] * 400
    write_table(list("abcdefgh"), rows, "xlsx", tmp_path / "out.xlsx")
    (sheet,) = load_workbook(tmp_path / "out.xlsx")
    assert (sheet.freeze_panes, sheet.auto_filter.ref, sheet["A1"].font.b) == ("A2", "A1:H1201", True)
    in_utc = datetime.fromisoformat("2026-01-02T03:00")
    assert list(sheet.values)[-3:] == [
        (None, text.rstrip("\ufffe"), True, 7, 0.5, -10, in_utc, "a, b") for text in texts
    ]


def test_an_empty_table_is_a_workbook_too(tmp_path):
    write_table([], [], "xlsx", tmp_path / "out.xlsx")
    assert [list(sheet.values) for sheet in load_workbook(tmp_path / "out.xlsx")] == [[("",)]]


def test_a_failed_export_keeps_the_last_one(tmp_path):
    def rows():
        yield ["a"]
        raise OSError("lost the database")

    (tmp_path / "out.csv").write_text("last")
    with pytest.raises(OSError, match="lost"):
        write_table(["title"], rows(), "csv", tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["last"]
