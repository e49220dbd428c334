"""A Google Merchant feed as a source."""

from pricewire.core.merchant_feed import current_price, read_feed
from pricewire.core.messages.bulk import BulkEntry
from pricewire.core.reading import Availability
from pricewire.core.textfile import MAX_BYTES, BadFile
from pricewire.fetcher.bulk.reply import BulkReply, UnusableReply, digest_of_fields
from pricewire.fetcher.crawling.links import page_url
from pricewire.fetcher.http.client import Response
from pricewire.fetcher.http.compression import DamagedBody, decompress

_STOCK = {stock.value: stock for stock in Availability}


def read_merchant_feed(response: Response, now: float) -> BulkReply:
    entries = []
    try:
        body = decompress(response.body, "gzip", MAX_BYTES) if response.body[:2] == b"\x1f\x8b" else response.body
        for item in read_feed(body):
            price, currency = current_price(item, now)
            stock = _STOCK.get(item.get("availability", "").lower().replace(" ", "_"))
            if url := item.get("link") and page_url(response.url, item["link"]):
                prices, digest = (price,) if price and stock else (), digest_of_fields(item.get("price"))
                entries.append(BulkEntry(key=url, prices=prices, currency=currency, availability=stock, digest=digest))
    except (BadFile, DamagedBody) as error:
        raise UnusableReply(str(error), is_temporary=True) from None
    return BulkReply(entries)
