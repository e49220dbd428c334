"""A page as a visitor gets to see it who scrolls, and presses "load more" or "next"."""

import asyncio
from dataclasses import dataclass, field
from importlib.resources import files

import orjson

from pricewire.fetcher.browser.tab import Tab
from pricewire.fetcher.context import Visit
from pricewire.fetcher.crawling.document import Document
from pricewire.fetcher.crawling.labels import BUTTONS, MORE_LABEL, NEXT_LABEL
from pricewire.fetcher.crawling.links import page_url
from pricewire.fetcher.http.client import Response

MOST_STEPS = 50
MOST_SECONDS = 45
_GRACE = 10
_EXPLORE = files(__package__).joinpath("explore.js").read_text("utf-8")


@dataclass
class Rendered:
    first: Document | None
    """As it settled, before anything was pressed; None if its scripts left for another page."""
    later: list[Document] = field(default_factory=list)
    destinations: list[str] = field(default_factory=list)
    """Where it went, or tried to go."""
    whole: bool = False
    """All of its requests were answered, so what it shows is no placeholder."""


async def render(visit: Visit, response: Response, sent: Document, *, explore: bool) -> Rendered:
    async with visit.render(response) as tab:
        if page_url(tab.document.url, "") != page_url(response.url, ""):
            return Rendered(None, destinations=[tab.document.url])
        visit.keep_assets(tab.exchanges, None)
        first = await asyncio.to_thread(sent.in_state, sent.url, tab.snapshot.html)
        whole = not (tab.snapshot.failed or tab.snapshot.unanswered or tab.snapshot.broken_script)
        states, destinations = await _explore(tab) if explore and not first.nofollow else ([], [])
    later = await asyncio.to_thread(lambda: [sent.in_state(url, html) for url, html in states])
    return Rendered(first, later, destinations, whole)


async def _explore(tab: Tab) -> tuple[list[tuple[str, str]], list[str]]:
    from playwright.async_api import Error

    labels = {"buttons": BUTTONS, "more": MORE_LABEL, "next": NEXT_LABEL}
    limits = {"mostSteps": MOST_STEPS, "milliseconds": 1000 * MOST_SECONDS}
    try:
        async with asyncio.timeout(MOST_SECONDS + _GRACE):
            found = orjson.loads(await tab.page.evaluate(_EXPLORE, labels | limits))
        return [(str(url), str(html)) for url, html in found["states"]], list(map(str, found["destinations"]))
    except (Error, TimeoutError, ValueError, LookupError, TypeError):
        # The script shares the page with the shop's own, which may break it. What showed at first still counts.
        return [], []
