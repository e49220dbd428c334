"""Settles the currencies that pages leave open, by what other pages of the same shop and market have stated."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from sqlalchemy import Connection, Row, func, select, update

from pricewire.bus import Bus
from pricewire.bus.topics import NOTICES
from pricewire.core.currencies import in_currency, may_mean
from pricewire.core.messages.leases import Result
from pricewire.core.messages.notices import CurrencySettled
from pricewire.core.reading import CurrencySource, Reading
from pricewire.core.urls import shop_of
from pricewire.ingest import store
from pricewire.storage.database import Database
from pricewire.storage.sql import IN_LIST, chunks, insert_missing, select_in
from pricewire.storage.tables.ingest import history, readings, shop_currencies
from pricewire.storage.tables.offers import offers

_MARKET_IN_PATH = re.compile(r"(?:/(?!dp/|ip/|gp/|pd/)[a-z]{2}(?:[-_][a-z]{2,4})?(?=/)){0,2}")
_MARKET_PARAMETER = re.compile(r"currenc|^curr?$|country|market|region|locale|store")
_STATED = select(shop_currencies).where(shop_currencies.c.shop.in_(IN_LIST))
_GUESSED = (CurrencySource.ASSUMED, CurrencySource.SHOP)
_IS_GUESSED = readings.c.currency_source.in_([source.value for source in _GUESSED]) | (
    readings.c.currency.is_(None) & readings.c.price.is_not(None)
)
_SETTLED_AT_ONCE = 200


class Market(NamedTuple):
    """The pages of a shop whose addresses choose the same country or currency, as `/en-ca/` or `?currency=CAD` do."""

    shop: str
    market: str

    @classmethod
    def of(cls, url: str) -> "Market":
        address = urlsplit(url.lower())
        prefix = _MARKET_IN_PATH.match(address.path)
        chosen = [f"{name}={value}" for name, value in parse_qsl(address.query) if _MARKET_PARAMETER.search(name)]
        return cls(shop_of(url), "&".join([prefix[0] if prefix else "", *chosen])[:200].replace("\0", ""))


class ShopCurrencies:
    """The currencies that some shops' pages have stated, within one transaction."""

    def __init__(self, connection: Connection, shops: Collection[str]) -> None:
        self._connection = connection
        self._stated: defaultdict[Market, set[str]] = defaultdict(set)
        for row in select_in(connection, _STATED, shops):
            self._stated[Market(row.shop, row.market)].add(row.currency)

    def add(self, market: Market, currency: str) -> bool:
        """Note that a page stated this currency. Returns whether it is the first in its market to do so."""
        if currency in self._stated[market]:
            return False
        self._stated[market].add(currency)
        insert_missing(self._connection, shop_currencies, [market._asdict() | {"currency": currency}])
        return True

    def meaning(self, market: Market, sign: str | None) -> str | None:
        """The currency of a price with this sign, unless the market's pages have stated none or several."""
        possible = [currency for currency in self._stated[market] if may_mean(sign, currency)]
        return possible[0] if len(possible) == 1 else None

    def settle(self, result: Result) -> Reading:
        """The result's reading, in its shop's currency if its own was only assumed or is unknown."""
        reading = result.reading
        if is_guessed(reading) and (currency := self.meaning(market_of(result), reading.currency_sign)):
            return in_currency(reading, currency, CurrencySource.SHOP)
        return reading


def market_of(result: Result) -> Market:
    return Market.of(result.moved_to or result.url)


def is_guessed(reading: Reading) -> bool:
    return reading.price is not None and (reading.currency is None or reading.currency_source in _GUESSED)


def relabel_history(connection: Connection, settled: CurrencySettled) -> None:
    """Give the settled currency to the offer's points, back to the last that was in some third currency."""
    own = history.c.offer_id == settled.offer_id
    known = [code for code in (settled.currency, settled.previous_currency) if code]
    since = connection.scalar(select(func.max(history.c.at)).where(own, history.c.currency.not_in(known)))
    later = own if since is None else own & (history.c.at > since)
    connection.execute(update(history).where(later).values(currency=settled.currency))


async def settle_shop(database: Database, bus: Bus, shop: str) -> None:
    """Apply what a shop's pages have stated to those of its offers that were read before."""
    query = select(offers.c.id, offers.c.url).join(readings, readings.c.offer_id == offers.c.id)
    rows = await database.read(
        lambda connection: connection.execute(query.where(offers.c.shop == shop, _IS_GUESSED)).all()
    )
    for chunk in chunks(rows, _SETTLED_AT_ONCE):
        await database.write(_settle_offers, bus, shop, chunk)


def _settle_offers(connection: Connection, bus: Bus, shop: str, rows: Sequence[Row[int, str]]) -> None:
    known = store.lock_latest(connection, [row.id for row in rows])
    stated = ShopCurrencies(connection, [shop])
    notices = []
    for row in rows:
        latest = known.get(row.id)
        if latest is None or (latest.currency is not None and latest.currency_source not in _GUESSED):
            continue
        if currency := stated.meaning(Market.of(row.url), latest.currency_sign):
            latest.currency_source = CurrencySource.SHOP.value
            if currency != latest.currency:
                notices.append(latest.relabel(currency))
                relabel_history(connection, notices[-1])
    store.save_latest(connection, list({latest.offer_id: latest for latest in known.values()}.values()))
    bus.stage(connection, NOTICES, notices)
