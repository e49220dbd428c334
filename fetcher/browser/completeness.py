"""Detecting renders whose request for the price failed. Such a page shows a placeholder, an old price or none."""

import re
from collections.abc import Collection
from urllib.parse import parse_qsl, urlsplit

from pricewire.core.messages.leases import FailureKind
from pricewire.core.money import AMOUNT, parse_amount, plain_digits
from pricewire.core.reading import Reading, Status
from pricewire.fetcher.failures import FetchFailed, failure_of
from pricewire.fetcher.recipes.inputs import RenderRecording
from pricewire.fetcher.recipes.program import endpoint_of, product_name
from pricewire.fetcher.recipes.safety import words

_BESIDE_THE_OFFER = re.compile(
    r"relat|recomm|similar|also|upsell|cross|accessor|neighbo|suggest|popular|recent|best ?sell|trending|others|"
    r"review|rating|comment|question|banner|track|analytic|wish|ship|deliver"
)
_ABOUT_PRICES = re.compile(r"pric|prei[sz]|prix|preci|\b(offers?|quotes?)\b")
_ABOUT_PRODUCTS = re.compile(r"\b(products?|items?|graphql|gql|pdp|skus?|variants?|catalog)\b")
_STREAM = re.compile(r"\b((long)?poll(ing)?|stream|updates|live|watch|wait|events|subscribe)\b")


def require_complete(recording: RenderRecording, price_endpoints: Collection[str]) -> None:
    """Raise `FetchFailed` if a request that may hold the price failed or timed out.

    `price_endpoints` are those that were proved to hold the price on this shop's other pages.
    """
    snapshot, reading, page = recording.snapshot, recording.reading, recording.document.url
    if _was_written(reading, snapshot.written):
        return
    if snapshot.broken_script:
        detail = f"the shop failed to send the page's script {urlsplit(snapshot.broken_script).path[:200]}"
        raise FetchFailed(Status.ERROR, detail, FailureKind.SERVER)
    for url, status in snapshot.failed.items():
        known = endpoint_of(url, page) in price_endpoints
        # A product that does not exist is often told by its API's 404.
        missing = status in (404, 410) and not (known and reading.status is Status.OK)
        if not missing and (known or _may_hold_price(url, page, reading.price is not None)):
            failed = failure_of(status or 502, {})
            assert failed
            answer = f"HTTP {status}" if status else "no answer"
            detail = f"the page's request for its price, {urlsplit(url).path[:200]}, got {answer}"
            raise FetchFailed(Status.ERROR if status in (404, 410) else failed.status, detail, failed.failure)
    for url in snapshot.unanswered:
        path = _endpoint_words(url, page)
        if endpoint_of(url, page) in price_endpoints or (_ABOUT_PRICES.search(path) and not _STREAM.search(path)):
            detail = f"the page's request for its price, {urlsplit(url).path[:200]}, timed out"
            raise FetchFailed(Status.ERROR, detail, FailureKind.TIMEOUT)


def _was_written(reading: Reading, written: list[str]) -> bool:
    """Whether the price is among the texts that scripts wrote, in any notation."""
    if reading.price is None:
        return False
    digits = f"{reading.price:f}".replace(".", "").lstrip("0")
    return any(
        reading.price in map(parse_amount, re.findall(AMOUNT, text)) or digits == re.sub(r"\D", "", text).lstrip("0")
        for text in map(plain_digits, written)
    )


def _may_hold_price(url: str, page: str, shows_price: bool) -> bool:
    path = _endpoint_words(url, page)
    if not url.startswith("http") or _BESIDE_THE_OFFER.search(path) or _STREAM.search(path):
        return False
    if _ABOUT_PRICES.search(path):
        return True
    if urlsplit(url).hostname != urlsplit(page).hostname:
        return False
    name = product_name(page)
    names = {name, *re.findall(r"\d{3,}", name), *(value for _, value in parse_qsl(urlsplit(page).query))} - {""}
    about_product = bool(names & set(re.split("[/?&=.]", url.split("/", 3)[-1])))
    named = bool(_ABOUT_PRODUCTS.search(path))
    return (about_product and named) if shows_price else (about_product or named)


def _endpoint_words(url: str, page: str) -> str:
    """Without the product's own name, which may well be "apple-watch" or "track-jacket"."""
    name = product_name(page)
    return words("/".join(step for step in urlsplit(url).path.split("/") if step.partition(".")[0] != name))
