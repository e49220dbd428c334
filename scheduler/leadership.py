"""Which scheduler leads."""

from sqlalchemy import Connection, select

from pricewire.core import clock
from pricewire.core.sql import upsert_rows
from pricewire.core.tables.scheduler import leadership


def begin_epoch(connection: Connection, address: str | None) -> int:
    """Start an epoch above all before it, those of a database that was since restored from a backup too."""
    epoch = max((connection.scalar(select(leadership.c.epoch)) or 0) + 1, int(clock.now()))
    upsert_rows(connection, leadership, [{"id": 1, "epoch": epoch, "address": address}])
    return epoch
