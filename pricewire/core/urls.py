"""Canonical URLs: one spelling for each page, with whatever selects a variant or a route left in."""

import re

from ada_url import URL

from pricewire.core.errors import BadInput

MAX_URL_LENGTH = 8192
# PostgreSQL indexes no value much longer than this.
MAX_CANONICAL_LENGTH = 2600

# Exact names only: `pk_campaign` is tracking, but `pk_id` may select a product.
# Offers are stored under their canonical URL, so a name that is added here needs a migration of those that have it.
_TRACKING_NAMES = frozenset(
    """_ga _gl _hsenc _hsmi _kx _openstat _pos _psq _sid _ss _trkparms _trksid affid affiliate_id ascsubtag awc cjevent
    cmpid dclid epik fbclid gad_campaignid gad_source gbraid gclid gclsrc igshid irclickid irgwc jsessionid li_fat_id
    linkcode mc_cid mc_eid mc_tc mkt_tok msclkid oly_anon_id oly_enc_id phpsessid pr_prod_strat pr_rec_id pr_rec_pid
    pr_ref_pid pr_seq raneaid ranmid ransiteid rb_clickid ref_ ref_src s_kwcid scm sessionid session_id spm srsltid
    sscid ttclid twclid vero_id wbraid wickedid yclid ysclid zanpid
    hsa_acc hsa_ad hsa_cam hsa_grp hsa_kw hsa_la hsa_mt hsa_net hsa_ol hsa_src hsa_tgt hsa_ver
    matomo_campaign matomo_cid matomo_content matomo_group matomo_keyword matomo_kwd matomo_medium matomo_placement
    matomo_source mtm_campaign mtm_cid mtm_content mtm_group mtm_keyword mtm_kwd mtm_medium mtm_placement mtm_source
    pd_rd_i pd_rd_r pd_rd_w pd_rd_wg pf_rd_i pf_rd_m pf_rd_p pf_rd_r pf_rd_s pf_rd_t
    pk_campaign pk_cid pk_content pk_cpn pk_keyword pk_kwd pk_medium pk_source pk_term pk_vid
    utm_ad utm_adgroup utm_brand utm_campaign utm_campaign_id utm_channel utm_cid utm_content utm_creative
    utm_creative_format utm_device utm_email utm_expid utm_id utm_keyword utm_klaviyo_id utm_marketing_tactic
    utm_matchtype utm_medium utm_name utm_network utm_placement utm_pubreferrer utm_reader utm_referrer utm_social
    utm_source utm_source_platform utm_swu utm_term utm_user utm_viz_id""".split()  # noqa: SIM905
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
        parameter for parameter in query.split("&") if parameter and _name(parameter).lower() not in _TRACKING_NAMES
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
