"""Reads the price at the place that a rule names, and follows it when the shop starts a sale."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from pricewire.core.money import parse_amount
from pricewire.core.rules import Pin
from pricewire.extract.analysis import PageAnalysis
from pricewire.extract.candidates.products import Offer, as_amounts
from pricewire.extract.explanation import Role, Source
from pricewire.extract.features.feature import score
from pricewire.extract.parse.amounts import ShownAmount, find_amounts
from pricewire.extract.pins.search import PinError, candidate, elements, json_values, marks_of, place_of

_WORD = re.compile(r"[^\W\d_]+")
_FRACTION = re.compile(r"\d[.,]\d")
_BESIDE = 8
_NO_REDUCED_PRICE = frozenset({Role.LIST, Role.SAVING, Role.INSTALMENT, Role.DELIVERY, Role.THRESHOLD, Role.HIDDEN})


class FoundPrice(NamedTuple):
    """A price, and where it came from."""

    amount: Decimal
    evidence: str
    origin: ShownAmount | Offer | None = None


def pinned_price(analysis: PageAnalysis, pin: Pin) -> FoundPrice:
    evidence = f"rule:{place_of(pin)}"
    try:
        found = _price_at(analysis, pin, evidence)
    except PinError:
        if moved := _moved_by_sale(analysis, pin, evidence):
            return moved
        raise
    is_meant_as_former = not marks_of(pin).isdisjoint(("struck", "former"))
    if is_meant_as_former or not (former := _as_former_price(analysis, found)):
        return found
    if reduced := _reduced_price(analysis, former):
        return FoundPrice(reduced.amount, evidence, reduced)
    raise PinError(f"the amount at {place_of(pin)} is struck out, and no price stands beside it")


def _price_at(analysis: PageAnalysis, pin: Pin, evidence: str) -> FoundPrice:
    if pin.css:
        for node in elements(analysis, pin.css):
            if found := _price_in(analysis, node, evidence):
                return found
        raise PinError(f"there is no amount in {pin.css}")
    if pin.json_path:
        return _price_in_json(analysis, pin.json_path, evidence)
    ranked_amount = candidate(analysis, place_of(pin))
    return FoundPrice(ranked_amount.amount, evidence, ranked_amount.origin)


def _as_former_price(analysis: PageAnalysis, found: FoundPrice) -> ShownAmount | None:
    """Where the page shows a pinned amount as a price that no longer applies."""
    origin = found.origin
    for shown, amount in analysis.amounts.items():
        if isinstance(origin, ShownAmount):
            is_same = shown.start == origin.start
        else:
            is_same = shown.amount == found.amount and found.amount not in analysis.visible.plain
        if is_same and (amount.role is Role.LIST or "struck" in analysis.layout.context(shown.box)):
            return shown
    return None


def _reduced_price(analysis: PageAnalysis, former: ShownAmount) -> ShownAmount | None:
    """The lower amount that stands closest to a former price."""
    beside = [
        shown
        for shown, amount in analysis.amounts.items()
        if abs(shown.run - former.run) <= _BESIDE
        and _are_together(analysis, shown, former)
        and shown.amount < former.amount
        and amount.role not in _NO_REDUCED_PRICE
        and "struck" not in analysis.layout.context(shown.box)
    ]
    return max(beside, key=lambda shown: (shown.box.meet(former.box).depth, -abs(shown.run - former.run)), default=None)


def _are_together(analysis: PageAnalysis, one: ShownAmount, other: ShownAmount) -> bool:
    """Whether two amounts share a line, or an element that is less than the whole product."""
    holder, title = one.box.meet(other.box), analysis.layout.title_box
    return one.run in analysis.page.line(other.run) or (holder.depth > 1 and not (title and title.within(holder)))


def _moved_by_sale(analysis: PageAnalysis, pin: Pin, evidence: str) -> FoundPrice | None:
    """A sale wraps the price in new elements, or puts an old and a new price in its place. Its end undoes that."""
    source, _, path = place_of(pin).partition(":") if pin.candidate else (Source.TEXT, "", pin.css or "")
    steps = path.split(" > ")
    if source != Source.TEXT or len(steps) < 2 or path.endswith(")"):
        return None
    with suppress(PinError):
        unwrapped = [step for step in steps if step.partition(".")[0] != "ins"]
        for node in elements(analysis, " ".join(unwrapped)) if any("." in s or "#" in s for s in unwrapped) else ():
            if _is_own(analysis, node) and (found := _price_in(analysis, node, evidence)):
                former = _as_former_price(analysis, found)
                if shown := _reduced_price(analysis, former) if former else found.origin:
                    return FoundPrice(shown.amount or found.amount, evidence, shown)
    with suppress(PinError):
        holder = analysis.page.box_of(elements(analysis, " > ".join(steps[:-1]))[0])
        inside = [amount for shown, amount in analysis.amounts.items() if shown.box.within(holder)]
        if sorted(amount.role for amount in inside if amount.role is not Role.SAVING) == [Role.LIST, Role.PRICE]:
            return next(FoundPrice(a.shown.amount, evidence, a.shown) for a in inside if a.role is Role.PRICE)
    return None


def _is_own(analysis: PageAnalysis, node: LexborNode) -> bool:
    run = analysis.page.run_of(node)
    return run is not None and analysis.layout.is_own(analysis.page.box_of(node), run)


def _price_in_json(analysis: PageAnalysis, path: str, evidence: str) -> FoundPrice:
    shown = {shown.amount for shown in analysis.amounts}
    for value in json_values(analysis, path):
        if amounts := _exactly(value, analysis.page.document.locale):
            # Figures in JSON may count cents, so they are read as the extractor read them.
            offer = _offer_at(analysis, path, amounts[0])
            in_cents = [amounts[0] / 100] if str(value).isdigit() else []
            readings = [*(offer.amounts[:1] if offer else ()), *amounts, *in_cents]
            return FoundPrice(next((amount for amount in readings if amount in shown), readings[0]), evidence, offer)
    raise PinError(f"there is no amount at {path}")


def _exactly(value: Any, locale: str | None) -> list[Decimal]:
    """What a pinned figure may mean. A quote can have more digits than a price, so none is rounded away."""
    if isinstance(value, float) and 1e-9 < value < 1e15:
        return [Decimal(str(value))]
    if isinstance(value, str) and locale:
        return list(filter(None, [parse_amount(value, locale)]))
    amounts = list(as_amounts(value, None))
    return amounts[::-1] if len(amounts) == 2 else amounts


def _offer_at(analysis: PageAnalysis, path: str, figure: Decimal) -> Offer | None:
    key = re.split(r"[.\[]", path)[-1].strip("'\"] ")
    offers = (offer for product in (*analysis.catalogue.own, *analysis.catalogue.products) for offer in product.offers)
    return next(
        (offer for offer in offers if offer.where.endswith(f".{key}") and offer.amount in (figure, figure / 100)), None
    )


def _price_in(analysis: PageAnalysis, node: LexborNode, evidence: str) -> FoundPrice | None:
    page = analysis.page
    box = page.box_of(node)
    if inside := find_amounts(page, page.extent(box), 50, page.extent(box)):
        scores = {shown.start: score(amount.features) for shown, amount in analysis.amounts.items()}
        best = max(
            inside, key=lambda shown: ("struck" not in analysis.layout.context(shown.box), scores.get(shown.start, 0))
        )
        return FoundPrice(best.amount, evidence, best)
    given = as_amounts(node.attrs.get("content") or node.attrs.get("value"), None)
    amount = given[0] if given else _bare_figure(node.text()[:500], page.document.locale)
    return FoundPrice(amount, evidence) if amount else None


def _bare_figure(text: str, locale: str | None) -> Decimal | None:
    """A quote may have no currency. But the whole number in "Back on 12 March" is no price."""
    is_prose = len(_WORD.findall(text)) > 1 and not _FRACTION.search(text)
    return None if is_prose else parse_amount(text, locale)
