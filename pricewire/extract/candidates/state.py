"""Finds products in a page's embedded state, where every platform has names of its own."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from pricewire.core.money import minor_digits
from pricewire.core.reading import Availability
from pricewire.extract.candidates.products import (
    Offer,
    Product,
    as_amounts,
    as_availability,
    as_gtin,
    as_text,
    from_minor_units,
)
from pricewire.extract.candidates.state_options import variant_options, with_magento_options
from pricewire.extract.explanation import Source
from pricewire.extract.fields.currencies import as_code
from pricewire.extract.parse.json_path import child_path
from pricewire.extract.vocabulary import table, words

Fields = dict[str, tuple[str, Any]]
"""An object's original keys and values, under the keys in lower case without separators."""

_IN_MINOR_UNITS = words(
    "pricecents priceincents priceminor priceminorunits priceinminorunits centamount cents amountcents amountincents "
    "amountminor minoramount minorunits minorunitamount amountinminorunits"
)
# Each list is in order of preference.
_PRICE = words(
    "finalprice saleprice salesprice currentprice specialprice sellingprice offerprice discountedprice displayprice "
    "pricewithtax priceamount price productprice pricecents priceincents priceminor priceminorunits priceinminorunits "
    "pricemoney pricev2 calculatedprice prices pricing priceinfo pricerange"
)
_WITHIN_PRICE = [
    *_PRICE,
    *words("discounted current final sale sales now gross withtax calculatedamount amount value"),
    *_IN_MINOR_UNITS,
    *words("raw minvariantprice minimumprice formatted"),
]
_URL = ["url", "producturl", "permalink"]
_GTIN = ["gtin", "gtin13", "ean", "ean13", "upc", "barcode"]
_FORMER = words("compareatprice listprice oldprice originalprice wasprice displayregularprice regularprice")
_NAME = ["productname", "producttitle", "name", "title", "displayname", "publictitle", "itemname"]
_CURRENCY = ["currency", "currencycode", "pricecurrency", "currencyiso"]
_IN_STOCK = ["available", "availableforsale", "instock", "isinstock", "isavailable"]
_SOLD_OUT = ["soldout", "issoldout", "outofstock", "isoutofstock"]
_VARIANTS = ["variants", "variations", "skus", "optionprices"]
_OTHERS = ("related", "recommend", "similar", "upsell", "crosssell", "cross_sell", "recent", "accessor", "impression")
_NO_PRODUCTS = ("cart", "basket", "shipping", "delivery", "translation", "i18n", "facet", "filter", "warrant", "addon")
_MAX_OBJECTS = 20_000


def state_products(documents: list[Any]) -> list[Product]:
    products = []
    budget = _MAX_OBJECTS
    for document in documents:
        if isinstance(document, list) and document and isinstance(document[0], dict) and "variation_id" in document[0]:
            products.append(Product(Source.STATE, offers=tuple(_variants(document, "$", {})), document=document))
            continue
        pending: list[tuple[Any, str, bool]] = [(document, "$", False)]
        while pending and (budget := budget - 1) > 0:
            value, path, listed = pending.pop()
            if isinstance(value, list):
                items = [
                    (item, f"{path}[{index}]", listed)
                    for index, item in enumerate(value)
                    if isinstance(item, dict | list)
                ]
                pending += reversed(items)
            elif isinstance(value, dict):
                product = _product(value, path, listed, document) if any(map(_may_hold_price, value)) else None
                products += [product] if product else []
                for key, child in reversed(value.items()):
                    is_read = product is not None and _may_hold_price(key)
                    if isinstance(child, dict | list) and len(path) < 400 and not is_read and not _has_no_products(key):
                        pending.append((child, child_path(path, key), listed or _has_other_products(key)))
    return products


