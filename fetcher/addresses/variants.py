"""Noticing a deleted variant at a shop that names variants by ids which its pages do not show."""

from pricewire.core.reading import Reading, Status
from pricewire.fetcher.context import FetchContext
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.workers import ExtractionJob


async def require_same_variant(context: FetchContext, reading: Reading) -> None:
    """Raise `FetchFailed` if the URL's query used to select one article, and now gives the page's default instead.

    The page without the query is fetched only when SKU and price have changed together.
    """
    last, (address, _, query) = context.lease.last, context.lease.url.partition("?")
    if not (query and last and last.sku and reading.sku) or last.sku == reading.sku or last.price == reading.price:
        return
    try:
        page = await context.downloader.get(address)
        page.require_page()
    except FetchFailed as failed:
        if failed.failure:
            raise
        return
    if (await context.extract(ExtractionJob(page.body, page.url, None, page.content_type))).sku == reading.sku:
        raise FetchFailed(Status.GONE, "the shop no longer has this variant, and shows another")
