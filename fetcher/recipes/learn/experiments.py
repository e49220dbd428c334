"""Loads a recorded page again, offline, with its inputs altered, and sees what it shows."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from pricewire.core.clock import DAY
from pricewire.core.reading import Availability, Reading
from pricewire.fetcher.browser.network import Exchange
from pricewire.fetcher.browser.tab import PageSnapshot
from pricewire.fetcher.http.client import Request, Response
from pricewire.fetcher.recipes.inputs import RenderRecording, with_content
from pricewire.fetcher.recipes.learn.fields import price_range
from pricewire.fetcher.recipes.learn.spans import InputSpan, altered, constants, in_step
from pricewire.fetcher.recipes.learn.steps import changed_words, outline, replaced, text_of
from pricewire.fetcher.recipes.run import with_fields
from pricewire.fetcher.recipes.template import SlotKind
from pricewire.fetcher.recipes.times import dates_in, moments_of, moved_by, times_of_day_in

OfflineRender = Callable[
    [Response, Callable[[Request], Response | None], int], Awaitable[tuple[Reading, PageSnapshot] | None]
]
"""Renders a page whose requests the callback answers, with its clock so many seconds ahead. None if that fails."""

MAX_PROOF_SECONDS = 7 * DAY
_MARGIN = 120
"""Seconds before a deadline at which the page is tried, so that the deadline does not pass meanwhile."""
_PAGE_DATA = re.compile(
    rb"""<meta\s(?![^>]*charset)[^>]*>|<input\s[^>]*hidden[^>]*>|\sdata-[\w-]+=(?:"[^"]*"|'[^']*')"""
    rb"""|<script[^>]*application/json[^>]*>[^<]*</script>|(?<==)\s?\{"[^<\n]*\}(?=;?\s*</script>)"""
)
_NOT_COMPARED = {"evidence": None, "image": None, "detail": None}


@dataclass(frozen=True)
class Proof:
    """The result of a successful experiment: these spans of the inputs may vary, until `expires_at`."""

    spans: list[InputSpan]
    expires_at: float
    other_stock: Availability | None


@dataclass
class _Playback:
    """Answers a page's requests from a recording. Repeats of one request get its answers in turn."""

    exchanges: Sequence[Exchange]
    ignored: set[str]
    renamed: dict[str, str]
    """The altered noise, by which a request may differ from its recording."""
    made_up: set[str] = field(default_factory=set)
    is_faithful: bool = True
    _times_answered: Counter[str] = field(default_factory=Counter)

    def answer(self, request: Request) -> Response | None:
        as_recorded = Request(
            replaced(request.url, self.renamed),
            request.method,
            {name: replaced(value, self.renamed) for name, value in request.headers.items()},
            request.body and replaced(request.body.decode(errors="replace"), self.renamed).encode(),
        )
        key = text_of(as_recorded)
        fitting = [exchange for exchange in self.exchanges if text_of(exchange.request) == key]
        if not fitting:
            key = outline(as_recorded)
            fitting = [exchange for exchange in self.exchanges if outline(exchange.request) == key]
        if not fitting:
            self.is_faithful &= key in self.ignored
            return None
        exchange = fitting[min(self._times_answered[key], len(fitting) - 1)]
        self._times_answered[key] += 1
        words = changed_words(exchange.request, as_recorded)
        self.made_up.update(words)
        assert exchange.response
        body = exchange.response.body
        for word, other in words.items():
            body = body.replace(word.encode(), other.encode())
        return Response(request.url, exchange.response.status, exchange.response.headers, body)


