"""The links to add and remove for each kind of event. These only read; `apply_link_edit` applies the result."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, pairwise

from sqlalchemy import Connection

from pricewire.core.messages.notices import OffersLinked
from pricewire.observers.comparison.descriptions import OfferDescription, load_descriptions
from pricewire.observers.comparison.links import LinkKind, OfferLink, link, load_links
from pricewire.observers.comparison.products import LinkEdit
from pricewire.storage.offers import surviving_ids
from pricewire.storage.products import product_of


def after_matching(
    connection: Connection, offer_ids: Collection[int], found: set[OfferLink], scored: Mapping[int, OfferDescription]
) -> LinkEdit:
    """The matcher's new links for these offers take the place of its old ones."""
    current = load_descriptions(connection, {end for new in found for end in new.ends})
    # An offer that changed while it was scored is matched again anyway, and what was found for it is void.
    valid = {new for new in found if all(current.get(end) == scored[end] for end in new.ends)}
    old = load_links(connection, offer_ids)
    outdated = {known for known in old if known.kind.is_matchers} - valid
    return LinkEdit(valid - old, outdated, {end for known in old if known.kind.joins for end in known.ends})


def after_link_notices(connection: Connection, notices: Sequence[OffersLinked]) -> LinkEdit:
    surviving = surviving_ids(connection, {offer_id for notice in notices for offer_id in notice.offer_ids})
    said: set[OfferLink] = set()
    renamed: set[int] = set()
    for notice in notices:
        kind = LinkKind.OWN_SKU if notice.by == "own_sku" else LinkKind.ALSO
        offer_ids = list(dict.fromkeys(surviving[offer_id] for offer_id in notice.offer_ids))
        # Two links for each offer, so that the rest stay together when any one has to leave.
        pairs = [*((offer_ids[0], other) for other in offer_ids[1:]), *pairwise(offer_ids[1:])]
        said |= {link(one, other, kind) for one, other in pairs}
        renamed.update(offer_ids if kind is LinkKind.OWN_SKU else ())
    return LinkEdit(added=said - load_links(connection, set(surviving.values())), changed=renamed)


def after_offer_merge(connection: Connection, merged_ids: Collection[int]) -> LinkEdit:
    """Move people's links from merged offers to the offers that they were merged into."""
    old = load_links(connection, merged_ids)
    surviving = surviving_ids(connection, {end for known in old for end in known.ends})
    moved = {link(surviving[known.low_id], surviving[known.high_id], known.kind) for known in old}
    kept = {new for new in moved if new.low_id != new.high_id and not new.kind.is_matchers}
    return LinkEdit(kept, old - kept, set(merged_ids))


def after_deletion(connection: Connection, deleted_ids: Collection[int]) -> LinkEdit:
    """People's links stay, in case the deletion is undone. A link to an offer that does not exist joins nothing."""
    outdated = {known for known in load_links(connection, deleted_ids) if known.kind.is_matchers}
    return LinkEdit(removed=outdated, changed=set(deleted_ids))


def for_join(connection: Connection, offer_ids: Sequence[int]) -> LinkEdit:
    """A person joins these offers' products, whatever was said against that before."""
    members = set().union(*(product_of(connection, offer_id) for offer_id in offer_ids))
    objections = {known for known in _links_within(connection, members) if not known.kind.joins}
    return LinkEdit({link(one, other, LinkKind.MERGED) for one, other in combinations(offer_ids, 2)}, objections)


def for_split(connection: Connection, offer_id: int) -> LinkEdit:
    """A person takes an offer out of its product."""
    members = product_of(connection, offer_id)
    rest = members - {offer_id}
    within = _links_within(connection, members)
    ties = {known for known in within if offer_id in known.ends}
    existing = {link(*known.ends, known.kind) for known in within}
    return LinkEdit(
        {link(offer_id, other, LinkKind.APART) for other in rest} | (_bridges(offer_id, ties) - existing), ties
    )


def for_rejection(connection: Connection, one: int, other: int) -> LinkEdit:
    """A person says that two offers are different products."""
    return LinkEdit(
        {link(one, other, LinkKind.APART)},
        {tie for tie in _links_within(connection, {one, other}) if tie.kind is not LinkKind.APART},
    )


def _links_within(connection: Connection, members: set[int]) -> set[OfferLink]:
    return {known for known in load_links(connection, members) if members.issuperset(known.ends)}


def _bridges(leaving: int, ties: set[OfferLink]) -> set[OfferLink]:
    """Links that keep together the offers which were joined through the one that leaves."""
    strength = list(LinkKind).index
    ordered = sorted((tie for tie in ties if tie.kind.joins), key=lambda tie: (strength(tie.kind), tie))
    if not ordered:
        return set()
    (hub, hub_kind), *others = [(sum(tie.ends) - leaving, tie.kind) for tie in ordered]
    # The matcher's links may not hold for an offer that a person joined, so the new links count as a person's too.
    by_hand = hub_kind in (LinkKind.MERGED, LinkKind.ALSO)
    return {link(hub, other, hub_kind if by_hand else kind) for other, kind in others if other != hub}
