"""The operator's exchange rates. Currencies are compared through these or not at all."""

import datetime
from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, model_validator
from sqlalchemy import Connection, delete, select

from pricewire.core.messages.base import Currency, FrozenModel
from pricewire.core.money import minor_digits
from pricewire.core.reading import Amount
from pricewire.storage.sql import insert_rows
from pricewire.storage.tables.products import exchange_rates

Rate = Annotated[Amount, Field(ge=Decimal("1e-12"), le=Decimal("1e12"), max_digits=40)]


class ExchangeRates(FrozenModel):
    base: Currency = "EUR"
    date: datetime.date | None = None
    rates: dict[Currency, Rate] = Field(description="How much of each currency one unit of the base buys.")

    @model_validator(mode="after")
    def _base_buys_itself(self) -> Self:
        if self.rates.get(self.base, 1) != 1:
            raise ValueError(f"the rate of the base currency, {self.base}, must be 1")
        return self

    def convert(self, amount: Decimal, source: str | None, target: str | None) -> Decimal | None:
        """The amount in the target currency, to its usual digits; None if a rate is missing."""
        if source == target:
            return amount
        from_rate, to_rate = self._rate(source), self._rate(target)
        if from_rate is None or to_rate is None:
            return None
        return rounded(amount / from_rate * to_rate, minor_digits(target))

    def comparable(self, amount: Decimal, currency: str | None) -> tuple[str | None, Decimal]:
        """A currency and an amount in it, such that all amounts that can be compared have the same currency."""
        rate = self._rate(currency)
        return (currency, amount) if rate is None else (self.base, amount / rate)

    def _rate(self, currency: str | None) -> Decimal | None:
        return Decimal(1) if currency == self.base else self.rates.get(currency or "")


def rounded(amount: Decimal, digits: int) -> Decimal:
    # Unlike `quantize`, formatting copes with an amount of any size.
    return Decimal(f"{amount:.{digits}f}")


def load_rates(connection: Connection) -> ExchangeRates:
    rows = connection.execute(select(exchange_rates).order_by(exchange_rates.c.currency)).all()
    facts = {"base": rows[0].base, "date": rows[0].date} if rows else {}
    return ExchangeRates.model_construct(rates={row.currency: row.rate for row in rows}, **facts)


def store_rates(connection: Connection, table: ExchangeRates) -> None:
    """Replace the whole table."""
    connection.execute(delete(exchange_rates))
    facts = {"base": table.base, "date": table.date}
    insert_rows(
        connection, exchange_rates, [{"currency": code, "rate": rate} | facts for code, rate in table.rates.items()]
    )
