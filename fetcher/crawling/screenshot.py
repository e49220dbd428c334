"""A dated picture of a product's page, with the reading of that very render."""

import base64
from typing import Any

from pricewire.core.clock import to_datetime
from pricewire.core.messages.crawl import CrawlFindings
from pricewire.core.messages.leases import Result
from pricewire.core.private_urls import impersonal
from pricewire.core.reading import Status
from pricewire.fetcher.browser.completeness import require_complete
from pricewire.fetcher.context import FetchContext
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.pages import StaticPage, read_tab
from pricewire.fetcher.recipes.inputs import RenderRecording

_MAX_HEIGHT = 2400
_MAX_BYTES = 600_000  # it travels in one message
_STAMP = """text => {
  const stamp = document.createElement("div");
  stamp.textContent = text;
  stamp.style.cssText = "all: initial; display: block; position: relative; z-index: 2147483647; padding: 8px 12px;"
    + "font: 15px sans-serif; color: #fff; background: #000; overflow-wrap: anywhere";
  document.documentElement.prepend(stamp);
  scrollTo(0, 0);
  return [innerWidth, document.documentElement.scrollHeight];
}"""


async def photograph_page(context: FetchContext) -> Result:
    if not context.browser.available:
        raise FetchFailed(Status.ERROR, f"a screenshot needs a browser; {context.browser.remedy}")
    page = await StaticPage(context, None).document()
    async with context.render(page) as tab:
        reading = await read_tab(context, tab)
        require_complete(
            RenderRecording(
                context.lease.url, context.started_at, context.now(), reading, tab.document, tab.snapshot, tab.exchanges
            ),
            (),
        )
        taken = f"{to_datetime(context.started_at):%Y-%m-%d %H:%M:%S} UTC  ·  {impersonal(context.lease.url)}"
        width, height = await tab.page.evaluate(_STAMP, taken)
        for quality in (70, 25):
            clip: Any = {"x": 0, "y": 0, "width": width, "height": min(height, _MAX_HEIGHT)}
            image = await tab.page.screenshot(type="jpeg", quality=quality, full_page=True, clip=clip, timeout=20_000)
            if len(image) <= _MAX_BYTES:
                return context.to_result(reading, findings=CrawlFindings(screenshot=base64.b64encode(image).decode()))
    raise FetchFailed(Status.ERROR, "the screenshot is too large")
