"""People's changes to offers: tracking, pinning, pausing, naming, tagging and correcting them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated

from pydantic import ConfigDict, Field, StringConstraints
from sqlalchemy import Connection, select

from pricewire.bus import Bus
from pricewire.bus.topics import NOTICES
from pricewire.core import clock
from pricewire.core.messages.base import CanonicalUrl, Currency, FrozenModel
from pricewire.core.messages.notices import OffersLinked, OffersTagged
from pricewire.core.reading import Amount
from pricewire.core.rules import Rule
from pricewire.scheduler.offers.rules import save_rules
from pricewire.scheduler.queue.plan import Lane
from pricewire.scheduler.queue.store import PlanStore
from pricewire.storage.sql import IN_LIST, delete_in, insert_missing, select_in, upsert_rows
from pricewire.storage.tables.offers import offer_labels, offer_tags
from pricewire.storage.tables.scheduler import fetch_cache

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\x00]*$")]
_PLAN_FIELDS = {"tracked", "paused", "pinned_interval"}
LABELS = ("name", "own_sku", "own_price", "own_currency")


class OfferEdit(FrozenModel):
    """A change to an offer. A field that is left out stays as it is; null clears it."""

    model_config = ConfigDict(extra="forbid")

    url: CanonicalUrl
    tracked: bool = Field(True, description="Check it at least daily. False also removes a pinned interval.")
    paused: bool = Field(False, description="Never check it, whoever looks.")
    pinned_interval: float | None = Field(None, ge=1, le=365 * clock.DAY, description="Seconds between checks.")
    name: Label | None = None
    own_sku: Label | None = Field(None, description="Your own SKU. Offers that share one form a product.")
    own_price: Amount | None = Field(None, ge=0, max_digits=24)
    own_currency: Currency | None = Field(None, description="Null: that of the offer.")
    rule: Rule | None = None
    tags: tuple[Label, ...] = Field((), max_length=100, description="These replace its tags.")
    add_tags: tuple[Label, ...] = Field((), max_length=100)


def edit_offers(connection: Connection, bus: Bus, store: PlanStore, edits: Sequence[OfferEdit]) -> dict[str, int]:
    """Apply the edits, making the offers that are new. Returns their ids by URL."""
    now = clock.now()
    plans = store.load_or_make(connection, dict.fromkeys(edit.url for edit in edits), now)
    unlinked = _leaving_own_sku(connection, {plans[edit.url].id: edit for edit in edits})
    labels_by_columns = defaultdict(list)
    rules = {}
    for edit in edits:
        plan, given = plans[edit.url], edit.model_fields_set
        if "tracked" in given and not edit.tracked:
            plan.pinned_interval = None
        for name in given & _PLAN_FIELDS:
            setattr(plan, name, getattr(edit, name))
        if labels := {name: getattr(edit, name) for name in LABELS if name in given}:
            labels_by_columns[tuple(labels)].append(labels | {"offer_id": plan.id})
        if "rule" in given:
            rules[plan.id] = edit.rule
            plan.request_check(Lane.WAITING, now, now, None)
    for rows in labels_by_columns.values():
        upsert_rows(connection, offer_labels, rows)
    save_rules(connection, rules)
    delete_in(connection, fetch_cache.c.offer_id, rules)  # an unchanged page must be read again, by the new rule
    store.save(connection, plans.values(), now)
    ids = {url: plan.id for url, plan in plans.items()}
    _edit_tags(connection, bus, edits, ids)
    _link_own_skus(connection, bus, {edit.own_sku for edit in edits if edit.own_sku}, unlinked)
    return ids


def refresh_offers(connection: Connection, store: PlanStore, offer_ids: Collection[int]) -> int:
    """Check offers again soon, those that were set aside too. It counts as no view."""
    now = clock.now()
    plans = store.load(connection, offer_ids)
    for plan in plans.values():
        plan.lost_leases = plan.attempt = 0
        plan.request_check(Lane.ASKED, now, now, None)
    store.save(connection, plans.values(), now)
    return sum(not plan.paused for plan in plans.values())


def _edit_tags(connection: Connection, bus: Bus, edits: Sequence[OfferEdit], ids: Mapping[str, int]) -> None:
    replaced = {ids[edit.url] for edit in edits if "tags" in edit.model_fields_set}
    delete_in(connection, offer_tags.c.offer_id, replaced)
    added = sorted({(ids[edit.url], tag) for edit in edits for tag in (*edit.tags, *edit.add_tags)})
    insert_missing(connection, offer_tags, [{"offer_id": offer_id, "tag": tag} for offer_id, tag in added])
    if tagged := replaced | {offer_id for offer_id, _ in added}:
        bus.stage(connection, NOTICES, [OffersTagged(offer_ids=tuple(tagged))])


def _leaving_own_sku(connection: Connection, edits: Mapping[int, OfferEdit]) -> list[int]:
    """The offers that have an own SKU, and are about to lose it or get another."""
    given = {offer_id: edit.own_sku for offer_id, edit in edits.items() if "own_sku" in edit.model_fields_set}
    stored = select_in(
        connection,
        select(offer_labels.c.offer_id, offer_labels.c.own_sku).where(offer_labels.c.offer_id.in_(IN_LIST)),
        given,
    )
    return [offer_id for offer_id, own_sku in stored if own_sku not in (None, given[offer_id])]


def _link_own_skus(connection: Connection, bus: Bus, own_skus: Collection[str], unlinked: Collection[int]) -> None:
    products = defaultdict(list)
    sharing = select(offer_labels.c.own_sku, offer_labels.c.offer_id).where(
        offer_labels.c.own_sku.in_(IN_LIST), offer_labels.c.own_sku.is_not(None)
    )
    for own_sku, offer_id in select_in(connection, sharing, own_skus):
        products[own_sku].append(offer_id)
    # An offer that lost its SKU is announced as a group of one, so that its product is worked out again.
    groups = [*([offer_id] for offer_id in unlinked), *(ids for ids in products.values() if len(ids) > 1)]
    bus.stage(connection, NOTICES, [OffersLinked(offer_ids=tuple(ids), by="own_sku") for ids in groups])
