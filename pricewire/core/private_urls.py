"""Showing one person's URL to another, without the parts that may identify the first or sign them in."""

import re
from urllib.parse import unquote

_URL = re.compile(r"https?://[^\s\"<>]+")
_PERSONAL_NAME = re.compile(
    r"token|sess|secret|passw|pwd|auth(?!or)|csrf|nonce|sig|jwt|mail|addr|postc|postal|coupon|voucher|promo|invit|login|"
    r"user|customer|member|client|visitor|account|subscriber|recipient|(first|last|full)[-_]?name|key$|hash|"
    r"^(\w{0,3}sid|uid|otp|zip\w*|tel|phone|mobile|code|pin|name|ref\w*|aff\w*)$",
    re.IGNORECASE,
)
_PRODUCT_NAME = re.compile(r"variant|variation|sku|product|item|article|attribute|option|model|^p?id$", re.IGNORECASE)
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.\w{2,}")
# A longer value under a name that we do not know is more likely a token than a size or a colour.
_MAX_PLAIN_VALUE_LENGTH = 15


def impersonal(text: str) -> str:
    """The text, with each URL in it reduced to what selects a product."""
    return _URL.sub(lambda url: _impersonal_url(url[0]), text)


def _impersonal_url(url: str) -> str:
    address, _, fragment = url.partition("#")
    route = _kept(fragment) if "=" in fragment.partition("?")[0] else _impersonal_route(fragment)
    return _impersonal_route(address) + (f"#{route}" if route else "")


def _impersonal_route(route: str) -> str:
    path, _, query = route.partition("?")
    steps = ("-" if _EMAIL.search(unquote(step)) else _without_parameters(step) for step in path.split("/"))
    return "/".join(steps) + (f"?{kept}" if (kept := _kept(query)) else "")


def _without_parameters(step: str) -> str:
    name, *parameters = step.split(";")
    return ";".join([name, *filter(_is_impersonal, parameters)])


def _kept(query: str) -> str:
    return "&".join(filter(_is_impersonal, query.split("&")))


def _is_impersonal(parameter: str) -> bool:
    name, has_value, value = unquote(parameter).partition("=")
    if not parameter or _EMAIL.search(unquote(parameter)) or (has_value and _PERSONAL_NAME.search(name)):
        return False
    return len(value if has_value else name) <= _MAX_PLAIN_VALUE_LENGTH or bool(_PRODUCT_NAME.search(name))
