"""Alerts on a whole catalogue. What holds is kept as findings, which are told singly or together when they are due."""

import math
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from pricewire.bus import Bus
from pricewire.bus.topics import COMMANDS
from pricewire.core import clock
from pricewire.core.alerts import ItemNews, Scope
from pricewire.core.messages.commands import Recheck
from pricewire.core.money import with_minor_digits
from pricewire.observers.alerts import store
from pricewire.observers.alerts.notifications import notify
from pricewire.observers.alerts.store import StoredAlert
from pricewire.observers.catalogue.floor import violations_of
from pricewire.observers.catalogue.position import undercut_since
from pricewire.observers.catalogue.rivals import ItemRivals, Rival, RivalLoader
from pricewire.observers.comparison.eligibility import MAX_PRICE_AGE, Exclusion
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.sql import IN_LIST, select_in, update_rows, upsert_rows
from pricewire.storage.tables.alerts import alerts
from pricewire.storage.tables.catalogue import alert_findings

_MAX_SINGLY = 10
"""More findings than these that are due at once make one message."""
_LISTED = 100
_WHOLE_ITEM = 0
Key = tuple[int, int]


class Finding(NamedTuple):
    rival: Rival
    price: Decimal
    news: ItemNews


def update_findings(loader: RivalLoader, bus: Bus, person: str, loaded: Sequence[ItemRivals]) -> set[int]:
    """Bring the person's catalogue alerts in line with these items. Returns those that wait for a page to be read."""
    connection, waiting = loader.connection, set[int]()
    own = (alerts.c.scope == Scope.CATALOGUE.value, alerts.c.owner == person, store.ACTIVE)
    for alert in store.load_alerts(connection, *own):
        found = _undercut(loader, loaded) if alert.condition.undercut else _floor_broken(loader, loaded)
        query = select(alert_findings).where(
            alert_findings.c.item_id.in_(IN_LIST), alert_findings.c.alert_id == alert.id
        )
        stored = {
            (row.item_id, row.offer_id): row for row in select_in(connection, query, [of.item.id for of in loaded])
        }
        rows = [_ended(row, loaded) for key, row in stored.items() if key not in found]
        for key, finding in found.items():
            page_read_at, row = (
                finding.rival.offer.page_read_at,
                _holding(alert, key, finding, stored.get(key), loader.now),
            )
            if row["due_at"] and page_read_at and clock.age(page_read_at, loader.now) > MAX_PRICE_AGE:
                bus.stage(
                    connection, COMMANDS, [Recheck(offer_id=finding.rival.offer.offer_id, fresh_after=loader.now)]
                )
                waiting.add(key[0])
            else:
                rows.append(row)
        upsert_rows(connection, alert_findings, rows)
    return waiting


def send_due_findings(connection: Connection, bus: Bus) -> None:
    take_lock(connection, AdvisoryLock.CATALOGUES)
    take_lock(connection, AdvisoryLock.ALERTS)
    now, due = clock.now(), defaultdict(list)
    for row in connection.execute(_DUE.where(alert_findings.c.due_at <= now)):
        due[row.alert_id].append(row)
    for alert in store.active_alerts(connection, due).values():
        rows = sorted(due[alert.id], key=lambda row: -row.news["under_percent"])
        if alert.digest or len(rows) > _MAX_SINGLY:
            notify(
                connection,
                bus,
                alert,
                "alert.digest",
                {"count": len(rows), "offers": [row.news for row in rows[:_LISTED]]},
                now,
            )
        else:
            for row in rows:
                notify(connection, bus, alert, "alert.fired", row.news, now)
        told = {"alert_id": alert.id, "told_at": now, "due_at": None, "news": None}
        update_rows(
            connection,
            alert_findings,
            [
                told
                | {"item_id": row.item_id, "offer_id": row.offer_id, "told_price": Decimal(row.news["compared_price"])}
                for row in rows
            ],
        )


def next_finding_due_at(connection: Connection) -> float | None:
    at: float | None = connection.scalar(
        _DUE.with_only_columns(alert_findings.c.due_at).order_by(alert_findings.c.due_at).limit(1)
    )
    return at


_DUE = (
    select(alert_findings)
    .join(alerts, (alerts.c.id == alert_findings.c.alert_id) & store.ACTIVE)
    .where(alert_findings.c.due_at.is_not(None))
)


def _holding(
    alert: StoredAlert, key: Key, finding: Finding, old: Row[*tuple[Any, ...]] | None, now: float
) -> dict[str, Any]:
    """A finding is told when it begins, and again when its price falls further."""
    told_price, told_at = (old.told_price, old.told_at) if old else (None, None)
    row = {"item_id": key[0], "alert_id": alert.id, "offer_id": key[1], "told_price": told_price, "told_at": told_at}
    if told_price is not None and finding.price >= told_price:
        return row | {"news": None, "due_at": None}
    earliest = max(now, alert.snoozed_until or 0)
    if alert.digest:
        due_at = alert.created_at + math.ceil((earliest - alert.created_at) / clock.DAY) * clock.DAY
        due_at = old.due_at if old and old.due_at and earliest == now and old.due_at <= now else due_at
    else:
        due_at = max(earliest, min(told_at, now) + alert.cooldown if told_at else 0)
    return row | {"news": finding.news.model_dump(mode="json"), "due_at": due_at}


def _ended(old: Row[*tuple[Any, ...]], loaded: Sequence[ItemRivals]) -> dict[str, Any]:
    """It is armed again, unless it only seems to have ended because a rival cannot be read just now."""
    rivals = (
        one
        for of in loaded
        if of.item.id == old.item_id
        for one in of.rivals
        if old.offer_id in (_WHOLE_ITEM, one.offer.offer_id)
    )
    is_unknown = any(
        one.left_out is Exclusion.FAILING and one.advertised is not None and one.advertised <= (old.told_price or 0)
        for one in rivals
    )
    return old._asdict() | {"news": None, "due_at": None, "told_price": old.told_price if is_unknown else None}


def _undercut(loader: RivalLoader, loaded: Sequence[ItemRivals]) -> dict[Key, Finding]:
    since = undercut_since(loader, loaded)
    return {
        (of.item.id, _WHOLE_ITEM): _finding(of, of.buyable[0][1], of.buyable[0][0], of.own, since[of.item.id])
        for of in loaded
        if of.is_undercut and of.own
    }


def _floor_broken(loader: RivalLoader, loaded: Sequence[ItemRivals]) -> dict[Key, Finding]:
    broken = [(of, rival) for of in loaded for rival in of.under_floor]
    return {
        (of.item.id, violation.offer_id): _finding(
            of, rival, violation.price, violation.map, violation.since.timestamp()
        )
        for (of, rival), violation in zip(broken, violations_of(loader, loaded), strict=True)
    }


def _finding(of: ItemRivals, rival: Rival, price: Decimal, limit: Decimal, since: float) -> Finding:
    news = ItemNews(
        **{
            name: getattr(rival.offer, name)
            for name in ("offer_id", "url", "shop", "seller", "currency", "availability")
        },
        price=with_minor_digits(rival.offer.price, rival.offer.currency),
        title=of.item.name or rival.offer.title,
        at=clock.to_datetime(rival.offer.priced_at),
        own_sku=of.item.own_sku,
        compared_price=with_minor_digits(price, of.currency),
        limit=with_minor_digits(limit, of.currency),
        compared_currency=of.currency,
        under_percent=round(float((limit - price) / limit * 100), 1),
        since=clock.to_datetime(since),
    )
    return Finding(rival, price, news)
