"""A caller's edits of offers, held to what that caller may do."""

from collections.abc import Sequence

from fastapi import HTTPException
from sqlalchemy import Connection

from pricewire.core.errors import PricewireError
from pricewire.observers.api import link_by_sku
from pricewire.scheduler.api import SHARED_FIELDS, OfferEdit, count_tracked, edit_offers
from pricewire.server.access import Caller
from pricewire.server.node import Node


def edit_as(connection: Connection, node: Node, caller: Caller, edits: Sequence[OfferEdit]) -> dict[str, int]:
    """Apply the edits, or none of them. Returns the offers' ids by URL."""
    if caller.is_admin:
        edits = [_unpinned(edit) if "tracked" in edit.model_fields_set and not edit.tracked else edit for edit in edits]
    elif shared := next((name for edit in edits for name in SHARED_FIELDS if name in edit.model_fields_set), None):
        raise HTTPException(403, f"only an admin may set {shared}, since that changes the offer for everyone")
    before = 0 if caller.is_admin else count_tracked(connection, caller.person)
    offer_ids = edit_offers(connection, node.bus, node.scheduler.store, caller.person, edits)
    if own_skus := {offer_ids[edit.url]: edit.own_sku for edit in edits if "own_sku" in edit.model_fields_set}:
        link_by_sku(connection, node.bus, caller.person, own_skus)
    limit = node.settings.tracked_per_person
    if not caller.is_admin and count_tracked(connection, caller.person) > max(limit, before):
        raise PricewireError(
            f"you may track {limit:,} offers at most (PRICEWIRE_TRACKED_PER_PERSON); remove some first"
        )
    return offer_ids


def _unpinned(edit: OfferEdit) -> OfferEdit:
    return edit.model_copy(update={"pinned_interval": edit.pinned_interval})  # marks it as given
