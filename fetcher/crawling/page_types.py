"""Learning where scripts make a difference, so that only those pages cost a browser.

Pages of one kind (the same scripts, containers and buttons, in one part of a shop) behave alike. A sample of
each kind is rendered, and compared with what the shop sent.
"""

import asyncio
import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache

from pricewire.fetcher.crawling.document import CrawledDocument, LinkInfo
from pricewire.fetcher.crawling.labels import BUTTONS, MORE_LABEL, NEXT_LABEL

_PRESSABLE = re.compile(rf"\W*(?:{MORE_LABEL}|{NEXT_LABEL})[\W\d]*")
_TOUCHES_PAGE = re.compile(
    r"document|window\[|location|fetch|XMLHttp|import|eval|\$[(.]|jQuery|HTML|Element|append|href|textContent|innerText"
)
_LITERALS = re.compile(r""""[^"\n]*"|'[^'\n]*'|\d+""")
_NUMBER = re.compile(r"\d+")
_SAMPLES_WITH_BUTTONS = 3  # the first lists that are met may have nothing more to show
_AGREEING_SAMPLES = 3
_FIRST_AUDIT = 50
_MAX_IDLE_SAMPLES = 10


@dataclass
class SiteSection:
    """The pages of one folder of a shop.

    Its counts stop the sampling where every page has slightly different scripts.
    """

    idle_samples: int = 0
    needs_browser: bool = False


@dataclass
class PageType:
    """What the samples of one kind of page have shown."""

    section: SiteSection
    samples_wanted: int
    common_links: dict[str, LinkInfo] = field(default_factory=dict)
    """What scripts add to every such page, as a consent banner does."""
    needs_browser: bool = False
    hides_product: bool = False
    """It is a product's page, though only a browser shows that."""
    pages: int = 0
    next_audit: int = _FIRST_AUDIT
    sampling: asyncio.Lock = field(default_factory=asyncio.Lock)
    _samples: int = 0

    def wants_sample(self) -> bool:
        section = self.section
        presumed_plain = section.idle_samples >= _MAX_IDLE_SAMPLES and not section.needs_browser
        unknown = self._samples < self.samples_wanted and (self.samples_wanted > 1 or not presumed_plain)
        return not self.needs_browser and (unknown or self.pages >= self.next_audit)

    def learn(self, added_links: dict[str, LinkInfo], *, mostly_scripted: bool) -> None:
        if mostly_scripted or (self._samples and added_links.keys() != self.common_links.keys()):
            self.needs_browser = True
        elif added_links:
            self.common_links, self.samples_wanted = added_links, _AGREEING_SAMPLES
        self._samples += 1
        self.section.needs_browser |= self.needs_browser
        self.section.idle_samples += not added_links
        if self.pages >= self.next_audit:
            self.next_audit = 4 * self.pages


def page_type_of(document: CrawledDocument, crawl_id: int) -> PageType | None:
    """None if the page has no script that could change it."""
    scripts = _scripts(document)
    if not scripts and "onclick" not in document.html and "onload" not in document.html:
        return None
    tree = document.tree
    holes = tree.css(":is(div, ul, ol, nav, main, section, span, tbody):empty, :is(div, ul, main, section)[id]")
    names = frozenset(_NUMBER.sub("", f"{node.id} {node.attributes.get('class')}") for node in holes)
    labels = (
        node.text(separator=" ").strip() or node.attributes.get("aria-label") or node.attributes.get("value") or ""
        for node in tree.css(BUTTONS)[:500]
    )
    has_buttons = any(len(label) < 80 and _PRESSABLE.fullmatch(" ".join(label.lower().split())) for label in labels)
    _, _, shop, rest = document.url.split("/", 3)
    *folders, name = rest.partition("?")[0].rstrip("/").split("/")
    place = (crawl_id, shop, _NUMBER.sub("", folders[0]) if folders else bool(name), len(folders))
    return _page_type(place, hash((scripts, names)), has_buttons)


@lru_cache(maxsize=10_000)
def _page_type(place: Hashable, _template: int, has_buttons: bool) -> PageType:
    return PageType(_section(place), _SAMPLES_WITH_BUTTONS if has_buttons else 1)


@lru_cache(maxsize=10_000)
def _section(_place: Hashable) -> SiteSection:
    return SiteSection()


def _scripts(document: CrawledDocument) -> frozenset[str]:
    """The page's scripts, less what differs from page to page within one template."""
    found = set()
    for node in document.scripts:
        if source := node.attributes.get("src"):
            found.add(_NUMBER.sub("", source.partition("?")[0]))
        elif _TOUCHES_PAGE.search(code := node.text()):
            found.add(_LITERALS.sub("", code[:20_000]) + "href" * ("href" in code))
    return frozenset(found)
