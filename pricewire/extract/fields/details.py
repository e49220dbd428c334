"""The rest of a reading: names and identifiers, list price, seller and delivery cost."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from pricewire.core.money import with_minor_digits
from pricewire.extract.analysis import PageAnalysis
from pricewire.extract.candidates.products import Offer, as_text
from pricewire.extract.explanation import Role, Source
from pricewire.extract.features.feature import Feature
from pricewire.extract.fields.currencies import resolve_currency, signs
from pricewire.extract.fields.gtin import clean_gtin
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.layout import Layout
from pricewire.extract.parse.title import likeness
from pricewire.extract.rank.roles import TextAmount
from pricewire.extract.variants.selection import VariantSelectedBy

_CODE = re.compile(r"(?=[\w./-]*\d)[A-Za-z0-9][\w./-]{1,39}(?<![./-])")
_DIGITS = re.compile(r"[\dX -]{8,20}")
_NEAR = 25


def identity(analysis: PageAnalysis, offers: list[Offer]) -> dict[str, Any]:
    """What the product is. `offers` are those that the price belongs to."""
    layout, products, selection = analysis.layout, analysis.catalogue.own, analysis.selection
    if selection.by is VariantSelectedBy.NOTHING and selection.cheapest:
        # With no variant chosen, the price is the cheapest variant's, but the name and identifiers stay the whole
        # product's.
        offers = []

    def declared(field: str) -> str | None:
        # Variants that share a price differ in their identifiers, so theirs count only where they agree.
        values = {value for offer in offers if (value := getattr(offer, field, None))}
        return values.pop() if len(values) == 1 else next(filter(None, (getattr(p, field) for p in products)), None)

    def labelled(kind: str, pattern: re.Pattern[str]) -> Iterator[str]:
        return (match[0] for text in _labelled(layout, kind) if (match := pattern.match(text)))

    image, shown_sku = declared("image"), next(labelled("sku", _CODE), None)
    # The markup has the product's SKU, and a script has shown the chosen variant's.
    is_sku_by_script = selection.is_complete and selection.is_on_show and not any(offer.sku for offer in offers)
    return {
        "title": _title(analysis),
        "brand": declared("brand") or next((text[:100] for text in _labelled(layout, "brand")), None),
        "image": image and analysis.page.document.absolute(image),
        "gtin": declared("gtin") or next(filter(None, map(clean_gtin, labelled("gtin", _DIGITS))), None),
        "sku": (is_sku_by_script and shown_sku) or declared("sku") or shown_sku,
        "mpn": declared("mpn") or next(labelled("mpn", _CODE), None),
    }


def _title(analysis: PageAnalysis) -> str | None:
    shown = analysis.layout.title
    names = [product.name for product in analysis.catalogue.own if product.name and product.source != Source.META]
    if shown and not (names and likeness(shown, names[0]) < 0.3):
        return shown[:500]
    return as_text([*names, *analysis.layout.names[1:2], *analysis.layout.names])


def _labelled(layout: Layout, kind: str) -> Iterator[str]:
    return (text for _, text in _labelled_runs(layout, kind))


def _labelled_runs(layout: Layout, kind: str) -> Iterator[tuple[int, str]]:
    """The texts that follow a label such as "EAN:", each with its label's run."""
    page = layout.page
    for phrase in page.phrases.get(kind, [])[:10]:
        run = page.run_at(phrase.start)
        text = page.text[phrase.end : phrase.end + 120].lstrip(" \n:#.№").partition("\n")[0].strip()
        if text and phrase.start - page.starts[run] <= 16 and layout.is_own(page.box(run), run):
            yield run, text


