"""Choosing and ordering the items that a report shows. Each function is a database job."""

from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, exists, func, or_, select

from pricewire.core.messages.base import FrozenModel
from pricewire.core.people import fold_tag
from pricewire.observers.catalogue.floor import Violation, violations
from pricewire.observers.catalogue.items import load_items
from pricewire.observers.catalogue.position import Position, positions
from pricewire.observers.catalogue.rivals import RivalLoader
from pricewire.storage.tables.catalogue import catalogue_items, item_matches, item_tags

_ITEMS = catalogue_items.c
_SHOWN = {
    "undercut": _ITEMS.gap_percent > 0,
    "cheapest": _ITEMS.gap_percent <= 0,
    "alone": _ITEMS.gap_percent.is_(None),
}
Words = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class ItemSelection(FrozenModel):
    """An empty field selects all."""

    q: Words = ""
    brand: Words = ""
    tag: Words = ""
    shop: Words = ""
    show: Literal["", "undercut", "cheapest", "alone"] = ""

    def conditions(self) -> list[ColumnElement[bool]]:
        given = {
            "q": or_(
                *(column.icontains(self.q, autoescape=True) for column in _ITEMS["own_sku", "name", "gtin", "mpn"])
            ),
            "brand": func.lower(_ITEMS.brand) == func.lower(self.brand),
            "tag": exists().where(item_tags.c.item_id == _ITEMS.id, item_tags.c.folded == fold_tag(self.tag)),
            "shop": exists().where(item_matches.c.item_id == _ITEMS.id, item_matches.c.best_at == self.shop),
        }
        return [condition for name, condition in given.items() if getattr(self, name)] + [
            _SHOWN[one] for one in [self.show] if one
        ]


def worst_positions(
    connection: Connection, person: str, selection: ItemSelection, skip: int, limit: int
) -> tuple[list[Position], int]:
    """A page of positions, the widest gap first, and how many there are."""
    where = (_ITEMS.person == person, *selection.conditions())
    order = (_ITEMS.gap_percent.desc().nulls_last(), _ITEMS.id)
    ids = connection.scalars(select(_ITEMS.id).where(*where).order_by(*order).offset(skip).limit(limit)).all()
    items = sorted(load_items(connection, ids), key=lambda item: ids.index(item.id))
    return positions(RivalLoader(connection, person), items), connection.scalar(select(func.count()).where(*where)) or 0


def latest_violations(connection: Connection, person: str, skip: int, limit: int) -> tuple[list[Violation], int]:
    """A page of violations, the last to begin first, and how many there are."""
    began = item_matches.c.floor_broken_at
    where = (item_matches.c.person == person, began.is_not(None))
    query = (
        select(*item_matches.c["item_id", "offer_id"])
        .where(*where)
        .order_by(began.desc(), *item_matches.c["item_id", "offer_id"])
    )
    pairs = connection.execute(query.offset(skip).limit(limit)).all()
    items = load_items(connection, {item_id for item_id, _ in pairs})
    skus = {item.id: item.own_sku for item in items}
    found = {(one.own_sku, one.offer_id): one for one in violations(RivalLoader(connection, person), items)}
    shown = (found.get((skus.get(item_id, ""), offer_id)) for item_id, offer_id in pairs)
    return list(filter(None, shown)), connection.scalar(select(func.count()).where(*where)) or 0
