"""After a render: learn the offer's program, and bring its shape's recipe up to date."""

import asyncio
from contextlib import nullcontext
from typing import Any

from pricewire.core.clock import DAY
from pricewire.core.reading import Reading, Via
from pricewire.fetcher.browser.assets import is_asset
from pricewire.fetcher.browser.network import Exchange, LocalAnswer
from pricewire.fetcher.browser.tab import PageSnapshot
from pricewire.fetcher.bulk.own_request import own_request_source
from pricewire.fetcher.cache import FetchCacheEntry, RecipeState
from pricewire.fetcher.context import FetchContext
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http.client import Request, Response
from pricewire.fetcher.pages import read_html, read_tab
from pricewire.fetcher.recipes.inputs import RenderRecording
from pricewire.fetcher.recipes.learn.learner import LearnedProgram, ProgramLearner
from pricewire.fetcher.recipes.learn.steps import Unprovable
from pricewire.fetcher.recipes.lifecycle import MAX_FAILURES, RecipeEvent, RecipeStage, advance
from pricewire.fetcher.recipes.replay import send
from pricewire.fetcher.recipes.run import RecipeMiss
from pricewire.fetcher.recipes.summary import described

_MAX_LEARNING_SECONDS = 45
_MAX_CAUSES = 5


class _ContextTools:
    """Implements `Tools` on a fetch's context."""

    def __init__(self, context: FetchContext, recording: RenderRecording) -> None:
        self._context = context
        self._recording = recording

    async def load(self, page: Response, answer: LocalAnswer, ahead: int) -> tuple[Reading, PageSnapshot] | None:
        try:
            async with self._context.render_offline(page, answer, ahead) as tab:
                return await read_tab(self._context, tab), tab.snapshot
        except FetchFailed:
            return None

    async def fetch_page(self) -> Response:
        self._context.downloader.cookies.clear()
        return await self._context.downloader.get(self._context.lease.url)

    async def send(self, request: Request) -> Response:
        return await send(self._context, request)

    def now(self) -> float:
        return self._context.now()

    def fresh_until(self, exchange: Exchange) -> float | None:
        if not is_asset(exchange, self._recording.reading):
            return None
        asset = self._context.cached_asset(exchange.request.url)
        return asset.fresh_until if asset else 0


async def learn(
    context: FetchContext, state: RecipeState, entry: FetchCacheEntry, recording: RenderRecording, *, audit: bool
) -> None:
    """Learn a program from a render, and put the new cache entry and recipe in the context."""
    interval, now = context.settings.audit_interval, context.now()
    is_paused = state.recipe.stage_at(now, interval) is RecipeStage.SUSPENDED or 0 < entry.retry_at - now <= DAY
    if is_paused and not (entry.program and not entry.failures):
        context.cache_entry = entry.model_copy(update={"program": None})
        return
    # The first offer of a shape finds its noise for the others.
    async with state.learning if state.recipe.stage is not RecipeStage.PROVED else nullcontext():
        thorough = audit or entry.failures > 0 or state.recipe.stage is not RecipeStage.PROVED
        try:
            async with asyncio.timeout(_MAX_LEARNING_SECONDS):
                learner = ProgramLearner(
                    recording, context.rule, _ContextTools(context, recording), state.recipe.findings
                )
                tokens = frozenset(entry.tokens if entry.failures else ())
                learned = await learner.learn(
                    state.stored.shape, state.stored.epoch, thorough=thorough, earlier_tokens=tokens
                )
        except (Unprovable, RecipeMiss, FetchFailed, TimeoutError) as error:
            await _note_failure(context, state, entry, recording, str(error) or "the experiments took too long")
        else:
            await _note_success(context, state, entry, recording, learned, thorough=thorough)


async def _note_success(
    context: FetchContext,
    state: RecipeState,
    entry: FetchCacheEntry,
    recording: RenderRecording,
    learned: LearnedProgram,
    *,
    thorough: bool,
) -> None:
    changes: dict[str, Any] = {"summary": described(state.recipe.summary, learned.program)}
    if thorough:
        changes["findings"] = learned.findings.model_copy(
            update={"needs_scripts": await _needs_scripts(context, recording)}
        )
    recipe = advance(state.recipe.model_copy(update=changes), RecipeEvent.PROVED, context.now())
    context.recipe_update = state.replace(recipe)
    state.note_page(recording.url, has_changed=False)
    kept = FetchCacheEntry(
        program=learned.program,
        failures=entry.failures,
        retry_at=_retry_at(context, entry.failures),
        tokens=learned.tokens,
    )
    context.cache_entry = kept
    if found := own_request_source(learned.program, recording):
        context.sources = [found]


async def _note_failure(
    context: FetchContext, state: RecipeState, entry: FetchCacheEntry, recording: RenderRecording, reason: str
) -> None:
    needs_scripts = await _needs_scripts(context, recording)
    recipe = advance(state.recipe, RecipeEvent.FAILED, context.now())
    summary: dict[str, Any] = {"reason": reason}
    if recipe.stage is not RecipeStage.PROVED:
        summary |= {"rung": Via.BROWSER, "proven": False, "proved": (), "requests": (), "price": ()}
    findings = recipe.findings.model_copy(update={"needs_scripts": needs_scripts})
    changes = {"summary": recipe.summary.model_copy(update=summary), "findings": findings}
    context.recipe_update = state.replace(recipe.model_copy(update=changes))
    failures = entry.failures + 1
    context.cache_entry = FetchCacheEntry(failures=failures, retry_at=_retry_at(context, failures))


def _retry_at(context: FetchContext, failures: int) -> float:
    """Each further failure doubles the pause, up to a day."""
    if failures < MAX_FAILURES:
        return 0
    return context.now() + min(DAY, context.settings.audit_interval * 2.0 ** min(failures - MAX_FAILURES, 20))


async def _needs_scripts(context: FetchContext, recording: RenderRecording) -> bool:
    document, shown = recording.document, recording.reading
    static = await read_html(context, document.body, document.url, document.content_type)
    return (static.price, static.availability) != (shown.price, shown.availability)


def note_render(context: FetchContext, state: RecipeState, cause: str) -> None:
    """Count a render, and keep its cause for `shops show`."""
    summary = state.recipe.summary
    causes = tuple(dict.fromkeys((cause[:200], *summary.render_causes)))[:_MAX_CAUSES]
    summary = summary.model_copy(update={"renders": summary.renders + 1, "render_causes": causes})
    context.recipe_update = state.replace(state.recipe.model_copy(update={"summary": summary}))