@lru_cache(maxsize=10_000)
def _plain(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


@lru_cache(maxsize=10_000)
def _may_hold_price(key: str) -> bool:
    return _plain(key) in _PRICE or _plain(key) in _VARIANTS


@lru_cache(maxsize=10_000)
def _has_other_products(key: str) -> bool:
    return any(word in key.lower() for word in _OTHERS)


@lru_cache(maxsize=10_000)
def _has_no_products(key: str) -> bool:
    return key.lower().startswith(_NO_PRODUCTS) and not _has_other_products(key)


def _fields(value: dict[str, Any]) -> Fields:
    return {_plain(key): (key, item) for key, item in value.items()}


def _first(fields: Fields, keys: list[str]) -> Any:
    return next((fields[key][1] for key in keys if key in fields and fields[key][1] is not None), None)


def _product(value: dict[str, Any], path: str, listed: bool, document: Any) -> Product | None:
    fields = _fields(value)
    own = _offer(fields, path, {})
    parent = fields | {"currency": ("currency", own.currency if own else _first(fields, _CURRENCY))}
    offers = [
        offer
        for key in _VARIANTS
        if key in fields
        for offer in _variants(fields[key][1], child_path(path, fields[key][0]), parent)
    ]
    if own and not offers:
        offers = [own]
    if not offers:
        return None
    return Product(
        Source.STATE,
        name=as_text(_first(fields, _NAME)),
        url=as_text(_first(fields, _URL)) or as_text(_first(fields, ["handle", "slug", "urlkey"])),
        sku=None if isinstance(sku := _first(fields, ["sku"]), dict) else as_text(sku),
        gtin=as_gtin(_first(fields, _GTIN)),
        brand=as_text(_first(fields, ["brand", "brandname", "vendor"])),
        offers=tuple(offers),
        listed=listed,
        document=document,
    )


def _variants(value: Any, path: str, parent: Fields) -> Iterator[Offer]:
    entries: list[tuple[Any, str, str | None]] = []
    if isinstance(value, list):
        entries = [(item, f"{path}[{index}]", None) for index, item in enumerate(value[:500])]
    elif isinstance(value, dict):
        if connection := next((key for key in ("nodes", "edges", "items") if isinstance(value.get(key), list)), None):
            yield from _variants(value[connection], f"{path}.{connection}", parent)
            return
        entries = [(item, child_path(path, key), key) for key, item in value.items()][:500]
    for item, place, key in entries:
        if isinstance(item, dict) and isinstance(item.get("node"), dict):
            item, place = item["node"], f"{place}.node"
        if isinstance(item, dict) and (offer := _offer(_fields(item), place, parent, key)):
            yield with_magento_options(offer, dict(parent.values())) if key else offer


def _offer(fields: Fields, path: str, parent: Fields, key: str | None = None) -> Offer | None:
    """The offer that an object describes, if it has a price. `parent` is the product that it is a variant of."""
    price = _price(fields, _PRICE, path, as_code(_first(fields, _CURRENCY) or _first(parent, ["currency"])))
    if price is None:
        return None
    former = _price(fields, _FORMER, path, price.currency)
    options = variant_options({name: value for name, (_, value) in fields.items()}, _first(parent, ["options"]))
    return Offer(
        Source.STATE,
        price.where,
        price.amounts,
        price.currency,
        _stock(fields),
        list_price=former.amounts[0] if former else None,
        name=as_text(_first(fields, ["publictitle", *_NAME])),
        url=as_text(_first(fields, _URL)),
        key=as_text(_first(fields, ["variationid", "variantid", "id"])) or key,
        sku=as_text(_first(fields, ["sku"])),
        gtin=as_gtin(_first(fields, _GTIN)),
        options=options,
        may_count_cents=price.may_count_cents,
    )


def _stock(fields: Fields) -> Availability | None:
    said = _first(fields, ["availability", "stockstatus", "availabilitystatus", "stocklevel", "stock"])
    if named := as_availability(said):
        return named
    if "available-on-backorder" in str(_first(fields, ["availabilityhtml"])):
        return Availability.BACKORDER
    for keys, when_true in ((_IN_STOCK, True), (_SOLD_OUT, False)):
        if isinstance(flag := _first(fields, keys), bool):
            return Availability.IN_STOCK if flag == when_true else Availability.OUT_OF_STOCK
    if type(count := _first(fields, ["stock", "stocklevel", "stockquantity", "quantityavailable"])) is int:
        return Availability.IN_STOCK if count > 0 else Availability.OUT_OF_STOCK
    return None


class _Price(NamedTuple):
    where: str
    amounts: tuple[Decimal, ...]
    currency: str | None
    may_count_cents: bool = False


def _price(fields: Fields, keys: list[str], path: str, currency: str | None, depth: int = 0) -> _Price | None:
    """The figure under the first of the keys that has one, directly or in an object."""
    for key in (key for key in keys if key in fields):
        name, value = fields[key]
        if isinstance(value, dict):
            inner = _fields(value)
            currency = as_code(_first(inner, _CURRENCY)) or currency
            if depth < 3 and (price := _price(inner, _WITHIN_PRICE, child_path(path, name), currency, depth + 1)):
                return price
        elif not isinstance(value, list) and (amounts := as_amounts(value, currency)):
            price = _Price(child_path(path, name), amounts, currency)
            return _in_its_unit(price, fields, key) if str(value).isdigit() else price
    return None


def _in_its_unit(price: _Price, fields: Fields, key: str) -> _Price:
    """What a whole number means, since it may count cents."""
    whole = price.amounts[0]
    digits = _first(fields, ["currencyminorunit", "fractiondigits", "exponent"])
    if type(digits) is int and 0 <= digits <= 4:
        return price._replace(amounts=(whole.scaleb(-digits),))
    if (divisor := _first(fields, ["divisor"])) in (1, 10, 100, 1000):
        return price._replace(amounts=(whole / int(divisor),))
    if key in _IN_MINOR_UNITS:
        return price._replace(amounts=(from_minor_units(whole, price.currency),))
    if not fields.keys().isdisjoint(map(_plain, table("platforms")["minor_unit_keys"])):
        return price._replace(amounts=(whole.scaleb(-2), whole))
    if whole < 100 or "displayprice" in fields:
        return price
    return price._replace(amounts=(whole, whole.scaleb(-2)), may_count_cents=minor_digits(price.currency) > 0)
