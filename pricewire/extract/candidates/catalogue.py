"""Sorts the declared products into the page's own and the rest, and finds the variant that is selected."""

import re
from collections.abc import Collection
from decimal import Decimal
from urllib.parse import parse_qsl, unquote

from pricewire.extract.candidates.microdata import marked_up_things, meta_product
from pricewire.extract.candidates.products import Offer, Product
from pricewire.extract.candidates.schema import SchemaReader
from pricewire.extract.candidates.state import state_products
from pricewire.extract.explanation import Source
from pricewire.extract.parse.document import Document, split_url, squeeze
from pricewire.extract.parse.layout import Layout
from pricewire.extract.parse.scripts import embedded_state, json_ld
from pricewire.extract.parse.title import likeness

_TRACKING = re.compile(r"utm_|gclid|fbclid|srsltid|ref$|_pos|_sid|_ss|qty|quantity|page$|lang")
_CHOSEN = 'option[selected],[aria-checked="true"],[aria-pressed="true"],[aria-selected="true"]'


class Catalogue:
    def __init__(self, document: Document) -> None:
        self.document = document
        readers = [SchemaReader(Source.JSON_LD, json_ld(document))]
        readers.append(SchemaReader(Source.MICRODATA, marked_up_things(document, Source.MICRODATA)))
        if not any(reader.products for reader in readers):
            readers.append(SchemaReader(Source.RDFA, marked_up_things(document, Source.RDFA)))
        self.types = set[str]().union(*(reader.types for reader in readers))
        self.meta = meta_product(document)
        self.products = [product for reader in readers for product in reader.products]
        self.own: list[Product] = []
        self.offers: list[Offer] = []
        """The offers of the page's own product."""
        self.selected: list[Offer] = []
        self.selected_by_url = False
        self._has_state = False

    def names(self) -> list[str]:
        """What the markup calls the product, where it leaves no choice."""
        names = {product.name for product in self.products if product.name and not product.listed}
        return sorted(names) if len(names) <= 2 else []

    def amounts(self) -> set[Decimal]:
        return {
            amount for product in (*self.products, self.meta) for offer in product.offers for amount in offer.amounts
        }

    def add_state(self) -> None:
        if not self._has_state:
            self._has_state = True
            self.products += state_products(embedded_state(self.document))

    def settle(self, layout: Layout, shown: Collection[Decimal]) -> None:
        """Decide whose each offer is, and what its figure means, now that the title and the amounts shown are known."""
        self.own = []
        for source in (Source.JSON_LD, Source.MICRODATA, Source.RDFA, Source.STATE):
            self.own += self._own([product for product in self.products if product.source == source], layout)
        self.own.append(self.meta)
        self.offers = [offer for product in self.own for offer in product.offers]
        for product in self.own:
            _settle_amounts(product, shown)
            for offer in product.offers if product.source != Source.META and len(product.offers) == 1 else ():
                offer.url, offer.sku = offer.url or product.url, offer.sku or product.sku
                offer.name, offer.gtin = offer.name or product.name, offer.gtin or product.gtin
        self._select()

    def _own(self, products: list[Product], layout: Layout) -> list[Product]:
        fits = {product: self._fit(product, layout, len(products)) for product in products}
        best = max((fit for product, fit in fits.items() if product.offers), default=0)
        return [product for product, fit in fits.items() if fit >= max(0.5, best - 0.15)]

    def _fit(self, product: Product, layout: Layout, rivals: int) -> float:
        """How well a product matches the page: 0.5 is enough."""
        page = layout.page
        named = max((likeness(product.name, name) for name in layout.names), default=0.5) if product.name else 0.5
        fit = named - 0.6 * product.listed
        url = product.url or next((offer.url for offer in product.offers if offer.url), None)
        paths = {
            _last_segment(address) for address in (self.document.url, self.document.meta.get("canonical")) if address
        }
        if url and paths and _last_segment(url):
            fit += 0.5 if _last_segment(url) in paths else -0.25
        if product.node is not None and layout.title_box:
            box = page.box_of(product.node)
            fit += 0.5 if layout.title_box.within(box) else -0.6 * layout.is_elsewhere(box, page.run_of(product.node))
        for node in [offer.node for offer in product.offers[:1] if offer.node and not product.name]:
            fit -= 0.6 * (node.tag != "meta" and layout.is_elsewhere(page.box_of(node), page.run_of(node)))
        if product.source == Source.STATE:
            return fit - 0.15 + 0.2 * (rivals == 1 or (not product.name and len(product.offers) > 1))
        return fit + 0.4 * (rivals == 1)

    def _select(self) -> None:
        self.selected, self.selected_by_url = [], False
        by_source = [[offer for offer in self.offers if offer.source == source] for source in Source]
        choices = [offers for offers in by_source if len(offers) > 1]
        if not choices:
            return
        address = self.document.address
        asked = {pair for pair in parse_qsl(f"{address.query}&{address.fragment}") if not _TRACKING.match(pair[0])}
        for offers in choices:
            self.selected += _best(offers, [_query_fit(offer, asked) for offer in offers]) if asked else []
        # A rendered page has already acted on its URL, and on any steps that were taken since.
        self.selected_by_url = bool(self.selected) and not self.document.is_rendered
        if not self.selected_by_url:
            chosen, last = self._chosen_in_forms(), _last_segment(address.path)
            fits = [
                [
                    2 * len(_handles(offer) & chosen) + _has_page(offer, last) if chosen or last else 0
                    for offer in offers
                ]
                for offers in choices
            ]
            self.selected = [
                offer for pair in zip(choices, fits, strict=True) for offer in _best(*pair)
            ] or self.selected

    def _chosen_in_forms(self) -> set[str]:
        chosen: list[str | None] = []
        for node in self.document.tree.css(_CHOSEN)[:100]:
            chosen += [node.attrs.get("value"), node.attrs.get("data-value"), squeeze(node.text()[:200])]
        for node in self.document.inputs:
            attributes = node.attrs
            names_variant = attributes.get("name") in ("id", "variant", "variant_id", "variation_id")
            if "checked" in attributes or (names_variant and attributes.get("type") != "radio"):
                chosen.append(attributes.get("value"))
        return {value.lower() for value in chosen if value and value not in ("0", "1")}


