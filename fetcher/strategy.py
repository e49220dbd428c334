"""Reads an offer by the cheapest reliable method: replay its recorded requests, parse its HTML, or render it.

An offer's recorded requests are its program. What the pages of one URL shape have in common is their recipe.
"""

from contextlib import nullcontext, suppress

import structlog

from pricewire.core.clock import DAY, age
from pricewire.core.messages.leases import LastReading, LeasePurpose
from pricewire.core.reading import Reading, Status, Via
from pricewire.fetcher.addresses.canonical import claimed_address
from pricewire.fetcher.addresses.redirects import moved_to
from pricewire.fetcher.addresses.variants import require_same_variant
from pricewire.fetcher.browser.completeness import require_complete
from pricewire.fetcher.bulk.fetching import look_for_sources
from pricewire.fetcher.cache import FetchCacheEntry, RecipeCache, RecipeState
from pricewire.fetcher.context import FetchContext
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http.client import Response
from pricewire.fetcher.pages import StaticPage, render_page
from pricewire.fetcher.recipes.inputs import RenderRecording, content_of
from pricewire.fetcher.recipes.learn.spans import template_of
from pricewire.fetcher.recipes.learn.steps import content_hash_etag
from pricewire.fetcher.recipes.learning import learn, note_render
from pricewire.fetcher.recipes.lifecycle import RecipeEvent, RecipeStage, advance
from pricewire.fetcher.recipes.program import ProgramStep, ReplayProgram
from pricewire.fetcher.recipes.replay import replay
from pricewire.fetcher.recipes.run import InputChanged, RecipeMiss

log = structlog.get_logger()

CHECKS_PER_AUDIT = 50
"""After this many replays of a URL shape, and the audit interval, one is verified by a render."""
_AUDIT = "an audit"


class FetchStrategy:
    """Chooses how each lease is read: by replaying its program, from its plain HTML, or in the browser."""

    def __init__(self) -> None:
        self._recipes = RecipeCache()

    async def read(self, context: FetchContext, response: Response | None = None) -> Reading:
        """The lease's reading. `response` is its page, if that has been fetched already."""
        check = _Check(context, self._recipes.state(context.lease), response)
        reading = await check.read()
        if check.document and reading.status is Status.OK:
            await look_for_sources(context, check.document)
        return reading


