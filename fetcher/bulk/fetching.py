"""The work on one bulk lease: a request to a source, whose entries go to the scheduler."""

import asyncio
from collections.abc import Iterable
from functools import partial

from pricewire.core.control import Control, ReportEntries
from pricewire.core.messages.bulk import BulkEntry, BulkOrder, BulkReport, FoundSource, SourceKind
from pricewire.core.messages.leases import FailureKind, Result
from pricewire.core.reading import Reading, Status, Via
from pricewire.core.textfile import MAX_BYTES
from pricewire.core.urls import MAX_CANONICAL_LENGTH
from pricewire.fetcher.bulk import ucp
from pricewire.fetcher.bulk.feeds import read_merchant_feed
from pricewire.fetcher.bulk.listings import listing_hint, read_listing
from pricewire.fetcher.bulk.own_request import IdListForm
from pricewire.fetcher.bulk.platforms import platform_hint, read_catalogue
from pricewire.fetcher.bulk.reply import BulkReply, UnusableReply
from pricewire.fetcher.context import FetchContext
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http.client import Response

_ENTRIES_AT_ONCE = 125
"""So many to a call, so that no write of the scheduler's keeps a view waiting."""


async def look_for_sources(context: FetchContext, page: Response) -> None:
    """If the lease asks for it, note the sources that a product's page points to."""
    if context.lease.find_sources and not page.is_json:
        hints = await asyncio.to_thread(lambda: (platform_hint(page), listing_hint(page)))
        context.sources = [*(context.sources or ()), *(FoundSource(hint=hint) for hint in hints if hint)]


async def fetch_bulk(context: FetchContext, control: Control) -> Result:
    order = context.lease.bulk
    assert order is not None
    context.via = Via.BULK
    try:
        response = await _ask(context, order)
        response.require_success()
        age = response.headers.get("Age", "")
        if age.isdecimal() and int(age[:10]) > max(context.settings.max_age, 60):
            raise UnusableReply(f"the reply was {age[:10]} seconds old in a cache", is_temporary=True)
        reply = await asyncio.to_thread(read_reply, order, response, context.started_at)
    except FetchFailed as failed:
        context.bulk = BulkReport(problem=failed.detail, is_temporary=failed.failure is not None)
        # A source that is closed or broken says nothing of the shop's pages, unless it asks us to slow down.
        is_throttled = failed.failure is FailureKind.THROTTLED
        return context.fail(failed if is_throttled else FetchFailed(Status.ERROR, failed.detail))
    except UnusableReply as unusable:
        context.bulk = BulkReport(problem=str(unusable), is_temporary=unusable.is_temporary)
    else:
        await context.downloader.wait_until_reported()
        entries = tuple(_without_conflicts(reply.entries))
        for start in range(0, len(entries), _ENTRIES_AT_ONCE):
            await control.call(
                ReportEntries(token=context.lease.token, entries=entries[start : start + _ENTRIES_AT_ONCE])
            )
        context.bulk = BulkReport(next_parts=tuple(reply.next_parts), other_parts=tuple(reply.other_parts))
        context.sources = list(reply.sources)
    return context.to_result(Reading(status=Status.NOT_PRODUCT))


async def _ask(context: FetchContext, order: BulkOrder) -> Response:
    if order.part:
        get = partial(context.downloader.get, order.part)
        return await (get(limit=MAX_BYTES) if order.kind in (SourceKind.FEED, SourceKind.PLATFORM) else get())
    assert order.form is not None
    if order.kind is SourceKind.UCP:
        return await context.downloader.send(ucp.lookup_request(order.form, order.keys))
    return await context.downloader.send(IdListForm.model_validate_json(order.form).request(order.keys, context.now()))


def read_reply(order: BulkOrder, response: Response, now: float) -> BulkReply:
    try:
        match order.kind:
            case SourceKind.FEED:
                return read_merchant_feed(response, now)
            case SourceKind.PLATFORM:
                return read_catalogue(order.part or "", response)
            case SourceKind.OWN_REQUEST:
                return IdListForm.model_validate_json(order.form or "").read(response, now)
            case SourceKind.UCP:
                return ucp.read_lookup(response, order.keys)
            case SourceKind.UCP_PROFILE:
                return ucp.read_profile(response)
            case SourceKind.LISTING:
                return read_listing(response)
    except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError):
        raise UnusableReply("the reply does not have the expected fields") from None


def _without_conflicts(entries: Iterable[BulkEntry]) -> list[BulkEntry]:
    """One entry for each key. A key that the reply has twice, with different figures, has no price."""
    distinct: dict[str, BulkEntry] = {}
    for entry in entries:
        if len(entry.key) <= MAX_CANONICAL_LENGTH and distinct.setdefault(entry.key, entry) != entry:
            distinct[entry.key] = BulkEntry(key=entry.key, role=entry.role)
    return list(distinct.values())
