"""The variants of the page's product."""

from pricewire.core.money import with_minor_digits
from pricewire.core.reading import Variant
from pricewire.extract.analysis import Analysis
from pricewire.extract.candidates.products import Offer
from pricewire.extract.explanation import Source

_MOST_VARIANTS = 200


def other_variants(analysis: Analysis, current: list[Offer], currency: str | None) -> tuple[Variant, ...]:
    """The variants apart from the one that was read, from the source that lists most."""
    by_source = ([offer for offer in analysis.catalogue.offers if offer.source == source] for source in Source)
    offers = max(([offer for offer in offers if offer.labels <= {"net"}] for offers in by_source), key=len)
    distinct = {(offer.name, offer.sku, offer.key, offer.url, offer.gtin): offer for offer in offers}
    if len(distinct) < 2:
        return ()
    this = next((offer for offer in distinct.values() if offer in current), None)
    page = analysis.page
    return tuple(
        Variant(
            name=offer.name,
            url=offer.url and page.document.absolute(offer.url),
            sku=offer.sku,
            gtin=offer.gtin,
            price=offer.amount and with_minor_digits(offer.amount, offer.currency or currency),
            currency=offer.currency or currency,
            availability=offer.availability,
        )
        for offer in list(distinct.values())[:_MOST_VARIANTS]
        if offer is not this
    )
