"""Shop platforms that list their whole catalogue: how to recognise each, where to ask, and how its entries look."""

import re
from collections.abc import Callable, Iterator
from html import unescape
from typing import Any, NamedTuple

from pricewire.core.messages.bulk import BulkEntry, SourceHint, SourceKind
from pricewire.core.reading import Availability
from pricewire.core.urls import shop_of
from pricewire.fetcher.bulk.reply import (
    BulkReply,
    digest_of_fields,
    json_of,
    prices_of,
    product_entry,
    stock_of,
)
from pricewire.fetcher.crawling.links import page_url
from pricewire.fetcher.http.client import Response

_MAX_PAGES = 400
_PAGE_NUMBER = re.compile(r"(?<=[?&]page=)\d+")
_SHOPIFY_MARKET = re.compile(r"/[a-z]{2}(?:-[a-z]{2})?(?=/|$)", re.IGNORECASE)
_WORDPRESS_API = re.compile(r"""<link\b(?=[^<>]*api\.w\.org/["'])[^<>]*?\bhref=["']([^"']+)""")
_VARIATIONS = "&type=variation"


class Platform(NamedTuple):
    name: str
    sign: re.Pattern[str]
    """Found in the headers or the HTML of its pages."""
    catalogue: Callable[[Response], str]
    """From one of its pages, the address of the catalogue's first part."""
    address: re.Pattern[str]
    """Fits the address of each part."""
    page_size: int
    list_key: str | None
    entries: Callable[[Any, str], Iterator[BulkEntry]]
    """From one product of a part, and that part's address."""
    variants_query: str | None = None
    """What to add to the address, where variants are listed apart."""


def _shopify_catalogue(page: Response) -> str:
    market = _SHOPIFY_MARKET.match("/" + page.url.split("/", 3)[3])
    return f"{market[0] if market else ''}/products.json?limit=250&page=1"


def _shopify_entries(product: Any, part: str) -> Iterator[BulkEntry]:
    if (url := page_url(part, f"products/{product['handle']}")) is None:
        return
    variants = [
        BulkEntry(
            key=f"{url}?variant={int(variant['id'])}",
            prices=prices_of(variant["price"]),
            availability=stock_of(variant["available"]),
            digest=digest_of_fields(variant.get("compare_at_price")),
            role="variant" if len(product["variants"]) > 1 else "alias",
        )
        for variant in product["variants"]
    ]
    yield product_entry(url, variants)
    yield from variants


def _woocommerce_catalogue(page: Response) -> str:
    declared = _WORDPRESS_API.search(page.text)
    root = unescape(declared[1]) if declared else "/wp-json/"
    return f"{root.rstrip('/')}/wc/store/v1/products{'&' if '?' in root else '?'}page=1&per_page=100"


def _woocommerce_entries(product: Any, part: str) -> Iterator[BulkEntry]:
    prices = product["prices"]
    # A range does not move when the variant that the page has chosen changes within it.
    has_one_price = not (prices.get("price_range") or product.get("is_password_protected"))
    if url := page_url(part, product["permalink"]):
        yield BulkEntry(
            key=url,
            prices=prices_of(prices["price"], int(prices["currency_minor_unit"])) if has_one_price else (),
            currency=prices.get("currency_code"),
            availability=Availability.BACKORDER if product.get("is_on_backorder") else stock_of(product["is_in_stock"]),
            digest=digest_of_fields(prices.get("regular_price"), product.get("is_purchasable")),
            role="variant" if product.get("type") == "variation" else "product",
        )


PLATFORMS = (
    Platform(
        name="Shopify",
        sign=re.compile(
            r"cdn\.shopify\.com|/cdn/shop/|\bShopify\.(?:shop|theme)\b|shopify-digital-wallet|"
            r"(?im:^(?:x-shopid:|x-shopify-|powered-by: shopify))"
        ),
        catalogue=_shopify_catalogue,
        address=re.compile(r"/products\.json\?"),
        page_size=250,
        list_key="products",
        entries=_shopify_entries,
    ),
    Platform(
        name="WooCommerce",
        sign=re.compile(r"/plugins/woocommerce/|content=[\"']WooCommerce|class=[\"'][^\"'<>]{0,500}\bwoocommerce"),
        catalogue=_woocommerce_catalogue,
        address=re.compile(r"wc(?:/|%2F)store(?:/|%2F)v1(?:/|%2F)products"),
        page_size=100,
        list_key=None,
        entries=_woocommerce_entries,
        variants_query=_VARIATIONS,
    ),
)


def platform_hint(page: Response) -> SourceHint | None:
    """The catalogue of the platform that a page shows signs of."""
    headers = "\n".join(f"{name}: {value}" for name, value in page.headers.items())
    for platform in PLATFORMS:
        if platform.sign.search(headers) or platform.sign.search(page.text):
            first = page_url(page.url, platform.catalogue(page))
            if first and shop_of(first) == shop_of(page.url):
                name = f"{platform.name} /{first.split('/', 3)[3].partition('?')[0]}"
                return SourceHint(kind=SourceKind.PLATFORM, name=name, parts=(first,))
    return None


def platform_at(part: str) -> Platform | None:
    return next((one for one in PLATFORMS if one.address.search(part) and _PAGE_NUMBER.search(part)), None)


def read_catalogue(part: str, response: Response) -> BulkReply:
    platform = platform_at(part)
    assert platform is not None
    listed = json_of(response.body)
    products = listed[platform.list_key] if platform.list_key else listed
    number = int(_PAGE_NUMBER.findall(part)[0])
    total = response.headers.get("X-WP-TotalPages", "")
    goes_on = number < int(total) if total.isdecimal() else len(products) >= platform.page_size
    next_parts = [_PAGE_NUMBER.sub(str(number + 1), part)] if goes_on and number < _MAX_PAGES else []
    has_variants = platform.variants_query and any(product.get("variations") for product in products)
    others = [f"{_PAGE_NUMBER.sub('1', part)}{platform.variants_query}"] if has_variants else []
    return BulkReply([entry for product in products for entry in platform.entries(product, part)], next_parts, others)
