"""Loading the facts about offers that the matcher compares."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from decimal import Decimal

from sqlalchemy import Connection, select

from pricewire.core.people import ADMIN_ID
from pricewire.observers.matching import Listing
from pricewire.storage.lists import entry_of
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import list_entries, offers

_DESCRIPTIONS = (
    select(
        *offers.c["id", "shop", "url"],
        list_entries.c.own_sku,
        *readings.c["title", "brand", "mpn", "gtin", "sku", "price", "currency"],
    )
    .select_from(offers)
    .outerjoin(list_entries, entry_of(ADMIN_ID))
    .outerjoin(readings, readings.c.offer_id == offers.c.id)
    .where(offers.c.id.in_(IN_LIST))
)


@dataclass(frozen=True, slots=True)
class OfferDescription:
    shop: str
    listing: Listing
    """Empty until the offer has been read."""
    own_sku: str | None = None
    price: Decimal | None = field(default=None, compare=False)
    currency: str | None = field(default=None, compare=False)
    url: str = field(default="", compare=False)
    sku: str | None = field(default=None, compare=False)
    """The shop's own number for it."""

    def beside(self, other: "OfferDescription") -> Listing:
        """The listing, with its price if that can be compared with the other's."""
        comparable = self.currency is not None and self.currency == other.currency
        return replace(self.listing, price=self.price) if comparable else self.listing


def load_descriptions(connection: Connection, offer_ids: Collection[int]) -> dict[int, OfferDescription]:
    """The descriptions by offer id. An offer that has been merged into another is left out."""
    rows = select_in(connection, _DESCRIPTIONS, offer_ids)
    return {
        offer_id: OfferDescription(
            shop, Listing(title=title, brand=brand, mpn=mpn, gtin=gtin, shop=shop), own_sku, price, currency, url, sku
        )
        for offer_id, shop, url, own_sku, title, brand, mpn, gtin, sku, price, currency in rows
    }
