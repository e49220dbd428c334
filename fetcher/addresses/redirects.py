"""What it means for an offer that its URL redirects: it has moved, it is gone, or it is behind a gate."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

from rapidfuzz import fuzz, utils

from pricewire.core.messages.leases import LastReading, Lease
from pricewire.core.reading import Reading, Status
from pricewire.core.same_offer import names_variant, selecting_parameters, site_of
from pricewire.core.urls import canonical_url, shop_of
from pricewire.fetcher.addresses.page_links import split_language, translations
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http.client import Response

_PERMANENT = frozenset((301, 308))
_HOME = re.compile(r"(/[a-z]{2}([-_][a-z]{2})?)?(/(index|home|default)(\.\w+)?)?/?", re.IGNORECASE)
_QUEUE = r"queue(?:-?it)?|waiting[-_]?room|wait|waiting|throttle|warteschlange|warteraum|file-d-?attente|wachtrij"
_WAITING_ROOM = re.compile(
    rf"//(?:[^/]*\.)?(?:{_QUEUE}|crowdhandler|queue-fair)\.[^/]*\.[^/]*/|//queue-it\.net/"
    rf"|//[^?#]*/(?:virtual-?)?(?:{_QUEUE})(?:\.\w+)?(?:[/?#]|$)|[?&](?:{_QUEUE})(?:[=&]|$)",
    re.IGNORECASE,
)
_GATE = re.compile(
    r"/(?:log-?in|sign-?in|password|captcha|challenge|consent|age-?(?:gate|check|verification)|verify(?:-age)?"
    r"|(?:choose|select)-(?:country|region|store)|(?:country|region)-select(?:or|ion)?)(?:\.\w+)?/?$",
    re.IGNORECASE,
)
_NOT_FOUND = re.compile(r"404|not[-_]?found|error|search|unavailable|discontinued", re.IGNORECASE)
_MIN_LIKENESS = 85


def require_not_home(asked: str, reached: str) -> None:
    """A shop's home page may show a price, but not this offer's. Another host's is judged once it has been read."""
    reached = canonical_url(reached)
    if site_of(reached) == site_of(asked) and _is_home(reached) and not _is_home(asked):
        _require_no_gate(asked, reached)
        raise FetchFailed(Status.GONE, "the page redirects to the shop's home page")


def require_no_waiting_room(url: str) -> None:
    """For a redirect's target that gave no page: waiting rooms often answer 503, or disallow robots."""
    if _WAITING_ROOM.search(url):
        raise FetchFailed(Status.BLOCKED, f"the page redirects to a waiting room, at {url.partition('?')[0]}")


def _require_no_gate(asked: str, reached: str) -> None:
    """Raise if a redirect that showed no product has led to a waiting room, a sign-in form or the like."""
    require_no_waiting_room(reached)
    parts = urlsplit(reached)
    # A gate is told where to send the visitor afterwards. So is many a "not found" page.
    own_path = unquote(urlsplit(asked).path)
    leads_back = len(own_path) > 1 and any(own_path in unquote(value) for _, value in parse_qsl(parts.query))
    if _GATE.search(parts.path) or (
        leads_back and not _NOT_FOUND.search(parts.path) and not _is_own_home(asked, reached)
    ):
        raise FetchFailed(Status.BLOCKED, f"the page redirects to a gate, at {reached.partition('?')[0]}")


def moved_to(lease: Lease, document: Response, reading: Reading) -> str | None:
    """The offer's new URL, if it has one. Raises `FetchFailed` if the redirects led away from the product."""
    asked, redirects = lease.url, document.redirects
    if not redirects or (target := canonical_url(document.url)) == asked:
        return None
    if reading.status is Status.NOT_PRODUCT:
        _require_no_gate(asked, target)
        if _page(target) != _page(asked):
            raise FetchFailed(Status.GONE, f"the page redirects to {target}, which is not a product's page")
    if not reading.status.succeeded:
        return None
    if _page(target) != _page(asked):
        _require_same_offer(lease, target, document, reading)
    # Short links and affiliate links redirect "temporarily", so that every click is counted.
    return target if _PERMANENT.issuperset(redirects) or shop_of(target) != lease.shop else None


def _require_same_offer(lease: Lease, target: str, document: Response, reading: Reading) -> None:
    asked, last = lease.url, lease.last
    if _is_home(target) and not _is_home(asked):
        _require_no_gate(asked, target)
        raise FetchFailed(Status.GONE, "the page redirects to the shop's home page")
    if reading.price is None:
        require_no_waiting_room(target)
    if _loses_variant(asked, target, last, reading):
        raise FetchFailed(Status.GONE, f"the page redirects to {target}, without the variant that its address names")
    if last and not (_same_product(last, reading) or _is_translation(asked, target, document, last, reading)):
        raise FetchFailed(Status.GONE, f"the page redirects to {target}, which shows another product")


def _page(url: str) -> tuple[str, str, str]:
    parts = urlsplit(url)
    return parts.path.rstrip("/").lower(), parts.query, parts.fragment


def _is_home(url: str) -> bool:
    path, query, fragment = _page(url)
    return bool(_HOME.fullmatch(path)) and not fragment and not re.search(r"\d|product|item|sku", query)


def _is_own_home(asked: str, reached: str) -> bool:
    return site_of(asked) == site_of(reached) and _HOME.fullmatch(_page(reached)[0]) is not None


def _loses_variant(asked: str, target: str, last: LastReading | None, now: Reading) -> bool:
    """Shops send the address of a deleted variant to the product's page, which has another variant's price."""
    if site_of(asked) != site_of(target):
        return False
    kept = set(selecting_parameters(target.lower()))
    lost = [
        parameter
        for parameter in selecting_parameters(asked.lower())
        if parameter not in kept and names_variant(parameter)
    ]
    if not lost:
        return False
    if last and (last.gtin or last.sku) and (last.title, last.gtin, last.sku) == (now.title, now.gtin, now.sku):
        return False
    # With a new path, the variant may have been given a page of its own.
    return _page(asked)[0] == _page(target)[0]


def _same_product(last: LastReading, now: Reading) -> bool:
    if last.gtin and now.gtin:
        return last.gtin.lstrip("0") == now.gtin.lstrip("0")
    before, after = (utils.default_process(title or "") for title in (last.title, now.title))
    if last.sku and now.sku:
        return last.sku == now.sku or bool(before and before == after)
    if not (before and after):
        return True
    # A successor's name often differs by a number alone.
    return _numbers(before) == _numbers(after) and fuzz.token_set_ratio(before, after) >= _MIN_LIKENESS


def _is_translation(asked: str, target: str, document: Response, last: LastReading, now: Reading) -> bool:
    """Whether the target is the same product in another language, where titles cannot be compared word by word."""
    if last.gtin and now.gtin:
        return False
    (old_language, old_page), (new_language, new_page) = split_language(asked), split_language(target)
    if old_page == new_page or asked.partition("#")[0] in translations(document):
        return True
    if (old_language == new_language and site_of(asked) == site_of(target)) or (last.sku and now.sku):
        return False
    if {number for number in _numbers(old_page) if len(number) > 2} & _numbers(new_page):
        return True  # the product's id
    numbers = _numbers(last.title or "")
    same_price = last.price is not None and (last.price, last.currency) == (now.price, now.currency)
    return numbers == _numbers(now.title or "") and (bool(numbers) or same_price)


def _numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+", unquote(text)))
