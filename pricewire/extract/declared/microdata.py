"""Gives microdata, RDFa and meta tags the shape of JSON-LD."""

from typing import Any

from selectolax.lexbor import LexborNode

from pricewire.extract.currencies import as_code
from pricewire.extract.declared.products import (
    Located,
    Offer,
    Product,
    as_amount,
    as_amounts,
    as_availability,
    as_gtin,
    as_text,
)
from pricewire.extract.explanation import Source
from pricewire.extract.page import Page

_SYNTAX = {Source.MICRODATA: ("itemscope", "itemtype", "itemprop"), Source.RDFA: ("typeof", "typeof", "property")}
_GOOD_RELATIONS = {"hascurrencyvalue": "price", "hascurrency": "pricecurrency", "haspricespecification": "offers"}
_WANTED = frozenset(
    "name url sku mpn brand manufacturer image productid gtin gtin8 gtin12 gtin13 gtin14 isbn price lowprice highprice "
    "pricecurrency currency availability itemcondition seller pricetype valueaddedtaxincluded minvalue value".split()
)
_MOST_NODES = 3000


def marked_up_things(page: Page) -> dict[Source, list[dict[str, Any]]]:
    things = {Source.MICRODATA: _things(Source.MICRODATA, page.marked_up)}
    if any("typeof" in node.attrs for node in page.marked_up):
        things[Source.RDFA] = _things(Source.RDFA, page.tree.css(":is([typeof],[property])"))
    return things


def _things(source: Source, nodes: list[LexborNode]) -> list[dict[str, Any]]:
    """The outermost items. Properties that are outside any item make one more."""
    scope, kind, prop = _SYNTAX[source]
    loose: dict[str, Any] = {}
    things, owners = [], dict[int, dict[str, Any]]()
    for node in nodes[:_MOST_NODES]:
        attributes = node.attributes
        names = [name.rpartition("/")[2].rpartition(":")[2].lower() for name in (attributes.get(prop) or "").split()]
        names = [_GOOD_RELATIONS.get(name, name) for name in names]
        value: Any
        if (scope in attributes or kind in attributes) and "price" not in names:
            value = {"@type": (attributes.get(kind) or "").split(), "@node": node}
        elif _WANTED.isdisjoint(names) or (attributes.get(prop) or "").startswith(("og:", "product:")):
            continue
        else:
            value = _value(node, attributes, names)
        owner = _owner(node, owners, loose)
        if isinstance(value, dict):
            owners[node.mem_id] = value
            if not names or owner is loose:
                is_offer = "offer" in "".join(value["@type"]).lower() and "product" in str(owner.get("@type")).lower()
                names = ["offers"] if is_offer else []
                things += [] if is_offer else [value]
        for name in names:
            owner.setdefault(name, []).append(value)
    return [*things, loose] if "price" in loose else things


def _owner(node: LexborNode, owners: dict[int, dict[str, Any]], loose: dict[str, Any]) -> dict[str, Any]:
    passed, parent = [], node.parent
    while parent is not None and parent.mem_id not in owners:
        passed.append(parent.mem_id)
        parent = parent.parent
    owner = loose if parent is None else owners[parent.mem_id]
    owners.update(dict.fromkeys(passed, owner))
    return owner


def _value(node: LexborNode, attributes: dict[str, str | None], names: list[str]) -> Located:
    is_link = names[0] in ("url", "image", "availability", "itemcondition")
    keys = ("content", "value", "href", "src", "resource") if is_link else ("content", "value")
    given = next(filter(None, map(attributes.get, keys)), None)
    value = Located(given or node.text(separator=" ", strip=True)[:500])
    value.node = node
    return value


def meta_product(page: Page) -> Product:
    """What the Open Graph and Twitter card tags say."""

    def tag(*names: str) -> str | None:
        return next(
            (key for name in names for prefix in ("product:", "og:", "og:product:") if (key := prefix + name) in meta),
            None,
        )

    def value(*names: str) -> str | None:
        return as_text(meta.get(tag(*names) or ""))

    meta = page.meta
    currency = as_code(value("sale_price:currency", "price:currency"))
    key = tag("sale_price:amount", "price:amount", "price")
    if key is None and meta.get("twitter:label1", "").lower() == "price":
        key = "twitter:data1"
    offer = Offer(
        Source.META,
        f'meta[property="{key}"], meta[name="{key}"]',
        as_amounts(meta.get(key or ""), currency),
        currency,
        as_availability(value("availability")),
        as_amount(value("original_price:amount", "price:standard_amount"), currency),
    )
    return Product(
        Source.META,
        name=value("title"),
        sku=value("retailer_item_id", "sku"),
        gtin=as_gtin(value("ean", "upc", "gtin", "isbn")),
        mpn=value("mfr_part_no"),
        brand=value("brand"),
        image=value("image", "image:secure_url") or as_text(meta.get("twitter:image")),
        offers=[offer],
    )
