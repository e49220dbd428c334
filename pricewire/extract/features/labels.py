"""Gives each amount the words that speak of it: "was", "per month", "excl. VAT"."""

import re

from pricewire.extract.parse.amounts import Shown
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
_TOUCHING = frozenset({"from", "new", "open", "price", "current", "total", "bulk"})
# These often follow a price as notes of their own: "Two years' warranty", "Earn 70 points".
_STANDING_ALONE = frozenset({"delivery", "extra", "conditional", "saving"})
# These are spent on a percentage where there is one: "Save 25% €75".
_TAKE_RATES = frozenset({"saving", "conditional", "threshold", "extra"})


def attach_labels(page: Page, amounts: list[Shown], title: range) -> None:
    """Share out the words between the amounts. The words of the `title` are the product's name and label nothing."""
    buttons = {page.run_at(phrase.start) for phrase in page.phrases.get("buy", []) if phrase.end - phrase.start > 8}
    previous = None
    for following in [*amounts, None]:
        start = previous.end if previous else 0
        end = following.start if following else len(page.words)
        spans = [(start, end)] if end - start <= 2 * _REACH else [(start, start + _REACH), (end - _REACH, end)]
        for low, high in spans:
            for phrase in vocabulary("labels").find(page.words[low:high]):
                placed = Phrase(phrase.start + low, phrase.end + low, phrase.kind, phrase.side)
                if (
                    phrase.side != "words"
                    and (run := page.run_at(placed.start)) not in title
                    and (run not in buttons or phrase.kind not in ("extra", "total"))
                ):
                    _attach(page, placed, previous, following)
        _attach_notation(page, start, end, previous, following)
        if following and "delivery" in following.labels:
            _reconsider_delivery(page, following, start)
        previous = following


def _attach(page: Page, phrase: Phrase, previous: Shown | None, following: Shown | None) -> None:
    left = _bond(page, phrase, previous) if previous else None
    right = _bond(page, phrase, following) if following else None
    if left and right:
        if left[0] != right[0]:
            # The markup says whose label it is, whatever side that is.
            left, right = (left, None) if left[0] > right[0] else (None, right)
        elif phrase.side == "either" and previous and following:
            trails = _labels_trail(page, previous, following)
            left, right = (left, None) if (left[:3], trails, left[3]) > (right[:3], False, right[3]) else (None, right)
    if right and following and phrase.side != "after":
        following.labels.add(phrase.kind)
    elif left and previous and phrase.side != "before":
        previous.labels.add(phrase.kind)


def _labels_trail(page: Page, previous: Shown, following: Shown) -> bool:
    """Whether a line runs amount, label, amount, label."""
    line = page.line(previous.run)
    return previous.start == page.starts[line.start] and following.end + 2 < page.starts[line.stop]


def _bond(page: Page, phrase: Phrase, shown: Shown) -> tuple[int, bool, bool, int] | None:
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
        if phrase.kind == "delivery" or (
            phrase.kind in _STANDING_ALONE and (len(gap) > 12 or len(page.runs[run]) > 40)
        ):
            return None
        # A note in an element of its own, like the amount's, labels it only if it says little else.
        if phrase.kind == "extra" and box is not common:
            return None
    return common.depth, not _BREAK.search(gap), leads and ":" in gap, -len(gap)


def _is_caption(page: Page, phrase: Phrase, shown: Shown, run: int, leads: bool) -> bool:
    """Whether a phrase on a line of its own shares a small element with the amount, and speaks of no other."""
    if abs(run - shown.run) > 4 or (not leads and phrase.kind in _STANDING_ALONE):
        return False
    if not leads and len(page.runs[run]) > 40:
        return False
    runs = page.extent(page.box(run).meet(shown.box))
    if page.length(runs) > _SMALL or len(runs) > 6:
        return False
    return not any("button" in page.box(other).marks or page.box(other).tag == "h1" for other in runs)


def _attach_notation(page: Page, start: int, end: int, previous: Shown | None, following: Shown | None) -> None:
    """Labels that are signs more than words: "/ 100 g", "12 × ", "+", "−" and ranges."""
    if previous:
        if _UNIT_AFTER.match(page.words, start, min(end + 1, start + 30)):
            previous.labels.add("unit")
        elif _PIECE_AFTER.match(page.words, start, min(end + 1, start + 30)):
            previous.labels.add("piece")
        if _TIMES_AFTER.match(page.words, start, end):
            previous.labels.add("instalment")
    if not following:
        return
    lead = page.words[max(start, end - 20) : end]
    is_near = previous is not None and end - start < 6 and previous.box.block is following.box.block
    if previous and is_near and previous.amount < following.amount and _RANGE.fullmatch(lead):
        previous.labels.add("from")
        following.labels.add("range_end")
    elif page.starts[page.line(following.run).start] < end:
        if _UNIT_BEFORE.search(lead) and not (previous and "unit" in previous.labels and end - start < 20):
            following.labels.add("unit")
        elif _TIMES_BEFORE.search(lead):
            following.labels.add("instalment")
        elif lead.endswith(("+", "+ ")):
            following.labels.add("extra")
        elif lead.endswith(("-", "−")) or page.text[page.starts[following.run] : end] in ("- ", "− "):
            following.labels.add("saving")


def _reconsider_delivery(page: Page, shown: Shown, start: int) -> None:
    """An amount after "Free delivery" is a threshold if it is in the same sentence, and otherwise unrelated."""
    for phrase in vocabulary("phrases").find(page.words[(low := max(start, shown.start - _REACH)) : shown.start]):
        if phrase.kind == "free_delivery":
            shown.labels.discard("delivery")
            if page.run_at(low + phrase.end - 1) == shown.run or shown.start - low - phrase.end > 2:
                shown.labels.add("threshold")
