"""A page whose request for its price has failed shows a placeholder, an old price or none: that is no reading."""

import re
from urllib.parse import urlsplit

from pricewire.core.messages.leases import Failure
from pricewire.core.reading import Status
from pricewire.fetcher.failures import FetchFailed, failure_of
from pricewire.fetcher.pages import Rendering
from pricewire.fetcher.recipes.facts import Facts
from pricewire.fetcher.recipes.model import Recipe
from pricewire.fetcher.recipes.names import is_aside, words
from pricewire.fetcher.recipes.observation import was_written

_ABOUT_PRICES = re.compile(r"pric|prei[sz]|prix|preci|\b(offers?|quotes?)\b")
_ABOUT_PRODUCTS = re.compile(r"\b(products?|items?|graphql|gql|pdp|skus?|variants?|catalog)\b")
_STREAM = re.compile(r"\b((long)?poll(ing)?|stream|updates|live|watch|wait|events|subscribe)\b")


def require_complete(rendering: Rendering, recipe: Recipe) -> None:
    snapshot, reading, page = rendering.snapshot, rendering.reading, rendering.document.url
    if was_written(reading, snapshot.written):
        return
    if snapshot.broken_script:
        detail = f"the shop failed to send the page's script {urlsplit(snapshot.broken_script).path[:200]}"
        raise FetchFailed(Status.ERROR, detail, Failure.SERVER)
    for url, status in snapshot.failed.items():
        known = _is_a_call(url, recipe)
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
        if _is_a_call(url, recipe) or (_ABOUT_PRICES.search(path) and not _STREAM.search(path)):
            detail = f"the page's request for its price, {urlsplit(url).path[:200]}, timed out"
            raise FetchFailed(Status.ERROR, detail, Failure.TIMEOUT)


def _is_a_call(url: str, recipe: Recipe) -> bool:
    parts = url.partition("?")[0].split("/")
    for call in recipe.calls:
        own = call.url.partition("?")[0].split("/")
        variable = {int(name[5:]) + 3 for name in call.product_fields if name.startswith("path:")}
        if len(own) == len(parts) and all(own[at] == part or at in variable for at, part in enumerate(parts)):
            return True
    return False


def _may_hold_price(url: str, page: str, shows_price: bool) -> bool:
    path = _endpoint_words(url, page)
    if not url.startswith("http") or is_aside(path) or _STREAM.search(path):
        return False
    if _ABOUT_PRICES.search(path):
        return True
    if urlsplit(url).hostname != urlsplit(page).hostname:
        return False
    names = {value for fact, value in Facts(page, None, {}, {}).of_url.items() if fact.startswith(("url:/-1", "url:?"))}
    about_product = bool(names & set(re.split("[/?&=.]", url.split("/", 3)[-1])))
    named = bool(_ABOUT_PRODUCTS.search(path))
    return (about_product and named) if shows_price else (about_product or named)


def _endpoint_words(url: str, page: str) -> str:
    """Without the product's own name, which may well be "apple-watch" or "track-jacket"."""
    name = urlsplit(page).path.rstrip("/").rpartition("/")[2].partition(".")[0]
    return words("/".join(step for step in urlsplit(url).path.split("/") if step.partition(".")[0] != name))