class OfflineExperiments:
    def __init__(
        self, recording: RenderRecording, exchanges: Sequence[Exchange], contents: list[bytes], load: OfflineRender
    ) -> None:
        self._recording = recording
        self._exchanges = exchanges
        self._contents = contents
        self._load = load
        self._ignored = {outline(exchange.request) for exchange in recording.exchanges}
        self.made_up: set[str] = set()
        """The words in the page's requests that it chooses anew at each load."""

    async def reproduces(self) -> bool:
        """Whether the recorded inputs alone give the same reading."""
        shown = await self._show(self._contents)
        return shown is not None and agree(shown[0], self._recording.reading)

    async def prove(self, spans: Sequence[InputSpan], now: float) -> Proof | None:
        """Tries every span at its low value, and then at its high one just before the next date in the inputs."""
        reading, kinds = self._recording.reading, {span.slot.kind for span in spans}
        prices: Sequence[Decimal | None] = (SlotKind.PRICE in kinds and price_range(reading)) or [reading.price] * 2
        first = await self._show_altered(spans, [span.low for span in spans], 0)
        if first is None or not agree(first[0], with_fields(reading, prices[0], reading.availability)):
            return None
        expires_at = self._next_date(spans, first[1])
        ahead = max(0, int(expires_at - now) - _MARGIN)
        values = [moved_by(span.high, ahead) if span.slot.kind is SlotKind.TIME else span.high for span in spans]
        second = await self._show_altered(spans, values, ahead)
        if second is None:
            return None
        stock = second[0].availability if SlotKind.STOCK in kinds else reading.availability
        is_flipped = stock and reading.availability and stock.sold_out != reading.availability.sold_out
        if not agree(second[0], with_fields(reading, prices[1], stock)) or (SlotKind.STOCK in kinds and not is_flipped):
            return None
        spans = [self._with_bounds(span, expires_at) if span.slot.kind is SlotKind.TIME else span for span in spans]
        return Proof(spans, expires_at, stock if is_flipped else None)

    async def page_decides(self) -> bool:
        """Whether the price, currency or stock depends on data in the page that its requests do not carry."""
        sent = set(
            re.findall(rb"[\w-]+", " ".join(text_of(e.request) for e in self._exchanges[1:] if e.is_data).encode())
        )

        def unless_sent(piece: re.Match[bytes]) -> bytes:
            value = piece[0].rpartition(b"=")[2].strip(b"\"'")
            if piece[0].lstrip().startswith(b"data-"):
                # A flag such as `data-pending="1"` only tells the script to run.
                return piece[0] if value in sent or value in (b"1", b"true", b"") else b""
            return b"" if piece[0].startswith(b"<") else b"null"

        shown = await self._show([_PAGE_DATA.sub(unless_sent, self._contents[0]), *self._contents[1:]])
        fields = ("status", "price", "currency", "currency_source", "availability", "list_price")
        return shown is None or any(
            getattr(shown[0], name) != getattr(self._recording.reading, name) for name in fields
        )

    async def _show_altered(
        self, spans: Sequence[InputSpan], values: list[bytes], ahead: int
    ) -> tuple[Reading, PageSnapshot] | None:
        by_place = {span[:2]: value for span, value in zip(spans, values, strict=True)}
        # A token that stands in several places has one new value in all of them.
        tokens = {
            span.value_in(self._contents): by_place[span[:2]] for span in spans if span.slot.kind is SlotKind.TOKEN
        }
        contents = []
        for step, content in enumerate(self._contents):
            own = in_step(spans, step)
            contents.append(
                altered(content, own, (tokens.get(s.value_in(self._contents), by_place[s[:2]]) for s in own))
            )
        return await self._show(contents, {new.decode(): old.decode() for old, new in tokens.items()}, ahead)

    async def _show(
        self, contents: Sequence[bytes], renamed: dict[str, str] | None = None, ahead: int = 0
    ) -> tuple[Reading, PageSnapshot] | None:
        page, *others = (
            Exchange(exchange.request, exchange.kind, with_content(exchange.response, content))
            for exchange, content in zip(self._exchanges, contents, strict=True)
            if exchange.response
        )
        playback = _Playback(others, self._ignored, renamed or {})
        assert page.response
        shown = await self._load(page.response, playback.answer, ahead)
        self.made_up |= playback.made_up if not ahead else set()
        return shown if playback.is_faithful else None

    def _next_date(self, spans: Sequence[InputSpan], again: PageSnapshot) -> float:
        """The first moment that the inputs name or that scripts worked out, apart from clocks and other products'."""
        recording, began = self._recording, self._recording.started_at
        snapshot, clocks = recording.snapshot, [span for span in spans if span.slot.kind is SlotKind.TIME]
        lists = [span for span in spans if span.slot.kind is SlotKind.LIST]
        # A date that differs between two loads is counted from the present, as a cookie's lifetime is.
        dates = set(snapshot.dates).intersection(again.dates)
        dates -= {moment for span in clocks for moment in moments_of(span.low)}
        for step, (exchange, content) in enumerate(zip(self._exchanges, self._contents, strict=True)):
            rest = b" ".join(constants(content, in_step([*clocks, *lists], step)))
            dates.update(dates_in(rest))
            dates.update(date for date in dates_in(text_of(exchange.request).encode()) if date > recording.ended_at + 1)
            if snapshot.reads_clock or clocks:
                dates.update(times_of_day_in(rest, began))
        for text in map(str.encode, snapshot.decoded):
            dates.update(dates_in(text), times_of_day_in(text, began))
        return min(
            began + MAX_PROOF_SECONDS, snapshot.next_turn or float("inf"), *(date for date in dates if date > began)
        )

    def _with_bounds(self, span: InputSpan, expires_at: float) -> InputSpan:
        """A time may move on with the clock, up to the next date. It may not go back."""
        moments = moments_of(span.low)
        if not moments:
            return span
        moment = min(moments, key=lambda moment: abs(moment - self._recording.started_at))
        lead = max(0.0, moment - self._recording.ended_at - 1)
        return span._replace(slot=span.slot.model_copy(update={"low": moment - 1, "high": expires_at + lead - 0.001}))


def agree(one: Reading, other: Reading) -> bool:
    return one.model_copy(update=_NOT_COMPARED) == other.model_copy(update=_NOT_COMPARED)
