"""What is really paid: delivery charges, and which offers a person wants compared."""

from decimal import Decimal
from typing import Annotated

from pydantic import ConfigDict, Field

from pricewire.core.messages.base import FrozenModel
from pricewire.core.reading import Amount, ItemCondition

Charge = Annotated[Amount, Field(ge=0, max_digits=20, decimal_places=6)]
SellerName = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]


class DeliveryRule(FrozenModel):
    """A shop's charge for delivery, in the currency of each price."""

    model_config = ConfigDict(extra="forbid")

    flat: Charge | None = Field(None, description="Null: whatever the page says.")
    free_above: Charge | None = Field(None, description="From this price on, delivery is free.")

    def charge(self, price: Decimal, stated: Decimal | None = None) -> Decimal | None:
        """None if it is unknown. `stated` is what the page says."""
        if self.free_above is not None and price >= self.free_above:
            return Decimal(0)
        return stated if self.flat is None else self.flat


NO_DELIVERY_RULE = DeliveryRule()


class OfferFilter(FrozenModel):
    model_config = ConfigDict(extra="forbid")

    with_delivery: bool = Field(False, description="Compare totals. An offer whose delivery is unknown is left out.")
    condition: ItemCondition | None = Field(None, description="An offer that names none counts as new.")
    sellers: tuple[SellerName, ...] = Field((), max_length=100, description="Only these sellers or shops.")
    without_sellers: tuple[SellerName, ...] = Field((), max_length=100)

    def allows_condition(self, condition: str | None) -> bool:
        return self.condition is None or self.condition == (condition or ItemCondition.NEW)

    def allows_seller(self, seller: str | None, shop: str) -> bool:
        if not (self.sellers or self.without_sellers):
            return True
        names = {(seller or shop).casefold(), shop, shop.removeprefix("www.")}
        is_named = not self.sellers or not names.isdisjoint(map(str.casefold, self.sellers))
        return is_named and names.isdisjoint(map(str.casefold, self.without_sellers))
