"""Reads schema.org products out of JSON-LD, or out of microdata that has been given the same shape."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from selectolax.lexbor import LexborNode

from pricewire.extract.candidates.products import (
    Offer,
    Product,
    as_amount,
    as_amounts,
    as_availability,
    as_gtin,
    as_list,
    as_text,
)
from pricewire.extract.explanation import Source
from pricewire.extract.fields.currencies import as_code
from pricewire.extract.parse.json_path import child_path

Thing = dict[str, Any]

_PRODUCTS = frozenset(
    ["product", "productgroup", "productmodel", "individualproduct", "someproducts", "vehicle", "car"]
)
_LISTS = frozenset({"itemlist", "collectionpage", "searchresultspage", "offercatalog"})
_OTHER_PRODUCTS = frozenset(
    ["isrelatedto", "issimilarto", "isaccessoryorsparepartfor", "isconsumablefor", "itemlistelement", "haspart"]
)
_SKIPPED = frozenset({"review", "reviews", "aggregaterating", "breadcrumb", "@context"})
_GTINS = ("gtin", "gtin13", "gtin12", "gtin14", "gtin8", "ean", "upc", "isbn")
_FORMER = ("listprice", "strikethrough", "msrp", "srp", "regularprice")
_SECOND_HAND = ("used", "refurbished", "damaged")
# Keys of our own. Keys from a page are put in lower case, so they never clash with these.
NODE, _OFFER = "NODE", "OFFER"
_DEEPEST = 12
_MOST_OFFERS = 500


class SchemaReader:
    def __init__(self, source: Source, documents: list[Any]) -> None:
        self.source = source
        self.products: list[Product] = []
        self.types: set[str] = set()
        self._by_id: dict[str, tuple[Thing, str]] = {}
        self._budget = 10 * _MOST_OFFERS  # References can multiply a small document without end.
        things = [(document, *found) for document in documents for found in self._things(document, "$", False, 0)]
        for document, thing, path, listed in things:
            product = self._product(thing, path)
            product.listed, product.document = listed, document
            self.products.append(product)

    def _things(self, value: Any, path: str, listed: bool, depth: int) -> Iterator[tuple[Thing, str, bool]]:
        if depth > _DEEPEST:
            return
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._things(item, f"{path}[{index}]", listed, depth + 1)
        elif isinstance(value, dict):
            thing = _plain_keys(value)
            types = _types(thing)
            self.types |= types
            if isinstance(key := thing.get("@id"), str) and len(thing) > 2:
                self._by_id.setdefault(key, (thing, path))
            is_product = not types.isdisjoint(_PRODUCTS) or ("offers" in thing and types.isdisjoint(_LISTS))
            if "itemoffered" in thing or (depth < 2 and "price" in thing and not is_product):
                item = _first_thing(thing.get("itemoffered"))
                yield item | {_OFFER: value, NODE: thing.get(NODE)}, path, listed
                return
            if is_product:
                yield thing, path, listed
            for name, child in value.items():
                if not isinstance(child, dict | list) or (plain := plain_name(name)) in _SKIPPED:
                    continue
                if not (is_product and plain in ("offers", "hasvariant", "model", "isvariantof")):
                    inner = listed or plain in _OTHER_PRODUCTS
                    yield from self._things(child, child_path(path, name), inner, depth + 1)

    def _each(self, thing: Thing, key: str, path: str) -> Iterator[tuple[Thing, str]]:
        """The objects under a key, references followed."""
        value = thing.get(key.lower())
        if value is None:
            return
        for index, item in enumerate(as_list(value)[:_MOST_OFFERS]):
            place = f"{path}.{key}[{index}]" if isinstance(value, list) else f"{path}.{key}"
            for entry in as_list(item)[:_MOST_OFFERS]:
                self._budget -= 1
                reference = entry.get("@id") if isinstance(entry, dict) and len(entry) <= 2 else entry
                if self._budget < 0:
                    return
                if isinstance(reference, str) and reference in self._by_id:
                    yield self._by_id[reference]
                elif isinstance(entry, dict):
                    yield _plain_keys(entry), place

    def _product(self, thing: Thing, path: str) -> Product:
        product = Product(
            self.source,
            name=as_text(thing.get("name")),
            url=as_text(thing.get("url")),
            sku=as_text(thing.get("sku")),
            gtin=as_gtin(*map(thing.get, _GTINS), thing.get("productid")),
            mpn=as_text(thing.get("mpn")),
            brand=as_text([brand for brand, _ in self._each(thing, "brand", path)] or thing.get("brand")),
            image=as_text(thing.get("image"), "url"),
            node=thing.get(NODE),
        )
        product.brand = product.brand or as_text(thing.get("manufacturer"))
        product.offers = self._offers_of(thing, path)
        for variant, place in (*self._each(thing, "hasVariant", path), *self._each(thing, "model", path)):
            for offer in self._offers_of(variant, place):
                offer.name = as_text(variant.get("name")) or offer.name
                offer.url = offer.url or as_text(variant.get("url")) or as_text(variant.get("@id"))
                offer.sku = offer.sku or as_text(variant.get("sku"))
                offer.gtin = offer.gtin or as_gtin(*map(variant.get, _GTINS))
                offer.mpn = offer.mpn or as_text(variant.get("mpn"))
                product.offers.append(offer)
        return product

    def _offers_of(self, thing: Thing, path: str) -> list[Offer]:
        if _OFFER in thing:
            return self._offers(_plain_keys(thing[_OFFER]), path, thing)
        offers = [
            offer for entry, place in self._each(thing, "offers", path) for offer in self._offers(entry, place, thing)
        ]
        if not any(offer.amounts for offer in offers) and ("price" in thing or "availability" in thing):
            offers += self._offers({**thing, "offers": None, "name": None}, path, {})
        return offers

    def _offers(self, thing: Thing, path: str, outer: Thing, depth: int = 0) -> list[Offer]:
        inner = self._each(thing, "offers", path) if depth < 2 else ()
        offers = [offer for entry, place in inner for offer in self._offers(entry, place, thing, depth + 1)]
        if any(offer.amounts for offer in offers):
            return offers
        offer = self._offer(thing, path, outer)
        if thing.get("price") is not None:
            _set_price(offer, thing["price"], f"{path}.price")
        offers = [offer]
        for specification, place in self._each(thing, "priceSpecification", path):
            other = self._offer(thing, place, outer)
            other.currency = as_code(specification.get("pricecurrency")) or other.currency
            _set_price(other, specification.get("price"), f"{place}.price")
            other.labels |= _conditions(specification)
            if "former" in other.labels:
                offer.list_price = other.amount
            elif other.amount == offer.amount:
                offer.labels |= other.labels & {"net"}
                offer.currency = offer.currency or other.currency
            elif other.amounts:
                offers.append(other)
        for other in offers[1:]:
            other.list_price = offer.list_price
        if not any(other.amounts for other in offers):
            _set_price(offer, thing.get("lowprice"), f"{path}.lowPrice")
            if (highest := as_amount(thing.get("highprice"), offer.currency)) != offer.amount:
                offer.highest = highest
        return [other for other in offers if other.amounts] or [offer]

    def _offer(self, thing: Thing, path: str, outer: Thing) -> Offer:
        item = _first_thing(thing.get("itemoffered"))
        currency = as_code(as_text(thing.get("pricecurrency") or thing.get("currency") or outer.get("pricecurrency")))
        shipping = _first_thing(_first_thing(thing.get("shippingdetails")).get("shippingrate"))
        rate, rate_currency = shipping.get("value"), as_code(as_text(shipping.get("currency")))
        offer = Offer(
            self.source,
            path,
            currency=currency,
            availability=as_availability(thing.get("availability") or outer.get("availability")),
            name=as_text(thing.get("name") or item.get("name")),
            url=as_text(thing.get("url")),
            sku=as_text(thing.get("sku") or item.get("sku")),
            gtin=as_gtin(*map(thing.get, _GTINS), *map(item.get, _GTINS)),
            mpn=as_text(thing.get("mpn")),
            seller=as_text(thing.get("seller")),
            delivery_currency=rate_currency,
            delivery_cost=as_amount(rate, rate_currency or currency)
            or (Decimal(0) if str(rate) in ("0", "0.0", "0.00") else None),
            labels=_conditions(thing),
        )
        condition = (as_text(thing.get("itemcondition"), "@id") or "").lower()
        if any(word in condition for word in _SECOND_HAND):
            offer.labels.add("used")
        return offer


def _set_price(offer: Offer, value: Any, path: str) -> None:
    value = next(iter(as_list(value)), None)
    offer.amounts, offer.where, offer.node = as_amounts(value, offer.currency), path, getattr(value, "node", None)


def _conditions(thing: Thing) -> set[str]:
    """Why a price is not simply what anyone pays for one item."""
    kind = f"{thing.get('pricetype', '')} {thing.get('pricecomponenttype', '')}".lower()
    least = as_amount(_first_thing(thing.get("eligiblequantity")).get("minvalue"), None)
    checks = {
        "former": any(word in kind for word in _FORMER),
        "instalment": "installment" in kind or "subscription" in kind or "billingduration" in thing,
        "member": "validformembertier" in thing,
        "unit": "referencequantity" in thing,
        "net": str(thing.get("valueaddedtaxincluded")).lower().endswith("false"),
        "bulk": least is not None and least > 1,
    }
    return {label for label, holds in checks.items() if holds}


def plain_name(name: str) -> str:
    return name.rpartition("/")[2].rpartition(":")[2].lower()


def _plain_keys(thing: Thing) -> Thing:
    plain = {plain_name(name) if ":" in name else name.lower(): value for name, value in thing.items()}
    return plain | {NODE: node} if isinstance(node := thing.get(NODE), LexborNode) else plain


def _first_thing(value: Any) -> Thing:
    if value is None:
        return {}
    return next((_plain_keys(item) for item in as_list(value) if isinstance(item, dict)), {})


def _types(thing: Thing) -> set[str]:
    return {
        plain_name(name.strip("/ "))
        for name in as_list(thing.get("@type") or thing.get("type"))
        if isinstance(name, str)
    }
