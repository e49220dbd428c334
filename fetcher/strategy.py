"""Reads an offer by the cheapest rung that has been earned: a replayed request, the static page, or a render."""

import time

import structlog

from pricewire.core.reading import Reading, Status
from pricewire.fetcher.completeness import require_complete
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http import Response
from pricewire.fetcher.memo import Memo
from pricewire.fetcher.moves import moved_to
from pricewire.fetcher.pages import Rendering, StaticPage, read_rendered
from pricewire.fetcher.recipes.doubt import Doubt
from pricewire.fetcher.recipes.model import Recipe
from pricewire.fetcher.replay import Rejected, Replay
from pricewire.fetcher.shelf import Shelf, Study
from pricewire.fetcher.teaching import AUDIT_EARLY, teach
from pricewire.fetcher.visit import Visit

log = structlog.get_logger()

_NO_EPOCH = -2
"""Of the memos of a fetcher that has no browser, and so no recipe."""
_LONGEST_WAIT = 7.0
"""Seconds that a lease waits for other leases' renders to teach a recipe, before it renders too."""


class FetchStrategy:
    def __init__(self) -> None:
        self._shelf = Shelf()

    async def read(self, visit: Visit, response: Response | None = None) -> Reading:
        """The lease's reading. `response` is its page, if that has been fetched already."""
        return await _Climb(visit, self._shelf.study(visit.lease), response).read()


class _Climb:
    def __init__(self, visit: Visit, study: Study, response: Response | None) -> None:
        self._visit = visit
        self._study = study
        self._page = StaticPage(visit, response)
        self._replay = Replay(visit, self._page, study)
        self._pinned = visit.rule.browser or bool(visit.rule.steps)
        self._rejected = False

    async def read(self) -> Reading:
        visit, study = self._visit, self._study
        if not visit.browser.available:
            replayed = None if visit.lease.render else await self._by_recipe()
            return self._arrived(replayed or await self._without_browser())
        forced = visit.lease.render or visit.lease.explain
        deadline = time.monotonic() + _LONGEST_WAIT
        tried: Recipe | None = None
        while not (self._pinned or self._resting or forced or self._should_audit):
            if tried is not study.recipe:
                tried = study.recipe
                if reading := await self._by_recipe():
                    return self._arrived(reading)
                # The lease's permit is spent before any waiting, as the shop's next one may hang on it.
                await self._page.fetch()
            elif study.worth_waiting_for and self._has_page and time.monotonic() < deadline:
                await study.next_lesson(deadline - time.monotonic())
            else:
                break
        if self._pinned or self._resting or visit.lease.explain:
            async with visit.in_line_for_browser():
                return (await self._render(record=False)).reading
        with study.teaching():
            return await self._render_and_learn()

    @property
    def _resting(self) -> bool:
        return self._visit.started_at < self._study.recipe.rests_until

    @property
    def _has_page(self) -> bool:
        return self._page.response is not None and self._page.response.status == 200

    @property
    def _should_audit(self) -> bool:
        recipe, age = self._study.recipe, self._visit.started_at - self._study.recipe.audited_at
        return recipe.sound and not self._study.teachers and age > AUDIT_EARLY * self._visit.settings.audit_interval

    async def _by_recipe(self) -> Reading | None:
        visit, recipe = self._visit, self._study.recipe
        audited = visit.started_at <= recipe.audited_at + visit.settings.audit_interval
        if self._pinned or visit.lease.explain or not (audited and recipe.trusted_for(visit.lease.url)):
            return None
        try:
            reading = await self._replay.read()
        except Doubt as doubt:
            self._rejected = isinstance(doubt, Rejected)
            log.debug("going up the ladder", url=visit.lease.url, cause=str(doubt), trace=visit.lease.trace)
            return None
        except FetchFailed:
            if self._browser_may_pass:
                return None
            raise
        self._study.rejections = 0
        return reading

    async def _without_browser(self) -> Reading:
        visit, page, recipe = self._visit, self._page, self._study.recipe
        remedy = f"there is no browser; {visit.browser.remedy}"
        if self._pinned or recipe.liars:
            raise FetchFailed(Status.ERROR, f"this page must be rendered, and {remedy}")
        shape = self._study.brief.shape
        memo = None if visit.lease.explain else Memo.load(visit.lease.memo, shape, _NO_EPOCH)
        if (reading := await page.unchanged_since(memo)) is None:
            reading, memo = await page.reading(), await page.noted_in(Memo(shape=shape, epoch=_NO_EPOCH))
            if recipe.calls and reading.status is Status.NO_PRICE:
                raise FetchFailed(Status.ERROR, f"this shop's prices come by script, and {remedy}")
            if memo.static or visit.lease.memo:
                visit.notes["memo"] = memo.dump() if memo.static else {}
            if reading.status in (Status.NO_PRICE, Status.NOT_PRODUCT) and "<script" in (await page.document()).text:
                return reading.model_copy(update={"detail": f"{reading.detail}; it may need its scripts, but {remedy}"})
        return reading

    @property
    def _browser_may_pass(self) -> bool:
        """Some shops refuse every client but a browser. One that sets a challenge is left alone."""
        response, visit = self._page.response, self._visit
        refused = response is not None and response.status == 403 and "cf-mitigated" not in response.headers
        return refused and visit.browser.available and visit.started_at >= self._study.browser_refused_until

    async def _render(self, *, record: bool) -> Rendering:
        visit, study = self._visit, self._study
        document = None
        if not (self._resting and study.recipe.refuses_http):
            await self._page.fetch()
            if self._browser_may_pass:
                study.browser_refused_until = visit.started_at + visit.settings.audit_interval
            else:
                document = await self._page.document()
        rendering = await read_rendered(visit, document, record=record and document is not None)
        require_complete(rendering, study.recipe)
        if document is None and not self._resting:
            study.browser_refused_until, until = 0, visit.started_at + visit.settings.audit_interval
            recipe = Recipe(refuses_http=True, rests_until=until, reason="the shop answers only a browser")
            visit.notes["lesson"] = study.improve(recipe, replaces=bool(study.recipe.samples))
        self._arrived(rendering.reading, rendering.document)
        return rendering

    async def _render_and_learn(self) -> Reading:
        visit = self._visit
        rendering = await self._render(record=True)
        visit.rendered = (rendering.snapshot.html, rendering.document.url)
        if rendering.reading.status.succeeded and rendering.document is self._page.response:
            self._study.rejections += self._rejected
            await teach(visit, self._study, self._replay, self._page, rendering)
        return rendering.reading

    def _arrived(self, reading: Reading, document: Response | None = None) -> Reading:
        lease, document = self._visit.lease, document or self._page.response
        if document:
            self._visit.notes["moved_to"] = moved_to(lease, document, reading)
        return reading
