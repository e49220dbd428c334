"""Decides whether the product can be had. What the buy box is seen to say outranks what the markup declares."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pricewire.core.reading import Availability
from pricewire.extract.candidates.products import Offer
from pricewire.extract.parse.document import Document
from pricewire.extract.parse.layout import Layout
from pricewire.extract.parse.page import Page
from pricewire.extract.vocabulary import Phrase, letters, vocabulary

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
_LATER = (Availability.PREORDER, Availability.BACKORDER)
_COUNT_BEFORE = re.compile(r"(?<![\w.,:/-])(\d{1,3})\+? $")
_ANSWER = re.compile(r"(?:(0|no|nein|non|nee|nej|нет|false|none|×|✗)|[1-9]\d{0,2}\+?)(?: ?[^\W\d]{1,6}\.?)?\n")
# "Size XL is sold out" speaks of another variant; "This size is…" and "Size: XL" of the chosen one.
_NAMED_VARIANT = re.compile(
    r"(?:(?:the|die|la|le|el|il) )?(?:sizes?|colou?rs?|größen?|farben?|tailles?|couleurs?|tallas?|tagli[ae]|maat) "
    r"[^:]+ (?:is|are|ist|sind|est|sont|está|están|è|sono|zijn) "
)
_HIDING_RULE = re.compile(
    rb"@import|\{[^{}]{0,300}?(?:display\s?:\s?none|visibility\s?:\s?hidden|opacity\s?:\s?0\s?[;}])"
)
_FARTHEST = 120
_SMALL_BOX = 12
_WHOLE_PAGE = 60


class _Line(NamedTuple):
    gap: int
    kind: str
    run: int


def stock_lines(layout: Layout) -> list[str]:
    """The kinds of stock phrase that speak of the page's own product, nearest first."""
    return [line.kind for line in sorted(_stock_lines(layout))]


def _stock_lines(layout: Layout) -> Iterator[_Line]:
    page = layout.page
    for kind in (*STOCK_PHRASES, "count"):
        for phrase in page.phrases.get(kind, [])[:200]:
            run = page.run_at(phrase.start)
            gap = layout.remoteness(run)
            if gap > 10 and layout.own_buttons:
                gap = min(gap, 10 + 3 * abs(layout.own_buttons[0].run - run))
            said = _as_counted(page, phrase, run) if gap <= _FARTHEST else None
            if said and _is_statement(layout, said, run, gap) and _is_of_product(layout, said, run):
                yield _Line(gap, said.kind, run)


def _as_counted(page: Page, phrase: Phrase, run: int) -> Phrase | None:
    """What a phrase says together with the count or the answer beside it: "2 left", "Stock: 0", "In stock: no"."""
    if phrase.kind not in ("count", "in_stock", "available"):
        return phrase
    count = _COUNT_BEFORE.search(page.text[max(page.starts[run], phrase.start - 8) : phrase.start])
    # "3 available colours" counts something else.
    if count and not page.text[phrase.end : phrase.end + 2].lstrip(" ")[:1].isalpha():
        return phrase._replace(kind="in_stock" if int(count[1]) else "out_of_stock")
    rest = f"{page.text[phrase.end : phrase.end + 24].lower()}\n"
    if rest.startswith((":", " :")) or (rest.startswith("\n") and page.box(run).block[0] in ("th", "td", "dt")):
        answer = _ANSWER.match(rest.lstrip(" :\n"))
        # "No" alone is an answer, and "no delivery" is not.
        if answer and (not answer[1] or answer[1] == "0" or answer.end(1) + 1 == answer.end()):
            return phrase._replace(kind="out_of_stock" if answer[1] else "in_stock")
    return None if phrase.kind == "count" else phrase


