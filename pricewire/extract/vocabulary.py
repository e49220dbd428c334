"""Finds the phrases of the tables in `data/` in a text, in one pass."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import ahocorasick

_COMMONEST = " etaoinsrlcdumphg.,0123456789fbywvk-:/()$%'&"
_ACCENTS = re.compile("[\u0300-\u036f]")


class Phrase(NamedTuple):
    start: int
    end: int
    kind: str
    side: str
    """Where it stands beside an amount: "before", "after" or "either". Other phrases have "words"."""


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "data" / f"{name}.toml").read_text("utf-8"))


def words(text: str) -> list[str]:
    """Lets a long list of names be written as a few lines of text."""
    return text.split()


def fold(text: str) -> str:
    """Lower case, with every character still at its offset."""
    return text.replace("İ", "i").replace("’", "'").lower()


def letters(text: str) -> int:
    """A character of Chinese, Japanese or Korean says about as much as three letters, and takes three bytes."""
    return len("".join(filter(str.isalpha, text)).encode())


def _in_spaced_word(character: str) -> bool:
    """Whether a phrase that began or ended beside this would cut a word. Thai and CJK put no spaces between words."""
    return character < "\u0e00" and character.isalnum()


class Vocabulary:
    def __init__(self, name: str) -> None:
        meanings: dict[str, list[tuple[str, str, bool, bool]]] = {}
        for kind, sides in table(name).items():
            for side, phrases in sides.items():
                for phrase in re.split(r"[|\n]", phrases.strip()):
                    text = phrase.strip("*")
                    meaning = (kind, side, _in_spaced_word(phrase[0]), _in_spaced_word(phrase[-1]))
                    for spelling in _spellings(text):
                        meanings.setdefault(spelling, []).append(meaning)
        self._automaton = ahocorasick.Automaton()
        # The automaton tries a node's branches in the order of their making, so the commonest characters go first.
        for character in _COMMONEST:
            self._automaton.add_word(f"{character}\0", (0, []))
        for text in sorted(meanings, key=lambda text: not text.isascii()):
            self._automaton.add_word(text, (len(text), meanings[text]))
        self._automaton.make_automaton()

    def find_all(self, text: str) -> list[Phrase]:
        """Every phrase in a folded text, in the order of their ends."""
        found = []
        padded = f" {text} "
        for end, (length, meanings) in self._automaton.iter(padded):
            start = end - length
            for kind, side, whole_left, whole_right in meanings:
                if whole_right and (after := padded[end + 1]) < "\u0e00" and after.isalpha():
                    continue
                if not (whole_left and _in_spaced_word(padded[start])):
                    found.append(Phrase(start, end, kind, side))
        return found

    def find(self, text: str) -> list[Phrase]:
        """The phrases that are not part of a longer one: "not in stock" hides "in stock"."""
        found = self.find_all(text)
        if len(found) < 2:
            return found
        kept: list[Phrase] = []
        for phrase in sorted(found, key=lambda phrase: (phrase.start, -phrase.end)):
            if not kept or phrase.end > kept[-1].end or phrase[:2] == kept[-1][:2]:
                kept.append(phrase)
        return kept

    def every_kind(self, text: str) -> frozenset[str]:
        return frozenset([phrase.kind for phrase in self.find_all(text)])

    def kinds(self, text: str) -> set[str]:
        return {phrase.kind for phrase in self.find(fold(text))}


def _spellings(text: str) -> set[str]:
    """Capitals and careless typing lose accents. Short words need theirs to differ from other languages' words."""
    if len(text) <= 5 and min(text) >= "\u3000":
        # Markup within a Chinese or Japanese phrase leaves a space in it.
        return {text, *(f"{text[:cut]} {text[cut:]}" for cut in range(1, len(text)))}
    if len(text) < 6 or text.isascii():
        return {text}
    return {text, unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text))).replace("ı", "i")}


@cache
def vocabulary(name: str) -> Vocabulary:
    return Vocabulary(name)
