"""Finds products in a page's embedded state, where every platform has names of its own."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pricewire.core.money import minor_digits
from pricewire.core.reading import Availability
from pricewire.extract.candidates.products import Offer, Product, as_amounts, as_availability, as_gtin, as_text
from pricewire.extract.explanation import Source
from pricewire.extract.fields.currencies import as_code
from pricewire.extract.parse.json_path import child_path
from pricewire.extract.vocabulary import table, words

Fields = dict[str, tuple[str, Any]]
"""An object's original keys and values, under the keys in lower case without separators."""

# Each list is in order of preference.
_PRICE = words(
    "finalprice saleprice salesprice currentprice specialprice sellingprice offerprice discountedprice displayprice "
    "priceamount price productprice pricecents priceincents pricemoney pricev2 prices pricing priceinfo pricerange"
)
_WITHIN_PRICE = [
    *_PRICE,
    *["current", "final", "sale", "sales", "now", "gross", "withtax", "amount", "value", "centamount", "cents", "raw"],
]
_WITHIN_PRICE += ["minvariantprice", "minimumprice", "formatted"]
_FORMER = words("compareatprice listprice oldprice originalprice wasprice displayregularprice regularprice")
_NAME = ["productname", "producttitle", "name", "title", "displayname", "publictitle", "itemname"]
_CURRENCY = ["currency", "currencycode", "pricecurrency", "currencyiso"]
_IN_STOCK = ["available", "availableforsale", "instock", "isinstock", "isavailable"]
_SOLD_OUT = ["soldout", "issoldout", "outofstock", "isoutofstock"]
_VARIANTS = ["variants", "variations", "skus", "optionprices"]
_OTHERS = ("related", "recommend", "similar", "upsell", "crosssell", "cross_sell", "recent", "accessor", "impression")
_NO_PRODUCTS = ("cart", "basket", "shipping", "delivery", "translation", "i18n", "facet", "filter", "warrant", "addon")
_MOST_OBJECTS = 20_000


def state_products(documents: list[Any]) -> list[Product]:
    products = []
    budget = _MOST_OBJECTS
    for document in documents:
        if isinstance(document, list) and document and isinstance(document[0], dict) and "variation_id" in document[0]:
            products.append(Product(Source.STATE, offers=list(_variants(document, "$", None)), document=document))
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
                product = _product(value, path) if any(map(_may_hold_price, value)) else None
                if product:
                    product.listed, product.document = listed, document
                    products.append(product)
                for key, child in reversed(value.items()):
                    is_read = product is not None and _may_hold_price(key)
                    if isinstance(child, dict | list) and len(path) < 400 and not is_read and _role(key) != "none":
                        pending.append((child, child_path(path, key), listed or _role(key) == "others"))
    return products


