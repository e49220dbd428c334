"""Reading a lease's page as the shop sent it, or as a browser shows it."""

import asyncio
from dataclasses import dataclass

from pricewire.core.reading import Reading, Status
from pricewire.extract import explain_page, read_page
from pricewire.fetcher.browser import Snapshot
from pricewire.fetcher.browser.tab import Exchange
from pricewire.fetcher.http import Response
from pricewire.fetcher.visit import Visit


@dataclass(frozen=True)
class Rendering:
    reading: Reading
    document: Response
    snapshot: Snapshot
    exchanges: list[Exchange]


async def read_html(visit: Visit, html: str, url: str) -> Reading:
    rule = visit.lease.rule
    if not visit.lease.explain:
        return await asyncio.to_thread(read_page, html, url, rule=rule)
    explanation = await asyncio.to_thread(explain_page, html, url, rule=rule)
    visit.notes["explanation"] = explanation.model_dump(mode="json")
    return explanation.reading


async def read_rendered(visit: Visit, document: Response | None, *, record: bool = False) -> Rendering:
    async with visit.render(document, record=record) as tab:
        reading = await read_html(visit, tab.snapshot.html, tab.document.url)
        if reading.status not in (Status.OK, Status.BLOCKED):
            before = tab.snapshot.html
            await tab.settle(scroll=True)
            if tab.snapshot.html != before:
                reading = await read_html(visit, tab.snapshot.html, tab.document.url)
        return Rendering(reading, tab.document, tab.snapshot, await tab.exchanges())
