"""How a shop says that it can be searched: schema.org's SearchAction, or an OpenSearch description."""

import re
from collections.abc import Iterator
from html import unescape
from typing import Any

import orjson
from ada_url import join_url
from selectolax.lexbor import LexborHTMLParser

from pricewire.core.urls import MAX_CANONICAL_LENGTH
from pricewire.extract import decode_page
from pricewire.extract.parse.markup import parse_html

_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%7B[\w-]+%7D", re.IGNORECASE)
_MARK = "pricewirequerymark"  # survives URL parsing, as braces do not
_OPENSEARCH_URL = re.compile(r"<(?:\w+:)?Url\s([^<>]*)>")
_ATTRIBUTE = re.compile(r"""(\w{1,20})\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_OPENSEARCH_DEFAULTS = {
    "{startPage}": "1",
    "{startIndex}": "1",
    "{inputEncoding}": "UTF-8",
    "{outputEncoding}": "UTF-8",
}


def search_template(html: bytes | str, url: str) -> str | None:
    """The shop's search URL with `{query}` in it, or failing that, the URL of its OpenSearch description."""
    text = decode_page(html)
    if "SearchAction" not in text and "opensearchdescription" not in text:
        return None
    tree = parse_html(text.encode("utf-8", "replace"))
    for target in _search_targets(tree):
        if template := _template(_PLACEHOLDER.sub(_MARK, target, count=1), url):
            return template
    link = tree.css_first('link[type="application/opensearchdescription+xml"][href]')
    return _resolve(link.attributes["href"] or "", url) if link else None


def opensearch_template(description: bytes, url: str) -> str | None:
    """The search URL, with `{query}` in it, that an OpenSearch description gives for HTML results."""
    for element in _OPENSEARCH_URL.finditer(decode_page(description[:100_000])):
        fields = {name: unescape(double or single) for name, double, single in _ATTRIBUTE.findall(element[1])}
        if fields.get("type") == "text/html" and fields.get("method", "get").lower() == "get":
            target = fields.get("template", "").replace("{searchTerms}", _MARK)
            if template := _template(_PLACEHOLDER.sub(lambda name: _OPENSEARCH_DEFAULTS.get(name[0], ""), target), url):
                return template
    return None


def _search_targets(tree: LexborHTMLParser) -> Iterator[str]:
    for script in tree.css('script[type="application/ld+json"]'):
        if "SearchAction" in (source := script.text()):
            try:
                yield from _targets_within(orjson.loads(source))
            except orjson.JSONDecodeError:
                continue
    for node in tree.css('[itemtype$="SearchAction"] [itemprop="target"]'):
        yield node.attributes.get("content") or ""


def _targets_within(data: Any) -> Iterator[str]:
    pending = [(data, False)]
    while pending:
        value, is_target = pending.pop()
        if isinstance(value, list):
            pending += [(item, is_target) for item in reversed(value)]
        elif isinstance(value, dict):
            key = "urlTemplate" if is_target else "target" if "SearchAction" in str(value.get("@type")) else None
            pending += [(item, name == key) for name, item in value.items()]
        elif is_target and isinstance(value, str):
            yield value


def _template(marked: str, url: str) -> str | None:
    resolved = _resolve(marked, url)
    if resolved is None or _MARK not in resolved.split("/", 3)[3]:
        return None
    return resolved.replace(_MARK, "{query}")


def _resolve(href: str, url: str) -> str | None:
    try:
        resolved = join_url(url, href)
    except ValueError:
        return None
    return resolved if resolved.startswith(("http://", "https://")) and len(resolved) <= MAX_CANONICAL_LENGTH else None
