"""Decides whether the product can be had. What the buy box says outranks what the markup declares."""

from collections.abc import Iterator

from pricewire.core.reading import Availability
from pricewire.extract.declared.products import Offer
from pricewire.extract.layout import Layout
from pricewire.extract.vocabulary import Phrase, vocabulary

STOCK_PHRASES = {
    "discontinued": Availability.DISCONTINUED,
    "preorder": Availability.PREORDER,
    "backorder": Availability.BACKORDER,
    "out_of_stock": Availability.OUT_OF_STOCK,
    "unavailable": Availability.OUT_OF_STOCK,
    "notify": Availability.OUT_OF_STOCK,
    "in_stock": Availability.IN_STOCK,
    "available": Availability.IN_STOCK,
}
_VAGUE = frozenset({"available", "unavailable"})
_FARTHEST = 120


def stock_lines(layout: Layout) -> list[str]:
    """The kinds of stock phrase that speak of the page's own product, nearest to the title first."""
    return [kind for _, kind in sorted(_stock_lines(layout))]


def _stock_lines(layout: Layout) -> Iterator[tuple[int, str]]:
    page = layout.page
    for kind in STOCK_PHRASES:
        for phrase in page.phrases.get(kind, [])[:200]:
            run = page.run_at(phrase.start)
            near_button = any(abs(button.run - run) <= 15 for button in layout.own_buttons[:1])
            if (near_button or layout.remoteness(run) <= _FARTHEST) and _speaks_of_product(layout, phrase, run):
                yield layout.remoteness(run), kind


def _speaks_of_product(layout: Layout, phrase: Phrase, run: int) -> bool:
    page = layout.page
    box = page.box(run)
    spare = len(page.runs[run]) - (phrase.end - phrase.start)
    if spare > (14 if phrase.kind in _VAGUE else 90) or "prose" in layout.context(box) or not layout.is_own(box, run):
        return False
    if phrase.kind in _VAGUE and spare > 2 and "stock" not in box.marks_nearby(2) and ":" not in page.runs[run]:
        return False
    if run in layout.title_runs and spare > 4:
        return False
    if any(outer.tag == "option" and "selected" not in outer.marks for outer in box.lineage(1)):
        return False
    if phrase.kind != "notify" and _is_hedged(layout, phrase, run):
        return False
    return STOCK_PHRASES[phrase.kind] == Availability.IN_STOCK or not _is_other_choice(layout, run)


def _is_hedged(layout: Layout, phrase: Phrase, run: int) -> bool:
    """ "Email me when in stock" and "Out of stock at this store" do not say whether it can be ordered."""
    page = layout.page
    before = page.words[page.starts[run] : phrase.start].rpartition(". ")[2]
    after = page.words[phrase.end : page.starts[run + 1]]
    kinds = vocabulary("phrases").kinds(before)
    return (
        not kinds.isdisjoint(("hedge", "notify", "in_store"))
        or "in_store" in vocabulary("phrases").kinds(after[:30])
        or "?" in after[:2]
    )


def _is_other_choice(layout: Layout, run: int) -> bool:
    """Whether a run labels a size or colour that is not the selected one."""
    for box in layout.page.box(run).lineage(3):
        if len(layout.page.extent(box, run)) > 4:
            break
        if control := layout.tick_boxes.get(box):
            return "checked" not in control
        if box.tag == "label" or ("option" in box.marks and "stock" not in box.marks and len(box.extent or ()) > 1):
            return "selected" not in box.marks
    return False


def declared_stock(offers: list[Offer]) -> Availability | None:
    """What the most trusted source says of these offers. If one can be had, the product can."""
    states = [offer for offer in offers if offer.availability]
    said = [offer.availability for offer in states if offer.source == states[0].source]
    return next((state for state in said if state and not state.sold_out), said[0] if said else None)


def decide_stock(layout: Layout, lines: list[str], declared: Availability | None) -> Availability | None:
    buttons = [button for button in layout.own_buttons if layout.remoteness(button.run) <= 2 * _FARTHEST]
    can_buy = any(not button.disabled for button in buttons)
    firm = [kind for kind in lines if kind != "notify" and not (kind == "unavailable" and can_buy)]
    shown = STOCK_PHRASES[firm[0]] if firm else None
    for later in (Availability.PREORDER, Availability.BACKORDER):
        if later in firm[:3] and (shown != Availability.IN_STOCK or declared == later) and (can_buy or shown == later):
            return later
    if shown and shown.sold_out:
        if can_buy and ("in_stock" in firm or (declared and not declared.sold_out and len(layout.page.runs) > 60)):
            return declared if declared and not declared.sold_out else Availability.IN_STOCK
        return declared if declared and declared.sold_out else shown
    if shown == Availability.IN_STOCK and (can_buy or not buttons) and not (firm[0] == "available" and declared):
        if can_buy or not ("out_of_stock" in firm or (declared and declared.sold_out)):
            return Availability.IN_STOCK
    if not can_buy and ("notify" in lines or "out_of_stock" in firm):
        return declared if declared and declared != Availability.IN_STOCK else Availability.OUT_OF_STOCK
    return declared or (Availability.IN_STOCK if can_buy else shown)