def _settle_amounts(product: Product, shown: Collection[Decimal]) -> None:
    """Where a figure can be read two ways, the page shows which is meant, and its siblings are written alike."""
    offers = [offer for offer in product.offers if len(offer.amounts) > 1]
    readings = [index for offer in offers for index, amount in enumerate(offer.amounts) if amount in shown]
    for offer in offers if readings else ():
        meant = offer.amounts[min(min(readings), len(offer.amounts) - 1)]
        if offer.list_price:
            offer.list_price *= meant / offer.amounts[0]
        offer.amounts = (meant,)
        offer.labels.discard("unit_unknown")


def _last_segment(url: str) -> str:
    return unquote(split_url(url).path).rstrip("/").rpartition("/")[2].lower()


def _handles(offer: Offer) -> set[str]:
    """The ids and option names by which a URL or a form may refer to a variant."""
    address = split_url(offer.url or "")
    handles = [offer.key, offer.sku, offer.gtin, offer.name, address.fragment, (offer.key or "").rpartition("/")[2]]
    handles += [value for _, value in parse_qsl(address.query)]
    handles += re.split(r" [/|–-] |, ", offer.name or "")
    return {handle.strip().lower() for handle in handles if handle}


def _query_fit(offer: Offer, asked: set[tuple[str, str]]) -> int:
    handles = _handles(offer)
    same_pairs = asked.intersection(parse_qsl(split_url(offer.url or "").query))
    return 2 * len(same_pairs) + sum(value.lower() in handles for _, value in asked if value not in ("0", "1"))


def _has_page(offer: Offer, last_segment: str) -> bool:
    """Whether a variant has a page of its own, and this is it."""
    url = offer.url or ""
    return bool(last_segment) and "?" not in url and last_segment in (_last_segment(url), (offer.sku or "").lower())


def _best(offers: list[Offer], fits: list[int]) -> list[Offer]:
    """The offers that fit best, if that tells them from the others."""
    best = max(fits)
    return [offer for offer, fit in zip(offers, fits, strict=True) if fit == best] if best > min(fits) else []
