"""Gathers the products that a page declares, and sorts them into its own and the rest."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from pricewire.extract.candidates.attributes import MIN_CENTS, attribute_offers
from pricewire.extract.candidates.microdata import marked_up_things, meta_product
from pricewire.extract.candidates.products import Offer, Product
from pricewire.extract.candidates.schema import read_schema
from pricewire.extract.candidates.state import state_products
from pricewire.extract.explanation import Source
from pricewire.extract.parse.document import Document, last_segment
from pricewire.extract.parse.layout import Layout
from pricewire.extract.parse.scripts import embedded_state, json_ld
from pricewire.extract.parse.title import likeness

_GOOD_FIT = 0.5


@dataclass(frozen=True)
class DeclaredData:
    """What the page's data says, before it is known whose each price is."""

    products: tuple[Product, ...]
    meta: Product
    types: frozenset[str]
    has_state: bool = False

    def names(self) -> list[str]:
        """What the markup calls the product, where it leaves no choice."""
        names = {product.name for product in self.products if product.name and not product.listed}
        return sorted(names) if len(names) <= 2 else []

    def offers(self) -> list[Offer]:
        return [offer for product in (*self.products, self.meta) for offer in product.offers]

    def amounts(self) -> set[Decimal]:
        return {amount for offer in self.offers() for amount in offer.amounts}


@dataclass(frozen=True)
class DeclaredProducts:
    own: tuple[Product, ...]
    """The page's own product, as each source declares it, the most trusted first."""
    offers: list[Offer]
    """The offers of the page's own product."""
    others: tuple[Product, ...]
    types: frozenset[str]

    @property
    def products(self) -> list[Product]:
        """Every product that has been declared as one. Meta tags and attributes describe only the page's."""
        return [
            product for product in (*self.own, *self.others) if product.source not in (Source.META, Source.ATTRIBUTE)
        ]


def read_markup(document: Document, today: date) -> DeclaredData:
    """The products in JSON-LD, microdata, RDFa and meta tags."""
    schemas = [
        read_schema(Source.JSON_LD, json_ld(document), today),
        read_schema(Source.MICRODATA, marked_up_things(document, Source.MICRODATA), today),
    ]
    if not any(schema.products for schema in schemas):
        schemas.append(read_schema(Source.RDFA, marked_up_things(document, Source.RDFA), today))
    products = tuple(product for schema in schemas for product in schema.products)
    return DeclaredData(products, meta_product(document, today), frozenset[str]().union(*(s.types for s in schemas)))


def with_state(declared: DeclaredData, layout: Layout) -> DeclaredData:
    """Adds the products in scripts and attributes, which take longer to read."""
    products = state_products(embedded_state(layout.page.document))
    if offers := attribute_offers(layout):
        products.append(Product(Source.ATTRIBUTE, offers=tuple(offers)))
    return replace(declared, products=(*declared.products, *products), has_state=True)


def sort_products(declared: DeclaredData, layout: Layout, shown: Collection[Decimal]) -> DeclaredProducts:
    """Decides whose each offer is and what its figure means, now that the title and the amounts shown are known."""
    own = []
    for source in (Source.JSON_LD, Source.MICRODATA, Source.RDFA, Source.STATE):
        own += _own([product for product in declared.products if product.source == source], layout)
    own += [declared.meta, *(product for product in declared.products if product.source == Source.ATTRIBUTE)]
    is_json = layout.page.document.is_json
    settled = tuple(_with_identity(with_settled_amounts(product, shown, is_json=is_json)) for product in own)
    chosen = set(own)
    others = tuple(product for product in declared.products if product not in chosen)
    return DeclaredProducts(settled, [offer for product in settled for offer in product.offers], others, declared.types)


def _own(products: list[Product], layout: Layout) -> list[Product]:
    unlisted = [product for product in products if not product.listed]
    if layout.page.document.is_json and len(unlisted) == 1:
        return unlisted
    fits = {product: _fit(product, layout, len(products)) for product in products}
    best = max((fit for product, fit in fits.items() if product.offers), default=0)
    own = [product for product, fit in fits.items() if fit >= max(_GOOD_FIT, best - 0.15)]
    # A list of variants has no name to match. If the page has only one, it says more than the product's summary.
    lists = [product for product in unlisted if _is_variant_list(product)]
    return own if len(lists) != 1 or any(len(product.offers) > 1 for product in own) else lists


def _is_variant_list(product: Product) -> bool:
    return product.source == Source.STATE and not product.name and bool(product.offers[0].options)


def _fit(product: Product, layout: Layout, rivals: int) -> float:
    """How well a product matches the page."""
    page, document = layout.page, layout.page.document
    named = max((likeness(product.name, name) for name in layout.names), default=0.5) if product.name else 0.5
    fit = named - 0.6 * product.listed
    url = product.url or next((offer.url for offer in product.offers if offer.url), None)
    paths = {last_segment(address) for address in (document.url, document.meta.get("canonical")) if address}
    if url and paths and last_segment(url):
        fit += 0.5 if last_segment(url) in paths else -0.25
    if product.node is not None and layout.title_box:
        box = page.box_of(product.node)
        fit += 0.5 if layout.title_box.within(box) else -0.6 * layout.is_elsewhere(box, page.run_of(product.node))
    for node in [offer.node for offer in product.offers[:1] if offer.node and not product.name]:
        fit -= 0.6 * (node.tag != "meta" and layout.is_elsewhere(page.box_of(node), page.run_of(node)))
    if product.source == Source.STATE:
        return fit - 0.15 + 0.2 * (rivals == 1 or (not product.name and len(product.offers) > 1))
    return fit + 0.4 * (rivals == 1)


def with_settled_amounts(product: Product, shown: Collection[Decimal], *, is_json: bool = False) -> Product:
    """Where a figure can be read two ways, the page shows which is meant, and its siblings are written alike."""
    doubtful = [offer for offer in product.offers if len(offer.amounts) > 1]
    readings = [index for offer in doubtful for index, amount in enumerate(offer.amounts) if amount in shown]
    # A body that is JSON has no text to show the unit.
    if is_json and all(offer.amounts[0] < MIN_CENTS for offer in doubtful):
        readings = [0]
    if not doubtful or not readings:
        return product
    return replace(product, offers=tuple(_read_as(offer, min(readings)) for offer in product.offers))


def _read_as(offer: Offer, reading: int) -> Offer:
    if len(offer.amounts) < 2:
        return offer
    meant = offer.amounts[min(reading, len(offer.amounts) - 1)]
    list_price = offer.list_price and offer.list_price * meant / offer.amounts[0]
    return replace(offer, amounts=(meant,), list_price=list_price, may_count_cents=False)


def _with_identity(product: Product) -> Product:
    """A product's only offer has the product's name and identifiers."""
    if product.source == Source.META or len(product.offers) != 1:
        return product
    offer = product.offers[0]
    offer = replace(
        offer,
        url=offer.url or product.url,
        sku=offer.sku or product.sku,
        name=offer.name or product.name,
        gtin=offer.gtin or product.gtin,
    )
    return replace(product, offers=(offer,))
