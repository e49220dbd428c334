"""Gives each amount the words that speak of it: "was", "per month", "excl. VAT"."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pricewire.extract.candidates.labels import Label
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.page import Page
from pricewire.extract.vocabulary import Phrase, vocabulary

_REACH = 90
_SMALL = 130
_MEASURE = (
    r"(?:kg|kilo\w*|g|gr|gramm?s?|mg|l|lt|ltr|lit(?:er|re|ro|r)s?|ml|cl|oz|ounce|fl\.? ?oz|lbs?|pound|m|m2|m²|m³|qm|cm"
    r"|met(?:er|re|ro)|mètre|sq\.? ?(?:ft|m)|ft|foot|count|ct|wash|load|serving|meal|portion|use"
    r"|sheet|dose|capsule|tablet|wl|κιλό|λίτρο|кг|г|л|мл|м|斤|公斤|千克|克|升|毫升)"
)
_PER = r"(?:/|per|pro|je|par|por|al|au|le|la|el|a|à|o|za|на|за|το|pr\.?|每)"
_UNIT_AFTER = re.compile(rf"[ *(]*{_PER} ?(?:\d+(?:[.,]\d+)? ?)?{_MEASURE}(?![^\W\d])")
_UNIT_BEFORE = re.compile(rf"(?:\b1(?:00|000)? ?{_MEASURE} ?[=:]|(?:\b|(?=/)){_PER} ?(?:\d+ ?)?{_MEASURE} ?[=:]?) ?$")
_PIECE_AFTER = re.compile(r" ?(?:/ ?(?:1 ?)?[^\W\d]|(?:per|pro|je|par) [^\W\d]|each\b|apiece)")
_TIMES_BEFORE = re.compile(r"(?<![\w.,])(?:[2-9]|[1-6]\d) ?[x×] ?$")
_TIMES_AFTER = re.compile(r" ?[x×] ?(?:[2-9]|[1-6]\d)(?!\d)")
_RANGE = re.compile(r" ?(?:[-–—~〜]|to|bis|à|a|tot|до) ?")
_BREAK = re.compile(r"[(|•·;,。、]|\. ")
# These labels mean nothing unless they touch their amount.
_TOUCHING = frozenset({Label.FROM, Label.NEW, Label.OPEN, Label.PRICE, Label.CURRENT, Label.TOTAL, Label.BULK})
# These often follow a price as notes of their own: "Two years' warranty", "Earn 70 points".
_STANDING_ALONE = frozenset({Label.DELIVERY, Label.EXTRA, Label.CONDITIONAL, Label.SUBSCRIPTION, Label.SAVING})
# These describe the percentage, where there is one, and not the amount: "Save 25% €75".
_TAKE_RATES = frozenset({Label.SAVING, Label.CONDITIONAL, Label.THRESHOLD, Label.EXTRA})

_Attached = Iterator[tuple[ShownAmount, Label]]


def label_amounts(page: Page, amounts: list[ShownAmount], title: range) -> dict[ShownAmount, set[Label]]:
    """The labels of each amount. The words of the `title` are the product's name, and label nothing."""
    labels: dict[ShownAmount, set[Label]] = {shown: set() for shown in amounts}
    buttons = {page.run_at(phrase.start) for phrase in page.phrases.get("buy", []) if phrase.end - phrase.start > 8}
    for previous, following in pairwise([None, *amounts, None]) if amounts else ():
        start = previous.end if previous else 0
        end = following.start if following else len(page.words)
        for phrase in _phrases_between(page, start, end):
            run = page.run_at(phrase.start)
            names_button = run in buttons and phrase.kind in (Label.EXTRA, Label.TOTAL)
            if run not in title and not names_button and (owner := _owner(page, phrase, previous, following)):
                labels[owner].add(Label(phrase.kind))
        for shown, label in _trailing_notation(page, previous, end) if previous else ():
            labels[shown].add(label)
        if following:
            follows_unit = previous is not None and Label.UNIT in labels[previous]
            for shown, label in _leading_notation(page, previous, following, follows_unit):
                labels[shown].add(label)
            if Label.DELIVERY in labels[following]:
                labels[following] = _after_free_delivery(page, following, start, labels[following])
    return labels


def _phrases_between(page: Page, start: int, end: int) -> Iterator[Phrase]:
    """The labelling phrases in a gap between two amounts that are within reach of either."""
    spans = [(start, end)] if end - start <= 2 * _REACH else [(start, start + _REACH), (end - _REACH, end)]
    for low, high in spans:
        for phrase in vocabulary("labels").find(page.words[low:high]):
            if phrase.side != "words":
                yield Phrase(phrase.start + low, phrase.end + low, phrase.kind, phrase.side)


def _owner(
    page: Page, phrase: Phrase, previous: ShownAmount | None, following: ShownAmount | None
) -> ShownAmount | None:
    """Which of the amounts on its two sides a phrase describes, if either."""
    left = _bond(page, phrase, previous) if previous else None
    right = _bond(page, phrase, following) if following else None
    if left and right:
        if left[0] != right[0]:
            # The markup says whose label it is, whatever side that is.
            left, right = (left, None) if left[0] > right[0] else (None, right)
        elif phrase.side == "either" and previous and following:
            trails = _labels_trail(page, previous, following)
            left, right = (left, None) if (left[:3], trails, left[3]) > (right[:3], False, right[3]) else (None, right)
    if right and phrase.side != "after":
        return following
    return previous if left and phrase.side != "before" else None


