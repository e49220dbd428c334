"""Reads a Google Merchant product feed: RSS 2.0, Atom, or tab-separated text."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from pricewire.core.money import is_currency, parse_amount
from pricewire.core.textfile import BadFile, decode_text

FeedItem = dict[str, str]
"""An item's attributes, by names such as `sale_price`."""

_NAMESPACE = "base.google.com/ns/1.0"
_CODE = re.compile(r"\b[A-Z]{3}\b")


def is_xml_feed(data: bytes) -> bool:
    return _NAMESPACE.encode() in data[:4096].replace(b"\0", b"") and b"<" in data[:100]


def read_feed(data: bytes) -> Iterator[FeedItem]:
    """Raises `BadFile` if it is damaged or no feed."""
    if is_xml_feed(data):
        return _xml_items(data)
    lines = csv.reader(io.StringIO(decode_text(data, name="the feed"), newline=""), delimiter="\t")
    try:
        names, *rows = list(lines) or [[]]
    except csv.Error as error:
        raise BadFile(f"the feed is damaged: {error}") from None
    names = [name.strip().lower().replace(" ", "_") for name in names]
    if not {"id", "price"} <= set(names):
        raise BadFile("it is no Merchant feed: neither XML with Google's attributes, nor text with `id` and `price`")
    return (dict(zip(names, map(str.strip, row), strict=True)) for row in rows if len(row) == len(names))


def current_price(item: FeedItem, now: float) -> tuple[Decimal | None, str | None]:
    """The item's price and currency: the sale price while its dates hold."""
    text = current_price_text(item, now)
    return parse_amount(text), next(filter(is_currency, _CODE.findall(text)), None)


def current_price_text(item: FeedItem, now: float) -> str:
    is_on_sale = bool(item.get("sale_price")) and _covers(item.get("sale_price_effective_date", ""), now)
    return item.get("sale_price" if is_on_sale else "price", "")


def _covers(period: str, now: float) -> bool:
    if not period:
        return True
    try:
        start, end = (part.strip() for part in period.split("/"))
        first, last = map(datetime.fromisoformat, (start, end if "T" in end else f"{end}T23:59"))
    except ValueError:
        return False
    return _seconds(first) <= now <= _seconds(last)


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _xml_items(data: bytes) -> Iterator[FeedItem]:
    try:
        for _, element in iterparse(io.BytesIO(data)):
            if _local_name(element) in ("item", "entry"):
                # Google's own attribute outranks the RSS or Atom element of the same name.
                children = sorted(element, key=lambda child: _NAMESPACE in child.tag)
                yield {_local_name(child): (child.text or child.get("href") or "").strip() for child in children}
                element.clear()
    except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise BadFile(f"the feed is damaged or cut short: {error}") from None


def _local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