def _is_statement(layout: Layout, phrase: Phrase, run: int, gap: int) -> bool:
    """Whether a phrase says how things are. "Email me when in stock" and "Out of stock at this store" do not."""
    page = layout.page
    before, after = page.words[page.starts[run] : phrase.start], page.words[phrase.end : page.starts[run + 1] - 1]
    spare = len(before) + len(after)
    if spare > (4 if run in layout.title_runs else 90):
        return False
    if phrase.kind in ("available", "unavailable") and spare > 2:
        is_labelled = spare <= 20 and (":" in before or "stock" in page.box(run).marks_nearby(2))
        explains_no_button = (
            phrase.kind == "unavailable"
            and not layout.can_buy
            and gap <= _SMALL_BOX
            and spare < 60
            and phrase.end - phrase.start > 8
        )
        if not (is_labelled or explains_no_button) or "subject" in vocabulary("hedges").kinds(f"{before} {after}"):
            return False
    if phrase.kind == "notify" or not spare:
        return True
    clause = before.rpartition(". ")[2]
    if layout.can_buy and _NAMED_VARIANT.match(clause):
        return False
    hedges = vocabulary("hedges").kinds(clause) | (vocabulary("hedges").kinds(after[:30]) - {"hedge"})
    return hedges <= {"subject"} and "notify" not in vocabulary("phrases").kinds(clause) and "?" not in after[:2]


def _is_of_product(layout: Layout, phrase: Phrase, run: int) -> bool:
    box = layout.page.box(run)
    if (
        "prose" in layout.context(box)
        or not layout.is_own(box, run)
        or (box.tag == "option" and "selected" not in box.marks)
    ):
        return False
    if STOCK_PHRASES[phrase.kind] == Availability.IN_STOCK:
        return True
    if layout.can_buy and STOCK_PHRASES[phrase.kind].sold_out:
        # It takes a word within the buy box to overrule a button that works.
        first, last = sorted((layout.title_runs.start, layout.own_buttons[0].run))
        is_terse = len(layout.page.runs[run]) <= 25 + phrase.end - phrase.start
        is_below = last < run <= last + _SMALL_BOX and layout.heading_among(range(last + 1, run + 1), box) is None
        is_badge = first - 2 <= run < first and layout.heading_among(range(max(0, run - 3), run), box) is None
        if not (first <= run <= last or (is_terse and (is_below or is_badge))):
            return False
    return not _is_other_choice(layout, run)


def _is_other_choice(layout: Layout, run: int) -> bool:
    """Whether a run labels a size or colour that is not the selected one."""
    for box in layout.page.box(run).lineage(3):
        size = len(layout.page.extent(box))
        if size > 4 or "chosen_variant" in box.marks:
            break
        if control := layout.tick_boxes.get(box):
            return "checked" not in control
        is_choice = "option" in box.marks or (box.tag in ("li", "button") and layout.can_buy)
        if box.tag == "label" or (is_choice and "stock" not in box.marks and size > 1):
            return "selected" not in box.marks
    return False


def declared_stock(offers: list[Offer]) -> Availability | None:
    """What the most trusted source says of these offers. If one can be had, the product can."""
    states = [offer for offer in offers if offer.availability]
    said = [offer.availability for offer in states if offer.source == states[0].source]
    return next((state for state in said if state and not state.sold_out), said[0] if said else None)


def decide_stock(
    layout: Layout, lines: list[str], declared: Availability | None, *, is_priced: bool
) -> Availability | None:
    if any(STOCK_PHRASES[kind].sold_out for kind in lines) and _may_hide_text(layout.page.document):
        lines = _without_templates(layout, lines, declared)
    if later := _later(layout, lines, declared):
        return later
    if layout.can_buy:
        return _with_working_button(lines, declared)
    firm = [kind for kind in lines if kind != "available"]
    if firm[:1] == ["in_stock"] and not layout.own_buttons and "out_of_stock" not in firm:
        return declared or Availability.IN_STOCK
    if any(STOCK_PHRASES[kind].sold_out for kind in firm[:3]) or (not firm and is_priced and _is_switched_off(layout)):
        is_over = "discontinued" in firm[:2] or declared == Availability.DISCONTINUED
        return Availability.DISCONTINUED if is_over else Availability.OUT_OF_STOCK
    # A whole page that shows a price, with no word against it, is offering the product.
    is_offered = is_priced and not layout.own_buttons and len(layout.page.runs) > _WHOLE_PAGE
    return declared or (Availability.IN_STOCK if lines or is_offered else None)


