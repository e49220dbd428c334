"""After a render: learn the offer's program, and bring its shape's recipe up to date."""

import asyncio
from contextlib import nullcontext
from typing import Any

from pricewire.core.clock import DAY
from pricewire.core.reading import Reading, Via
from pricewire.fetcher.browser.assets import is_asset
from pricewire.fetcher.browser.network import Answer, Exchange
from pricewire.fetcher.browser.tab import Snapshot
from pricewire.fetcher.cache import FetchCacheEntry, RecipeState
from pricewire.fetcher.context import Visit
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http.client import Request, Response
from pricewire.fetcher.pages import read_html, read_tab
from pricewire.fetcher.recipes.inputs import Recording
from pricewire.fetcher.recipes.learn.learner import Learned, Learner
from pricewire.fetcher.recipes.learn.steps import Unprovable
from pricewire.fetcher.recipes.lifecycle import MAX_FAILURES, Event, Stage, advance
from pricewire.fetcher.recipes.replay import send
from pricewire.fetcher.recipes.run import RecipeMiss
from pricewire.fetcher.recipes.summary import described

_LONGEST_LEARNING = 45
_MAX_CAUSES = 5


class _VisitTools:
    """Implements `Tools` on a fetch's context."""

    def __init__(self, visit: Visit, recording: Recording) -> None:
        self._visit = visit
        self._recording = recording

    async def load(self, page: Response, answer: Answer, ahead: int) -> tuple[Reading, Snapshot] | None:
        try:
            async with self._visit.render_offline(page, answer, ahead) as tab:
                return await read_tab(self._visit, tab), tab.snapshot
        except FetchFailed:
            return None

    async def fetch_page(self) -> Response:
        self._visit.downloader.cookies.clear()
        return await self._visit.downloader.get(self._visit.lease.url)

    async def send(self, request: Request) -> Response:
        return await send(self._visit, request)

    def now(self) -> float:
        return self._visit.now()

    def fresh_until(self, exchange: Exchange) -> float | None:
        if not is_asset(exchange, self._recording.reading):
            return None
        asset = self._visit.cached_asset(exchange.request.url)
        return asset.fresh_until if asset else 0


async def learn(visit: Visit, state: RecipeState, entry: FetchCacheEntry, recording: Recording, *, audit: bool) -> None:
    """Learn a program from a render, and put the new cache entry and recipe in the context."""
    interval, now = visit.settings.audit_interval, visit.now()
    is_paused = state.recipe.stage_at(now, interval) is Stage.SUSPENDED or 0 < entry.retry_at - now <= DAY
    if is_paused and not (entry.program and not entry.failures):
        visit.cache_entry = entry.model_copy(update={"program": None})
        return
    # The first offer of a shape finds its noise for the others.
    async with state.learning if state.recipe.stage is not Stage.PROVED else nullcontext():
        thorough = audit or entry.failures > 0 or state.recipe.stage is not Stage.PROVED
        try:
            async with asyncio.timeout(_LONGEST_LEARNING):
                learner = Learner(recording, visit.rule, _VisitTools(visit, recording), state.recipe.findings)
                tokens = frozenset(entry.tokens if entry.failures else ())
                learned = await learner.learn(
                    state.brief.shape, state.brief.epoch, thorough=thorough, earlier_tokens=tokens
                )
        except (Unprovable, RecipeMiss, FetchFailed, TimeoutError) as error:
            await _note_failure(visit, state, entry, recording, str(error) or "the experiments took too long")
        else:
            await _note_success(visit, state, entry, recording, learned, thorough=thorough)


async def _note_success(
    visit: Visit, state: RecipeState, entry: FetchCacheEntry, recording: Recording, learned: Learned, *, thorough: bool
) -> None:
    changes: dict[str, Any] = {"summary": described(state.recipe.summary, learned.program)}
    if thorough:
        changes["findings"] = learned.findings.model_copy(
            update={"needs_scripts": await _needs_scripts(visit, recording)}
        )
    recipe = advance(state.recipe.model_copy(update=changes), Event.PROVED, visit.now())
    visit.recipe_update = state.replace(recipe)
    state.note_page(recording.url, has_changed=False)
    kept = FetchCacheEntry(
        program=learned.program,
        failures=entry.failures,
        retry_at=_retry_at(visit, entry.failures),
        tokens=learned.tokens,
    )
    visit.cache_entry = kept


async def _note_failure(
    visit: Visit, state: RecipeState, entry: FetchCacheEntry, recording: Recording, reason: str
) -> None:
    needs_scripts = await _needs_scripts(visit, recording)
    recipe = advance(state.recipe, Event.FAILED, visit.now())
    summary: dict[str, Any] = {"reason": reason}
    if recipe.stage is not Stage.PROVED:
        summary |= {"rung": Via.BROWSER, "proven": False, "proved": (), "requests": (), "price": ()}
    findings = recipe.findings.model_copy(update={"needs_scripts": needs_scripts})
    changes = {"summary": recipe.summary.model_copy(update=summary), "findings": findings}
    visit.recipe_update = state.replace(recipe.model_copy(update=changes))
    failures = entry.failures + 1
    visit.cache_entry = FetchCacheEntry(failures=failures, retry_at=_retry_at(visit, failures))


def _retry_at(visit: Visit, failures: int) -> float:
    """Each further failure doubles the pause, up to a day."""
    if failures < MAX_FAILURES:
        return 0
    return visit.now() + min(DAY, visit.settings.audit_interval * 2.0 ** min(failures - MAX_FAILURES, 20))


async def _needs_scripts(visit: Visit, recording: Recording) -> bool:
    document, shown = recording.document, recording.reading
    static = await read_html(visit, document.body, document.url, document.content_type)
    return (static.price, static.availability) != (shown.price, shown.availability)


def note_render(visit: Visit, state: RecipeState, cause: str) -> None:
    """Count a render, and keep its cause for `shops show`."""
    summary = state.recipe.summary
    causes = tuple(dict.fromkeys((cause[:200], *summary.render_causes)))[:_MAX_CAUSES]
    summary = summary.model_copy(update={"renders": summary.renders + 1, "render_causes": causes})
    visit.recipe_update = state.replace(state.recipe.model_copy(update={"summary": summary}))
