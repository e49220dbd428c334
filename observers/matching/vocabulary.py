"""Split a title into words, giving each known word its one meaning in whatever language it came."""

import re
import tomllib
from importlib.resources import files

from pricewire.observers.matching.text import CJK, fold

_TABLE: dict[str, dict[str, str]] = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))

MEANINGS = {kind: frozenset(meanings) for kind, meanings in _TABLE.items()}
_VARIANT_KINDS = ("colour", "audience", "flavour", "strength", "condition", "tier", "size", "accessory", "extra")
VARIANT_WORDS = frozenset(meaning for kind in _VARIANT_KINDS for meaning in MEANINGS[kind])

_SPELLINGS = {
    fold(spelling): "" if kind == "filler" else meaning
    for kind, meanings in _TABLE.items()
    for meaning, spellings in meanings.items()
    for spelling in (meaning, *spellings.split(", "))
    if spelling
}
_PHRASE_STARTS = frozenset(spelling.split()[0] for spelling in _SPELLINGS if " " in spelling)

_CJK_RUN = re.compile(f"[{CJK}]+")
_CJK_SPELLING = re.compile(f"({'|'.join(sorted(filter(_CJK_RUN.match, _SPELLINGS), key=len, reverse=True))})")
_PIECE = re.compile(rf"\d+(?:\.\d+)?|[{CJK}]+|[^\W\d_{CJK}]+")
_ASCII_PIECE = re.compile(r"[a-z]+|[0-9]+(?:\.[0-9]+)?")


def words_of(folded: str) -> list[str]:
    """Runs of letters and runs of digits, in order. Scripts written without spaces give pairs of characters."""
    if folded.isascii():
        pieces = _ASCII_PIECE.findall(folded)
    else:
        pieces = [part for piece in _PIECE.findall(folded) for part in _segment(piece)]
    if not _PHRASE_STARTS.isdisjoint(pieces):
        pieces = _join_phrases(pieces)
    return [word for word in map(_SPELLINGS.get, pieces, pieces) if word]


def _segment(piece: str) -> list[str]:
    if not _CJK_RUN.match(piece):
        return [piece]
    parts = []
    for part in filter(None, _CJK_SPELLING.split(piece)):
        parts += [part] if part in _SPELLINGS else [part[i : i + 2] for i in range(max(1, len(part) - 1))]
    return parts


def _join_phrases(pieces: list[str]) -> list[str]:
    for start in reversed([i for i, piece in enumerate(pieces) if piece in _PHRASE_STARTS]):
        for end in (start + 3, start + 2):
            if (phrase := " ".join(pieces[start:end])) in _SPELLINGS:
                pieces[start:end] = [phrase]
                break
    return pieces
