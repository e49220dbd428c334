"""A page as a visitor gets to see it who scrolls, and presses "load more" or "next"."""

import asyncio
from dataclasses import dataclass, field
from importlib.resources import files

import orjson

from pricewire.fetcher.browser.tab import Tab
from pricewire.fetcher.context import FetchContext
from pricewire.fetcher.crawling.document import CrawledDocument
from pricewire.fetcher.crawling.labels import BUTTONS, MORE_LABEL, NEXT_LABEL
from pricewire.fetcher.crawling.links import page_url
from pricewire.fetcher.http.client import Response

MAX_STEPS = 50
MAX_SECONDS = 45
_GRACE = 10
_EXPLORE = files(__package__).joinpath("explore.js").read_text("utf-8")


@dataclass
class RenderedPage:
    first: CrawledDocument | None
    """As it settled, before anything was pressed; None if its scripts left for another page."""
    later: list[CrawledDocument] = field(default_factory=list)
    destinations: list[str] = field(default_factory=list)
    """Where it went, or tried to go."""
    whole: bool = False
    """All of its requests were answered, so what it shows is no placeholder."""


async def render(context: FetchContext, response: Response, sent: CrawledDocument, *, explore: bool) -> RenderedPage:
    async with context.render(response) as tab:
        if page_url(tab.document.url, "") != page_url(response.url, ""):
            return RenderedPage(None, destinations=[tab.document.url])
        context.keep_assets(tab.exchanges, None)
        first = await asyncio.to_thread(sent.in_state, sent.url, tab.snapshot.html)
        whole = not (tab.snapshot.failed or tab.snapshot.unanswered or tab.snapshot.broken_script)
        states, destinations = await _explore(tab) if explore and not first.nofollow else ([], [])
    later = await asyncio.to_thread(lambda: [sent.in_state(url, html) for url, html in states])
    return RenderedPage(first, later, destinations, whole)


async def _explore(tab: Tab) -> tuple[list[tuple[str, str]], list[str]]:
    from playwright.async_api import Error

    labels = {"buttons": BUTTONS, "more": MORE_LABEL, "next": NEXT_LABEL}
    limits = {"mostSteps": MAX_STEPS, "milliseconds": 1000 * MAX_SECONDS}
    try:
        async with asyncio.timeout(MAX_SECONDS + _GRACE):
            found = orjson.loads(await tab.page.evaluate(_EXPLORE, labels | limits))
        return [(str(url), str(html)) for url, html in found["states"]], list(map(str, found["destinations"]))
    except (Error, TimeoutError, ValueError, LookupError, TypeError):
        # The script shares the page with the shop's own, which may break it. What showed at first still counts.
        return [], []
