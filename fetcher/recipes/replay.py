"""Fetches an offer's inputs without the browser, by the steps of its program."""

from collections.abc import Sequence

from pricewire.core.reading import Reading, Status
from pricewire.fetcher.cache import RecipeState
from pricewire.fetcher.context import FetchContext
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http.client import Request, Response
from pricewire.fetcher.pages import StaticPage
from pricewire.fetcher.recipes.inputs import content_of
from pricewire.fetcher.recipes.program import ProgramStep, ReplayProgram, Values
from pricewire.fetcher.recipes.run import InputChanged, RecipeMiss, require_current, run

_MAX_PACED_REQUESTS = 8
"""Each replayed request waits for a permit, but a render needs only one. Past this many, a waiting person gets a
render.
"""


async def replay(context: FetchContext, page: StaticPage, program: ReplayProgram, state: RecipeState) -> Reading:
    """Raises `RecipeMiss` as soon as an input differs in more than its slots."""
    require_current(program, context.now())
    lease = context.lease
    if lease.urgent and lease.permit.paced and context.browser.available:
        requests = sum(not (step.is_asset and _is_known(context, program, step)) for step in program.steps)
        if requests > _MAX_PACED_REQUESTS:
            raise RecipeMiss(f"a person was waiting, and a replay takes {requests} requests")
    if state.may_skip_page(lease.url) and not (program.needs_page or page.response):
        values: list[Sequence[bytes] | None] = [None]
    else:
        values = [await _page_values(page, program, state)]
    for step in program.steps[1:]:
        is_known = step.is_asset and _is_known(context, program, step)
        values.append(None if is_known else await _step_values(context, program, step, values))
    return run(program, values, context.now()).model_copy(update={"via": program.via})


async def _page_values(page: StaticPage, program: ReplayProgram, state: RecipeState) -> list[bytes] | None:
    step = program.steps[0]
    if step.etag and await page.has_etag(step.etag):
        return None
    values = step.template.match(content_of(await page.fetch(), program.headers_read))
    state.note_page(step.url, has_changed=values is None)
    if values is None:
        raise InputChanged(program, step)
    return values


def _is_known(context: FetchContext, program: ReplayProgram, step: ProgramStep) -> bool:
    """Whether an asset is known to be as it was. A newer copy that another page has brought outranks its lifetime."""
    if asset := context.cached_asset(step.url):
        if asset.digest == step.template.digest:
            return True
        if not (step.template.slots or program.headers_read):
            raise InputChanged(program, step)
    return asset is None and context.started_at < step.fresh_until


async def _step_values(
    context: FetchContext, program: ReplayProgram, step: ProgramStep, values: Values
) -> list[bytes] | None:
    request = step.request(values, context.now())
    if step.etag:
        request.headers = {**request.headers, "If-None-Match": step.etag}
    response = await send(context, request)
    if response.status == 304 and step.etag:
        return None
    if step.is_asset:
        context.keep_asset(response)
    if (held := step.template.match(content_of(response, program.headers_read))) is None:
        raise InputChanged(program, step)
    return held


async def send(context: FetchContext, request: Request) -> Response:
    """Send one of a page's own requests. A 429 fails the check, since a render would only add to the load."""
    try:
        response = await context.downloader.send(request)
    except FetchFailed as failed:
        if failed.failure is None or failed.status is Status.DISALLOWED:
            raise RecipeMiss(failed.detail) from None
        raise
    if response.status == 429:
        response.require_success()
    return response
