"""All that is one person's, for them to take away."""

from typing import Any

from sqlalchemy import Connection

from pricewire.observers import api as observers
from pricewire.server.keys import list_keys
from pricewire.server.people import get_person
from pricewire.transfer.exports import OFFER_COLUMNS, offer_rows

_EVERYTHING = 2**31 - 1


def export_own_data(connection: Connection, person_id: str) -> dict[str, Any]:
    """Their account, keys, offers, catalogue, alerts and messages, without passwords or other secrets."""
    return {
        "person": get_person(connection, person_id),
        "keys": list_keys(connection, person_id),
        "offers": [{name: row[name] for name in OFFER_COLUMNS} for row in offer_rows(connection, None, person_id)],
        "catalogue": [
            item
            for page in observers.item_pages(connection, person_id)
            for item in observers.shown_items(connection, page)
        ],
        "competitors": list(observers.competitor_urls(connection, person_id).values()),
        "default_targets": [one.address for one in observers.list_targets(connection, person_id, None)],
        "alerts": observers.list_alerts(connection, person_id, limit=_EVERYTHING),
        "notifications": observers.list_notifications(connection, person_id, 0, _EVERYTHING),
    }
