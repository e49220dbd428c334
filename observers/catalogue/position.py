"""The position report: for each item, who is cheapest, by how much, and since when."""

from collections.abc import Sequence
from decimal import Decimal
from enum import StrEnum

from pydantic import AwareDatetime, Field

from pricewire.core import clock
from pricewire.core.messages.base import FrozenModel
from pricewire.core.money import with_minor_digits
from pricewire.core.reading import Amount
from pricewire.observers.catalogue.items import ItemRow
from pricewire.observers.catalogue.rivals import ItemRivals, Rival, RivalLoader, below_since
from pricewire.observers.comparison.eligibility import Exclusion


class Standing(StrEnum):
    """How an item stands at a shop. A shop with no offer for it has none: there it is not listed."""

    BUYABLE = "buyable"
    SOLD_OUT = "sold_out"
    DELISTED = "delisted"
    UNREADABLE = "unreadable"
    LEFT_OUT = "left_out"
    """It has a price, which cannot be compared or is not wanted."""


_STANDINGS = {
    None: Standing.BUYABLE,
    Exclusion.SOLD_OUT: Standing.SOLD_OUT,
    Exclusion.GONE: Standing.DELISTED,
} | dict.fromkeys((Exclusion.FAILING, Exclusion.OUTDATED, Exclusion.NO_PRICE, Exclusion.UNCHECKED), Standing.UNREADABLE)


class RivalOffer(FrozenModel):
    offer_id: int
    url: str
    shop: str
    seller: str | None
    price: Amount | None = Field(description="As the shop last showed it.")
    currency: str | None
    compared_price: Amount | None = Field(description="In the item's currency, with delivery if totals are compared.")
    standing: Standing
    left_out: Exclusion | None
    left_out_detail: str | None


class Position(FrozenModel):
    own_sku: str
    name: str | None
    brand: str | None
    currency: str | None
    own_price: Amount | None
    own_total: Amount | None = Field(description="With your delivery; null unless totals are compared.")
    lowest_price: Amount | None = Field(description="Of the rivals that can be bought now, in `currency`.")
    lowest_shop: str | None
    lowest_url: str | None
    gap: Amount | None = Field(description="How much more you ask than that; negative if you ask less.")
    gap_percent: float | None = Field(description="Of your price.")
    rank: int | None = Field(description="1 is cheapest, and ours counts. Equal prices share the better rank.")
    price_index: float | None = Field(description="Your price in percent of the mean of each shop's lowest.")
    margin_if_matched: Amount | None
    margin_percent_if_matched: float | None
    undercut_since: AwareDatetime | None = Field(description="Null if it is not undercut.")
    left_out: str | None = Field(description="The rivals that do not count, each with its reason.")
    rivals: list[RivalOffer]


def standing_of(rival: Rival) -> Standing:
    return _STANDINGS.get(rival.left_out, Standing.LEFT_OUT)


def positions(loader: RivalLoader, items: Sequence[ItemRow]) -> list[Position]:
    loaded = loader.load(items)
    since = undercut_since(loader, loaded)
    return [_position(of, since.get(of.item.id), loader.options.with_delivery) for of in loaded]


def undercut_since(loader: RivalLoader, loaded: Sequence[ItemRivals]) -> dict[int, float]:
    """For the items that are undercut. One rival may have taken over from another."""
    undercut = [of for of in loaded if of.is_undercut]
    own = loader.own_timelines(undercut)
    theirs = loader.rival_timelines([(of, rival) for of in undercut for rival in of.rivals])
    return {
        of.item.id: below_since(own[of.item.id], [theirs[of.item.id, one.offer.offer_id] for one in of.rivals])
        or of.buyable[0][1].offer.priced_at
        for of in undercut
    }


def _position(of: ItemRivals, since: float | None, with_delivery: bool) -> Position:
    def shown(amount: Decimal | None) -> Decimal | None:
        return None if amount is None else with_minor_digits(amount, of.currency)

    item, own = of.item, of.own
    lowest, cheapest = of.buyable[0] if of.buyable else (None, None)
    matched = None if lowest is None else lowest - (own - item.own_price if own else 0)
    margin = None if matched is None or item.cost is None else matched - item.cost
    left_out = [f"{one.offer.shop}: {one.left_out.explanation}" for one in of.rivals if one.left_out]
    return Position(
        own_sku=item.own_sku,
        name=item.name,
        brand=item.brand,
        currency=of.currency,
        own_price=shown(item.own_price),
        own_total=shown(own) if with_delivery else None,
        lowest_price=shown(lowest),
        lowest_shop=cheapest.offer.shop if cheapest else None,
        lowest_url=cheapest.offer.url if cheapest else None,
        gap=None if own is None or lowest is None else shown(own - lowest),
        gap_percent=_rounded(of.gap_percent),
        rank=None if own is None else 1 + sum(price < own for price, _ in of.buyable),
        price_index=_rounded(of.price_index),
        margin_if_matched=shown(margin),
        margin_percent_if_matched=_rounded(margin / matched * 100)
        if margin is not None and matched and matched > 0
        else None,
        undercut_since=clock.to_datetime(since),
        left_out="; ".join(dict.fromkeys(left_out)) or None,
        rivals=[
            _rival_offer(one) for one in (*(one for _, one in of.buyable), *(one for one in of.rivals if one.left_out))
        ],
    )


def _rival_offer(rival: Rival) -> RivalOffer:
    return RivalOffer(
        **{name: getattr(rival.offer, name) for name in ("offer_id", "url", "shop", "seller", "price", "currency")},
        compared_price=rival.compared,
        standing=standing_of(rival),
        left_out=rival.left_out,
        left_out_detail=rival.left_out.explanation if rival.left_out else None,
    )


def _rounded(figure: float | Decimal | None) -> float | None:
    return None if figure is None else round(float(figure), 1)
