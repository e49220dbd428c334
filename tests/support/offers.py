"""Offers put straight into the database, for tests that run no scheduler."""

from sqlalchemy import insert

from pricewire.core.urls import shop_of
from pricewire.storage.tables.offers import offer_labels, offers
from pricewire.storage.tables.scheduler import offer_plans


def add_offer(connection, url, **columns):
    """Returns its id. `columns` are those of its plan and its labels."""
    offer_id = connection.scalar(insert(offers).values(url=url, shop=shop_of(url), created_at=0).returning(offers.c.id))
    labels = {name: columns.pop(name) for name in list(columns) if name in offer_labels.c}
    connection.execute(insert(offer_plans).values(offer_id=offer_id, shop=shop_of(url), **columns))
    connection.execute(insert(offer_labels).values(offer_id=offer_id, **labels))
    return offer_id
