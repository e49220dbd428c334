"""Reading exchange rates: the ECB's reference rates as XML, CSV or zip, or an operator's table of currency and rate."""

import csv
import datetime
import io
import re
import zipfile
import zlib
from contextlib import suppress
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from defusedxml import DefusedXmlException, ElementTree
from pydantic import ValidationError

from pricewire.core.money import is_currency
from pricewire.core.textfile import MAX_BYTES, BadFile, decode_text, read_bytes, trim
from pricewire.observers.comparison.rates import ExchangeRates

_ECB_BASE = "EUR"
_DATE_FORMATS = ("%Y-%m-%d", "%d %B %Y", "%d-%b-%y", "%d %b %Y", "%d.%m.%Y", "%Y/%m/%d")
_NUMBER = re.compile(r"[0-9]*[.,]?[0-9]+(?:e[-+]?[0-9]{1,2})?", re.IGNORECASE)
_MAY_BE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")


class _Entry(NamedTuple):
    place: str
    currency: str
    rate: str


class _Fault(ValueError):
    pass


def read_rates(path: Path, base: str = _ECB_BASE) -> ExchangeRates:
    """`base` is that of an operator's table. Of the ECB's history, the latest day is taken. Raises `BadFile`."""
    try:
        text = decode_text(_unzipped(read_bytes(path)), name=str(path))
        date, entries = _from_xml(text) if text.lstrip().startswith("<") else _from_table(text)
        if date is not None and base.upper() != _ECB_BASE:
            raise _Fault(f"the ECB's rates are for {_ECB_BASE}, not for {base}")
        return ExchangeRates(base=base, date=date, rates=_parsed(entries))
    except (_Fault, csv.Error) as fault:
        raise BadFile(f"{path}: {fault}") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = [*map(str, first["loc"][-1:]), first["msg"].removeprefix("Value error, ")]
        raise BadFile(f"{path}: {': '.join(cause)}") from None


def _unzipped(data: bytes) -> bytes:
    if not data.startswith(b"PK\x03\x04"):
        return data
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(".csv") and "__MACOSX" not in name]
            if len(names) != 1:
                raise _Fault("a zip must hold one CSV file; save a workbook as CSV")
            with archive.open(names[0]) as file:
                content = file.read(MAX_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise _Fault(f"the zip cannot be read ({error})") from None
    if len(content) > MAX_BYTES:
        raise _Fault("the file in the zip is too large for a table of rates")
    return content


def _from_xml(text: str) -> tuple[datetime.date, list[_Entry]]:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, DefusedXmlException) as error:
        raise _Fault(f"not the ECB's XML ({error})") from None
    days = {_date(element.attrib["time"], "time"): element for element in root.iter() if "time" in element.attrib}
    if not days:
        raise _Fault("not the ECB's XML: it has no day of rates")
    latest = max(days)
    return latest, [_Entry(str(latest), cube.get("currency", ""), cube.get("rate", "")) for cube in days[latest]]


def _from_table(text: str) -> tuple[datetime.date | None, list[_Entry]]:
    rows = _rows(text)
    for index, (_, header) in enumerate(rows):
        names = [name.upper() for name in header]
        if "DATE" in names and any(map(is_currency, names)):
            return _latest_day(_records(names, rows[index + 1 :]))
        if {"CURRENCY", "RATE"} <= set(names):
            records = _records(names, rows[index + 1 :])
            return None, [_Entry(place, cells["CURRENCY"], cells["RATE"]) for place, cells in records]
    # Whatever stands above the first rate is a title or a header.
    first = next((index for index, (_, cells) in enumerate(rows) if _could_be_a_rate(cells)), len(rows))
    entries = []
    for place, cells in rows[first:]:
        if len(cells) != 2:
            raise _Fault(f"{place}: expected a currency and its rate, such as USD,1.08")
        entries.append(_Entry(place, *(reversed(cells) if _NUMBER.fullmatch(cells[0]) else cells)))
    return None, entries


def _rows(text: str) -> list[tuple[str, list[str]]]:
    """The cells of each line that has any, without the empty ones at its end or in the table's margin."""
    lines = [(number, line) for number, line in enumerate(map(trim, text.split("\n")), 1) if not line.startswith("#")]
    last = next((line for _, line in reversed(lines) if any(map(str.isdigit, line))), "")
    separator = next((mark for mark in "\t;|=," if mark in last), " ")
    rows, margins = [], []
    for number, line in lines:
        cells = [trim(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
        if filled := [index for index, cell in enumerate(cells) if cell]:
            rows.append((f"line {number}", cells[: filled[-1] + 1]))
            margins.append(filled[0])
    margin = min(margins, default=0)
    return [(place, cells[margin:]) for place, cells in rows]


def _records(names: list[str], rows: list[tuple[str, list[str]]]) -> list[tuple[str, dict[str, str]]]:
    for place, cells in rows:
        if len(cells) > len(names):
            raise _Fault(f"{place}: it has more cells than the header; put a rate with a comma in quotes")
    return [(place, dict(zip_longest(names, cells, fillvalue=""))) for place, cells in rows]


def _could_be_a_rate(cells: list[str]) -> bool:
    has_number = len(cells) == 2 and any(map(_NUMBER.fullmatch, cells))
    return has_number or is_currency(cells[0].upper())


def _latest_day(records: list[tuple[str, dict[str, str]]]) -> tuple[datetime.date | None, list[_Entry]]:
    days = {_date(cells["DATE"], place): (place, cells) for place, cells in records}
    if not days:
        return None, []
    place, cells = days[max(days)]
    quoted = {name: rate for name, rate in cells.items() if is_currency(name) and rate.upper() not in ("", "N/A")}
    return max(days), [_Entry(place, *quote) for quote in quoted.items()]


def _date(text: str, place: str) -> datetime.date:
    for form in _DATE_FORMATS:
        with suppress(ValueError):
            return datetime.datetime.strptime(text, form).replace(tzinfo=datetime.UTC).date()
    raise _Fault(f"{place}: {text[:40]!r} is not a date like 2025-01-31")


def _parsed(entries: list[_Entry]) -> dict[str, Decimal]:
    if not entries:
        raise _Fault("no rates found; give the ECB's file, or a line such as USD,1.08 for each currency")
    decimal_commas = any("," in entry.rate and not _MAY_BE_THOUSANDS.fullmatch(entry.rate) for entry in entries)
    rates: dict[str, Decimal] = {}
    for place, currency, text in entries:
        if not is_currency(currency.upper()):
            raise _Fault(f"{place}: {currency[:20]!r} is not an ISO 4217 currency code")
        if not _NUMBER.fullmatch(text):
            raise _Fault(f"{place}: {text[:40]!r} is not a rate like 1450.25")
        if ("." if decimal_commas else ",") in text:
            raise _Fault(f"{place}: is {text} in thousands? Use one decimal mark throughout, and no other separator")
        rate = Decimal(text.replace(",", "."))
        if rates.setdefault(currency.upper(), rate) != rate:
            raise _Fault(f"{place}: {currency.upper()} already has another rate")
    return rates
