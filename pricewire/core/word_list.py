"""Finds the words of a list in a page's text, in one pass however long the list is."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import ahocorasick

from pricewire.core.textfile import BadFile, read_lines

# Soft hyphens, zero-width and direction marks, variation selectors, and the optional vowels of Hebrew and Arabic.
_IGNORED = re.compile(
    "[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\u05b0-\u05bd\u05c1\u05c2\u0640\u064b-\u0652]"
)
# Scripts with no space between words (Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han), or before particles (Hangul).
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u31ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af]"
)
_ENTRY = re.compile(r'\s*"([^"]*)"|((?:[^,;\t，、]|(?<=\d),(?=\d))+)')


class WordList:
    """Words and phrases, matched whatever their case, width or spacing.

    A word matches whole ("sex" is not in "Essex") where its script marks word boundaries. A `*` at either end lifts
    that: "gambl*" matches "gambling".
    """

    def __init__(self, words: Iterable[str]) -> None:
        self._automaton = ahocorasick.Automaton()
        for word in words:
            pattern = _fold(word)
            if key := pattern.strip("* "):
                whole_start = not pattern.startswith("*") and _joins(key[0])
                whole_end = not pattern.endswith("*") and _joins(key[-1])
                entries = self._automaton.get(key, ())
                self._automaton.add_word(key, (*entries, (word, len(key), whole_start, whole_end)))
        self._automaton.make_automaton()

    def find(self, text: str) -> list[str]:
        """The listed words that occur in `text`, as the list spells them, each once, in the order they are met."""
        if not len(self._automaton):
            return []
        text = f" {_fold(text)} "
        found: dict[str, None] = {}
        for end, entries in self._automaton.iter(text):
            for word, length, whole_start, whole_end in entries:
                if not (whole_start and _joins(text[end - length])) and not (whole_end and _joins(text[end + 1])):
                    found[word] = None
        return list(found)


@lru_cache(maxsize=16)
def word_list(lines: str) -> WordList:
    """The automaton for a list with an entry to a line, built once for all the pages of a crawl."""
    return WordList(lines.split("\n"))


def read_words(path: Path) -> list[str]:
    """The words and phrases of a file: one a line, or parted by commas, semicolons or tabs outside double quotes."""
    lines = (line for _, line in read_lines(path) if not line.lower().startswith("sep="))
    entries = ((quoted or bare).strip() for line in lines for quoted, bare in _ENTRY.findall(line))
    if words := list(dict.fromkeys(filter(None, entries))):
        return words
    raise BadFile(f"{path}: no words found; write one word or phrase on each line")


def _fold(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _IGNORED.sub("", text)).casefold()
        # Turkish has two letters i, and folding without knowing the language would keep them apart from I.
        text = text.replace("i\u0307", "i").replace("ı", "i").replace("’", "'")
    return " ".join(text.lower().split())


def _joins(character: str) -> bool:
    """Whether a character makes one word with a letter beside it."""
    return unicodedata.category(character)[0] in "LNM" and not _UNSPACED.match(character)
