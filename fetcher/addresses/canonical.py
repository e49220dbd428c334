"""Which other address an offer may be a copy of, by its page's canonical link.

Variants share a canonical link, and may have the same price today. So whatever could select one stays in the address.
"""

import re
from urllib.parse import urlsplit

from ada_url import URL, HostType

from pricewire.core.reading import Reading
from pricewire.core.same_offer import names_variant, parameter_name, selecting_parameters, site_of
from pricewire.core.urls import canonical_url
from pricewire.fetcher.addresses.page_links import canonical_link, split_language
from pricewire.fetcher.http.client import Response

_REFERRAL_TAIL = re.compile(r"/(?:ref=[^/]*|amp/?)$")
_SIZE_OR_NUMBER = re.compile(r"(?:x*[sl]|m|\d+x?l|\d{1,3}[a-z]{0,3}|small|medium|large)", re.IGNORECASE)
# These name the page itself, so a canonical link with another path replaces them.
_ROUTING = frozenset(("route", "controller", "main_page", "id", "p", "pid", "product_id", "products_id", "id_product"))


def claimed_address(url: str, document: Response, reading: Reading) -> str | None:
    """The address that the page at `url` claims as its own. The two are one offer only if their readings agree."""
    if not reading.status.succeeded or canonical_url(document.url) != url:
        return None
    canonical = canonical_link(document)
    if canonical is None or canonical == url or not _is_same_site(url, canonical):
        return None
    own, named = urlsplit(url), urlsplit(canonical)
    if (named.path == "/" and not named.query) or (own.scheme, named.scheme) == ("https", "http"):
        return None
    same_path = _REFERRAL_TAIL.sub("", own.path).rstrip("/") == named.path.rstrip("/")
    if split_language(url)[0] not in ("", split_language(canonical)[0]):
        return None
    if not same_path and _path_selects_variant(own.path, named.path, document, reading):
        return None
    kept = _parameters_to_keep(url, canonical, same_path=same_path)
    if kept is None:
        return None
    query = "&".join(filter(None, (named.query, *kept)))
    claimed = named._replace(query=query, fragment=own.fragment).geturl()
    try:
        return None if (claimed := canonical_url(claimed)) == url else claimed
    except ValueError:
        return None


def is_variant_of(url: str, canonical: str, document: Response, reading: Reading) -> bool:
    """Whether the page at `url` shows one variant of the product that its canonical link names."""
    own, named = urlsplit(url).path, urlsplit(canonical).path
    if own.rstrip("/") != named.rstrip("/") and _path_selects_variant(own, named, document, reading):
        return True
    siblings = [selecting_parameters(other.url) for other in reading.variants if other.url and "#" not in other.url]
    extra = set(selecting_parameters(url)) - set(selecting_parameters(canonical))
    # A parameter that all variants' addresses carry alike was only copied from this one.
    varying = {parameter_name(p) for sibling in siblings for p in sibling if p not in extra}
    return any(names_variant(p) or parameter_name(p) in varying for p in extra)


def _is_same_site(url: str, canonical: str) -> bool:
    """Whether the canonical link stays on the same site. A reseller may name the maker's page, and is still another
    shop.
    """
    if URL(url).host_type != HostType.DEFAULT and urlsplit(url).path.endswith(urlsplit(canonical).path):
        return True  # An IP address has no name to compare.
    return site_of(url) == site_of(canonical)


def _parameters_to_keep(url: str, canonical: str, *, same_path: bool) -> list[str] | None:
    """The selecting parameters that the canonical link lacks. None if the two URLs select different things."""
    own, named = selecting_parameters(url), selecting_parameters(canonical)
    added = [parameter for parameter in named if parameter not in own]
    if any(map(names_variant, added)) or set(map(parameter_name, added)) & set(map(parameter_name, own)):
        return None
    lacking = [parameter for parameter in own if parameter not in named]
    return [parameter for parameter in lacking if same_path or parameter_name(parameter) not in _ROUTING]


def _path_selects_variant(own: str, named: str, document: Response, reading: Reading) -> bool:
    """Whether the paths differ as those of a product's variants do, such as `/shirt/m` and `/shirt`."""
    variant_paths = {urlsplit(variant.url).path for variant in reading.variants if variant.url}
    if variant_paths - {own, named}:
        return True
    stem = named.removesuffix(".html").rstrip("/")
    tail = _REFERRAL_TAIL.sub("", own).removesuffix(".html").rstrip("/")
    if not tail.startswith(stem):
        return False
    if _SIZE_OR_NUMBER.fullmatch(tail[len(stem) + 1 :]):
        return True
    siblings = re.findall(rf"""{re.escape(tail[: len(stem) + 1])}([\w-]+)(?:\.html|/)?["'?]""", document.text)
    return bool(set(siblings) - {tail[len(stem) + 1 :], "reviews", "feed", "amp"})
