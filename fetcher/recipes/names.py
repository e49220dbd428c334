"""What the name of a field or an endpoint suggests. Names only make us more careful: values prove, names do not."""

import re
from enum import Enum, auto
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")

_FACTOR = r"factor|multiplier|fraction|precision|divisor|exponent|decimals"
_PRICE = re.compile(
    r"pric|prix|preis|pre[cz]|prijs|\bpris\b|\bcena|fiyat|amount|\bcents?\b|cost|\bfare|sale\b|discount|promo|\bdeals?\b|"
    r"special|coupon|rabat|rebate|reduc|saving|surcharge|msrp|\brrp|\bvat\b|\btax|\bnet\b|gross|currency|\bcur+\b|"
    rf"\brate\b|\bminor|{_FACTOR}|价|価|가격|цен"
)
_STOCK = re.compile(
    r"stock|avail|invent|\bqty|quantity|sold|sellable|sale?able|buyable|purchas|orderable|(back|pre) ?order|release|"
    r"discontinu|remaining|\bleft\b|on hand|\boos\b|for sale|can buy|lager|bestand|verf|lieferbar|dispon|voorraad|"
    r"库存|在庫|재고|налич"
)
# These mean what the name of the object around them says.
_GENERIC = re.compile(
    r"(value|current|now|was|old|new|min|max|low|high|final|regular|list|raw|formatted|display|text|label|base|original|"
    r"total|count|level|units|status|state|code)?"
)
_CODE = re.compile(rf"status|state|code|type|availability$|min\w* (order )?(qty|quantity)|pack|step|{_FACTOR}")
_DELIVERY = re.compile(r"ship|deliver|postage|freight|versand")
_NO_PART = re.compile(r"instal+ment|month|points|review|rating|weight|stars|votes|likes")
_DESCRIPTIVE = re.compile(
    r"\b(u?u?ids?|sku|gtin|ean|upc|mpn|name|title|brand|slug|handle|path|url|href|link|images?|img|src|thumbnail|photo|"
    r"description|summary|category|colou?r|size|model|typename|time|timestamp|ts|date|at|version|token|nonce|views|"
    r"viewers|width|height|page|limit|pos|position|rank|index|key|hash|signature|etag)$"
)
_PERIOD = re.compile(
    r"\b(starts?|begins?|ends?|from|to|until|through|expir\w+|release|launch|available (at|on|date))\b"
)
_ASIDE = re.compile(
    r"relat|recomm|similar|also|upsell|cross|accessor|neighbo|suggest|popular|recent|best ?sell|trending|others|"
    r"review|rating|comment|question|banner|track|analytic|wish|ship|deliver"
)
_CONTENT = re.compile(
    r"\b(content|cms|descriptions?|spec\w*|images?|media|gallery|videos?|breadcrumbs?|seo|translat\w+|guide|faqs?|"
    r"viewers|views|ping|metrics|stats)\b"
)
_IDENTIFIER = re.compile(r"(ids?|skus?|slug|handle|code|ref|product|item|article|variant|gtin|ean|asin|number|no)$")
_CREDENTIAL = re.compile(r"token|auth|key$|nonce|[cx]srf|session|expir|callback|jsonp|^cb$|^sid$")
_SIGNATURE = re.compile(r"\b(sig|sign|signature|hash|hmac|checksum)$")


class Role(Enum):
    PRICE = auto()
    STOCK = auto()
    UNKNOWN = auto()
    """It could be either, under a name that does not say so."""
    UNRELATED = auto()


OF_OFFER = (Role.PRICE, Role.STOCK)


def words(name: str) -> str:
    """`offer.salePrice_cents` as `offer sale price cents`."""
    return " ".join(_WORD.findall(name)).lower()


@lru_cache(maxsize=16384)
def role_of(path: str) -> Role:
    own, *outer = (words(name) for name in reversed(path.split(".")[-3:]))
    if _DESCRIPTIVE.search(own) and not _PERIOD.search(own):
        return Role.UNRELATED
    if _STOCK.search(own):
        return Role.STOCK
    if any(map(_NO_PART.search, (own, *outer))):
        return Role.UNRELATED
    if any(map(_DELIVERY.search, (own, *outer))):
        return Role.UNRELATED if _PRICE.search(own) or "free" in own else Role.UNKNOWN
    if _PRICE.search(own):
        return Role.PRICE
    if outer and _GENERIC.fullmatch(own):
        return Role.STOCK if _STOCK.search(outer[0]) else Role.PRICE if _PRICE.search(outer[0]) else Role.UNKNOWN
    return Role.UNKNOWN


@lru_cache(maxsize=4096)
def is_code(path: str) -> bool:
    """Whether a number here stands for a state or a factor, so that one positive value is not like another."""
    return bool(_CODE.search(words(path.rpartition(".")[2])))


@lru_cache(maxsize=16384)
def bounds_period(path: str) -> bool:
    """Whether a time here starts or ends something, such as a sale."""
    return bool(_PERIOD.search(words(path.rpartition(".")[2])))


def speaks_of_stock(text: str) -> bool:
    return bool(_STOCK.search(words(text)))


def speaks_of_offer(text: str) -> bool:
    return bool(_PRICE.search(words(text)) or "offer" in words(text)) or speaks_of_stock(text)


def is_aside(name: str) -> bool:
    """Whether a list or an endpoint is about something beside the offer: other products, reviews, delivery."""
    return bool(_ASIDE.search(words(name)))


def is_content(endpoint: str) -> bool:
    """Whether it describes a product or counts its visitors, and so has no say in its price or stock."""
    return bool(_CONTENT.search(words(endpoint)))


def names_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(words(name)))


def names_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(words(name)))


def names_signature(name: str) -> bool:
    return bool(_SIGNATURE.search(words(name)))
