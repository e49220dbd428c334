"""Canonical URLs: one spelling for each page, with whatever selects a variant or a route left in."""

import re

from ada_url import URL

from pricewire.core.errors import BadInput

MAX_URL_LENGTH = 8192
# PostgreSQL indexes no value much longer than this.
MAX_CANONICAL_LENGTH = 2600

_TRACKING_PREFIXES = ("utm_", "pk_", "mtm_", "matomo_", "hsa_", "pd_rd_", "pf_rd_", "gad_", "_hs", "mc_", "oly_")
_TRACKING_NAMES = frozenset(
    """_ga _gl _kx _openstat _pos _psq _sid _ss _trkparms _trksid affid affiliate_id ascsubtag awc cjevent cmpid dclid
    epik fbclid gbraid gclid gclsrc igshid irclickid irgwc jsessionid li_fat_id linkcode mkt_tok msclkid phpsessid
    pr_prod_strat pr_rec_id pr_rec_pid pr_ref_pid pr_seq raneaid ranmid ransiteid rb_clickid ref_ ref_src s_kwcid scm
    sessionid session_id spm srsltid sscid ttclid twclid vero_id wbraid wickedid yclid ysclid zanpid""".split()  # noqa: SIM905
)
# These select a product at other shops, so they go only where they are known to be tracking.
_AMAZON = re.compile(r"(^|\.)amazon\.(com?\.)?[a-z]{2,3}$")
_AMAZON_ITEM = re.compile(r"/(?:dp|gp/product|gp/aw/d)/([A-Z0-9]{10})(?:/|$)")
_AMAZON_SELECTORS = ("smid", "m")

_SESSION_IN_PATH = re.compile(r";(?:jsessionid|phpsessid)=[^/;]*", re.IGNORECASE)
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = frozenset("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~")
# Most URLs are canonical already, and recognising that is many times cheaper than parsing.
_PLAINLY_CANONICAL = re.compile(
    r"https?://(?:(?!.*(?:amazon\.|xn--))(?:[a-z0-9-]+\.)*[a-z]+|127\.0\.0\.[1-9])"
    r"(?::(?!80/|443/)(?:[1-9][0-9]{0,3}|[1-5][0-9]{4}))?"
    r"(?=/)(?:/(?:[\w~-][\w.~-]*)?)+",
    re.ASCII,
)


def canonical_url(url: str) -> str:
    """Return the one spelling of `url`, or raise `BadInput` if it is not a web page's address."""
    if len(url) <= MAX_CANONICAL_LENGTH and _PLAINLY_CANONICAL.fullmatch(url):
        return url
    parsed = _parse(url)
    host = parsed.hostname.rstrip(".")
    path = _normal_escapes(_SESSION_IN_PATH.sub("", parsed.pathname))
    parameters = _without_tracking(_normal_escapes(parsed.search[1:]))
    if _AMAZON.search(host) and (item := _AMAZON_ITEM.search(path)):
        path = f"/dp/{item[1]}"
        parameters = [parameter for parameter in parameters if _name(parameter) in _AMAZON_SELECTORS]
    port = f":{parsed.port}" if parsed.port else ""
    # The sort is stable, so the values of a repeated name keep their order.
    query = "?" + "&".join(sorted(parameters, key=_name)) if parameters else ""
    canonical = f"{parsed.protocol}//{host}{port}{path}{query}{_selecting_fragment(parsed.hash[1:])}"
    if len(canonical) > MAX_CANONICAL_LENGTH:
        raise BadInput(f"the URL is longer than {MAX_CANONICAL_LENGTH} characters, even without tracking parameters")
    return canonical


def shop_of(url: str) -> str:
    """The host, and port if it has one, of a canonical URL."""
    return url.split("/", 3)[2]


def shop_name(text: str) -> str:
    """The shop that a person means by a host or by any URL on it."""
    return shop_of(canonical_url(text if "://" in text else f"https://{text}"))


def _parse(url: str) -> URL:
    if len(url) > MAX_URL_LENGTH:
        raise BadInput(f"the URL is longer than {MAX_URL_LENGTH} characters")
    try:
        parsed = URL(url)
    except ValueError:
        raise BadInput(f"{url[:200]!r} is not a URL: it should start with http:// or https://") from None
    if parsed.protocol not in ("http:", "https:") or not parsed.hostname.rstrip("."):
        raise BadInput(f"{url[:200]!r} is not an http or https URL")
    return parsed


def _normal_escapes(text: str) -> str:
    def normal(escape: re.Match[str]) -> str:
        character = chr(int(escape[0][1:], 16))
        return character if character in _UNRESERVED else escape[0].upper()

    # After a stray percent sign, decoding could spell a new escape.
    return _ESCAPE.sub(normal, text) if text.count("%") == len(_ESCAPE.findall(text)) else text


def _name(parameter: str) -> str:
    return parameter.partition("=")[0]


def _without_tracking(query: str) -> list[str]:
    return [
        parameter
        for parameter in query.split("&")
        if parameter
        and (name := _name(parameter).lower()) not in _TRACKING_NAMES
        and not name.startswith(_TRACKING_PREFIXES)
    ]


def _selecting_fragment(fragment: str) -> str:
    """Keep a route (`#/p/7`, `#!p7`) or a choice (`#size=m`); drop an anchor (`#reviews`) and highlighted text."""
    fragment = fragment.partition(":~:")[0]
    if fragment.startswith("!") or "/" in fragment:
        route, _, query = fragment.partition("?")
        fragment = "?".join(filter(None, (route, "&".join(_without_tracking(query)))))
        return f"#{fragment}" if fragment.strip("!/") else ""
    choices = "&".join(_without_tracking(fragment))
    return f"#{choices}" if "=" in choices else ""
