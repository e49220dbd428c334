"""One spelling for text that shops write in many ways."""

import html
import re
import unicodedata

CJK = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"

_SYMBOLS = str.maketrans(
    {"™": " ", "®": " ", "©": " ", "×": "x", "’": "'", "´": "'", "″": '"', "”": '"', "“": '"', "½": ".5"}
    | dict.fromkeys("‐‑‒–—―−", "-")
)
_LATIN_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_MAX_TITLE_LENGTH = 400
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def fold(text: str) -> str:
    """Lower case, with no accents on Latin letters and no full-width forms."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.translate(_SYMBOLS)).casefold()
    return unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", decomposed))


def fold_title(title: str) -> str:
    """Folded, on one line, and rid of the markup that shops leave in."""
    text = html.unescape(title[:_MAX_TITLE_LENGTH])
    return " ".join(fold(_TAG.sub(" ", text) if "<" in text else text).split())


def squash(folded: str) -> str:
    """Letters and digits alone, so that `kdl-32l` is found in `kdl 32l4000`."""
    return _NOT_ALPHANUMERIC.sub("", folded)
