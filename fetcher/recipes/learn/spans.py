"""A span: a piece of a recorded input that is thought to be free to vary."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pricewire.fetcher.recipes.template import InputTemplate, Slot, digest_of


class InputSpan(NamedTuple):
    step: int
    start: int
    end: int
    slot: Slot
    low: bytes
    """What the first of the two experiments puts in its place."""
    high: bytes
    """What the second does."""

    def value_in(self, contents: Sequence[bytes]) -> bytes:
        return contents[self.step][self.start : self.end]

    def overlaps(self, other: "InputSpan") -> bool:
        return self.step == other.step and self.start < max(other.end, other.start + 1) and other.start < self.end


def without_overlaps(spans: Iterable[InputSpan], taken: Iterable[InputSpan] = ()) -> list[InputSpan]:
    """The spans that overlap neither an earlier one nor one of `taken`."""
    kept, taken = list[InputSpan](), list(taken)
    for span in spans:
        if not any(map(span.overlaps, (*taken, *kept))):
            kept.append(span)
    return kept


def in_step(spans: Iterable[InputSpan], step: int) -> list[InputSpan]:
    return sorted((span for span in spans if span.step == step), key=lambda span: span.start)


def constants(content: bytes, spans: Sequence[InputSpan]) -> list[bytes]:
    """What stands before each of one step's spans, and after the last."""
    starts, ends = [0, *(span.end for span in spans)], [*(span.start for span in spans), len(content)]
    return [content[start:end] for start, end in zip(starts, ends, strict=True)]


def altered(content: bytes, spans: Sequence[InputSpan], values: Iterable[bytes]) -> bytes:
    return b"".join(part + value for part, value in zip(constants(content, spans), [*values, b""], strict=True))


def template_of(content: bytes, spans: Sequence[InputSpan]) -> InputTemplate:
    parts = constants(content, spans)
    slots = (span.slot.model_copy(update={"gap": len(part)}) for span, part in zip(spans, parts, strict=False))
    return InputTemplate(slots=tuple(slots), digest=digest_of(parts))
