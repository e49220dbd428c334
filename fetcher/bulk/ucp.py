"""The catalogue look-up of the Universal Commerce Protocol, over REST, as a source."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import orjson

from pricewire.core.messages.bulk import BulkEntry, FoundSource, SourceHint, SourceKind
from pricewire.core.money import minor_digits
from pricewire.fetcher.bulk.reply import BulkReply, digest_of_fields, json_of, prices_of, product_entry, stock_of
from pricewire.fetcher.crawling.links import page_url
from pricewire.fetcher.http.client import Request, Response

_LOOKUP = "dev.ucp.shopping.catalog.lookup"
_IDENTIFIERS: tuple[Literal["sku", "url"], ...] = ("sku", "url")
"""A shop may take either in place of its own ids, which pages do not show."""


def read_profile(response: Response) -> BulkReply:
    """The look-up that `/.well-known/ucp` declares. Its capabilities are a map, or in early versions a list."""
    profile = json_of(response.body)["ucp"]
    if _LOOKUP not in (one["name"] if isinstance(one, dict) else one for one in profile["capabilities"]):
        return BulkReply()
    service = profile["services"]["dev.ucp.shopping"]
    bindings = (
        [one for one in service if one["transport"] == "rest"] if isinstance(service, list) else [service["rest"]]
    )
    urls = [url for one in bindings if (url := page_url(response.url, f"{one['endpoint'].rstrip('/')}/catalog/lookup"))]
    hints = (
        SourceHint(kind=SourceKind.UCP, name=f"UCP look-up by {key}", forms=(url,), keyed_by=key)
        for url in urls[:1]
        for key in _IDENTIFIERS
    )
    return BulkReply(sources=[FoundSource(hint=hint) for hint in hints])


def lookup_request(url: str, keys: Sequence[str]) -> Request:
    headers = {"Content-Type": "application/json", "Accept": "application/json", "Request-Id": str(uuid.uuid4())}
    return Request(url, "POST", headers, orjson.dumps({"ids": keys}))


def read_lookup(response: Response, keys: Sequence[str]) -> BulkReply:
    found: defaultdict[str, list[BulkEntry]] = defaultdict(list)
    for product in json_of(response.body)["products"]:
        for variant in product.get("variants", ()):
            price = variant["price"]
            entry = BulkEntry(
                key="",
                prices=prices_of(price["amount"], minor_digits(price["currency"])),
                currency=price["currency"],
                availability=stock_of((variant.get("availability") or {}).get("available")),
                digest=digest_of_fields(variant.get("list_price"), product.get("price_range")),
            )
            for key in set(_identifiers(product, variant)).intersection(keys) if entry.availability else ():
                found[key].append(entry)
    return BulkReply([product_entry(key, variants) for key, variants in found.items()])


def _identifiers(product: Any, variant: Any) -> Iterator[str]:
    yield from (asked["id"] for asked in variant.get("inputs") or variant.get("input") or ())
    yield from (one[name] for one in (variant, product) for name in ("id", "sku", "url") if one.get(name))
