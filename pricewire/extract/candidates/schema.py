"""Reads schema.org products out of JSON-LD, or out of microdata that has been given the same shape."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from pricewire.core.reading import ItemCondition
from pricewire.extract.candidates.products import (
    Offer,
    Option,
    Product,
    Thing,
    as_amount,
    as_amounts,
    as_availability,
    as_gtin,
    as_list,
    as_text,
    is_zero,
)
from pricewire.extract.candidates.specifications import conditions, is_valid, stated_prices
from pricewire.extract.explanation import Source
from pricewire.extract.fields.currencies import as_code
from pricewire.extract.parse.json_path import child_path

_PRODUCTS = frozenset(
    ["product", "productgroup", "productmodel", "individualproduct", "someproducts", "vehicle", "car"]
)
_LISTS = frozenset({"itemlist", "collectionpage", "searchresultspage", "offercatalog"})
_OTHER_PRODUCTS = frozenset(
    ["isrelatedto", "issimilarto", "isaccessoryorsparepartfor", "isconsumablefor", "itemlistelement", "haspart"]
)
_SKIPPED = frozenset({"review", "reviews", "aggregaterating", "breadcrumb", "@context"})
_GTINS = ("gtin", "gtin13", "gtin12", "gtin14", "gtin8", "ean", "upc", "isbn")
_CHARGES = frozenset({"deliverychargespecification", "paymentchargespecification"})
_VARIES_BY = ("color", "size", "material", "pattern")
# Keys of our own. Keys from a page are put in lower case, so they never clash with these.
NODE, _OFFER = "NODE", "OFFER"
_DEEPEST = 12
_MAX_OFFERS = 500


class Schema(NamedTuple):
    products: tuple[Product, ...]
    types: frozenset[str]
    """Every schema.org type that the documents use, in lower case."""


def read_schema(source: Source, documents: list[Any], today: date) -> Schema:
    """`today` decides which of the prices with a period of validity apply."""
    return _Reader(source, today).read(documents)


class _Reader:
    def __init__(self, source: Source, today: date) -> None:
        self.source = source
        self.today = today
        self.types: set[str] = set()
        self._by_id: dict[str, tuple[Thing, str]] = {}
        self._budget = 10 * _MAX_OFFERS  # References can multiply a small document without end.

    def read(self, documents: list[Any]) -> Schema:
        # References may point forwards, so every document is indexed before any product is read.
        things = [(document, *found) for document in documents for found in self._things(document, "$", False, 0)]
        return Schema(tuple(self._product(*entry) for entry in things), frozenset(self.types))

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
            is_lone_offer = depth < 2 and "price" in thing and not is_product and types.isdisjoint(_CHARGES)
            if "itemoffered" in thing or is_lone_offer:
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
        for index, item in enumerate(as_list(value)[:_MAX_OFFERS]):
            place = f"{path}.{key}[{index}]" if isinstance(value, list) else f"{path}.{key}"
            for entry in as_list(item)[:_MAX_OFFERS]:
                self._budget -= 1
                reference = entry.get("@id") if isinstance(entry, dict) and len(entry) <= 2 else entry
                if self._budget < 0:
                    return
                if isinstance(reference, str) and reference in self._by_id:
                    yield self._by_id[reference]
                elif isinstance(entry, dict):
                    yield _plain_keys(entry), place

    def _product(self, document: Any, thing: Thing, path: str, listed: bool) -> Product:
        brands = [brand for brand, _ in self._each(thing, "brand", path)]
        offers = self._offers_of(thing, path)
        for variant, place in (*self._each(thing, "hasVariant", path), *self._each(thing, "model", path)):
            offers += [_of_variant(offer, variant) for offer in self._offers_of(variant, place)]
        return Product(
            self.source,
            name=as_text(thing.get("name")),
            url=as_text(thing.get("url")),
            sku=as_text(thing.get("sku")),
            gtin=as_gtin(*map(thing.get, _GTINS), thing.get("productid")),
            mpn=as_text(thing.get("mpn")),
            brand=as_text(brands or thing.get("brand")) or as_text(thing.get("manufacturer")),
            image=as_text(thing.get("image"), "url"),
            offers=tuple(offers),
            listed=listed,
            node=thing.get(NODE),
            document=document,
        )

    def _offers_of(self, thing: Thing, path: str) -> list[Offer]:
        if _OFFER in thing:
            return self._offers(_plain_keys(thing[_OFFER]), path, thing)
        offers = [
            offer for entry, place in self._current_offers(thing, path) for offer in self._offers(entry, place, thing)
        ]
        if not any(offer.amounts for offer in offers) and ("price" in thing or "availability" in thing):
            offers += self._offers({**thing, "offers": None, "name": None}, path, {})
        return offers

    def _current_offers(self, thing: Thing, path: str) -> list[tuple[Thing, str]]:
        """The offers, without those out of date for an item that has a current one. Shops often let a date lapse."""
        entries = list(self._each(thing, "offers", path))
        if len(entries) < 2:
            return entries
        current = {_item(entry) for entry, _ in entries if is_valid(entry, self.today)}
        return [
            (entry, place) for entry, place in entries if is_valid(entry, self.today) or _item(entry) not in current
        ]

    def _offers(self, thing: Thing, path: str, outer: Thing, depth: int = 0) -> list[Offer]:
        """One offer for each price that a schema.org offer states."""
        inner = self._current_offers(thing, path) if depth < 2 else ()
        offers = [offer for entry, place in inner for offer in self._offers(entry, place, thing, depth + 1)]
        if any(offer.amounts for offer in offers):
            return offers
        base = self._offer(thing, path, outer)
        prices = stated_prices(base, thing, list(self._specifications(thing, path)), self.today)
        return prices or [_with_range(base, thing, path)]

    def _specifications(self, thing: Thing, path: str) -> Iterator[tuple[Thing, str]]:
        for specification, place in self._each(thing, "priceSpecification", path):
            parts = () if "price" in specification else list(self._each(specification, "priceComponent", place))
            yield from parts or [(specification, place)]

    def _offer(self, thing: Thing, path: str, outer: Thing) -> Offer:
        item = _first_thing(thing.get("itemoffered"))
        currency = as_code(as_text(thing.get("pricecurrency") or thing.get("currency") or outer.get("pricecurrency")))
        shipping = _first_thing(_first_thing(thing.get("shippingdetails")).get("shippingrate"))
        rate, rate_currency = shipping.get("value"), as_code(as_text(shipping.get("currency")))
        price = next(iter(as_list(thing.get("price"))), None)
        return Offer(
            self.source,
            path if price is None else f"{path}.price",
            as_amounts(price, currency),
            currency=currency,
            availability=as_availability(thing.get("availability") or outer.get("availability")),
            name=as_text(thing.get("name") or item.get("name")),
            url=as_text(thing.get("url")),
            sku=as_text(thing.get("sku") or item.get("sku")),
            gtin=as_gtin(*map(thing.get, _GTINS), *map(item.get, _GTINS)),
            mpn=as_text(thing.get("mpn")),
            seller=as_text(thing.get("seller")),
            condition=_condition(
                as_text(thing.get("itemcondition") or item.get("itemcondition") or outer.get("itemcondition"))
            ),
            delivery_currency=rate_currency,
            delivery_cost=Decimal(0) if is_zero(rate) else as_amount(rate, rate_currency or currency),
            node=getattr(price, "node", None),
            labels=conditions(thing),
            options=_options(item),
            is_zero=is_zero(price),
        )


def _condition(declared: str | None) -> ItemCondition | None:
    text = (declared or "").lower().rpartition("/")[2].replace("damaged", "used")
    return next((condition for condition in ItemCondition if text.startswith(condition)), None)


def _item(offer: Thing) -> tuple[str | None, ...]:
    """What tells one variant's offer from another's."""
    return tuple(as_text(offer.get(key)) for key in ("sku", "url", "itemoffered", "itemcondition"))


def _of_variant(offer: Offer, variant: Thing) -> Offer:
    return replace(
        offer,
        name=as_text(variant.get("name")) or offer.name,
        url=offer.url or as_text(variant.get("url")) or as_text(variant.get("@id")),
        sku=offer.sku or as_text(variant.get("sku")),
        gtin=offer.gtin or as_gtin(*map(variant.get, _GTINS)),
        mpn=offer.mpn or as_text(variant.get("mpn")),
        options=_options(variant),
    )


def _options(variant: Thing) -> tuple[Option, ...]:
    return tuple(
        Option(name, value, value, "colour" if name == "color" else None)
        for name in _VARIES_BY
        if (value := as_text(variant.get(name)))
    )


def _with_range(offer: Offer, thing: Thing, path: str) -> Offer:
    lowest = next(iter(as_list(thing.get("lowprice"))), None)
    amounts, highest = as_amounts(lowest, offer.currency), as_amount(thing.get("highprice"), offer.currency)
    return replace(
        offer,
        where=f"{path}.lowPrice",
        amounts=amounts,
        node=getattr(lowest, "node", None),
        highest=None if highest in amounts[:1] else highest,
    )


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
