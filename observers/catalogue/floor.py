"""The floor report: offers under their item's minimum advertised price, and the screenshots that show it."""

import base64
from collections.abc import Sequence

from pydantic import AwareDatetime, Field
from sqlalchemy import Connection, delete, insert, select

from pricewire.bus import Bus
from pricewire.bus.topics import COMMANDS
from pricewire.core import clock
from pricewire.core.errors import NotFound
from pricewire.core.messages.base import FrozenModel
from pricewire.core.messages.commands import FetchPages, PageOrder
from pricewire.core.messages.crawl import NO_CRAWL, CrawlOptions, CrawlOrder
from pricewire.core.messages.leases import Result
from pricewire.core.money import with_minor_digits
from pricewire.core.reading import Amount, Availability
from pricewire.observers.catalogue.items import ItemRow
from pricewire.observers.catalogue.rivals import ItemRivals, RivalLoader, below_since
from pricewire.observers.comparison.rates import load_rates
from pricewire.storage.offers import find_offers
from pricewire.storage.sql import IN_LIST, select_in, update_rows
from pricewire.storage.tables.catalogue import catalogue_items, evidence, item_matches
from pricewire.storage.tables.offers import offers

_SCREENSHOT = CrawlOrder(crawl_id=NO_CRAWL, wants=CrawlOptions(screenshot=True))
_MAX_TRIES = 4
_ASKED_AT_ONCE = 50
_KEPT_DAYS = 365


class Violation(FrozenModel):
    own_sku: str
    name: str | None
    offer_id: int
    url: str
    shop: str
    seller: str | None
    price: Amount = Field(description="In `currency`, which is the item's.")
    map: Amount
    currency: str | None
    under_by: Amount
    availability: Availability | None
    since: AwareDatetime
    evidence_id: int | None = Field(description="Of its screenshot; null until one has been taken.")
    evidence_at: AwareDatetime | None


def violations(loader: RivalLoader, items: Sequence[ItemRow]) -> list[Violation]:
    return violations_of(loader, loader.load([item for item in items if item.map]))


def violations_of(loader: RivalLoader, loaded: Sequence[ItemRivals]) -> list[Violation]:
    broken = [(of, rival) for of in loaded for rival in of.under_floor]
    floors, prices = (
        loader.own_timelines([of for of, _ in broken], floor=True),
        loader.rival_timelines(broken, advertised=True),
    )
    dates = select(*evidence.c["id", "taken_at"]).where(evidence.c.id.in_(IN_LIST))
    taken_at = {
        row.id: row.taken_at
        for row in select_in(loader.connection, dates, {one.offer.evidence_id for _, one in broken} - {None})
    }
    found = []
    for of, (offer, price, _, _) in broken:
        since = below_since(floors[of.item.id], [prices[of.item.id, offer.offer_id]]) or offer.priced_at
        is_of_now = taken_at.get(offer.evidence_id, 0) >= since
        found.append(
            Violation(
                **{name: getattr(offer, name) for name in ("offer_id", "url", "shop", "seller", "availability")},
                own_sku=of.item.own_sku,
                name=of.item.name,
                price=price,
                map=with_minor_digits(of.item.map, of.currency),
                currency=of.currency,
                under_by=of.item.map - price,
                since=clock.to_datetime(since),
                evidence_id=offer.evidence_id if is_of_now else None,
                evidence_at=clock.to_datetime(taken_at[offer.evidence_id]) if is_of_now else None,
            )
        )
    return found


def ask_for_evidence(connection: Connection, bus: Bus) -> None:
    """Have the pages of new violations photographed. One that fails is tried again, each time after a longer wait."""
    now = clock.now()
    query = select(*item_matches.c["item_id", "offer_id", "evidence_tries"], offers.c.url).outerjoin(
        offers, offers.c.id == item_matches.c.offer_id
    )
    due = connection.execute(query.where(item_matches.c.evidence_due_at <= now).limit(_ASKED_AT_ONCE)).all()
    rows = [
        {"item_id": row.item_id, "offer_id": row.offer_id, "evidence_tries": row.evidence_tries + 1}
        | {"evidence_due_at": now + clock.HOUR * 4**row.evidence_tries if row.evidence_tries < _MAX_TRIES else None}
        for row in due
    ]
    update_rows(connection, item_matches, rows)
    if urls := {row.url for row in due if row.url and row.evidence_tries < _MAX_TRIES}:
        bus.stage(
            connection,
            COMMANDS,
            [FetchPages(pages=tuple(PageOrder(url=url, order=_SCREENSHOT) for url in sorted(urls)))],
        )


def store_evidence(connection: Connection, result: Result) -> None:
    """Keep a screenshot for each violation that waits for one, if the page that it shows was under the floor."""
    assert result.findings and result.findings.screenshot
    reading, rates = result.reading, load_rates(connection)
    waiting = (
        select(*item_matches.c["item_id", "offer_id", "person"], *catalogue_items.c["map", "currency"])
        .join(catalogue_items, catalogue_items.c.id == item_matches.c.item_id)
        .where(item_matches.c.offer_id.in_(find_offers(connection, [result.url]).values()))
        .where(item_matches.c.evidence_due_at.is_not(None), catalogue_items.c.map.is_not(None))
    )
    for row in connection.execute(waiting).all() if reading.price is not None else ():
        assert reading.price is not None
        price = rates.convert(reading.price, reading.currency, row.currency or reading.currency)
        if price is not None and price < row.map:
            image = {
                "person": row.person,
                "taken_at": result.started_at,
                "image": base64.b64decode(result.findings.screenshot),
            }
            stored = {
                "evidence_id": connection.scalar(insert(evidence).values(image).returning(evidence.c.id)),
                "evidence_due_at": None,
            }
            update_rows(connection, item_matches, [stored | {"item_id": row.item_id, "offer_id": row.offer_id}])


def load_evidence(connection: Connection, person: str, evidence_id: int) -> bytes:
    image: bytes | None = connection.scalar(select(evidence.c.image).filter_by(id=evidence_id, person=person))
    if image is None:
        raise NotFound(f"you have no screenshot {evidence_id}")
    return image


def prune_evidence(connection: Connection) -> None:
    in_use = select(item_matches.c.evidence_id).where(
        item_matches.c.floor_broken_at.is_not(None), item_matches.c.evidence_id.is_not(None)
    )
    connection.execute(
        delete(evidence).where(evidence.c.taken_at < clock.now() - _KEPT_DAYS * clock.DAY, evidence.c.id.not_in(in_use))
    )
