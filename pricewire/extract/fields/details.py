"""The rest of a reading: names and identifiers, list price, seller and delivery cost."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from pricewire.core.money import with_minor_digits
from pricewire.extract.analysis import Analysis
from pricewire.extract.candidates.products import Offer, as_text
from pricewire.extract.explanation import Source
from pricewire.extract.fields.gtin import clean_gtin
from pricewire.extract.parse.layout import Layout
from pricewire.extract.parse.title import likeness

_CODE = re.compile(r"(?=[\w./-]*\d)[A-Za-z0-9][\w./-]{1,39}(?<![./-])")
_DIGITS = re.compile(r"[\dX -]{8,20}")
_NEAR = 25


def identity(analysis: Analysis, offers: list[Offer]) -> dict[str, Any]:
    """What the product is. `offers` are those that the price belongs to."""
    layout, products = analysis.layout, analysis.catalogue.own

    def declared(field: str) -> str | None:
        # Variants that share a price differ in their identifiers, so theirs count only where they agree.
        values = {value for offer in offers if (value := getattr(offer, field, None))}
        return values.pop() if len(values) == 1 else next(filter(None, (getattr(p, field) for p in products)), None)

    def labelled(kind: str, pattern: re.Pattern[str]) -> Iterator[str]:
        return (match[0] for text in _labelled(layout, kind) if (match := pattern.match(text)))

    image = declared("image")
    return {
        "title": _title(analysis),
        "brand": declared("brand") or next((text[:100] for text in _labelled(layout, "brand")), None),
        "image": image and analysis.page.document.absolute(image),
        "gtin": declared("gtin") or next(filter(None, map(clean_gtin, labelled("gtin", _DIGITS))), None),
        "sku": declared("sku") or next(labelled("sku", _CODE), None),
        "mpn": declared("mpn") or next(labelled("mpn", _CODE), None),
    }


def _title(analysis: Analysis) -> str | None:
    shown = analysis.layout.title
    names = [product.name for product in analysis.catalogue.own if product.name and product.source != Source.META]
    if shown and not (names and likeness(shown, names[0]) < 0.3):
        return shown[:500]
    return as_text([*names, *analysis.layout.names[1:2], *analysis.layout.names])


def _labelled(layout: Layout, kind: str) -> Iterator[str]:
    """The texts that follow a label such as "EAN:"."""
    page = layout.page
    for phrase in page.phrases.get(kind, [])[:10]:
        run = page.run_at(phrase.start)
        text = page.text[phrase.end : phrase.end + 120].lstrip(" \n:#.№").partition("\n")[0].strip()
        if text and phrase.start - page.starts[run] <= 16 and layout.is_own(page.box(run), run):
            yield text


def terms(analysis: Analysis, price: Decimal, currency: str | None, offers: list[Offer]) -> dict[str, Any]:
    """What stands beside the price."""
    layout = analysis.layout
    visible = analysis.visible
    runs = [shown.run for shown in visible if shown.amount == price] or [layout.title_runs.start]
    gaps = {shown: min(abs(shown.run - run) for run in runs) for shown in visible}
    near = sorted((shown for shown in visible if gaps[shown] <= _NEAR), key=gaps.__getitem__)
    former = [shown.amount for shown in near if gaps[shown] <= 8 and analysis.is_list_price(shown)]
    former += [offer.list_price for offer in offers if offer.list_price]
    delivery = [shown.amount for shown in near if analysis.is_delivery_cost(shown)]
    delivery += [offer.delivery_cost for offer in offers if offer.delivery_cost is not None]
    if not delivery and _is_delivered_free(layout, runs):
        delivery = [Decimal(0)]
    amounts = {
        "list_price": next((amount for amount in former if price < amount < price * 20), None),
        "delivery_cost": next(iter(delivery), None),
    }
    sellers = (text.rstrip(".")[:100] for text in _labelled(layout, "seller"))
    return {name: with_minor_digits(amount, currency) for name, amount in amounts.items() if amount is not None} | {
        "seller": next(sellers, None) or next((offer.seller for offer in offers if offer.seller), None)
    }


def _is_delivered_free(layout: Layout, runs: list[int]) -> bool:
    page = layout.page
    for phrase in page.phrases.get("free_delivery", [])[:20]:
        run = page.run_at(phrase.start)
        if min(abs(run - other) for other in runs) > 8 or not layout.is_own(page.box(run), run):
            continue
        # Any further words may be a condition.
        is_alone = page.length(page.line(run)) <= phrase.end - phrase.start + 4
        if is_alone or (run in runs and page.starts[run + 1] - phrase.end < 3):
            return True
    return False
