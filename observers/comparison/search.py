"""Finding offers by title, through FTS5 on SQLite and a GIN index on PostgreSQL."""

from collections.abc import Collection

from sqlalchemy import (
    BigInteger,
    Connection,
    Select,
    cast,
    column,
    delete,
    exists,
    false,
    func,
    or_,
    select,
    table,
    text,
)
from sqlalchemy.dialects.postgresql import TSQUERY

from pricewire.core.offers import OfferReading
from pricewire.core.people import Viewer
from pricewire.core.reading import Availability, Status
from pricewire.observers.comparison.terms import query_terms, title_terms
from pricewire.storage.lists import is_listed, load_readings_for
from pricewire.storage.sql import IN_LIST, chunks, select_in
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import offers

REFRESHED_MATCHES = 10
"""How many of its best matches a search refreshes."""
# A word that a million titles share must not cost a million rows, so only the newest matches are ranked.
_MAX_RANKED = 5000

_index = table("offer_search", column("rowid", BigInteger), column("terms"))
_TITLES = select(readings.c.offer_id, readings.c.title).where(readings.c.offer_id.in_(IN_LIST))
_FORGET = delete(_index).where(_index.c.rowid.in_(IN_LIST))
_ADD = {
    "sqlite": text("INSERT INTO offer_search (rowid, terms) VALUES (:id, :terms)"),
    "postgresql": text(
        "INSERT INTO offer_search VALUES (:id, array_to_tsvector(string_to_array(:terms, ' ')))"
        " ON CONFLICT (rowid) DO UPDATE SET terms = excluded.terms"
    ),
}


def index_titles(connection: Connection, offer_ids: Collection[int]) -> None:
    """Bring the index in line with these offers' latest titles."""
    unindex_titles(connection, offer_ids)
    # FTS5 writes out a segment whenever a row's id is lower than the last.
    titles = sorted((row.offer_id, row.title) for row in select_in(connection, _TITLES, offer_ids) if row.title)
    if rows := [{"id": offer_id, "terms": " ".join(title_terms(title))} for offer_id, title in titles]:
        connection.execute(_ADD[connection.dialect.name], rows)


def unindex_titles(connection: Connection, offer_ids: Collection[int]) -> None:
    for chunk in chunks(offer_ids):
        connection.execute(_FORGET, {"in_list": chunk})


def matching_ids(connection: Connection, query: str) -> Select[int]:
    """A subquery of the offers whose titles have all the query's words, for `offers.c.id.in_(...)`."""
    ids, needs = select(_index.c.rowid), query_terms(query)
    if not needs:
        return ids.where(false())
    if connection.dialect.name == "postgresql":
        expression = " & ".join("('" + "' | '".join(terms) + "')" for terms in needs)
        return ids.where(_index.c.terms.bool_op("@@")(cast(expression, TSQUERY)))
    expression = " AND ".join('("' + '" OR "'.join(terms) + '")' for terms in needs)
    return ids.where(column("offer_search").bool_op("MATCH")(expression))


def search_urls(connection: Connection, viewer: Viewer, query: str, limit: int) -> list[str]:
    """The canonical URLs of the best matches, best first."""
    return [row.url for row in connection.execute(_ranked(connection, viewer, query, limit))]


def search_offers(
    connection: Connection, viewer: Viewer, query: str, limit: int, fresh_after: float
) -> list[OfferReading]:
    """The best matches, best first."""
    offer_ids = list(connection.scalars(_ranked(connection, viewer, query, limit)))
    found = load_readings_for(connection, viewer, offer_ids, fresh_after)
    return [found[offer_id] for offer_id in offer_ids if offer_id in found]


def _ranked(connection: Connection, viewer: Viewer, query: str, limit: int) -> Select[int, str]:
    """What can be bought comes first, then titles with the query as a phrase, then those with least else in them."""
    matches = matching_ids(connection, query)
    if not viewer.sees_all:
        matches = matches.where(exists().where(offers.c.id == _index.c.rowid, is_listed(viewer)).correlate(_index))
    newest = matches.order_by(_index.c.rowid.desc()).limit(_MAX_RANKED)
    unbuyable = or_(
        readings.c.price.is_(None),
        readings.c.status == Status.GONE,
        func.coalesce(readings.c.availability, "").in_([state for state in Availability if state.sold_out]),
    )
    has_phrase = readings.c.title.icontains(" ".join(query.split()), autoescape=True)
    return (
        select(offers.c.id, offers.c.url)
        .join(readings, readings.c.offer_id == offers.c.id)
        .where(offers.c.id.in_(newest))
        .order_by(unbuyable, has_phrase.desc(), func.length(readings.c.title), offers.c.id)
        .limit(limit)
    )