class _Check:
    """The reading of one lease."""

    def __init__(self, context: FetchContext, state: RecipeState, response: Response | None) -> None:
        self._context = context
        self._state = state
        self._page = StaticPage(context, response)
        self._entry = FetchCacheEntry.of(context.lease)
        self._rule_needs_browser = context.rule.browser or bool(context.rule.steps)
        self._replayed: Reading | None = None
        self._miss: RecipeMiss | None = None

    async def read(self) -> Reading:
        context, program = self._context, self._program
        if program and (reading := await self._by_program(program)):
            return self._note_address(reading, self._page.response)
        if not context.browser.available:
            return self._note_address(await self._without_browser(), self._page.response)
        stage = self._state.recipe.stage_at(context.started_at, context.settings.audit_interval)
        # Pages of an unproved shape may turn out to need no browser, so those are fetched without queuing for it.
        will_render = self._rule_needs_browser or stage is not RecipeStage.UNPROVED
        async with context.queued_for_browser() if will_render and not self._page.response else nullcontext():
            document = None if stage is RecipeStage.BROWSER_ONLY else await self._document()
            is_forced = self._rule_needs_browser or context.lease.render
            if document and (document.is_json or (not is_forced and await self._page.is_plain())):
                return self._note_address(await self._read_as_sent(), document)
            recording = await render_page(context, document)
        require_complete(recording, self._state.recipe.findings.price_endpoints)
        await require_same_variant(context, recording.reading)
        reading = self._note_address(recording.reading.model_copy(update={"via": Via.BROWSER}), recording.document)
        if document is None:
            self._note_browser_only(stage)
        elif not (self._rule_needs_browser or context.lease.explain):
            context.rendered = (recording.snapshot.html, recording.document.url)
            await self._learn_from(recording, document)
        return reading

    @property
    def document(self) -> Response | None:
        return self._page.response

    @property
    def _program(self) -> ReplayProgram | None:
        program, lease, stored = self._entry.program, self._context.lease, self._state.stored
        if program is None or self._rule_needs_browser or lease.explain:
            return None
        return (
            program
            if (program.steps[0].url, program.shape, program.epoch) == (lease.url, stored.shape, stored.epoch)
            else None
        )

    async def _by_program(self, program: ReplayProgram) -> Reading | None:
        """The program's reading, unless the page has to be rendered."""
        context = self._context
        try:
            self._replayed = await replay(context, self._page, program, self._state)
            if context.browser.available:
                self._raise_if_render_needed(program, self._replayed)
        except RecipeMiss as miss:
            log.debug("rendering", url=context.lease.url, cause=str(miss), trace=context.lease.trace)
            self._miss = miss
            return None
        self._state.unaudited += 1
        if self._entry.failures:
            context.cache_entry = self._entry.model_copy(update={"failures": 0, "retry_at": 0})
        return self._replayed

    def _raise_if_render_needed(self, program: ReplayProgram, reading: Reading) -> None:
        context, state, interval = self._context, self._state, self._context.settings.audit_interval
        if context.lease.render:
            raise RecipeMiss("a render was asked for")
        is_old = age(program.rendered_at, context.started_at) > interval
        if is_old and _differ(reading, program.reading) and _differ(reading, context.lease.last):
            raise RecipeMiss("a new price or stock had to be confirmed")
        is_due = state.unaudited >= CHECKS_PER_AUDIT and age(state.recipe.audited_at, context.started_at) > interval
        if is_old and is_due and not context.lease.urgent:
            state.unaudited = 0
            raise RecipeMiss(_AUDIT)

    async def _document(self) -> Response | None:
        """The page. None if the shop refuses plain HTTP but may answer a browser. A bot challenge is not retried."""
        context, state = self._context, self._state
        response = await self._page.fetch()
        if response.status == 403 and "cf-mitigated" not in response.headers:
            refused_at = state.browser_refused_at
            if refused_at is None or age(refused_at, context.started_at) > context.settings.audit_interval:
                state.browser_refused_at = context.started_at
                return None
        return await self._page.document()

    def _note_browser_only(self, stage: RecipeStage) -> None:
        state = self._state
        state.browser_refused_at = None
        if stage is not RecipeStage.BROWSER_ONLY:
            self._advance(RecipeEvent.REFUSED, "the shop answers only a browser")

    async def _learn_from(self, recording: RenderRecording, document: Response) -> None:
        context, state, entry, reading = self._context, self._state, self._entry, recording.reading
        if context.lease.purpose is not LeasePurpose.PRICE or not reading.status.succeeded:
            return
        program = self._program
        note_render(context, state, str(self._miss or ("no program was proved" if entry.failures else "a first visit")))
        if program and self._replayed and await self._is_refuted(program, self._replayed, reading):
            self._advance(RecipeEvent.REFUTED, "a render disagreed with a replay")
            context.cache_entry = FetchCacheEntry()
            return
        if recording.document is not document:
            self._advance(RecipeEvent.FAILED, "a script sends the visitor on to another page")
            return
        if self._replayed:
            state.replace(state.recipe.model_copy(update={"audited_at": context.started_at}))
        if program and isinstance(self._miss, InputChanged) and not _differ(reading, program.reading):
            entry = entry.model_copy(update={"failures": entry.failures + 1})
        await learn(context, state, entry, recording, audit=str(self._miss) == _AUDIT)

    async def _is_refuted(self, program: ReplayProgram, replayed: Reading, rendered: Reading) -> bool:
        """The price may have changed between the replay and the render, so a disagreement is checked once more."""
        if _differ(replayed, rendered):
            self._context.downloader.cookies.clear()
            with suppress(RecipeMiss, FetchFailed):
                return _differ(
                    await replay(self._context, StaticPage(self._context, None), program, self._state), rendered
                )
        return False

    def _advance(self, event: RecipeEvent, reason: str) -> None:
        recipe = advance(self._state.recipe, event, self._context.started_at)
        summary = recipe.summary.model_copy(update={"rung": Via.BROWSER, "proven": False, "reason": reason})
        recipe = recipe.model_copy(update={"summary": summary})
        self._context.recipe_update = self._state.replace(recipe, voids_programs=event is RecipeEvent.REFUTED)

    async def _read_as_sent(self) -> Reading:
        """The reading of the HTML as it was sent. It gets a program only if its ETag allows a conditional GET."""
        context, stored = self._context, self._state.stored
        document, reading = await self._page.document(), await self._page.reading()
        await require_same_variant(context, reading)
        etag = None if document.redirects else content_hash_etag(document)
        if etag and reading.status.succeeded and await self._page.is_plain():
            step = ProgramStep(url=context.lease.url, template=template_of(content_of(document, ()), []), etag=etag)
            # The extractor compares the dates in a page's markup with today's.
            times = {"rendered_at": context.started_at, "expires_at": (context.started_at // DAY + 1) * DAY}
            program = ReplayProgram(shape=stored.shape, epoch=stored.epoch, steps=(step,), reading=reading, **times)
            context.cache_entry = FetchCacheEntry(program=program)
        elif context.lease.cache_entry:
            context.cache_entry = FetchCacheEntry()
        return reading

    async def _without_browser(self) -> Reading:
        remedy = f"there is no browser; {self._context.browser.remedy}"
        is_json = (await self._page.document()).is_json
        if not is_json and (self._rule_needs_browser or self._state.recipe.findings.needs_scripts):
            raise FetchFailed(Status.ERROR, f"this page must be rendered, and {remedy}")
        reading = await self._read_as_sent()
        if reading.status in (Status.NO_PRICE, Status.NOT_PRODUCT) and "<script" in (await self._page.document()).text:
            return reading.model_copy(update={"detail": f"{reading.detail}; it may need its scripts, but {remedy}"})
        return reading

    def _note_address(self, reading: Reading, document: Response | None) -> Reading:
        """Record a move or a canonical link in the context, and return the reading."""
        context = self._context
        if document:
            context.moved_to = moved_to(context.lease, document, reading)
        # A replayed page is the same as at its render, which has reported its canonical link already.
        if document and reading is not self._replayed:
            context.canonical = claimed_address(context.lease.url, document, reading)
        return reading


def _differ(one: Reading, other: Reading | LastReading | None) -> bool:
    return (
        other is None
        or (one.price, one.availability) != (other.price, other.availability)
        or (isinstance(other, Reading) and one.currency != other.currency)
    )