def _may_hide_text(document: Document) -> bool:
    """Whether style sheets that we have not applied may hide some of the page's text."""
    if document.is_rendered:
        return False
    return document.tree.css_first('link[rel~="stylesheet" i]') is not None or bool(_HIDING_RULE.search(document.html))


def _without_templates(layout: Layout, lines: list[str], declared: Availability | None) -> list[str]:
    """Drops the stock lines that the rest of the page contradicts. Themes keep one for each case, and show one."""
    if declared and declared.sold_out:
        return [kind for kind in lines if STOCK_PHRASES[kind] != Availability.IN_STOCK]
    if layout.can_buy or (declared and not _is_plainly_sold_out(layout, lines)):
        return [kind for kind in lines if not STOCK_PHRASES[kind].sold_out]
    return lines


def _is_plainly_sold_out(layout: Layout, lines: list[str]) -> bool:
    """Whether a page with no working buy button is sold out although its markup says otherwise."""
    page = layout.page
    said = [line for line in _stock_lines(layout) if STOCK_PHRASES[line.kind].sold_out]
    if any("button" in page.box(line.run).marks_nearby(2) for line in said if line.kind != "notify"):
        return True
    if layout.own_buttons:
        return not _awaits_choice(layout)
    # An element that is named "sold-out" is switched on and off. Into one that is not, the server wrote the answer.
    is_written = any(
        (line.gap <= _SMALL_BOX or line.kind == "notify") and "sold_out" not in page.box(line.run).marks_nearby(2)
        for line in said
    )
    return is_written and "in_stock" not in lines


def _awaits_choice(layout: Layout) -> bool:
    """Whether a size or colour is still to be chosen, which is the other reason for a disabled button."""
    page = layout.page
    between = range(layout.title_runs.stop, layout.own_buttons[0].run)[-_FARTHEST:]
    options = [marks for run in between if "option" in (marks := page.box(run).marks_nearby(3))]
    return bool(options) and not any("selected" in marks for marks in options)


def _later(layout: Layout, lines: list[str], declared: Availability | None) -> Availability | None:
    """Pre-order or back order, which pages describe as in stock and as out of stock alike."""
    is_closed = bool(layout.own_buttons) and not layout.can_buy and "out_of_stock" in lines
    is_here = layout.can_buy and lines[:1] == ["in_stock"]
    said = next((state for state in _LATER if state in lines[:3]), None)
    if is_closed or (is_here and (said is None or said != declared)):
        return None
    return said or (declared if declared in _LATER else None)


def _with_working_button(lines: list[str], declared: Availability | None) -> Availability:
    firm = [STOCK_PHRASES[kind] for kind in lines if kind in ("in_stock", "out_of_stock", "discontinued")]
    if Availability.IN_STOCK in firm:
        return Availability.IN_STOCK
    return next(iter(firm), declared or Availability.IN_STOCK)


def _is_switched_off(layout: Layout) -> bool:
    """Whether a disabled button means sold out, though the words beside it are unknown. It may only await a choice."""
    if not layout.own_buttons:
        return False
    page, (control, button, _) = layout.page, layout.own_buttons[0]
    runs = range(max(layout.title_runs.stop, button - _SMALL_BOX), min(button + 2, len(page.runs)))
    own = [run for run in runs if not page.box(run).within(control) and layout.is_own(page.box(run), run)]
    if any("sold_out" in page.box(run).marks and not _is_other_choice(layout, run) for run in own):
        return True
    has_choice = layout.tick_boxes or any(
        not page.box(run).marks_nearby(3).isdisjoint(("option", "button")) for run in own
    )
    has_note = any(letters(page.runs[run]) > 3 for run in own)
    return button - layout.title_runs.stop <= 5 and has_note and not has_choice
