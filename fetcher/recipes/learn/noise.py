"""Finds what varies from one fetch to the next. It is noise only once experiments have shown that it has no effect."""

import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, pairwise

from pricewire.core.clock import DAY
from pricewire.fetcher.recipes.inputs import body_start
from pricewire.fetcher.recipes.learn.spans import InputSpan, constants, in_step, without_overlaps
from pricewire.fetcher.recipes.lifecycle import NoiseHint
from pricewire.fetcher.recipes.lists import JSON_LIST, enclosing_lists, end_of_list, links_in, product_keys
from pricewire.fetcher.recipes.program import word_like
from pricewire.fetcher.recipes.template import NUMBER, WORD, Slot, SlotKind, is_token
from pricewire.fetcher.recipes.times import CLOCKS_DIFFER, MOMENT, moments_of

MAX_SPANS = 300
_MIN_COUNT = 5
"""A smaller number may be a code, where each value has a meaning of its own."""
_HINT_BYTES, _MIN_HINT_LENGTH = 24, 8
_MAX_PLACES = 5000
_MAX_TOKEN_LENGTH = 4000
_CLOCK_SLACK = 5
_LONG_WORD = re.compile(rb"[0-9A-Za-z]{8,}")
_SEPARATOR = re.compile(rb"[^0-9A-Za-z]")
_WORD_BACKWARDS = re.compile(rb"(?:/\\|[A-Za-z0-9_+/=%.:~-])*")


def differences(step: int, first: bytes, second: bytes, names: tuple[str, ...]) -> list[InputSpan] | None:
    """The spans in which two fetches of one input differ. None if some difference is of no kind that we can bound."""
    found: list[tuple[InputSpan, int]] = []
    """Each span, with its end in the second fetch."""
    while len(found) <= MAX_SPANS:
        at, other_at = (found[-1][0].end, found[-1][1]) if found else (0, 0)
        same = _common_length(first[at:], second[other_at:])
        if at + same == len(first) and other_at + same == len(second):
            return [span for span, _ in found]
        for start, slot in _explanations(first, second, at, at + same, other_at - at, found, names):
            earlier = [entry for entry in found if entry[0].end <= start]
            other_start = start + (earlier[-1][1] - earlier[-1][0].end if earlier else 0)
            end, other_end = slot.end(first, start), slot.end(second, other_start)
            if end is not None and other_end is not None and max(end - at, other_end - other_at) > same:
                found = [*earlier, (_span(step, first, start, end, slot), other_end)]
                break
        else:
            return None
    return None


def _common_length(one: bytes, other: bytes) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


def _explanations(
    first: bytes,
    second: bytes,
    floor: int,
    at: int,
    shift: int,
    found: list[tuple[InputSpan, int]],
    names: tuple[str, ...],
) -> Iterator[tuple[int, Slot]]:
    """The slots that might cover a difference at `at`, with their starts. `shift` gives that place in `second`."""
    for start, tag in enclosing_lists(first, body_start(first), at):
        earlier = [entry for entry in found if entry[0].end <= start]
        other_start = start + (earlier[-1][1] - earlier[-1][0].end if earlier else 0)
        one = first[start : end_of_list(first, start, tag) or start]
        other = second[other_start : end_of_list(second, other_start, tag) or other_start]
        if tag == JSON_LIST and (keys := product_keys(one)) and one != other:
            all_keys = tuple(sorted(keys | (product_keys(other) or set())))
            yield start, Slot(kind=SlotKind.LIST, tag=tag, keys=all_keys, names=names)
        elif tag != JSON_LIST and len(set(links_in(one))) > 1 and links_in(one) != links_in(other):
            yield start, Slot(kind=SlotKind.LIST, tag=tag)
    for moment in MOMENT.finditer(first, max(floor, at - 40), at + 40):
        if moment.start() <= at <= moment.end() and (times := moments_of(moment[0])):
            yield moment.start(), Slot(kind=SlotKind.TIME, low=min(times) - DAY, high=max(times) + DAY)
    yield from _in_word(first, second, floor, at, shift)


def _in_word(first: bytes, second: bytes, floor: int, at: int, shift: int) -> Iterator[tuple[int, Slot]]:
    """A number or a token. Of a longer word, such as a URL, it takes only the parts that differ."""
    lead = _WORD_BACKWARDS.match(first[max(floor, at - _MAX_TOKEN_LENGTH) : at][::-1])
    start = at - (lead.end() if lead else 0)
    one, other = WORD.match(first, start), WORD.match(second, start + shift)
    if not (one and other):
        return
    digits = start + len(first[start:at].rstrip(b"0123456789."))
    digits += first[digits : digits + 1] == b"."
    numbers = NUMBER.match(first, digits), NUMBER.match(second, digits + shift)
    if numbers[0] and numbers[1] and first[numbers[0].end() : one.end()] == second[numbers[1].end() : other.end()]:
        yield digits, _number_slot(numbers[0][0], numbers[1][0])
    start += max((separator.end() for separator in _SEPARATOR.finditer(first[start:at])), default=0)
    rest = first[at : one.end()]
    ending = rest[len(rest) - _common_length(rest[::-1], second[at + shift : other.end()][::-1]) :]
    separator = _SEPARATOR.search(ending)
    yield start, Slot(kind=SlotKind.TOKEN, tail=len(ending) - separator.start() if separator else 0)


