"""The URL in what an app's share button gives, such as "Look at this! https://… via the app"."""

import re

from pricewire.core.errors import BadInput
from pricewire.core.urls import MAX_URL_LENGTH, canonical_url

_SCHEME = re.compile(r"https?://", re.IGNORECASE)
# Chinese and Japanese put no space after a URL, so their punctuation ends one too. So does an emoji.
_URL = re.compile(
    r'https?://[^\s<>"“”„«»\u3000-\u303f！（），：；？\u2600-\u27bf\U0001f000-\U0001faff]+', re.IGNORECASE
)
_BRACKETS = {")": "(", "]": "[", "}": "{"}
_COMPLETE = re.compile(
    r"(?:/|\.(?:html?|php|aspx?|jsp)|/\w+(?:-\w+){2,}|[/=_-]\w*\d{4}\w*|[?&](?:utm_\w+|ref|si)=[^&]*)$", re.IGNORECASE
)
_REST_OF_URL = re.compile(r"\w(?:[/?&=%]\w|/$|\.(?:html?|php|aspx?|jsp)$)", re.IGNORECASE)
_PROSE = re.compile(
    r"^[—–|•#@]|[!?.…]$|\bapp$|[\u2600-\u27bf\U0001f000-\U0001faff]"
    r"|^(?:via|vía|shared?|sent|from|check|look|see|get|buy|shop|found|great|this|über|geteilt|gesendet|schau"
    r"|partagé|envoyé|depuis|regarde|compartido|enviado|desde|mira|condiviso|tramite|gedeeld|через)\b",
    re.IGNORECASE,
)


def shared_url(text: str) -> str:
    """The canonical form of a URL, or of the one URL in a text. Raises `BadInput` if there is none, or several."""
    return canonical_url(url_in_text(text))


def has_url(text: str) -> bool:
    return _SCHEME.search(text) is not None


def url_in_text(text: str) -> str:
    """The URL as it is written in the text, or all of the text if that is a URL or has none.

    A text that starts with a URL may be one URL with spaces in it. It is cut only if what follows is plainly prose.
    """
    if len(text) > MAX_URL_LENGTH or (text.startswith("http") and _URL.fullmatch(text)):
        return text
    text = text.strip()
    if (match := _URL.search(text)) is None:
        return text
    if len({_without_punctuation(url) for url in _URL.findall(text)}) > 1 and len(text.split()) > 1:
        raise BadInput(f"{text[:200]!r} holds several URLs; give one at a time")
    before, url, after = text[: match.start()], match[0], text[match.end() :]
    if before:
        # Such as "ftp://host/?to=https://…", which is a URL of another kind.
        return (
            text
            if re.fullmatch(r"[a-z]+://\S*|view-source:|blob:|javascript:.*", before)
            else _without_punctuation(url)
        )
    if not after[:1].isspace() or (_REST_OF_URL.search(after) and "\n" not in after and not has_url(after)):
        return text
    is_prose = "\n" in after or looks_complete(url) or _PROSE.search(after.strip())
    return _without_punctuation(url) if is_prose else text


def looks_complete(url: str) -> bool:
    """Whether a URL ends in a way that a space and more words would hardly continue."""
    return _COMPLETE.search(url[-200:]) is not None


def _without_punctuation(url: str) -> str:
    """Drop what ends the sentence, and a closing bracket that the URL did not open."""
    surplus = {close: url.count(close) - url.count(opening) for close, opening in _BRACKETS.items()}
    while url[-1] in ".,;:!?'’…*" or surplus.get(url[-1], 0) > 0:
        surplus[url[-1]] = surplus.get(url[-1], 0) - 1
        url = url[:-1]
    return url
