"""What the lines below the title say in place of an amount: that the product is free, or that nobody offers it."""

from decimal import Decimal

from pricewire.extract.candidates.labels import Label
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.layout import Layout
from pricewire.extract.vocabulary import Phrase, letters, vocabulary

_RUNS_BELOW_TITLE = 40
_MAX_LINE_LENGTH = 80
_NEAR_FORMER_PRICE = 3
_PRICE_LABELS = frozenset({Label.PRICE, Label.CURRENT, Label.FORMER, Label.REGULAR, Label.SAVING})
_FIELD_NAMES = ("dt", "th", "td", "label", "legend")


def _phrases(layout: Layout, kind: str) -> list[tuple[int, Phrase]]:
    """The phrases of one kind in the product's own short lines below the title, each with its run."""
    page, first = layout.page, layout.title_runs.stop
    if layout.title_box is None:
        return []
    runs = range(first, min(first + _RUNS_BELOW_TITLE, len(page.runs)))
    found = []
    for run in (run for run in runs if len(page.runs[run]) <= _MAX_LINE_LENGTH):
        for phrase in vocabulary("buy_box").find(page.words[page.starts[run] : page.starts[run + 1] - 1]):
            if phrase.kind == kind and layout.is_own(page.box(run), run):
                found.append((run, phrase))
    return found


def says_no_offer(layout: Layout) -> bool:
    return bool(_phrases(layout, "no_offer"))


def find_free(layout: Layout, amounts: list[ShownAmount], *, declares_zero: bool) -> list[ShownAmount]:
    """The word "free" as an amount of zero, where it stands as the price. `amounts` are those found in the text."""
    page = layout.page
    for run, phrase in _phrases(layout, "free"):
        box, start = page.box(run), page.starts[run]
        shown = ShownAmount(Decimal(0), None, start + phrase.start, start + phrase.end, run, box)
        if not _stands_alone(layout, shown, amounts) or _answers_another_label(layout, shown, amounts):
            continue
        marks = box.marks_nearby(3)
        if not marks.isdisjoint(("aside_price", "option", "struck")) or "prose" in layout.context(box):
            continue
        replaces_price = any(
            abs(other.run - run) <= _NEAR_FORMER_PRICE and "struck" in layout.context(other.box) for other in amounts
        )
        is_labelled = Label.PRICE in vocabulary("labels").kinds(page.words[max(0, shown.start - 12) : shown.start])
        is_between = bool(layout.own_buttons) and layout.distance(run) <= 2 and 0 < layout.own_buttons[0].run - run <= 2
        if declares_zero or replaces_price or is_labelled or is_between or "price" in marks:
            return [shown]
    return []


def _stands_alone(layout: Layout, free: ShownAmount, amounts: list[ShownAmount]) -> bool:
    """Whether its line has only amounts and their labels besides. "Free returns" and "Gluten free" have more."""
    page = layout.page
    runs = [run for run in page.line(free.run) if run == free.run or not _is_button(layout, run)]
    start, end = page.starts[runs[0]], page.starts[runs[-1] + 1]
    text = page.words[start:end]
    known = [(shown.start - start, shown.end - start) for shown in (free, *amounts) if start <= shown.start < end]
    known += [(label.start, label.end) for label in vocabulary("labels").find(text) if label.kind in _PRICE_LABELS]
    return letters(text) <= sum(letters(text[low:high]) for low, high in set(known))


def _is_button(layout: Layout, run: int) -> bool:
    return "button" in layout.page.box(run).marks_nearby(2)


def _answers_another_label(layout: Layout, free: ShownAmount, amounts: list[ShownAmount]) -> bool:
    """Whether the line above names something else that is free, as in a row "Delivery | Free"."""
    page = layout.page
    above = page.line(free.run).start - 1
    if above < layout.title_runs.stop or any(shown.run == above for shown in amounts):
        return False
    kinds = vocabulary("labels").kinds(page.runs[above])
    is_caption = len(page.extent(page.box(above).meet(free.box))) <= 2
    is_field = is_caption or page.runs[above].endswith(":") or page.box(above).block[0] in _FIELD_NAMES
    return Label.DELIVERY in kinds or (is_field and letters(page.runs[above]) > 0 and kinds.isdisjoint(_PRICE_LABELS))
