"""What the name of a field or an endpoint suggests. Names only make us more careful: values prove, names do not."""

import re
from enum import Enum, auto
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")

_PRICE = re.compile(
    r"pric|prix|preis|pre[cz]|prijs|\bpris\b|\bcena|fiyat|amount|\bcents?\b|cost|\bfare|sale\b|discount|promo|\bdeals?\b|"
    r"special|coupon|rabat|rebate|reduc|saving|surcharge|msrp|\brrp|\bvat\b|\btax|\bnet\b|gross|currency|\bcur+\b|"
    r"\brate\b|factor|multiplier|fraction|precision|divisor|exponent|decimals|\bminor|价|価|가격|цен"
)
_STOCK = re.compile(
    r"stock|avail|invent|\bqty|quantity|sold|sellable|sale?able|buyable|purchas|orderable|(back|pre) ?order|"
    r"discontinu|remaining|\bleft\b|on hand|\boos\b|for sale|can buy|lager|bestand|verf|lieferbar|dispon|voorraad|"
    r"库存|在庫|재고|налич"
)
_STATE = re.compile(r"status|state|code|type|availability$")
_DELIVERY = re.compile(r"ship|deliver|postage|freight|versand")
_NO_PART = re.compile(r"instal+ment|month|points|review|rating|weight|stars|votes|likes")
_DESCRIPTIVE = re.compile(
    r"\b(u?u?ids?|sku|gtin|ean|upc|mpn|name|title|brand|slug|handle|path|url|href|link|images?|img|src|thumbnail|photo|"
    r"description|summary|category|colou?r|size|model|typename|time|timestamp|ts|date|at|version|token|nonce|views|"
    r"viewers|width|height|page|limit|position|index|key)$"
)
_IDENTIFIER = re.compile(r"(ids?|sku|skus|slug|handle|code|ref|product|item|article|variant|gtin|ean|asin|number|no)$")
_ASIDE = re.compile(
    r"relat|recomm|similar|also|upsell|cross|accessor|neighbo|suggest|popular|recent|best ?sell|trending|others|"
    r"review|rating|comment|question|banner|track|analytic|wish|ship|deliver"
)
_CREDENTIAL = re.compile(r"token|auth|key$|nonce|[cx]srf|session|expir|callback|jsonp|^cb$|^sid$")


class Role(Enum):
    PRICE = auto()
    STOCK = auto()
    UNKNOWN = auto()
    """It could be either, under a name that does not say so."""
    UNRELATED = auto()


def words(name: str) -> str:
    """`offer.salePrice_cents` as `offer sale price cents`."""
    return " ".join(_WORD.findall(name)).lower()


@lru_cache(maxsize=16384)
def role_of(path: str) -> Role:
    """The innermost name that says something decides."""
    names = [words(name) for name in reversed(path.split("."))]
    if _STOCK.search(names[0]) and not _DESCRIPTIVE.search(names[0]):
        return Role.STOCK
    if any(map(_NO_PART.search, names[:3])):
        return Role.UNRELATED
    if any(_DELIVERY.search(name) for name in names[:3]) and not any(map(_STOCK.search, names[:3])):
        return Role.UNRELATED if any(_PRICE.search(name) for name in names[:2]) else Role.UNKNOWN
    for name in names[:3]:
        if _STOCK.search(name):
            return Role.UNRELATED if names[0] in ("id", "sku") else Role.STOCK
        if _PRICE.search(name) and not _DESCRIPTIVE.search(name):
            return Role.PRICE
        if name is names[0] and _DESCRIPTIVE.search(name) and not any(map(_STOCK.search, names[1:2])):
            return Role.UNRELATED
    return Role.UNKNOWN


@lru_cache(maxsize=4096)
def is_code(path: str) -> bool:
    """Whether a number here stands for a state or a factor, so that one positive value is not like another."""
    name = words(path.rpartition(".")[2])
    return bool(
        _STATE.search(name) or re.search("factor|multiplier|fraction|precision|divisor|exponent|decimals", name)
    )


def speaks_of_offer(text: str) -> bool:
    spoken = words(text)
    return bool(_PRICE.search(spoken) or _STOCK.search(spoken) or "offer" in spoken)


def is_aside(name: str) -> bool:
    """Whether a list or an endpoint is about something beside the offer: other products, reviews, delivery."""
    return bool(_ASIDE.search(words(name)))


def names_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(words(name)))


def names_signature(name: str) -> bool:
    return bool(re.search(r"\b(sig|sign|signature|hash|hmac|checksum)$", words(name)))


def names_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(words(name)))
