"""Turning titles and queries into the terms of the full-text index, alike for both databases.

A term holds only letters, digits and marks, so no query can carry an operator into the database.
"""

import html
import re
import unicodedata
from itertools import pairwise

_MAX_TEXT_LENGTH = 1000
_MAX_TERM_LENGTH = 64
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: scripts in which spaces do not mark where words end.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_WORD = re.compile(f"[{_UNSPACED}]+|[^ {_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
# Accents, the optional vowels of Hebrew and Arabic, and invisible marks.
_IGNORED = re.compile(
    "[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u200c\u200d\ufe00-\ufe0f]"
)
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'", "™": " ", "℠": " "}
)
_COMPOUND = re.compile(r"\b[a-z0-9]+(?:[-'./][a-z0-9]+)+")
_MEASURE = re.compile(r"\b([0-9]+) ?([a-z]{1,3})\b")


class _Separators(dict[int, int]):
    """A table for `str.translate` that turns all but letters, digits and marks into spaces."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LNM" else ord(" ")
        return self[code]


_SEPARATORS = _Separators()


def words_of(text: str) -> list[str]:
    """The words, without case, accents or width. A run of an unspaced script counts as one."""
    return _split(_fold(text))


def title_terms(title: str) -> set[str]:
    folded = _fold(html.unescape(title))
    terms: set[str] = set()
    for word in _split(folded):
        terms.update([*word, *_pairs(word)] if _IS_UNSPACED(word) else [word])
    # So that "wh1000xm5" finds "WH-1000XM5", and "128gb" and "128 gb" find each other.
    terms.update("".join(_split(compound)) for compound in _COMPOUND.findall(folded))
    for number, unit in _MEASURE.findall(folded):
        terms.update((number, unit, number + unit))
    return {term[:_MAX_TERM_LENGTH] for term in terms}


def query_terms(query: str) -> list[tuple[str, ...]]:
    """What a title must have: at least one term of each tuple."""
    needs: list[tuple[str, ...]] = []
    for word in words_of(query):
        if len(word) > 1 and _IS_UNSPACED(word):
            # The run may be several words, so it is enough that each character is beside one of its neighbours.
            pairs = _pairs(word)
            needs += [tuple(pairs[max(0, place - 1) : place + 1]) for place in range(len(word))]
        else:
            needs.append((word[:_MAX_TERM_LENGTH],))
    return list(dict.fromkeys(needs))


def _fold(text: str) -> str:
    text = text[:_MAX_TEXT_LENGTH]
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.translate(_PLAIN_LETTERS)).casefold()
    return unicodedata.normalize("NFC", _IGNORED.sub("", decomposed).translate(_PLAIN_LETTERS))


def _split(folded: str) -> list[str]:
    return _WORD.findall(folded.translate(_SEPARATORS))


def _pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]
