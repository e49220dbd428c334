"""Reads an offer by the cheapest rung that can be trusted."""

from pricewire.core.reading import Reading
from pricewire.fetcher.http import Response
from pricewire.fetcher.moves import moved_to, require_not_home
from pricewire.fetcher.pages import read_html, read_rendered
from pricewire.fetcher.visit import Visit


class Ladder:
    async def read(self, visit: Visit, document: Response | None = None) -> Reading:
        lease = visit.lease
        document = document or await visit.get(lease.url)
        document.require_page()
        if document.redirects:
            require_not_home(lease.url, document.url)
        if visit.browser.available:
            rendering = await read_rendered(visit, document)
            reading, document = rendering.reading, rendering.document
        else:
            reading = await read_html(visit, document.text, document.url)
        if document.redirects:
            visit.notes["moved_to"] = moved_to(lease.url, document.url, document.redirects, reading, lease.last)
        return reading
