"""Reading a lease's page as the shop sent it, or as a browser shows it."""

import asyncio
from dataclasses import dataclass

import orjson

from pricewire.core.messages.recipes import shape_of
from pricewire.core.reading import Reading, Status
from pricewire.core.urls import canonical_url
from pricewire.extract import explain_page
from pricewire.fetcher.browser import Exchange, Snapshot, Tab
from pricewire.fetcher.examine import Findings, Job
from pricewire.fetcher.http import Response
from pricewire.fetcher.memo import Memo, validators_of
from pricewire.fetcher.moves import require_not_home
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
        self.wants_gist = True
        """A gist ignores tokens, so it is of no use to a recipe whose calls may take one from the page."""
        self._findings: Findings | None = None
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
        """What the page said before, if its validators or its gist show that it says the same now."""
        if memo is None or memo.static is None:
            return None
        if memo.validators and not (self.response or self._unchanged):
            response = await self._visit.get(self._visit.lease.url, headers=memo.validators)
            self._unchanged = response.status == 304
            self.response = None if self._unchanged else response
        if memo.gist and not (self._unchanged or self._findings or (await self.document()).redirects):
            findings = await self._examine(memo.gist)
            self._unchanged, self._findings = findings.reading is None, findings if findings.reading else None
        return memo.static if self._unchanged else None

    async def reading(self) -> Reading:
        if self._visit.lease.explain:
            document = await self.document()
            return await read_html(self._visit, document.text, document.url)
        self._findings = self._findings or await self._examine("" if self.wants_gist else None)
        assert self._findings.reading
        return self._findings.reading

    async def marks(self) -> set[str]:
        document, reading = await self.document(), await self.reading()
        assert self._findings
        marks = {*self._findings.marks, f"status:{reading.status}"}
        return marks | {f"redirect:{shape_of(canonical_url(document.url))}"} if document.redirects else marks

    async def outline(self) -> tuple[Reading, set[str]]:
        """What the page's heading and markup say of its product, and its marks but for its status."""
        document = await self.document()
        job = Job(document.body, document.url, None, document.content_type, with_marks=True, outline=True)
        reading, marks, _ = await self._visit.examine(job)
        assert reading
        return reading, set(marks)

    async def noted_in(self, memo: Memo) -> Memo:
        """The memo with what shows next time whether the page has changed."""
        document, reading = await self.document(), await self.reading()
        validators = validators_of(document)
        gist = self._findings.gist if self._findings and self.wants_gist else ""
        if document.redirects or not (validators or gist):
            return memo
        return memo.model_copy(update={"validators": validators, "gist": gist, "static": reading})

    async def _examine(self, gist: str | None) -> Findings:
        document = await self.document()
        job = Job(
            document.body, document.url, self._visit.lease.rule, document.content_type, with_marks=True, gist=gist
        )
        return await self._visit.examine(job)


async def read_html(visit: Visit, html: str, url: str) -> Reading:
    rule = visit.lease.rule
    if visit.lease.explain:
        explanation = await asyncio.to_thread(explain_page, html, url, rule=rule)
        visit.notes["explanation"] = explanation.model_dump(mode="json")
        return explanation.reading
    reading = (await visit.examine(Job(html, url, rule))).reading
    assert reading
    return reading


async def read_rendered(visit: Visit, document: Response | None, *, record: bool = False) -> Rendering:
    pins_json = any(pin and pin.json_path for pin in (visit.rule.price, visit.rule.availability))

    async def read(tab: Tab) -> Reading:
        replies = "".join(map(_as_embedded_json, await tab.exchanges())) if pins_json else ""
        return await read_html(visit, tab.snapshot.html + replies, tab.document.url)

    async with visit.render(document, record=record or pins_json, layout=False) as tab:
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
