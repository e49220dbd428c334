"""What it means for an offer that its URL redirects: it has moved, it is gone, or neither."""

import re
from urllib.parse import urlsplit

from rapidfuzz import fuzz, utils

from pricewire.core.messages.leases import LastReading, Lease
from pricewire.core.reading import Reading, Status
from pricewire.core.urls import canonical_url
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http import Response

_PERMANENT = frozenset((301, 308))
_HOME = re.compile(r"(/[a-z]{2}([-_][a-z]{2})?)?(/(index|home|default)(\.\w+)?)?/?", re.IGNORECASE)
_LEAST_LIKENESS = 85


def require_not_home(asked: str, reached: str) -> None:
    """A home page may well show a price, but not this offer's."""
    if _is_home(reached) and not _is_home(asked):
        raise FetchFailed(Status.GONE, "the page redirects to the shop's home page")


def moved_to(lease: Lease, document: Response, reading: Reading) -> str | None:
    """The offer's new URL, if it has one for good. Raises `FetchFailed` if the redirects led away from the product."""
    asked, last, redirects = lease.url, lease.last, document.redirects
    if not redirects or (target := canonical_url(document.url)) == asked:
        return None
    if _page(target) != _page(asked):
        require_not_home(asked, target)
        if reading.status is Status.NOT_PRODUCT:
            raise FetchFailed(Status.GONE, f"the page redirects to {target}, which is not a product's page")
        if reading.status.succeeded and last and not _same_product(last, reading):
            raise FetchFailed(Status.GONE, f"the page redirects to {target}, which shows another product")
    return target if reading.status.succeeded and _PERMANENT.issuperset(redirects) else None


def _page(url: str) -> tuple[str, str, str]:
    parts = urlsplit(url)
    return parts.path.rstrip("/").lower(), parts.query, parts.fragment


def _is_home(url: str) -> bool:
    path, query, fragment = _page(canonical_url(url))
    return bool(_HOME.fullmatch(path)) and not fragment and not re.search(r"\d|product|item|sku", query)


def _same_product(last: LastReading, now: Reading) -> bool:
    if last.gtin and now.gtin:
        return last.gtin.lstrip("0") == now.gtin.lstrip("0")
    before, after = (utils.default_process(title or "") for title in (last.title, now.title))
    if last.sku and now.sku:
        return last.sku == now.sku or bool(before and before == after)
    if not (before and after):
        return True
    # A successor's name often differs by a number alone.
    same_numbers = set(re.findall(r"\d+", before)) == set(re.findall(r"\d+", after))
    return same_numbers and fuzz.token_set_ratio(before, after) >= _LEAST_LIKENESS
