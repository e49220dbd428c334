"""An HTML page as a crawl sees it: its links, its text, and what it tells robots."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

import webencodings
from selectolax.lexbor import LexborNode

from pricewire.core.urls import shop_of
from pricewire.extract import decode_page
from pricewire.extract.parse.markup import parse_html
from pricewire.fetcher.crawling.labels import NEXT_LABEL
from pricewire.fetcher.crawling.links import LinkResolver, page_url

MAX_LINKS = 5000
_MAX_ANCHOR_LENGTH = 200
_RUNNABLE = re.compile(r"|module|(?:text|application)/(?:x-)?(?:java|ecma)script.*", re.IGNORECASE)
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_FOR_ANOTHER_ROBOT = re.compile(r"\s*(?!pricewire|max-|unavailable_after)[\w-]+\s*:")
_SETTING = re.compile(r"max-[\w-]+\s*:\s*[\w-]+")
_CANONICAL_HEADER = re.compile(r"""<([^<>]*)>[^<>]*rel\s*=\s*"?canonical""", re.IGNORECASE)
_LEADS_ON = re.compile(rf"\W*(?:{NEXT_LABEL}|older(?: posts)?|(?:load|show) more)\W*|[›»>→]+")
_PAGE_NUMBER = re.compile(r"[?&/](?:p|pg|page|paged|seite|start|offset)=\d|/(?:page|seite)[/-]?\d")
_PRICE = re.compile(r"[$€£¥₹₩₽₺]\s?\d|\d\s?(?:[$€£₽₺元円원]|zł|kr\b|Kč|USD|EUR|GBP|CHF)|(?:USD|EUR|GBP|CHF)\s?\d")
_PRICE_SIGNS = (*"$€£¥₹₩₽₺元円원", "ł", "č", "&euro;", "&pound;", "&yen;", "&#", " kr", "USD", "EUR", "GBP", "CHF")
_PRODUCT_MARKUP = re.compile(r"""Product(?:Group)?["'\s>]|Offer["']|og:type["']?\s+content=["']?product""")
_PRICE_ELEMENTS = "[class*=price i], [id*=price i], [itemprop=price], [data-price], meta[property*=price]"
_BOILERPLATE_LINKS = ":is(body > header, body > footer, aside, [role=banner], [role=contentinfo], nav) :is(a, area)"


@dataclass(slots=True)
class LinkInfo:
    anchor: str = ""
    priced: bool = False
    leads_on: bool = False
    """To the next page of the same list."""


