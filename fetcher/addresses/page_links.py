"""The other addresses that a page names for itself: a meta refresh, its canonical link and its translations."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from ada_url import join_url
from selectolax.lexbor import LexborHTMLParser

from pricewire.core.same_offer import parameter_name
from pricewire.core.urls import canonical_url
from pricewire.fetcher.http.client import Response

_HEAD_BYTES = 500_000
_MAX_FORWARDING_PAGE_BYTES = 200_000
_MAX_FORWARDING_TEXT_LENGTH = 1000
_MAX_DELAY = 30
_MAY_REFRESH = re.compile(rb"""=\s*["']?refresh""", re.IGNORECASE)
_REFRESH = re.compile(r"""\s*(\d{0,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]+)|'([^']+)|(.+))""", re.IGNORECASE)
_AMOUNT = re.compile(r"[$€£¥₹]\s?\d|\d\s?[$€£円元]|\d[.,]\d\d\b")
_LINK_TAG = re.compile(rb"<(?:link|base)\s[^<>]*>")
_CANONICAL_HEADER = re.compile(r"""<([^<>]*)>[^<>]*rel\s*=\s*"?canonical""", re.IGNORECASE)
_LANGUAGE_FOLDER = re.compile(r"(?:/[a-z]{2}(?:[-_][a-z]{2,4})?){1,2}(?=/.)", re.IGNORECASE)
_LANGUAGE_PARAMETERS = frozenset(("lang", "language", "locale", "hl", "lng", "id_lang", "___store"))


class Refresh(NamedTuple):
    location: str
    status: int
    """That of the HTTP redirect that it amounts to."""


def refresh_of(response: Response) -> Refresh | None:
    """Where a page that only forwards its visitor leads, by a meta refresh or a `Refresh` header.

    A refresh after a delay, on a page that has something to show, is a reload or the end of a session. It is ignored.
    """
    in_header = response.headers.get("Refresh")
    if response.status != 200 or len(response.body) > _MAX_FORWARDING_PAGE_BYTES:
        return None
    if not in_header and not ("html" in response.content_type.lower() and _MAY_REFRESH.search(response.body)):
        return None
    tree = LexborHTMLParser(response.text)
    instead_of_scripts = _refresh_content(tree)
    tree.strip_tags(["noscript", "script", "style", "template"])
    declared = in_header or _refresh_content(tree)
    text = " ".join(tree.body.text(separator=" ").split()) if tree.body else ""
    if not (match := _REFRESH.match(declared or instead_of_scripts)):
        return None
    delay, location = int(match[1] or 0), match[match.lastindex or 0].strip()
    # In `noscript`, a refresh mostly leads to "please turn on JavaScript". A forwarding page names its target twice.
    if not declared and (text or response.text.replace("\\/", "/").count(location) < 2):
        return None
    shows_something = len(text) > _MAX_FORWARDING_TEXT_LENGTH or _AMOUNT.search(text)
    target = _resolve(response.url, location)
    if target in (None, canonical_url(response.url)) or delay > _MAX_DELAY or (delay and shows_something):
        return None
    is_permanent = not delay and urlsplit(target or "").path != urlsplit(response.url).path
    return Refresh(location, 301 if is_permanent else 302)


def canonical_link(document: Response) -> str | None:
    """The canonical URL that the page declares, by `rel=canonical` in its HTML or in a header."""
    named = _CANONICAL_HEADER.findall(", ".join(document.headers.getall("Link", [])))
    linked = _links(document, b"canonical", "link[rel~=canonical i]")
    return next(filter(None, (*linked, *(_resolve(document.url, href) for href in named))), None)


def translations(document: Response) -> list[str]:
    """The canonical URLs that the page names as itself in other languages."""
    return _links(document, b"hreflang", "link[hreflang]")


def split_language(url: str) -> tuple[str, str]:
    """What names a language in a URL's path and query, and the rest of those two."""
    parts = urlsplit(url)
    folder = match[0] if (match := _LANGUAGE_FOLDER.match(parts.path)) else ""
    parameters = parts.query.split("&")
    chosen = [parameter for parameter in parameters if parameter_name(parameter) in _LANGUAGE_PARAMETERS]
    rest = "&".join(parameter for parameter in parameters if parameter not in chosen)
    return " ".join((folder, *chosen)).lower().strip(), f"{parts.path.removeprefix(folder).rstrip('/')}?{rest}"


def _refresh_content(tree: LexborHTMLParser) -> str:
    node = tree.css_first("meta[http-equiv=refresh i]")
    return (node and node.attributes.get("content")) or ""


def _links(document: Response, word: bytes, selector: str) -> list[str]:
    """This runs at every check, so it parses only the tags that have `word` in them."""
    tags = [tag for tag in _LINK_TAG.findall(document.body, 0, _HEAD_BYTES) if word in tag or tag.startswith(b"<base")]
    if not tags:
        return []
    tree = LexborHTMLParser(b"".join(tags).decode(errors="replace"))
    declared_base = tree.css_first("base[href]")
    base = (declared_base and _resolve(document.url, declared_base.attributes["href"] or "")) or document.url
    return [
        url for node in tree.css(selector) if (href := node.attributes.get("href")) and (url := _resolve(base, href))
    ]


def _resolve(base: str, href: str) -> str | None:
    try:
        return canonical_url(join_url(base, href))
    except ValueError:
        return None
