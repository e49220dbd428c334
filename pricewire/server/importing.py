"""Storing the rows of an import: offers through the scheduler, history through ingest, alerts through the observers."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection

from pricewire.core.alerts import NewAlert
from pricewire.core.errors import BadInput
from pricewire.extract import check_rule
from pricewire.ingest.api import import_history
from pricewire.observers import api as observers
from pricewire.observers.api import check_targets
from pricewire.scheduler.api import OfferEdit
from pricewire.server.access import Caller
from pricewire.server.editing import edit_as
from pricewire.server.node import Node
from pricewire.server.problems import describe_faults
from pricewire.storage.lists import listed_among
from pricewire.storage.offers import find_offers
from pricewire.transfer.rows import ImportProblem, WatchRow

# These would change an offer for everyone.
_FOR_EVERYONE = ("history", "rule", "paused", "interval")


class ImportSummary(BaseModel):
    new: int = Field(0, description="Offers that were not listed for you.")
    known: int = 0
    alerts: int = Field(0, description="Made or changed.")
    history_points: int = 0
    problems: list[ImportProblem] = []
    warnings: list[str] = Field([], description="Shops whose pace cannot meet the intervals asked for.")


class ImportEntry(BaseModel):
    edit: OfferEdit
    alerts: list[NewAlert]
    points: list[dict[str, Any]]
    muted: bool


def prepare(rows: Sequence[WatchRow], *, is_admin: bool) -> tuple[list[ImportEntry], list[ImportProblem]]:
    """Turn rows into edits, alerts and history points. It may load Apprise, so call it in a thread."""
    entries, problems = [], []
    for row in rows:
        if not is_admin and (shared := [name for name in _FOR_EVERYONE if getattr(row, name)]):
            cause = f"left out, since only an admin may import it: {', '.join(shared)}"
            problems.append(ImportProblem(line=row.line, part=row.part, cause=cause))
            row = WatchRow(**{name: value for name, value in row if name not in _FOR_EVERYONE})
        targets = []
        for number, target in enumerate(row.notification_urls, start=1):
            try:
                check_targets([target], admin=is_admin)
                targets.append(target)
            except BadInput as error:
                cause = f"notification URL {number} is left out:{str(error).partition(':')[2]}"
                problems.append(ImportProblem(line=row.line, part=row.part, cause=cause))
        points = [point.model_dump() | {"at": point.at.timestamp()} for point in row.history]
        try:
            entries.append(
                ImportEntry(edit=_edit(row), alerts=list(_alerts(row, targets)), points=points, muted=row.muted)
            )
        except ValidationError as error:
            (fault, *_) = describe_faults(error.errors())
            problems.append(ImportProblem(line=row.line, part=row.part, cause=f"{fault['field']}: {fault['cause']}"))
        except ValueError as error:
            problems.append(ImportProblem(line=row.line, part=row.part, cause=str(error)))
    return entries, problems


def store_entries(connection: Connection, node: Node, caller: Caller, entries: Sequence[ImportEntry]) -> ImportSummary:
    owner = caller.person
    existing = find_offers(connection, {entry.edit.url for entry in entries})
    listed = listed_among(connection, caller.viewer, set(existing.values()))
    known = {url for url, offer_id in existing.items() if offer_id in listed}
    ids = edit_as(connection, node, caller, [entry.edit for entry in entries])
    imported = ImportSummary(new=len(ids) - len(known), known=len(known))
    for entry in entries:
        if entry.points:
            imported.history_points += import_history(connection, ids[entry.edit.url], entry.points)
    wanted = [
        observers.ImportedAlert(ids[entry.edit.url], alert, paused=entry.muted and alert.name == observers.TARGET_ALERT)
        for entry in entries
        for alert in entry.alerts
    ]
    imported.alerts = observers.import_alerts(connection, node.bus, owner, wanted)
    if imported.alerts and not caller.is_admin:
        observers.require_alert_quota(connection, owner, node.settings.alerts_per_key, adding=0)
    return imported


def _edit(row: WatchRow) -> OfferEdit:
    """What a row leaves empty stays as it is."""
    given = row.model_dump(include={"name", "own_sku", "own_price", "own_currency", "paused"}, exclude_defaults=True)
    if row.rule:
        check_rule(row.rule)
        given["rule"] = row.rule
    if row.interval:
        given["pinned_interval"] = row.interval.total_seconds()
    return OfferEdit(url=row.url, tracked=True, add_tags=tuple(row.tags), **given)


def _alerts(row: WatchRow, targets: Sequence[str]) -> Iterator[NewAlert]:
    def alert(**condition: Any) -> NewAlert:
        return NewAlert(url=row.url, notify=tuple(targets), **condition)

    if row.target_price:
        yield alert(below=row.target_price, currency=row.currency, name=observers.TARGET_ALERT)
    # A changedetection.io watch that told no one needs no further alerts.
    if (thresholds := row.thresholds) is None or not targets:
        return
    if thresholds.stock_changes != "off":
        yield alert(back_in_stock=True)
    if thresholds.price_changes and thresholds.above:
        yield alert(rise=True)
    elif thresholds.price_changes and not row.target_price:
        percent = thresholds.change_percent
        yield alert(drop_percent=percent) if percent and percent < 100 else alert(any_change=True)