def terms(analysis: PageAnalysis, price: Decimal, currency: str | None, offers: list[Offer]) -> dict[str, Any]:
    """What stands beside the price."""
    layout = analysis.layout
    visible = {shown: amount for shown, amount in analysis.amounts.items() if amount.is_visible}
    runs = [shown.run for shown in visible if shown.amount == price] or [layout.title_runs.start]
    gaps = {shown: min(abs(shown.run - run) for run in runs) for shown in visible}
    near = sorted((shown for shown in visible if gaps[shown] <= _NEAR), key=gaps.__getitem__)
    former = [shown.amount for shown in near if gaps[shown] <= 8 and _is_list_price(visible[shown])]
    former += [offer.list_price for offer in offers if offer.list_price]
    list_price = next((amount for amount in former if price < amount and (amount < price * 20 or not price)), None)

    others = _other_sellers_runs(analysis, price, runs)
    named = (text.rstrip(".")[:100] for run, text in _labelled_runs(layout, "seller") if run not in others)
    # A variant in the scripts has no seller, and the markup of the whole product names one.
    sellers = {offer.seller for offer in analysis.catalogue.offers if offer.seller}
    declared = next((offer.seller for offer in offers if offer.seller), sellers.pop() if len(sellers) == 1 else None)
    seller = next(named, declared)
    costs = [
        _shown_cost(layout, shown, currency)
        for shown in near
        if visible[shown].role is Role.DELIVERY and shown.run not in others
    ]
    costs += [
        (offer.delivery_cost, offer.delivery_currency or offer.currency or currency)
        for offer in offers
        if offer.delivery_cost is not None and _may_be_same(offer.seller, seller)
    ]
    if not costs and _is_delivered_free(layout, runs, others):
        costs = [(Decimal(0), currency)]
    cost, cost_currency = next(filter(None, costs), (None, None))
    return {
        "list_price": list_price and with_minor_digits(list_price, currency),
        "seller": seller,
        "condition": next((offer.condition for offer in offers if offer.condition), None),
        "delivery_cost": None if cost is None else with_minor_digits(cost, cost_currency),
        "delivery_currency": cost_currency if cost and cost_currency != currency else None,
    }


def _is_list_price(amount: TextAmount) -> bool:
    return amount.role is Role.LIST or Feature.REGULAR_BESIDE in amount.features


def _shown_cost(layout: Layout, shown: ShownAmount, currency: str | None) -> tuple[Decimal, str | None] | None:
    """A delivery cost and its currency. None if that is unknown and cannot be the price's."""
    if shown.sign is None or currency is None or currency in signs()[shown.sign]:
        return shown.amount, currency
    own = resolve_currency(layout.page, shown.sign, [])
    return (shown.amount, own) if own else None


def _may_be_same(seller: str | None, other: str | None) -> bool:
    return not seller or not other or seller.casefold() in other.casefold() or other.casefold() in seller.casefold()


def _other_sellers_runs(analysis: PageAnalysis, price: Decimal, own_runs: list[int]) -> set[int]:
    """The runs of the rows that offer the product at another price, as in a marketplace's list of sellers."""
    page = analysis.page
    sellers = {page.run_at(phrase.start) for phrase in page.phrases.get("seller", [])}
    buttons = {button.run for button in analysis.layout.buttons if button not in analysis.layout.own_buttons[:1]}
    found: set[int] = set()
    for shown, amount in analysis.amounts.items():
        is_comparable = price / 2 < shown.amount < price * 2 and shown.amount != price
        if not (is_comparable and amount.is_visible) or amount.role is Role.DELIVERY or _is_list_price(amount):
            continue
        for box in shown.box.lineage(5):
            runs = page.extent(box)
            if len(runs) > _NEAR or any(run in runs for run in own_runs):
                break
            if box.tag == "tr" or not (sellers | buttons).isdisjoint(runs):
                found.update(runs)
                break
    return found


def _is_delivered_free(layout: Layout, runs: list[int], others: set[int]) -> bool:
    page = layout.page
    for phrase in page.phrases.get("free_delivery", [])[:20]:
        run = page.run_at(phrase.start)
        if min(abs(run - other) for other in runs) > 8 or run in others or not layout.is_own(page.box(run), run):
            continue
        # Any further words may be a condition.
        is_alone = page.length(page.line(run)) <= phrase.end - phrase.start + 4
        if is_alone or (run in runs and page.starts[run + 1] - phrase.end < 3):
            return True
    return False
