"""People's changes to offers: tracking, pinning, pausing, naming, tagging and correcting them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Annotated

from pydantic import ConfigDict, Field, StringConstraints
from sqlalchemy import Connection, func, select

from pricewire.bus import Bus
from pricewire.bus.topics import NOTICES
from pricewire.core import clock
from pricewire.core.messages.base import CanonicalUrl, Currency, FrozenModel
from pricewire.core.messages.notices import OffersLinked, PersonalProductsChanged
from pricewire.core.people import ADMIN_ID
from pricewire.core.reading import Amount
from pricewire.core.rules import Rule
from pricewire.scheduler.offers.lists import LABELS, add_to_lists, change_tags, follow_lists
from pricewire.scheduler.offers.rules import save_rules
from pricewire.scheduler.queue.plan import Lane
from pricewire.scheduler.queue.store import PlanStore
from pricewire.storage.sql import IN_LIST, delete_in, select_in, update_rows
from pricewire.storage.tables.offers import list_entries
from pricewire.storage.tables.scheduler import bulk_entries, fetch_cache, shops

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\x00]*$")]
SHARED_FIELDS = ("paused", "pinned_interval", "rule")
"""These change how an offer is checked for everyone, so only an admin may give them."""


class OfferEdit(FrozenModel):
    """A change to an offer. A field that is left out stays as it is; null clears it."""

    model_config = ConfigDict(extra="forbid")

    url: CanonicalUrl
    tracked: bool = Field(True, description="Check it at least daily. An admin's false also removes a pinned interval.")
    paused: bool = Field(False, description="Never check it, whoever looks.")
    pinned_interval: float | None = Field(None, ge=1, le=365 * clock.DAY, description="Seconds between checks.")
    name: Label | None = None
    own_sku: Label | None = Field(None, description="Your own SKU. Offers that share one form a product.")
    own_price: Amount | None = Field(None, ge=0, max_digits=24)
    own_currency: Currency | None = Field(None, description="Null: that of the offer.")
    rule: Rule | None = None
    tags: tuple[Label, ...] = Field((), max_length=100, description="These replace its tags.")
    add_tags: tuple[Label, ...] = Field((), max_length=100)
    remove_tags: tuple[Label, ...] = Field((), max_length=100)


class QueuedChecks(FrozenModel):
    queued: int = Field(description="Checks that will be made soon.")
    paused: int = Field(0, description="Offers that will not be checked, since they or their shops are paused.")


def edit_offers(
    connection: Connection, bus: Bus, store: PlanStore, person: str, edits: Sequence[OfferEdit]
) -> dict[str, int]:
    """Apply a person's edits, making the offers that are new and listing all for them. Returns their ids by URL."""
    now = clock.now()
    plans = store.load_or_make(connection, dict.fromkeys(edit.url for edit in edits), now)
    ids = {url: plan.id for url, plan in plans.items()}
    unlinked = _leaving_own_sku(connection, person, {ids[edit.url]: edit for edit in edits})
    entries: defaultdict[int, dict[str, object]] = defaultdict(dict)
    rules = {}
    for edit in edits:
        plan, given = plans[edit.url], edit.model_fields_set
        for name in given & {"paused", "pinned_interval"}:
            setattr(plan, name, getattr(edit, name))
        entries[plan.id] |= {name: getattr(edit, name) for name in ("tracked", *LABELS) if name in given}
        if "rule" in given:
            rules[plan.id] = edit.rule
            plan.request_check(Lane.WAITING, now, now, None)
            plan.page_read_at = None
    _save_entries(connection, person, entries, now)
    follow_lists(connection, [plans[edit.url] for edit in edits if "tracked" in edit.model_fields_set])
    save_rules(connection, rules)
    for table in (fetch_cache, bulk_entries):  # an unchanged page must be read again, by the new rule
        delete_in(connection, table.c.offer_id, rules)
    store.save(connection, plans.values(), now)
    change_tags(
        connection,
        bus,
        person,
        cleared={ids[edit.url] for edit in edits if "tags" in edit.model_fields_set},
        removed=[(ids[edit.url], tag) for edit in edits for tag in edit.remove_tags],
        added=[(ids[edit.url], tag) for edit in edits for tag in (*edit.tags, *edit.add_tags)],
    )
    _link_own_skus(connection, bus, person, {edit.own_sku for edit in edits if edit.own_sku}, unlinked)
    return ids


def count_tracked(connection: Connection, person: str) -> int:
    return connection.execute(
        select(func.count()).where(list_entries.c.person == person, list_entries.c.tracked)
    ).scalar_one()


def refresh_offers(connection: Connection, store: PlanStore, offer_ids: Collection[int]) -> QueuedChecks:
    """Check offers again soon, those that were set aside too. It counts as no view."""
    now = clock.now()
    plans = store.load(connection, offer_ids).values()
    for plan in plans:
        plan.lost_leases = plan.attempt = 0
        plan.request_check(Lane.ASKED, now, now, None)
    store.save(connection, plans, now)
    paused_shops = set(connection.scalars(select(shops.c.name).where(shops.c.paused)))
    paused = sum(plan.paused or plan.shop in paused_shops for plan in plans)
    return QueuedChecks(queued=len(plans) - paused, paused=paused)


def _save_entries(connection: Connection, person: str, entries: Mapping[int, dict[str, object]], now: float) -> None:
    add_to_lists(connection, ((person, offer_id) for offer_id in entries), now)
    by_columns = defaultdict(list)
    for offer_id, columns in entries.items():
        if columns:
            by_columns[frozenset(columns)].append(columns | {"person": person, "offer_id": offer_id})
    for rows in by_columns.values():
        update_rows(connection, list_entries, rows)


def _leaving_own_sku(connection: Connection, person: str, edits: Mapping[int, OfferEdit]) -> list[int]:
    """The offers that have an own SKU, and are about to lose it or get another."""
    given = {offer_id: edit.own_sku for offer_id, edit in edits.items() if "own_sku" in edit.model_fields_set}
    query = select(*list_entries.c["offer_id", "own_sku"]).where(
        list_entries.c.person == person, list_entries.c.offer_id.in_(IN_LIST)
    )
    return [one for one, own_sku in select_in(connection, query, given) if own_sku not in (None, given[one])]


def _link_own_skus(
    connection: Connection, bus: Bus, person: str, own_skus: Collection[str], unlinked: Collection[int]
) -> None:
    products = defaultdict(list)
    sharing = select(*list_entries.c["own_sku", "offer_id"]).where(
        list_entries.c.person == person, list_entries.c.own_sku.in_(IN_LIST), list_entries.c.own_sku.is_not(None)
    )
    for own_sku, offer_id in select_in(connection, sharing, own_skus):
        products[own_sku].append(offer_id)
    # An offer that lost its SKU is announced as a group of one, so that its product is worked out again.
    groups = [*([offer_id] for offer_id in unlinked), *(ids for ids in products.values() if len(ids) > 1)]
    if person == ADMIN_ID:
        bus.stage(connection, NOTICES, [OffersLinked(offer_ids=tuple(ids), by="own_sku") for ids in groups])
    elif groups:
        changed = PersonalProductsChanged(person=person, offer_ids=tuple(chain.from_iterable(groups)))
        bus.stage(connection, NOTICES, [changed])
