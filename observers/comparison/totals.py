"""An offer's price with its delivery. Delivery that is unknown is never taken for free."""

from decimal import Decimal
from functools import cached_property
from typing import Protocol

from sqlalchemy import Connection, select

from pricewire.core.delivery import NO_DELIVERY_RULE, DeliveryRule
from pricewire.core.money import with_minor_digits
from pricewire.observers.comparison.rates import ExchangeRates
from pricewire.storage.tables.scheduler import shops


class DeliveredOffer(Protocol):
    @property
    def shop(self) -> str: ...
    @property
    def currency(self) -> str | None: ...
    @property
    def delivery_cost(self) -> Decimal | None: ...
    @property
    def delivery_currency(self) -> str | None: ...


class DeliveryCharges:
    def __init__(self, connection: Connection, rates: ExchangeRates) -> None:
        self._connection = connection
        self._rates = rates

    @cached_property
    def _rules(self) -> dict[str, DeliveryRule]:
        stored = self._connection.execute(select(*shops.c["name", "delivery"]).where(shops.c.delivery.is_not(None)))
        return {shop: DeliveryRule.model_validate(rule) for shop, rule in stored}

    def total(self, offer: DeliveredOffer, price: Decimal) -> Decimal | None:
        """In the offer's currency. The shop's rule outranks what the page says."""
        stated = offer.delivery_cost
        if stated and offer.delivery_currency:
            stated = self._rates.convert(stated, offer.delivery_currency, offer.currency)
        charge = self._rules.get(offer.shop, NO_DELIVERY_RULE).charge(price, stated)
        return None if charge is None else with_minor_digits(price + charge, offer.currency)
