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
_WHOLE_PAGE = 60


def stock_lines(layout: Layout) -> list[str]:
    """The kinds of stock phrase that speak of the page's own product, nearest to the title first."""
    lines = [kind for _, kind in sorted(_stock_lines(layout))]
    return lines or (["out_of_stock"] if _is_named_sold_out(layout) else [])


def _is_named_sold_out(layout: Layout) -> bool:
    """In a language that we lack, a disabled button and a class name still tell."""
    if layout.can_buy or not layout.own_buttons:
        return False
    page, last = layout.page, min(layout.own_buttons[0].run + 3, len(layout.page.runs))
    runs = range(max(0, last - 10), last)
    return any(
        "sold_out" in page.box(run).marks and layout.is_own(page.box(run), run) and not _is_other_choice(layout, run)
        for run in runs
    )


def _stock_lines(layout: Layout) -> Iterator[tuple[int, str]]:
    page = layout.page
    for kind in STOCK_PHRASES:
        for phrase in page.phrases.get(kind, [])[:200]:
            run = page.run_at(phrase.start)
            gap = min([layout.remoteness(run), *(10 + 3 * abs(button.run - run) for button in layout.own_buttons[:1])])
            if gap <= _FARTHEST and _speaks_of_product(layout, phrase, run):
                # Beside a working buy button, a sentence that mentions selling out is about something else.
                is_aside = (
                    kind in ("out_of_stock", "discontinued")
                    and len(page.runs[run]) > 25 + phrase.end - phrase.start
                    and phrase.start > page.starts[run]
                )
                if not (is_aside and layout.can_buy):
                    yield gap, kind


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
    hedges = vocabulary("hedges")
    return (
        bool(hedges.kinds(before))
        or "notify" in vocabulary("phrases").kinds(before)
        or "limit" in hedges.kinds(after[:30])
        or "?" in after[:2]
    )


def _is_other_choice(layout: Layout, run: int) -> bool:
    """Whether a run labels a size or colour that is not the selected one."""
    for box in layout.page.box(run).lineage(3):
        if len(layout.page.extent(box)) > 4:
            break
        if control := layout.tick_boxes.get(box):
            return "checked" not in control
        is_choice = "option" in box.marks or (box.tag in ("li", "button") and layout.can_buy)
        if box.tag == "label" or (is_choice and "stock" not in box.marks and len(box.extent or ()) > 1):
            return "selected" not in box.marks
    return False


def declared_stock(offers: list[Offer]) -> Availability | None:
    """What the most trusted source says of these offers. If one can be had, the product can."""
    states = [offer for offer in offers if offer.availability]
    said = [offer.availability for offer in states if offer.source == states[0].source]
    return next((state for state in said if state and not state.sold_out), said[0] if said else None)


def decide_stock(
    layout: Layout, lines: list[str], declared: Availability | None, is_priced: bool
) -> Availability | None:
    buttons = layout.own_buttons
    can_buy = layout.can_buy
    firm = [kind for kind in lines if kind != "notify" and not (kind == "unavailable" and can_buy)]
    shown = STOCK_PHRASES[firm[0]] if firm else None
    for later in (Availability.PREORDER, Availability.BACKORDER):
        if later in firm[:3] and (shown != Availability.IN_STOCK or declared == later) and (can_buy or shown == later):
            return later
    if shown and shown.sold_out:
        if can_buy and (
            "in_stock" in firm or (declared and not declared.sold_out and len(layout.page.runs) > _WHOLE_PAGE)
        ):
            return declared if declared and not declared.sold_out else Availability.IN_STOCK
        return declared if declared and declared.sold_out else shown
    if shown == Availability.IN_STOCK and (can_buy or not buttons) and not (firm[0] == "available" and declared):
        if can_buy or not ("out_of_stock" in firm or (declared and declared.sold_out)):
            return Availability.IN_STOCK
    if not can_buy and ("notify" in lines or "out_of_stock" in firm):
        return declared if declared and declared != Availability.IN_STOCK else Availability.OUT_OF_STOCK
    # A whole page that shows a price, with no word against it, is offering the product.
    is_offered = is_priced and not buttons and len(layout.page.runs) > _WHOLE_PAGE
    return declared or (Availability.IN_STOCK if can_buy or is_offered else shown)
