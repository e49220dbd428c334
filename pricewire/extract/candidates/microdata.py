"""Gives microdata, RDFa and meta tags the shape of JSON-LD."""

from datetime import date

from selectolax.lexbor import LexborNode

from pricewire.extract.candidates.products import (
    Offer,
    Product,
    Thing,
    ValueWithElement,
    as_amount,
    as_amounts,
    as_availability,
    as_gtin,
    as_text,
    is_zero,
)
from pricewire.extract.candidates.schema import NODE, plain_name
from pricewire.extract.candidates.specifications import is_valid
from pricewire.extract.explanation import Source
from pricewire.extract.fields.currencies import as_code
from pricewire.extract.parse.document import Document
from pricewire.extract.vocabulary import words

_SYNTAX = {Source.MICRODATA: ("itemtype", "itemprop"), Source.RDFA: ("typeof", "property")}
_GOOD_RELATIONS = {"hascurrencyvalue": "price", "hascurrency": "pricecurrency", "haspricespecification": "offers"}
_WANTED = frozenset(
    words(
        "name url sku mpn brand manufacturer image productid gtin gtin8 gtin12 gtin13 gtin14 isbn price lowprice "
        "highprice pricecurrency currency availability itemcondition seller pricetype valueaddedtaxincluded minvalue "
        "value validfrom validthrough pricevaliduntil"
    )
)
_MAX_NODES = 3000


def marked_up_things(document: Document, source: Source) -> list[Thing]:
    """The outermost items of the microdata or RDFa. Properties that are outside any item make one more."""
    items = _Items(*_SYNTAX[source])
    for node in document.tree.css(f"[{items.prop}]")[:_MAX_NODES]:
        items.add(node)
    return [*items.outermost, items.loose] if "price" in items.loose else items.outermost


class _Items:
    def __init__(self, kind: str, prop: str) -> None:
        self.kind, self.prop = kind, prop
        self.outermost: list[Thing] = []
        self.loose: Thing = {}
        self._owners: dict[int, Thing] = {}

    def add(self, node: LexborNode) -> None:
        attributes = node.attributes
        names = self._names(attributes)
        if _WANTED.isdisjoint(names) or (self._is_item(attributes) and "price" not in names):
            return
        owner, value = self._owner(node), _value(node, attributes, names)
        for name in names:
            owner.setdefault(name, []).append(value)

    def _names(self, attributes: dict[str, str | None]) -> list[str]:
        given = attributes.get(self.prop) or ""
        names = [] if given.startswith(("og:", "product:")) else [plain_name(name) for name in given.split()]
        return [_GOOD_RELATIONS.get(name, name) for name in names]

    def _is_item(self, attributes: dict[str, str | None]) -> bool:
        return self.kind in attributes or "itemscope" in attributes

    def _owner(self, node: LexborNode) -> Thing:
        """The item that a property belongs to. Items are made when their first wanted property is met."""
        unseen, parent = [], node.parent
        while parent is not None and parent.is_element_node and parent.mem_id not in self._owners:
            unseen.append(parent)
            parent = parent.parent
        owner = self._owners.get(parent.mem_id, self.loose) if parent else self.loose
        for ancestor in reversed(unseen):
            if self._is_item(attributes := ancestor.attributes):
                owner = self._new_item(ancestor, attributes, owner)
            self._owners[ancestor.mem_id] = owner
        return owner

    def _new_item(self, node: LexborNode, attributes: dict[str, str | None], owner: Thing) -> Thing:
        kinds = attributes.get(self.kind) or ""
        item = {"@type": kinds.split(), NODE: node}
        names = self._names(attributes) if owner is not self.loose else []
        if not names and "offer" in kinds.lower() and "product" in str(owner.get("@type")).lower():
            names = ["offers"]
        for name in names:
            owner.setdefault(name, []).append(item)
        if not names:
            self.outermost.append(item)
        return item


def _value(node: LexborNode, attributes: dict[str, str | None], names: list[str]) -> ValueWithElement:
    is_link = names[0] in ("url", "image", "availability", "itemcondition")
    keys = ("content", "value", "href", "src", "resource") if is_link else ("content", "value", "datetime")
    given = next(filter(None, map(attributes.get, keys)), None)
    value = ValueWithElement(given or node.text(separator=" ", strip=True)[:500])
    value.node = node
    return value


def meta_product(page: Document, today: date) -> Product:
    """What the Open Graph and Twitter card tags say."""

    def tag(*names: str) -> str | None:
        for name in names:
            for prefix in ("product:", "og:", "og:product:"):
                if prefix + name in meta:
                    return prefix + name
        return None

    def value(*names: str) -> str | None:
        return as_text(meta.get(tag(*names) or ""))

    meta = page.meta
    currency = as_code(value("sale_price:currency", "price:currency"))
    sale = {"validfrom": value("sale_price_dates:start"), "validthrough": value("sale_price_dates:end")}
    key = (is_valid(sale, today) and tag("sale_price:amount")) or tag("price:amount", "price")
    if key is None and meta.get("twitter:label1", "").lower() == "price":
        key = "twitter:data1"
    offer = Offer(
        Source.META,
        f'meta[property="{key}"], meta[name="{key}"]',
        as_amounts(meta.get(key or ""), currency),
        currency,
        as_availability(value("availability")),
        as_amount(value("original_price:amount", "price:standard_amount"), currency),
        is_zero=is_zero(meta.get(key or "")),
    )
    return Product(
        Source.META,
        name=value("title"),
        sku=value("retailer_item_id", "sku"),
        gtin=as_gtin(value("ean", "upc", "gtin", "isbn")),
        mpn=value("mfr_part_no"),
        brand=value("brand"),
        image=value("image", "image:secure_url") or as_text(meta.get("twitter:image")),
        offers=(offer,),
    )