def _labels_trail(page: Page, previous: ShownAmount, following: ShownAmount) -> bool:
    """Whether a line runs amount, label, amount, label."""
    line = page.line(previous.run)
    return previous.start == page.starts[line.start] and following.end + 2 < page.starts[line.stop]


def _bond(page: Page, phrase: Phrase, shown: ShownAmount) -> tuple[int, bool, bool, int] | None:
    """How firmly a phrase belongs to an amount, as a key to sort by; None if it does not."""
    leads = phrase.end <= shown.start
    low, high = (phrase.end, shown.start) if leads else (shown.end, phrase.start)
    gap = page.words[low:high]
    if len(gap) > (12 if phrase.kind in _TOUCHING else _REACH) or (
        phrase.side == "after" and not leads and len(gap) > 3
    ):
        return None
    if (
        phrase.kind in _TAKE_RATES
        and leads
        and ("%" in gap or "%" in page.words[max(0, phrase.start - 5) : phrase.start])
    ):
        return None
    run = page.run_at(phrase.start)
    box = page.box(run)
    common = box.meet(shown.box)
    if run not in page.line(shown.run):
        is_row = leads and run == page.run_at(shown.start) - 1 and (":" in gap or box.block[0] in ("dt", "th", "td"))
        if not is_row and not _is_caption(page, phrase, shown, run, leads):
            return None
    elif not leads and run != page.run_at(shown.end - 1):
        # After an amount and in an element of its own, this may be the next thing on the line.
        if phrase.kind == Label.DELIVERY or (
            phrase.kind in _STANDING_ALONE and (len(gap) > 12 or len(page.runs[run]) > 40)
        ):
            return None
        # A note in an element of its own, like the amount's, labels it only if it says little else.
        if phrase.kind == Label.EXTRA and box is not common:
            return None
    return common.depth, not _BREAK.search(gap), leads and ":" in gap, -len(gap)


def _is_caption(page: Page, phrase: Phrase, shown: ShownAmount, run: int, leads: bool) -> bool:
    """Whether a phrase on a line of its own shares a small element with the amount, and speaks of no other."""
    if abs(run - shown.run) > 4 or (not leads and phrase.kind in _STANDING_ALONE):
        return False
    if not leads and len(page.runs[run]) > 40:
        return False
    runs = page.extent(page.box(run).meet(shown.box))
    if page.length(runs) > _SMALL or len(runs) > 6:
        return False
    return not any("button" in page.box(other).marks or page.box(other).tag == "h1" for other in runs)


def _trailing_notation(page: Page, shown: ShownAmount, end: int) -> _Attached:
    """Labels written as symbols after an amount: "/ 100 g", "× 12"."""
    reach = min(end + 1, shown.end + 30)
    if _UNIT_AFTER.match(page.words, shown.end, reach):
        yield shown, Label.UNIT
    elif _PIECE_AFTER.match(page.words, shown.end, reach):
        yield shown, Label.PIECE
    if _TIMES_AFTER.match(page.words, shown.end, end):
        yield shown, Label.INSTALMENT


def _leading_notation(page: Page, previous: ShownAmount | None, shown: ShownAmount, follows_unit: bool) -> _Attached:
    """Labels written as symbols before an amount: "1 kg =", "12 × ", "+", "−" and the dash of a range."""
    start, end = previous.end if previous else 0, shown.start
    lead = page.words[max(start, end - 20) : end]
    is_near = previous is not None and end - start < 6 and previous.box.block is shown.box.block
    if previous and is_near and previous.amount < shown.amount and _RANGE.fullmatch(lead):
        yield previous, Label.FROM
        yield shown, Label.RANGE_END
    elif page.starts[page.line(shown.run).start] < end:
        if _UNIT_BEFORE.search(lead) and not (follows_unit and end - start < 20):
            yield shown, Label.UNIT
        elif _TIMES_BEFORE.search(lead):
            yield shown, Label.INSTALMENT
        elif lead.endswith(("+", "+ ")):
            yield shown, Label.EXTRA
        elif lead.endswith(("-", "−")) or page.text[page.starts[shown.run] : end] in ("- ", "− "):
            yield shown, Label.SAVING


def _after_free_delivery(page: Page, shown: ShownAmount, start: int, labels: set[Label]) -> set[Label]:
    """An amount after "Free delivery" is a threshold if it is in the same sentence, and otherwise unrelated."""
    low = max(start, shown.start - _REACH)
    phrases = vocabulary("phrases").find(page.words[low : shown.start])
    ends = [low + phrase.end for phrase in phrases if phrase.kind == "free_delivery"]
    if not ends:
        return labels
    is_threshold = any(page.run_at(end - 1) == shown.run or shown.start - end > 2 for end in ends)
    return (labels - {Label.DELIVERY}) | ({Label.THRESHOLD} if is_threshold else set())
