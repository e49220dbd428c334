"""The two lower rungs: reading an offer by its shape's recipe, from replayed calls, the static page, or both."""

from collections.abc import Hashable
from decimal import Decimal
from typing import Any

from pricewire.core.messages.leases import Failure, LastReading
from pricewire.core.reading import Reading, Via
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http import Request
from pricewire.fetcher.memo import Memo
from pricewire.fetcher.pages import StaticPage
from pricewire.fetcher.recipes.doubt import Doubt
from pricewire.fetcher.recipes.facts import Facts, Source
from pricewire.fetcher.recipes.judge import Judge
from pricewire.fetcher.recipes.model import Recipe
from pricewire.fetcher.recipes.reading import about_product, reading_of, whole_view
from pricewire.fetcher.recipes.views import parse_reply
from pricewire.fetcher.shelf import Study
from pricewire.fetcher.visit import Visit

_LARGEST_JUMP = 3
_WIDEST_SPREAD = 20
_AUDITS_PER_MEMO = 6
"""A replay does not see that its page has gone or moved, so the page is fetched again after this many intervals."""


class Rejected(Doubt):
    """A replayed request was not answered as the browser's was."""


class Replay:
    """One lease's tries. If the recipe improves meanwhile, the answers that it has are read again, not asked again."""

    def __init__(self, visit: Visit, page: StaticPage, study: Study) -> None:
        self._visit = visit
        self._page = page
        self._study = study
        self._answers: dict[Hashable, Any] = {}

    @property
    def memo(self) -> Memo | None:
        return Memo.load(self._visit.lease.memo, self._study.brief.shape, self._study.brief.epoch)

    async def read(self) -> Reading:
        """Raises `Doubt` unless the recipe vouches for the reading."""
        visit, page, study, memo = self._visit, self._page, self._study, self.memo
        recipe, judge, reliance = study.recipe, study.judge, study.reliance
        visit.require_allowed(visit.lease.url, visit.robots)
        page.wants_gist = not recipe.calls
        # Without robots.txt at hand we cannot tell that the page, which is left out, is still allowed.
        reading = await self._read_remembered(recipe, judge, memo) if memo and visit.robots else None
        if reading is None:
            static, marks = await self._static(recipe)
            if not recipe.knows(marks):
                raise Doubt("no render has seen a page built like this one")
            facts = await self.page_facts(memo, with_cookies=bool(recipe.calls))
            reading, about = await self._read(recipe, judge, facts, static, memo)
            await self.note(recipe, reliance.epoch, facts, about)
        if study.reliance.epoch != reliance.epoch:
            raise Doubt("the recipe was refuted meanwhile")
        visit.notes["lesson"] = reliance
        return reading

    async def page_facts(self, memo: Memo | None = None, *, with_cookies: bool = True) -> Facts:
        document = await self._page.document()
        cookies = self._visit.cookies.for_url(document.url) if with_cookies else {}
        return Facts(document.url, document.text, memo.facts if memo else {}, cookies)

    async def note(self, recipe: Recipe, epoch: int, facts: Facts, about: dict[str, str]) -> None:
        """Leave a memo on the offer, if there is anything to remember or to forget."""
        memo = Memo(shape=self._study.brief.shape, epoch=epoch)
        if recipe.calls and not (await self._page.document()).redirects:
            own = tuple(f"field:{call.number}:" for call in recipe.calls)
            kept = {fact: value for fact, value in facts.known.items() if fact.startswith(own)}
            kept |= {fact: facts.value(Source(fact)) for fact in recipe.facts if fact.startswith("page:")}
            cookies = facts.cookies if any("cookie" in call.headers for call in recipe.calls) else {}
            noted = {"at": self._visit.started_at, "facts": kept, "cookies": cookies, "about": about}
            memo = memo.model_copy(update=noted)
        if recipe.page_fields:
            self._page.wants_gist = not recipe.calls
            memo = await self._page.noted_in(memo)
        if memo.at or memo.static or self._visit.lease.memo:
            self._visit.notes["memo"] = memo.dump() if memo.at or memo.static else {}

    async def replies(self, recipe: Recipe, facts: Facts, *, anew: bool = False) -> list[Any]:
        if anew:
            self._answers.clear()
        return [await self._reply(request) for request in [call.fill(facts) for call in recipe.calls]]

    async def _static(self, recipe: Recipe) -> tuple[Reading, set[str]]:
        if recipe.outline_suffices and not recipe.page_fields and not (await self._page.document()).redirects:
            outline, marks = await self._page.outline()
            if outline.title:
                return outline, marks
        return await self._page.reading(), await self._page.marks()

    async def _read_remembered(self, recipe: Recipe, judge: Judge, memo: Memo) -> Reading | None:
        if recipe.follows_choice:
            return None
        static = await self._page.unchanged_since(memo) if recipe.page_fields else None
        recent = self._visit.started_at < memo.at + _AUDITS_PER_MEMO * self._visit.settings.audit_interval
        if static is None and (recipe.page_fields or self._page.response or not recent):
            return None
        try:
            facts = Facts(self._visit.lease.url, None, memo.facts, memo.cookies)
            return (await self._read(recipe, judge, facts, static, memo))[0]
        except Doubt:
            return None  # The page may have a newer token or id.

    async def _read(
        self, recipe: Recipe, judge: Judge, facts: Facts, static: Reading | None, memo: Memo | None
    ) -> tuple[Reading, dict[str, str]]:
        view = whole_view(recipe, await self.replies(recipe, facts), static, facts)
        verdict = judge.read(view)
        about = about_product(recipe, view, static, memo.about if memo else {}) if recipe.calls else {}
        reading = reading_of(recipe, verdict, static, about)
        _require_plausible(verdict.price, self._visit.lease.last, recipe)
        return reading, about

    async def _reply(self, request: Request) -> Any:
        asked = (request.url, request.body, *(pair for pair in request.headers.items() if pair[0] != "cookie"))
        exactly = (*asked, request.headers.get("cookie"))
        if asked in self._answers:
            return self._answers[asked]
        if exactly in self._answers:
            raise self._answers[exactly]
        try:
            self._answers[asked] = await self._ask(request)
        except Rejected as rejection:
            self._answers[exactly] = rejection
            raise
        return self._answers[asked]

    async def _ask(self, request: Request) -> Any:
        try:
            response = await self._visit.send(request)
            response.require_success()
        except FetchFailed as failed:
            # A shop that asks us to slow down, or does not answer in time, gains nothing by a render.
            if failed.failure in (Failure.THROTTLED, Failure.TIMEOUT):
                self._visit.via = Via.REPLAY
                raise
            raise Rejected(failed.detail) from None
        if (data := parse_reply(response.text)) is None:
            raise Rejected("the reply is no longer data")
        return data


def _require_plausible(price: Decimal, last: LastReading | None, recipe: Recipe) -> None:
    if last and last.price:
        if not last.price / _LARGEST_JUMP <= price <= last.price * _LARGEST_JUMP:
            raise Doubt(f"the price has jumped from {last.price} to {price}")
    elif recipe.calls and not min(recipe.extremes) / _WIDEST_SPREAD < price < max(recipe.extremes) * _WIDEST_SPREAD:
        raise Doubt(f"{price} is far from every price that was rendered, as if its unit had changed")
