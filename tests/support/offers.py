"""Offers put straight into the database, for tests that run no scheduler."""

from sqlalchemy import insert

from pricewire.core.urls import shop_of
from pricewire.scheduler.offers.lists import LABELS
from pricewire.storage.tables.offers import list_entries, offers
from pricewire.storage.tables.scheduler import offer_plans


def add_offer(connection, url, people=("admin",), **columns):
    """Returns its id. `columns` are those of its plan, and of its entry in each person's list."""
    offer_id = connection.scalar(insert(offers).values(url=url, shop=shop_of(url), created_at=0).returning(offers.c.id))
    labels = {name: columns.pop(name) for name in LABELS if name in columns}
    connection.execute(insert(offer_plans).values(offer_id=offer_id, shop=shop_of(url), **columns))
    for person in people:
        connection.execute(insert(list_entries).values(person=person, offer_id=offer_id, added_at=0, **labels))
    return offer_id