def _number_slot(*seen: bytes) -> Slot:
    low, high = min(map(float, seen)), max(map(float, seen))
    if any(b"." in text for text in seen):
        return Slot(kind=SlotKind.NUMBER, low=0, high=max(100 * high, 100))
    return Slot(kind=SlotKind.NUMBER, low=min(low, 1) if high >= _MIN_COUNT else low, high=_far_above(high))


def _far_above(number: float) -> float:
    return 100 * number if number >= _MIN_COUNT else number


def _span(step: int, content: bytes, start: int, end: int, slot: Slot) -> InputSpan:
    """The experiments try a number's bounds, other tokens, and a list that is empty or has other figures."""
    value = content[start:end]
    match slot.kind:
        case SlotKind.NUMBER:
            low, high = b"%d" % slot.low, b"%d" % slot.high
        case SlotKind.TOKEN:
            low, high = _other_token(value), _other_token(value)
        case SlotKind.LIST:
            low, high = b"", re.sub(rb"(?<![\w#-])[1-9](?=\d*[.,]\d\d)", b"9", value)
        case _:
            low = high = value
    return InputSpan(step, start, end, slot, low, high)


def _other_token(token: bytes) -> bytes:
    """A random token with the same escapes."""
    return re.sub(
        rb"%..|[^%]+", lambda part: part[0] if b"%" in part[0] else word_like(part[0].decode()).encode(), token
    )


def clocks(contents: Sequence[bytes], steps: Iterable[int], began: float, ended: float) -> Iterator[InputSpan]:
    """Where the inputs give the time of their own fetch. Two fetches in one second would not show that it varies."""
    for step in steps:
        for moment in MOMENT.finditer(contents[step]):
            if any(began - _CLOCK_SLACK <= time <= ended + 1 for time in moments_of(moment[0])):
                yield _span(step, contents[step], *moment.span(), Slot(kind=SlotKind.TIME))


def token_hashes(contents: Iterable[bytes]) -> set[int]:
    return {
        zlib.crc32(word) & 0xFFFFFF for content in contents for word in _LONG_WORD.findall(content) if is_token(word)
    }


def new_tokens(contents: Sequence[bytes], steps: Iterable[int], earlier: Collection[int]) -> Iterator[InputSpan]:
    """The tokens that an earlier render's inputs lacked. Some last for hours, so that two fetches show no change.

    A plain number is left out, since it may be a price or a date.
    """
    for step in steps:
        for word in _LONG_WORD.finditer(contents[step]):
            whole = WORD.match(contents[step], word.start())
            if whole and not word[0].isdigit() and token_hashes([word[0]]).difference(earlier):
                yield _span(
                    step, contents[step], *word.span(), Slot(kind=SlotKind.TOKEN, tail=whole.end() - word.end())
                )


def hinted(
    contents: Sequence[bytes], steps: Iterable[int], hints: Iterable[NoiseHint], names: tuple[str, ...], now: float
) -> list[InputSpan]:
    """The spans at the places where the shop's other pages had noise."""
    spans = []
    for hint in hints:
        slot = hint.slot.model_copy(update={"names": names}) if hint.slot.keys else hint.slot
        if slot.kind is SlotKind.TIME:
            slot = slot.model_copy(update={"low": 0, "high": now + 10 * 365 * DAY})
        before, after = hint.before.encode("latin-1"), hint.after.encode("latin-1")
        for step in steps:
            content = contents[step]
            for place in islice(re.finditer(re.escape(before), content), _MAX_PLACES):
                if (end := slot.end(content, place.end())) is not None and content.startswith(after, end):
                    spans.append(_span(step, content, place.end(), end, slot))
    return [span for span in spans if not _is_imminent(span, now)][:MAX_SPANS]


def _is_imminent(span: InputSpan, now: float) -> bool:
    """Such a time may be a deadline, and a program could not tell it from the present."""
    return span.slot.kind is SlotKind.TIME and any(0 < time - now < 2 * CLOCKS_DIFFER for time in moments_of(span.low))


def hints_of(contents: Sequence[bytes], spans: Sequence[InputSpan]) -> list[NoiseHint]:
    hints = []
    for step, content in enumerate(contents):
        own = in_step(spans, step)
        for span, parts in zip(own, pairwise(constants(content, own)), strict=True):
            # A product's id or rating may stand close by, and differs on the next page.
            before = re.split(rb"\d\d+", parts[0][-_HINT_BYTES:])[-1].decode("latin-1")
            after = re.split(rb"\d", parts[1][:_MIN_HINT_LENGTH])[0].decode("latin-1")
            if before and len(before + after) >= _MIN_HINT_LENGTH:
                hints.append(NoiseHint(before=before, after=after, slot=span.slot.model_copy(update={"names": ()})))
    return hints


def plausible(contents: Sequence[bytes], spans: Iterable[InputSpan]) -> list[InputSpan]:
    """Drops overlaps, and each token that also stands somewhere as a constant: it is then the id of something."""
    kept = without_overlaps(sorted(spans, key=lambda span: span.slot.kind is not SlotKind.LIST))[:MAX_SPANS]
    rest = b"\0".join(part for step, content in enumerate(contents) for part in constants(content, in_step(kept, step)))
    return [span for span in kept if span.slot.kind is not SlotKind.TOKEN or span.value_in(contents) not in rest]
