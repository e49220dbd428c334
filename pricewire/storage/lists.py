"""What each person may see of the offers, and their own names and tags for them."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, CompoundSelect, Connection, Select, bindparam, func, select, true, union_all

from pricewire.core.offers import OfferReading
from pricewire.core.people import ADMIN_ID, Viewer, fold_tag
from pricewire.core.private_urls import impersonal
from pricewire.storage.offers import load_readings
from pricewire.storage.prepared import select_value
from pricewire.storage.sql import IN_LIST, select_in
from pricewire.storage.tables.alerts import alerts
from pricewire.storage.tables.offers import list_entries, list_tags, offers
from pricewire.storage.tables.people import people
from pricewire.storage.tables.scheduler import offer_plans

_TAGS = select(list_tags).where(list_tags.c.offer_id.in_(IN_LIST)).order_by(*list_tags.c["offer_id", "folded"])
_ACCESS = (
    select(*offers.c["id", "url", "crawled"], *list_entries.c["person", "name"])
    .outerjoin(list_entries, (list_entries.c.offer_id == offers.c.id) & (list_entries.c.person == bindparam("person")))
    .where(offers.c.id.in_(IN_LIST))
)
_SEES_ALL = select(people.c.sees_all).where(people.c.id == bindparam("person"))


def entry_of(person: str) -> ColumnElement[bool]:
    """The condition that joins an offer to this person's entry for it."""
    return (list_entries.c.offer_id == offers.c.id) & (list_entries.c.person == person)


def is_listed(viewer: Viewer) -> ColumnElement[bool]:
    """A condition on `offers`: those that may be shown to someone who has not asked for them by URL."""
    own = list_entries.alias()
    named = select(own.c.offer_id).where(own.c.person == viewer.person)
    return true() if viewer.sees_all else offers.c.crawled | offers.c.id.in_(named)


def watched_ids(person: str) -> CompoundSelect[int]:
    """The offers that this person tracks, or has an alert on."""
    own = list_entries.alias()
    tracked = select(own.c.offer_id).where(own.c.person == person, own.c.tracked)
    alerted = select(alerts.c.offer_id).where(alerts.c.owner == person, alerts.c.offer_id.is_not(None))
    pinned = select(offer_plans.c.offer_id).where(offer_plans.c.pinned_interval.is_not(None)).correlate(None)
    return union_all(tracked, alerted, *[pinned] * (person == ADMIN_ID))


def viewer_of(connection: Connection, person: str) -> Viewer:
    """What a person's alerts may see."""
    sees_all = person == ADMIN_ID or select_value(connection, _SEES_ALL, person=person)
    return Viewer(person, bool(sees_all))


def existing_people(connection: Connection, people_ids: Collection[str]) -> set[str]:
    found = select_in(connection, select(people.c.id).where(people.c.id.in_(IN_LIST)), people_ids)
    return {ADMIN_ID, *(row.id for row in found)}


class OfferAccess(NamedTuple):
    """How one person sees one offer."""

    url: str
    name: str | None
    is_listed: bool


def load_access(connection: Connection, viewer: Viewer, offer_ids: Collection[int]) -> dict[int, OfferAccess]:
    return {
        row.id: OfferAccess(row.url, row.name, viewer.sees_all or row.crawled or row.person is not None)
        for row in select_in(connection, _ACCESS, offer_ids, person=viewer.person)
    }


def listed_among(connection: Connection, viewer: Viewer, offer_ids: Collection[int]) -> set[int]:
    return {one for one, access in load_access(connection, viewer, offer_ids).items() if access.is_listed}


def load_readings_for(
    connection: Connection, viewer: Viewer, offer_ids: Collection[int], fresh_after: float
) -> dict[int, OfferReading]:
    """The readings with the viewer's own names. Offers that somebody else brought lose their URLs' personal parts."""
    found, access = load_readings(connection, offer_ids, fresh_after), load_access(connection, viewer, offer_ids)
    return {
        one: reading.model_copy(update={"name": access[one].name}) if access[one].is_listed else _impersonal(reading)
        for one, reading in found.items()
        if one in access
    }


def tagged_offers(person: str, tag: str) -> Select[int]:
    return select(list_tags.c.offer_id).where(list_tags.c.person == person, list_tags.c.folded == fold_tag(tag))


def load_tags(connection: Connection, person: str, offer_ids: Collection[int]) -> defaultdict[int, list[str]]:
    tags = defaultdict(list)
    for row in select_in(connection, _TAGS.where(list_tags.c.person == person), offer_ids):
        tags[row.offer_id].append(row.tag)
    return tags


def list_own_tags(connection: Connection, person: str, limit: int) -> list[str]:
    # The index is stepped through from one folded tag to the next, and the spelling is that on its first offer.
    own, tags = list_tags.c.person == person, list_tags.c
    steps = select(func.min(tags.folded).label("folded")).where(own).cte("steps", recursive=True)
    following = select(func.min(tags.folded)).where(own, tags.folded > steps.c.folded).scalar_subquery()
    steps = steps.union_all(select(following).where(steps.c.folded.is_not(None)))
    folded = select(steps).where(steps.c.folded.is_not(None)).limit(limit).subquery()
    same = own & (tags.folded == folded.c.folded)
    first = select(func.min(tags.offer_id)).where(same).correlate(folded).scalar_subquery()
    spelling = select(tags.tag).where(same, tags.offer_id == first).scalar_subquery()
    return list(connection.scalars(select(spelling).select_from(folded).order_by(folded.c.folded)))


def _impersonal(reading: OfferReading) -> OfferReading:
    texts = {
        name: impersonal(text) for name in ("url", "detail", "evidence", "image") if (text := getattr(reading, name))
    }
    variants = tuple(one.model_copy(update={"url": one.url and impersonal(one.url)}) for one in reading.variants)
    return reading.model_copy(update=texts | {"variants": variants})