@dataclass
class CrawledDocument:
    url: str
    html: str
    encoding: str | None = None
    """Set if it is not UTF-8."""
    robots_headers: list[str] = field(default_factory=list)
    link_header: str = ""

    def __post_init__(self) -> None:
        self.tree = parse_html(self.html.encode("utf-8", "replace"))
        # One walk of the tree for everything but anchors: each query costs as much as a tenth of the parse.
        self._elements: dict[str | None, list[LexborNode]] = {}
        for node in self.tree.css("base, meta, link, title, script, frame, iframe"):
            self._elements.setdefault(node.tag, []).append(node)
        base = next((node.attributes["href"] for node in self.elements("base") if "href" in node.attributes), None)
        self.resolve = LinkResolver(self.url, base, self.encoding)

    @classmethod
    def decode(
        cls, url: str, body: bytes, content_type: str, robots_headers: list[str], link: str
    ) -> "CrawledDocument":
        html = decode_page(body, content_type)
        declared = None if html.isascii() and "&" not in html else _CHARSET.search(f"{content_type} {html[:1024]}")
        encoding = webencodings.lookup(declared[1]) if declared else None
        if encoding is None or encoding.name.startswith(("utf", "replacement", "x-user")):
            return cls(url, html, None, robots_headers, link)
        return cls(url, html, encoding.codec_info.name, robots_headers, link)

    def in_state(self, url: str, html: str) -> "CrawledDocument":
        """The same page after scripts have changed it, and perhaps its address."""
        return replace(self, url=page_url(self.url, url) or self.url, html=html)

    def elements(self, tag: str) -> list[LexborNode]:
        return self._elements.get(tag, [])

    @property
    def scripts(self) -> list[LexborNode]:
        """Those that run, as opposed to data."""
        return [node for node in self.elements("script") if _RUNNABLE.fullmatch(node.attributes.get("type") or "")]

    @property
    def title(self) -> str | None:
        return next((_tidy(node.text()) for node in self.elements("title")), None) or None

    @cached_property
    def text(self) -> str:
        """What a reader sees, with a space between blocks and none within a word that markup splits."""
        tree = self.tree.clone()
        tree.strip_tags(["script", "style", "template", "noscript"])
        tree.unwrap_tags(["b", "i", "em", "strong", "u", "mark", "wbr"], delete_empty=True)
        tree.merge_text_nodes()
        return " ".join(tree.root.text(separator=" ").split()) if tree.root else ""

    @property
    def canonical(self) -> str | None:
        """Another page of the same shop that this one says it is a copy of."""
        if "#" in self.url:
            # A route is a page of its own, whatever the shell that all routes share says; but routes take scripts.
            return None if self.scripts else self.url.partition("#")[0]
        hrefs = [node.attributes.get("href") for node in self.elements("link") if "canonical" in _relations(node)]
        named = [self.resolve(href) for href in hrefs if href]
        named += [page_url(self.url, href) for href in _CANONICAL_HEADER.findall(self.link_header)]
        url = next(filter(None, named), self.url)
        return url if url != self.url and shop_of(url) == shop_of(self.url) else None

    @property
    def nofollow(self) -> bool:
        directives = [header for header in self.robots_headers if not _FOR_ANOTHER_ROBOT.match(header.lower())]
        for node in self.elements("meta"):
            attributes = node.attributes
            if (attributes.get("name") or "").lower() in ("robots", "pricewire"):
                directives.append(attributes.get("content") or "")
        words = re.split(r"[\s,]+|pricewire:", _SETTING.sub("", ",".join(directives).lower()))
        return "nofollow" in words or "none" in words

    @property
    def may_be_product(self) -> bool:
        """A quick and generous test, which spares most pages the extractor."""
        html = self.html
        if ("roduct" in html or "Offer" in html) and _PRODUCT_MARKUP.search(html):
            return True
        if "rice" in html and self.tree.css_first(_PRICE_ELEMENTS):
            return True
        # Looking for one character is many times faster than looking for several.
        signs = (sign[0] in html and sign in html for sign in _PRICE_SIGNS)
        return any(signs) and _PRICE.search(self.text) is not None

    def links(self, *, described: bool = False, content_only: bool = False) -> dict[str, LinkInfo]:
        """The URLs that may be followed, in the page's order. Describing them takes several times as long."""
        if self.nofollow:
            return {}
        boilerplate = {node.mem_id for node in self.tree.css(_BOILERPLATE_LINKS)} if content_only else ()
        found: dict[str, LinkInfo] = {}
        undescribed = LinkInfo()
        for node in self.tree.css("a[href], area[href]")[: 4 * MAX_LINKS]:
            attributes = node.attributes
            if "rel" in attributes and "nofollow" in _relations(node):
                continue
            if attributes.get("data-method") not in (None, "get") or not (
                url := self.resolve(attributes.get("href") or "")
            ):
                continue
            if not described:
                found[url] = undescribed
            elif (link := _describe(node, found.get(url))).leads_on or node.mem_id not in boilerplate:
                found[url] = link
        for href, leads_on in self._other_references():
            if url := self.resolve(href):
                known = found.get(url, undescribed)
                found[url] = LinkInfo(known.anchor, known.priced, known.leads_on or leads_on)
        return found

    def _other_references(self) -> list[tuple[str, bool]]:
        references = [(node.attributes.get("src"), False) for node in self.elements("frame") + self.elements("iframe")]
        references += [
            (node.attributes.get("href"), True) for node in self.elements("link") if "next" in _relations(node)
        ]
        for node in self.elements("meta"):
            attributes = node.attributes
            refreshes = (attributes.get("http-equiv") or "").lower() == "refresh"
            if refreshes and (target := _REFRESH.match(attributes.get("content") or "")):
                references.append((target[1], False))
        return [(href, leads_on) for href, leads_on in references if href]


def _relations(node: LexborNode) -> list[str]:
    return (node.attributes.get("rel") or "").lower().replace(",", " ").split()


def _tidy(text: str) -> str:
    return " ".join(text.replace("\0", "").split())[:_MAX_ANCHOR_LENGTH]


def _describe(node: LexborNode, earlier: LinkInfo | None) -> LinkInfo:
    """A card often links to its product twice, by picture and by name: keep the best of both."""
    earlier = earlier or LinkInfo()
    anchor = _tidy(node.text(separator=" "))
    if not anchor:
        attributes, image = node.attributes, node.css_first("img[alt]")
        label = attributes.get("aria-label") or attributes.get("title") or attributes.get("alt")
        anchor = _tidy(label or (image and image.attributes["alt"]) or "")
    numbered = anchor.isdigit() and _PAGE_NUMBER.search(node.attributes.get("href") or "")
    leads_on = "next" in _relations(node) or bool(numbered or _LEADS_ON.fullmatch(anchor.lower()))
    return LinkInfo(
        max(earlier.anchor, anchor, key=len), earlier.priced or _beside_price(node), earlier.leads_on or leads_on
    )


def _beside_price(node: LexborNode) -> bool:
    """Whether the link or its card, a small element around it, shows a price."""
    card: LexborNode | None = node
    for _ in range(3):
        if card is None or card.tag == "body" or _is_crowded(card):
            return False
        if len(text := card.text(separator=" ")) < 1000 and _PRICE.search(text):
            return True
        card = card.parent
    return False


def _is_crowded(node: LexborNode) -> bool:
    return any(position > 5 for position, _ in zip(range(7), node.iter(), strict=False))
