"""Sitemaps as sitemaps.org defines them: lists and indexes, in XML, RSS, Atom or plain text, gzipped or not."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from xml.parsers import expat

from pricewire.fetcher.crawling.links import LinkResolver

MAX_BYTES = 50 * 2**20
MAX_URLS = 50_000
# Where each format has its URLs. Images and videos have a `loc` too, one level further in.
_PLACES = {
    "urlset": ["urlset", "url", "loc"],
    "sitemapindex": ["sitemapindex", "sitemap", "loc"],
    "rss": ["rss", "channel", "item", "link"],
    "RDF": ["RDF", "item", "link"],
    "feed": ["feed", "entry", "link"],
}


@dataclass
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)


class _Enough(Exception):
    """The rest of the file is not to be read."""


def read_sitemap(body: bytes, url: str, *, expected: bool) -> Sitemap | None:
    """None if it is no sitemap. Plain text counts as one only where one is expected. A broken one gives its start."""
    if body.startswith(b"\x1f\x8b"):
        try:
            body = zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES)
        except zlib.error:
            return None
    body = body.removeprefix(b"\xef\xbb\xbf").lstrip()
    if expected and body.startswith((b"http://", b"https://")):
        written: Sitemap | None = Sitemap(body.decode(errors="replace").split(None, MAX_URLS)[:MAX_URLS])
    else:
        written = _read_xml(body)
    if written is None:
        return None
    resolve = LinkResolver(url)
    pages, sitemaps = (dict.fromkeys(filter(None, map(resolve, urls))) for urls in (written.pages, written.sitemaps))
    return Sitemap(list(pages), list(sitemaps))


def _read_xml(body: bytes) -> Sitemap | None:
    found: Sitemap | None = None
    path: list[str] = []
    text: list[str] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal found
        path.append(name.rpartition(":")[2])
        text.clear()
        if len(path) == 1:
            if path[0] not in _PLACES:
                raise _Enough
            found = Sitemap()
        elif attributes.get("rel", "alternate") == "alternate":
            text.append(attributes.get("href", ""))

    def end(_name: str) -> None:
        if found and path == _PLACES[path[0]] and (url := "".join(text).strip()):
            urls = found.sitemaps if path[1] == "sitemap" else found.pages
            urls.append(url)
            if len(urls) == MAX_URLS:
                raise _Enough
        path.pop()

    def refuse_entities(*_declaration: object) -> None:
        raise _Enough

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = text.append, refuse_entities
    with suppress(expat.ExpatError, _Enough, ValueError, LookupError):
        parser.Parse(body, True)
    return found
