"""What a render does for its shape's recipe: it teaches it, and audits it by sending its calls as a replay would."""

import asyncio
import re
from dataclasses import replace

from pricewire.core.rules import Rule
from pricewire.fetcher.browser import Exchange
from pricewire.fetcher.cookies import parse_cookies
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.pages import Rendering, StaticPage
from pricewire.fetcher.recipes.doubt import Doubt
from pricewire.fetcher.recipes.learning import STRIKES_TO_REST, agrees, learn, with_audit, with_strike
from pricewire.fetcher.recipes.observation import Observation, Reply, was_written
from pricewire.fetcher.recipes.reading import about_page, whole_view
from pricewire.fetcher.recipes.views import parse_reply
from pricewire.fetcher.replay import Replay
from pricewire.fetcher.shelf import Study
from pricewire.fetcher.visit import Visit

AUDIT_EARLY = 0.8
"""The share of the interval after which an audit starts, so that the recipe stays in use while it runs."""

_MOST_REJECTIONS = 6
_MOST_REPLIES = 40
_POLL_COUNTER = re.compile(r"\b(?:_|t|ts|n|r|time|timestamp|rand\w*|nocache|cb|callback)=[\w.]*")
_NOT_REPLAYED = (":", "sec-", "proxy-", "if-", "host", "connection", "content-length", "accept-encoding", "user-agent")


async def teach(visit: Visit, study: Study, replay: Replay, page: StaticPage, rendering: Rendering) -> None:
    interval, now = visit.settings.audit_interval, visit.started_at
    seen = Observation(
        url=visit.lease.url,
        at=now,
        facts=await replay.page_facts(),
        shown=rendering.reading,
        static=await page.reading(),
        outline=(await page.outline())[0],
        marks=await page.marks(),
        replies=await asyncio.to_thread(_replies, rendering.exchanges, visit.rule),
        scripted=was_written(rendering.reading, rendering.snapshot.written),
        familiar=replay.memo is not None,
    )
    async with study.learning:
        before = study.brief
        recipe, fits, replaces = await asyncio.to_thread(learn, study.recipe, seen, interval)
        if study.brief.epoch != before.epoch:
            return  # It was forgotten, or refuted by another fetcher.
        if study.rejections >= _MOST_REJECTIONS:
            study.rejections, fits = 0, False
            recipe = with_strike(recipe.changed(strikes=STRIKES_TO_REST), "replays are rejected", now, interval)
        if fits and not recipe.calls:
            recipe = with_audit(recipe, now)
        visit.notes["lesson"] = study.improve(recipe, replaces=replaces)
    if not fits:
        if visit.lease.memo:
            visit.notes["memo"] = {}
        return
    epoch = study.brief.epoch
    if (
        recipe.calls
        and recipe.renders > 1
        and not (recipe.verified and now < recipe.audited_at + AUDIT_EARLY * interval)
    ):
        await _audit(visit, study, replay, seen)
    await replay.note(recipe, epoch, seen.facts, about_page(seen.shown))
    if not recipe.strikes:
        study.barren = -1


async def _audit(visit: Visit, study: Study, replay: Replay, seen: Observation) -> None:
    recipe, judge, epoch, facts = study.recipe, study.judge, study.brief.epoch, seen.facts
    if seen.shown.price is None or not recipe.samples[-1].fits:
        return
    fault, wrong = None, False
    try:
        view = whole_view(recipe, await replay.replies(recipe, facts, anew=True), seen.static, facts)
        if wrong := not agrees(judge.read(view, wary=False), seen.shown):
            fault = "a replay gets another price or stock than the browser does"
    except (Doubt, FetchFailed) as error:
        fault = f"the request cannot be replayed: {error}"
    async with study.learning:
        if study.brief.epoch != epoch:
            return
        if fault is None:
            visit.notes["lesson"] = study.improve(with_audit(study.recipe, seen.at))
        else:
            struck = with_strike(study.recipe, fault, seen.at, visit.settings.audit_interval)
            visit.notes["lesson"] = study.improve(struck, replaces=wrong and study.recipe.verified)


def _replies(exchanges: list[Exchange], rule: Rule) -> list[Reply]:
    """Those for data, without repeats, as they could be sent again. What a rule adds stays out of the recipe."""
    replies = {}
    own_headers = tuple(name.lower() for name in rule.headers)
    for exchange in exchanges:
        request, data = exchange.request, parse_reply(exchange.text)
        if not request.url.startswith("http") or (data is None and exchange.is_script) or not _is_text(request.body):
            continue
        headers = {name: value for name, value in request.headers.items() if not name.startswith(_NOT_REPLAYED)}
        cookies = parse_cookies(headers.pop("cookie", ""))
        if kept := "; ".join(f"{name}={value}" for name, value in cookies.items() if name not in rule.cookies):
            headers["cookie"] = kept
        request = replace(request, headers={name: value for name, value in headers.items() if name not in own_headers})
        replies[_POLL_COUNTER.sub("", request.url), request.body] = Reply(request, exchange.status, data)
    return list(replies.values())[:_MOST_REPLIES]


def _is_text(body: bytes | None) -> bool:
    try:
        (body or b"").decode()
    except UnicodeDecodeError:
        return False
    return True
