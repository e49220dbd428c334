"""Features from an amount's labels, its elements' names, and the other words on its line."""

from collections.abc import Iterable

from pricewire.extract.candidates.labels import Label
from pricewire.extract.features.feature import Feature, Features, present
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.boxes import NO_MARKS, Marks
from pricewire.extract.parse.layout import Layout
from pricewire.extract.parse.page import Page
from pricewire.extract.vocabulary import letters, vocabulary

_BY_MARK = {
    "price": Feature.NAMED_PRICE,
    "current": Feature.NAMED_CURRENT,
    "former": Feature.NAMED_FORMER,
    "regular": Feature.NAMED_REGULAR,
    "saving": Feature.NAMED_SAVING,
    "aside_price": Feature.NAMED_ASIDE,
    "net": Feature.NAMED_NET,
    "bold": Feature.BOLD,
    "small": Feature.SMALL,
}
_BY_LABEL = {label: Feature[f"LABEL_{label.name}"] for label in Label}
_REACH = 80
FEW_LETTERS = 9


def wording(layout: Layout, shown: ShownAmount, labels: Iterable[Label], neighbours: list[ShownAmount]) -> Features:
    page = layout.page
    marks = _own_marks(page, shown, neighbours)
    features = {_BY_MARK[mark]: 1.0 for mark in marks if mark in _BY_MARK} | {_BY_LABEL[label]: 1.0 for label in labels}
    line = page.line(shown.run)
    # A row of separate labels is no sentence.
    is_row = shown.end - shown.start + 3 > len(page.runs[shown.run]) and "price" in marks and len(line) > 4
    reach = 16 if is_row else _REACH
    before = page.words[max(page.starts[line.start], shown.start - reach) : shown.start]
    after = page.words[shown.end : min(page.starts[line.stop], shown.end + reach)]
    return features | present({Feature.WORDY: min(1.0, max(0, letters(before + after) - 10) / 50)})


def _own_marks(page: Page, shown: ShownAmount, neighbours: list[ShownAmount]) -> Marks:
    """The marks of the small elements that hold this amount and no other."""
    shared = max((shown.box.meet(other.box).depth for other in neighbours), default=-1)
    marks = NO_MARKS
    for box in shown.box.lineage(4):
        if box is not shown.box and (box.depth <= shared or len(page.extent(box)) > 10):
            return marks | (box.marks & {"price"})
        marks |= box.marks
    return marks


def unknown_words(layout: Layout, shown: ShownAmount, neighbours: list[ShownAmount]) -> int:
    """How many letters on an amount's line, up to the next amounts, are of words that we do not know."""
    page = layout.page
    line = page.line(shown.run)
    start = max(
        page.starts[line.start], shown.start - _REACH, *(other.end for other in neighbours if other.end <= shown.start)
    )
    end = min(
        page.starts[line.stop], shown.end + _REACH, *(other.start for other in neighbours if other.start >= shown.end)
    )
    text = f"{page.words[start : shown.start]} {page.words[shown.end : end]}"
    for name in ("labels", "phrases"):
        for phrase in vocabulary(name).find(text):
            text = text[: phrase.start] + " " * (phrase.end - phrase.start) + text[phrase.end :]
    return letters(text)
