"""Reads the product cards of a listing page: where each leads, its prices and its stock."""

from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from pricewire.core.reading import Availability
from pricewire.extract.fields.currencies import signs
from pricewire.extract.fields.stock import STOCK_PHRASES
from pricewire.extract.parse.amounts import ShownAmount, find_amounts
from pricewire.extract.parse.boxes import Box
from pricewire.extract.parse.decoding import as_utf8
from pricewire.extract.parse.document import Document
from pricewire.extract.parse.page import Page, all_text
from pricewire.extract.vocabulary import vocabulary

_MAX_AMOUNTS = 5000
_MAX_DEPTH = 12
_MAX_CARD_LENGTH = 1500
_NOT_THE_PRICE = frozenset(("hidden", "struck", "former"))
Resolve = Callable[[str], str | None]


class Card(NamedTuple):
    url: str
    prices: tuple[Decimal, ...]
    """Those that are neither struck out nor hidden."""
    currency: str | None
    availability: Availability | None
    figures: str
    """All of its amounts with their signs."""
    is_hedged: bool
    """It says "from"."""


def read_cards(html: str, url: str, resolve: Resolve) -> list[Card]:
    """`resolve` gives the URL of a link that may lead to a product, and None for any other."""
    document = Document(as_utf8(html, None), url)
    page = Page(document, all_text(document))
    amounts: dict[Box, list[ShownAmount]] = {}
    linked: dict[Box, Box | None] = {}
    for amount in find_amounts(page, range(len(page.runs)), _MAX_AMOUNTS, range(0)):
        if core := _linked_ancestor(page, amount.box, resolve, linked):
            amounts.setdefault(core, []).append(amount)
    cores_within = Counter(box for core in amounts for box in core.lineage(_MAX_DEPTH))
    cards = [
        _card(page, _widest(page, core, cores_within), shown, resolve)
        for core, shown in amounts.items()
        if cores_within[core] == 1
    ]
    # Many shops mark only what is sold out.
    if any(card.availability is Availability.OUT_OF_STOCK for card in cards):
        return [card._replace(availability=card.availability or Availability.IN_STOCK) for card in cards]
    return cards


def _linked_ancestor(page: Page, start: Box, resolve: Resolve, known: dict[Box, Box | None]) -> Box | None:
    """The smallest element around an amount that has a link, unless that is too large for a card."""
    for box in start.lineage(_MAX_DEPTH):
        if box not in known:
            if not _is_small(page, box):
                known[box] = None
            elif _links(box, resolve):
                known[box] = box
        if box in known:
            return known[box]
    return None


def _widest(page: Page, core: Box, cores_within: Counter[Box]) -> Box:
    while core.parent and cores_within[core.parent] == 1 and _is_small(page, core.parent):
        core = core.parent
    return core


def _is_small(page: Page, box: Box) -> bool:
    return box.tag not in ("main", "body", "html") and page.length(page.extent(box)) <= _MAX_CARD_LENGTH


def _links(box: Box, resolve: Resolve, selector: str = "a[href]") -> list[str]:
    return [url for node in box.node.css(selector) if (url := resolve(node.attributes["href"] or ""))]


def _card(page: Page, box: Box, amounts: Sequence[ShownAmount], resolve: Resolve) -> Card:
    def is_marked(inner: Box, marks: frozenset[str]) -> bool:
        return bool(inner.marks_nearby(inner.depth - box.depth + 1) & marks)

    titled = _links(box, resolve, ":is(h2, h3, h4, h5) a[href], a[href]:has(h2, h3, h4, h5)")
    url = Counter(titled or _links(box, resolve)).most_common(1)[0][0]
    text = "\n".join(page.runs[run] for run in page.extent(box) if not is_marked(page.box(run), frozenset(["hidden"])))
    current = [amount for amount in amounts if not is_marked(amount.box, _NOT_THE_PRICE)]
    currencies = {code for amount in current for code in signs().get(amount.sign or "", ())}
    before = "\n".join(page.text[max(0, amount.start - 12) : amount.start] for amount in current)
    return Card(
        url=url,
        prices=tuple(dict.fromkeys(amount.amount for amount in current)),
        currency=currencies.pop() if len(currencies) == 1 else None,
        availability=_stock(box, vocabulary("phrases").kinds(text)),
        figures=" ".join(f"{amount.sign}{amount.amount}" for amount in amounts),
        is_hedged="from" in vocabulary("labels").kinds(before),
    )


def _stock(box: Box, phrases: set[str]) -> Availability | None:
    if stated := next((stock for kind, stock in STOCK_PHRASES.items() if kind in phrases), None):
        return stated
    if "sold_out" in box.marks:
        return Availability.OUT_OF_STOCK
    has_button = "buy" in phrases and not box.node.css_first("button[disabled], input[type=submit][disabled]")
    return Availability.IN_STOCK if has_button or "instock" in (box.node.attributes.get("class") or "") else None
