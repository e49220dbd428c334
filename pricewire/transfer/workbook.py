"""Rows from the visible sheets of an XLSX workbook."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from defusedxml import ElementTree
from openpyxl import load_workbook
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from pricewire.core.textfile import BadFile, trim
from pricewire.transfer.archive import BoundedZip
from pricewire.transfer.cells import LinkCell, NumberCell, Row, filled_rows, hyperlink, is_url

_LAST_LINE = 1_048_576
_MAX_COLUMNS = 256
_MAX_LINKED_LINES = 100


def read_sheets(archive: BoundedZip) -> Iterator[tuple[str, list[Row]]]:
    """The title and the rows of each visible sheet."""
    try:
        # openpyxl trusts a zip's sizes, so it gets a copy that has been expanded within our limits.
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as parts:
            for member in archive.members:
                if member.endswith((".xml", ".rels")):
                    parts.writestr(member, archive.read(member))
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which do not concern us
            results, formulas = (load_workbook(copy, read_only=True, data_only=flag) for flag in (True, False))
        for sheet, with_formulas in zip(results.worksheets, formulas.worksheets, strict=True):
            if sheet.sheet_state == "visible":
                yield sheet.title, _sheet_rows(sheet, with_formulas, zipfile.ZipFile(copy), archive.name)
    except BadFile:
        raise
    except Exception as error:  # openpyxl raises whatever its parsing happens to meet
        raise BadFile(f"{archive.name}: the workbook is damaged ({error})") from error


def _sheet_rows(sheet: Any, with_formulas: Any, parts: zipfile.ZipFile, name: str) -> list[Row]:
    path = PurePosixPath(sheet._worksheet_path)
    xml = parts.read(str(path))
    results = (Row(line, [_text(cell) for cell in cells]) for line, cells in _lines(sheet))
    rows = {row.line: row for row in filled_rows(results, name)}

    def value_at(reference: str) -> str:
        line, column = coordinate_to_tuple(reference.replace("$", ""))
        return rows[line].cell(column - 1) if line in rows else ""

    def put(line: int, column: int, cell: str) -> None:
        cells = rows.setdefault(line, Row(line, [])).cells
        cells += [""] * (column - len(cells))
        cells[column - 1] = cell

    if re.search(rb"<(\w+:)?f[ >]", xml):
        for (line, cells), (_, saved) in zip(_lines(with_formulas), _lines(sheet), strict=True):
            for column, (cell, result) in enumerate(zip(cells, saved, strict=True), 1):
                if cell.data_type == "f" and isinstance(cell.value, str):
                    if link := hyperlink(cell.value, value_at):
                        put(line, column, LinkCell.to(link.target, _text(result) or link))
                    elif result.value is None and result.data_type == "n":  # never calculated: reported, not dropped
                        put(line, column, cell.value)
    for line, column, target in _hyperlinks(parts, path, xml):
        text = rows[line].cell(column - 1) if line in rows else ""
        # Typing over a linked cell keeps the old link, so a whole URL on show outranks it.
        if text and (not is_url(text) or text.endswith(("…", "...")) or target.startswith(text)):
            put(line, column, LinkCell.to(target, text))
    return filled_rows((rows[line] for line in sorted(rows)), name)


def _lines(sheet: Any) -> Iterator[tuple[int, tuple[Any, ...]]]:
    sheet.reset_dimensions()  # many programs state them wrongly
    for line, cells in enumerate(islice(sheet.iter_rows(), _LAST_LINE), 1):
        yield line, cells[:_MAX_COLUMNS]


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else trim(str(value))
    style = cell.number_format or ""
    if "%" in style:
        return f"{value:.0%}"
    digits = f"{Decimal(f'{value:.15g}'):f}"  # as many digits as a spreadsheet shows, without binary noise
    if set(style) == {"0"}:
        return NumberCell(digits.zfill(len(style)))
    sign = re.search(r'[€£₹₩₽₺]|(?<=\[\$)[A-Z]{3}\b|(?<=")[A-Z]{3}(?=")', style)
    return NumberCell(f"{digits} {sign[0]}" if sign else digits)


def _hyperlinks(parts: zipfile.ZipFile, sheet: PurePosixPath, xml: bytes) -> Iterator[tuple[int, int, str]]:
    """The line, column and target of each linked cell, which openpyxl leaves out when it streams a sheet."""
    relations = str(sheet.parent / "_rels" / f"{sheet.name}.rels")
    if relations not in parts.namelist():
        return
    targets = {relation.get("Id"): relation.get("Target") for relation in ElementTree.fromstring(parts.read(relations))}
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.endswith("}hyperlink"):
            target = next((targets.get(value) for key, value in element.items() if key.endswith("}id")), None)
            column, first, _, last = range_boundaries(element.get("ref", ""))
            if target and is_url(target) and column and first and last:
                fragment = f"#{element.get('location')}" if element.get("location") else ""
                for line in range(first, min(last, first + _MAX_LINKED_LINES) + 1):
                    yield line, column, target + fragment
        element.clear()