@lru_cache(maxsize=10_000)
def _plain(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


@lru_cache(maxsize=10_000)
def _may_hold_price(key: str) -> bool:
    return _plain(key) in _PRICE or _plain(key) in _VARIANTS


@lru_cache(maxsize=10_000)
def _role(key: str) -> str:
    name = key.lower()
    if any(word in name for word in _OTHERS):
        return "others"
    return "none" if any(name.startswith(word) for word in _NO_PRODUCTS) else "any"


def _fields(value: dict[str, Any]) -> Fields:
    return {_plain(key): (key, item) for key, item in value.items()}


def _first(fields: Fields, keys: list[str]) -> Any:
    return next((fields[key][1] for key in keys if key in fields and fields[key][1] is not None), None)


def _product(value: dict[str, Any], path: str) -> Product | None:
    fields = _fields(value)
    own = _offer(fields, path, None)
    offers = [
        offer
        for key in _VARIANTS
        if key in fields
        for offer in _variants(fields[key][1], child_path(path, fields[key][0]), own.currency)
    ]
    if not offers and not own.amounts:
        return None
    product = Product(Source.STATE, own.name, own.url, own.sku, own.gtin, offers=offers or [own])
    product.brand = as_text(_first(fields, ["brand", "brandname", "vendor"]))
    product.url = product.url or as_text(_first(fields, ["handle", "slug", "urlkey"]))
    return product


def _variants(value: Any, path: str, currency: str | None) -> Iterator[Offer]:
    entries: list[tuple[Any, str, str | None]] = []
    if isinstance(value, list):
        entries = [(item, f"{path}[{index}]", None) for index, item in enumerate(value[:500])]
    elif isinstance(value, dict):
        if connection := next((key for key in ("nodes", "edges") if isinstance(value.get(key), list)), None):
            yield from _variants(value[connection], f"{path}.{connection}", currency)
            return
        entries = [(item, child_path(path, key), key) for key, item in value.items()][:500]
    for item, place, key in entries:
        if isinstance(item, dict) and isinstance(item.get("node"), dict):
            item, place = item["node"], f"{place}.node"
        if isinstance(item, dict) and (offer := _offer(_fields(item), place, currency)).amounts:
            offer.key = offer.key or key
            yield offer


def _offer(fields: Fields, path: str, currency: str | None) -> Offer:
    offer = Offer(Source.STATE, path, currency=as_code(_first(fields, _CURRENCY)) or currency)
    former = Offer(Source.STATE, path, currency=offer.currency)
    if _read_price(offer, fields, _PRICE, path, 0) and _read_price(former, fields, _FORMER, path, 0):
        offer.list_price = former.amount
    offer.name = as_text(_first(fields, _NAME))
    if isinstance(choices := _first(fields, ["attributes"]), dict) and not offer.name:
        offer.name = " / ".join(filter(None, map(as_text, choices.values()))) or None
    offer.url = as_text(_first(fields, ["url", "producturl", "permalink"]))
    offer.key = as_text(_first(fields, ["variationid", "variantid", "id"]))
    offer.sku = as_text(_first(fields, ["sku"]))
    offer.gtin = as_gtin(_first(fields, ["gtin", "gtin13", "ean", "ean13", "upc", "barcode"]))
    offer.availability = _stock(fields)
    return offer


def _stock(fields: Fields) -> Availability | None:
    if named := as_availability(_first(fields, ["availability", "stockstatus", "availabilitystatus", "stock"])):
        return named
    for keys, when_true in ((_IN_STOCK, True), (_SOLD_OUT, False)):
        if isinstance(flag := _first(fields, keys), bool):
            return Availability.IN_STOCK if flag == when_true else Availability.OUT_OF_STOCK
    return None


def _read_price(offer: Offer, fields: Fields, keys: list[str], path: str, depth: int) -> bool:
    for key in keys:
        if key not in fields:
            continue
        name, value = fields[key]
        if isinstance(value, dict):
            inner = _fields(value)
            offer.currency = as_code(_first(inner, _CURRENCY)) or offer.currency
            if depth < 3 and _read_price(offer, inner, _WITHIN_PRICE, child_path(path, name), depth + 1):
                return True
        elif not isinstance(value, list) and (amounts := as_amounts(value, offer.currency)):
            offer.where, offer.amounts = child_path(path, name), amounts
            if str(value).isdigit():
                _choose_unit(offer, fields, key)
            return True
    return False


def _choose_unit(offer: Offer, fields: Fields, key: str) -> None:
    """A whole number may count cents."""
    whole = offer.amounts[0]
    given = _first(fields, ["currencyminorunit", "fractiondigits"])
    digits = given if given in (0, 1, 2, 3, 4) else minor_digits(offer.currency)
    if "cent" in key or given is not None:
        offer.amounts = (whole.scaleb(-Decimal(digits)),)
    elif not fields.keys().isdisjoint(map(_plain, table("platforms")["minor_unit_keys"])):
        offer.amounts = (whole.scaleb(-2), whole)
    elif whole >= 100 and "displayprice" not in fields:
        offer.amounts = (whole, whole.scaleb(-2))
        if digits:
            offer.labels.add("unit_unknown")
