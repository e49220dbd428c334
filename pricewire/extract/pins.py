"""Applies a rule's pins. A pin that finds nothing is an error, and never a reason to guess."""

import re
from decimal import Decimal
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from pricewire.core.money import parse_amount
from pricewire.core.reading import Availability
from pricewire.core.rules import Pin, Rule
from pricewire.extract.analysis import Analysis
from pricewire.extract.candidates.places import candidate_ids
from pricewire.extract.candidates.products import Offer, as_amounts, as_availability
from pricewire.extract.features.weights import weigh
from pricewire.extract.fields.stock import STOCK_PHRASES
from pricewire.extract.parse.amounts import Shown, find_amounts
from pricewire.extract.parse.json_path import follow, parse_path
from pricewire.extract.parse.scripts import embedded_state, json_ld
from pricewire.extract.vocabulary import vocabulary

_WORD = re.compile(r"[^\W\d_]+")
_FRACTION = re.compile(r"\d[.,]\d")


class PinError(Exception):
    """A pin does not fit this page."""


class Found(NamedTuple):
    """A price, and where it came from."""

    amount: Decimal
    evidence: str
    origin: Shown | Offer | None = None


def check_rule(rule: Rule) -> None:
    """Raise ValueError if a selector or JSON path of the rule cannot be parsed."""
    pins = [pin for pin in (rule.price, rule.availability) if pin]
    for css in filter(None, [*(pin.css for pin in pins), *(step.css for step in rule.steps)]):
        try:
            LexborHTMLParser("").css(css)
        except (SelectolaxError, UnicodeError) as error:
            raise ValueError(f"{css!r} is not a CSS selector") from error
    for path in filter(None, (pin.json_path for pin in pins)):
        parse_path(path)


def pinned_price(analysis: Analysis, pin: Pin) -> Found:
    if pin.css:
        for node in _elements(analysis, pin.css):
            if found := _price_in(analysis, node, f"rule:{pin.css}"):
                return found
        raise PinError(f"there is no amount in {pin.css}")
    analysis.gather_all()
    if pin.json_path:
        shown = {shown.amount for shown in analysis.evidence}
        for value in _values(analysis, pin.json_path):
            if amounts := _exactly(value, analysis.page.document.locale):
                # Figures in JSON may count cents, so they are read as the extractor read them.
                offer = _offer_at(analysis, pin.json_path, amounts[0])
                readings = [
                    *(offer.amounts[:1] if offer else ()),
                    *amounts,
                    *([amounts[0] / 100] if str(value).isdigit() else []),
                ]
                amount = next((amount for amount in readings if amount in shown), readings[0])
                return Found(amount, f"rule:{pin.json_path}", offer)
        raise PinError(f"there is no amount at {pin.json_path}")
    origin = _candidate(analysis, pin)
    return Found(origin.amount or Decimal(0), f"rule:{pin.candidate}", origin)


def _exactly(value: Any, locale: str | None) -> list[Decimal]:
    """What a pinned figure may mean. A quote can have more digits than a price, so none is rounded away."""
    if isinstance(value, float) and 1e-9 < value < 1e15:
        return [Decimal(str(value))]
    if isinstance(value, str) and locale:
        return list(filter(None, [parse_amount(value, locale)]))
    amounts = list(as_amounts(value, None))
    return amounts[::-1] if len(amounts) == 2 else amounts


def _offer_at(analysis: Analysis, path: str, figure: Decimal) -> Offer | None:
    key = parse_path(path)[-1].key
    offers = (offer for product in (*analysis.catalogue.own, *analysis.catalogue.products) for offer in product.offers)
    return next(
        (offer for offer in offers if offer.where.endswith(f".{key}") and offer.amount in (figure, figure / 100)), None
    )


def _price_in(analysis: Analysis, node: LexborNode, evidence: str) -> Found | None:
    page = analysis.page
    box = page.box_of(node)
    if inside := find_amounts(page, page.extent(box), 50, page.extent(box)):
        scores = {shown.start: weigh("price", signals) for shown, signals in analysis.evidence.items()}
        best = max(
            inside, key=lambda shown: ("struck" not in analysis.layout.context(shown.box), scores.get(shown.start, 0))
        )
        return Found(best.amount, evidence, best)
    given = as_amounts(node.attrs.get("content") or node.attrs.get("value"), None)
    amount = given[0] if given else _bare_figure(node.text()[:500], page.document.locale)
    return Found(amount, evidence) if amount else None


def _bare_figure(text: str, locale: str | None) -> Decimal | None:
    """A quote may have no currency. But the whole number in "Back on 12 March" is no price."""
    is_prose = len(_WORD.findall(text)) > 1 and not _FRACTION.search(text)
    return None if is_prose else parse_amount(text, locale)


def pinned_stock(analysis: Analysis, pin: Pin) -> Availability:
    values: list[Any]
    if pin.css:
        node = _elements(analysis, pin.css)[0]
        values = [*map(node.attrs.get, ("content", "href", "value")), " ".join(node.text(separator=" ").split())]
        if "disabled" in analysis.page.box_of(node).marks:
            return Availability.OUT_OF_STOCK
    elif pin.json_path:
        values = _values(analysis, pin.json_path)
        name = pin.json_path.rpartition(".")[2].lower()
        if isinstance(values[0], bool) and ("out" in name or "unavailable" in name):
            values = [not values[0]]
    else:
        origin = _candidate(analysis, pin)
        values = [origin.availability if isinstance(origin, Offer) else None]
    for value in values:
        if state := _as_stock(value):
            return state
    raise PinError(f"{pin.css or pin.json_path or pin.candidate} does not say whether it is in stock")


def _as_stock(value: Any) -> Availability | None:
    if isinstance(value, str) and value.isdecimal() and len(value) < 10:
        value = int(value)
    if isinstance(value, int | float):
        return Availability.IN_STOCK if value > 0 else Availability.OUT_OF_STOCK
    if not isinstance(value, str):
        return None
    kinds = vocabulary("phrases").kinds(value[:500])
    said = (state for kind, state in (STOCK_PHRASES | {"buy": Availability.IN_STOCK}).items() if kind in kinds)
    return as_availability(value) or next(said, None)


def _elements(analysis: Analysis, css: str) -> list[LexborNode]:
    """The matches, visible ones first."""
    try:
        nodes = analysis.page.document.tree.css(css)[:50]
    except (SelectolaxError, UnicodeError) as error:
        raise PinError(f"{css!r} is not a CSS selector") from error
    if not nodes:
        raise PinError(f"nothing matches {css}")
    return sorted(nodes, key=lambda node: "hidden" in analysis.layout.context(analysis.page.box_of(node)))


def _values(analysis: Analysis, path: str) -> list[Any]:
    """The values in the first document that has any. The product's own document is tried first."""
    try:
        steps = parse_path(path)
    except ValueError as error:
        raise PinError(str(error)) from error
    page = analysis.page.document
    own = [product.document for product in analysis.catalogue.own if product.source in ("json-ld", "state")]
    for document in (*own, *json_ld(page), *embedded_state(page, containing="")):
        if values := [value for value in follow(steps, document) if value is not None]:
            return values
    raise PinError(f"there is nothing at {path}")


def _candidate(analysis: Analysis, pin: Pin) -> Shown | Offer:
    analysis.gather_all()
    for contender, name in candidate_ids(analysis.page, analysis.contenders).items():
        if name == pin.candidate:
            return contender.origin
    raise PinError(f"there is no candidate {pin.candidate}")
