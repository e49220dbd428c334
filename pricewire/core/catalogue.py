"""A person's own catalogue, in the shapes that imports and the API give."""

from typing import Annotated

from pydantic import ConfigDict, Field

from pricewire.core.alerts import Label, Price
from pricewire.core.delivery import DeliveryRule, OfferFilter
from pricewire.core.messages.base import Currency, FrozenModel
from pricewire.core.reading import ItemCondition

Name = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]


class CatalogueItem(FrozenModel):
    """One of your own products. In an import, what is left empty stays as it is."""

    model_config = ConfigDict(extra="forbid")

    own_sku: Label
    name: Name | None = None
    brand: Label | None = None
    gtin: Annotated[str, Field(pattern=r"^[0-9]{8,14}$")] | None = None
    mpn: Label | None = None
    own_price: Price | None = None
    currency: Currency | None = Field(None, description="Of its three amounts. Null: that of most of its rivals.")
    cost: Price | None = None
    map: Price | None = Field(None, description="The minimum advertised price.")
    tags: tuple[Label, ...] = Field((), max_length=100)


class CatalogueOptions(OfferFilter):
    """How your reports and catalogue alerts compare."""

    condition: ItemCondition | None = Field(ItemCondition.NEW, description="An offer that names none counts as new.")
    own_delivery: DeliveryRule = Field(DeliveryRule(), description="What you charge; `with_delivery` needs its `flat`.")
