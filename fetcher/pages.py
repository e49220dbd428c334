"""Reading a lease's page as the shop sent it, or as a browser shows it."""

import asyncio
from dataclasses import dataclass

import orjson

from pricewire.core.messages.recipes import shape_of
from pricewire.core.reading import Reading, Status
from pricewire.core.urls import canonical_url
from pricewire.extract import explain_page, read_page
from pricewire.fetcher.browser import Exchange, Snapshot, Tab
from pricewire.fetcher.http import Response
from pricewire.fetcher.memo import Memo, validators_of
from pricewire.fetcher.moves import require_not_home
from pricewire.fetcher.recipes.marks import marks_of
from pricewire.fetcher.recipes.views import parse_reply
from pricewire.fetcher.visit import Visit


@dataclass(frozen=True)
class Rendering:
    reading: Reading
    document: Response
    snapshot: Snapshot
    exchanges: list[Exchange]


class StaticPage:
    """A lease's page before any script has run. It is fetched and read once at most, however many rungs want it."""

    def __init__(self, visit: Visit, response: Response | None) -> None:
        self.response = response
        self._visit = visit
        self._reading: Reading | None = None
        self._unchanged = False

    async def fetch(self) -> Response:
        """The answer, whatever its status."""
        if self.response is None:
            self.response = await self._visit.get(self._visit.lease.url)
        return self.response

    async def document(self) -> Response:
        response = await self.fetch()
        response.require_page()
        if response.redirects:
            require_not_home(self._visit.lease.url, response.url)
        return response

    async def unchanged_since(self, memo: Memo | None) -> Reading | None:
        """What the page said before, if the shop answers that it is still the same."""
        if self.response or not (memo and memo.validators):
            return None
        if not self._unchanged:
            response = await self._visit.get(self._visit.lease.url, headers=memo.validators)
            self._unchanged = response.status == 304
            self.response = None if self._unchanged else response
        return memo.static if self._unchanged else None

    async def reading(self) -> Reading:
        if self._reading is None:
            document = await self.document()
            self._reading = await read_html(self._visit, document.text, document.url)
        return self._reading

    async def marks(self) -> set[str]:
        document, reading = await self.document(), await self.reading()
        marks = marks_of(document.text) | {f"status:{reading.status}"}
        return marks | {f"redirect:{shape_of(canonical_url(document.url))}"} if document.redirects else marks

    async def with_validators(self, memo: Memo) -> Memo:
        if validators := validators_of(await self.document()):
            return memo.model_copy(update={"validators": validators, "static": await self.reading()})
        return memo


async def read_html(visit: Visit, html: str, url: str) -> Reading:
    rule = visit.lease.rule
    if not visit.lease.explain:
        return await asyncio.to_thread(read_page, html, url, rule=rule)
    explanation = await asyncio.to_thread(explain_page, html, url, rule=rule)
    visit.notes["explanation"] = explanation.model_dump(mode="json")
    return explanation.reading


async def read_rendered(visit: Visit, document: Response | None, *, record: bool = False) -> Rendering:
    pins_json = any(pin and pin.json_path for pin in (visit.rule.price, visit.rule.availability))

    async def read(tab: Tab) -> Reading:
        replies = "".join(map(_as_embedded_json, await tab.exchanges())) if pins_json else ""
        return await read_html(visit, tab.snapshot.html + replies, tab.document.url)

    async with visit.render(document, record=record or pins_json) as tab:
        reading = await read(tab)
        if reading.status not in (Status.OK, Status.BLOCKED):
            before = tab.snapshot.html
            await tab.settle(scroll=True)
            if tab.snapshot.html != before:
                reading = await read(tab)
        return Rendering(reading, tab.document, tab.snapshot, await tab.exchanges())


def _as_embedded_json(exchange: Exchange) -> str:
    """Puts a reply where a rule's JSON path looks."""
    if not isinstance(data := parse_reply(exchange.text), dict | list):
        return ""
    text = orjson.dumps(data).decode().replace("<", r"\u003c")
    return f'<script type="application/json">{text}</script>'
