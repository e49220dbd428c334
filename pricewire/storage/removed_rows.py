"""Deleting rows in a way that can be undone."""

from collections.abc import Callable
from decimal import Decimal
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete

from pricewire.storage.sql import insert_missing
from pricewire.storage.tables.base import Money

Fields = dict[str, Any]


class RemovedRows:
    """The rows that one removal has deleted, by table name, as JSON data."""

    def __init__(self, connection: Connection, by_table: dict[str, list[Fields]] | None = None) -> None:
        self.connection = connection
        self.by_table = by_table or {}

    def take(self, table: Table, *where: ColumnElement[bool]) -> list[Fields]:
        """Delete rows and keep them."""
        deleted = self.connection.execute(delete(table).where(*where).returning(table)).mappings()
        rows = [{str(name): _as_json(value) for name, value in row.items()} for row in deleted]
        if rows:
            self.by_table.setdefault(str(table.name), []).extend(rows)
        return rows

    def rows_of(self, table: Table) -> list[Fields]:
        return self.by_table.get(table.name, [])

    def put_back(self, table: Table, keep: Callable[[Fields], bool] = lambda _: True) -> list[Fields]:
        """Insert a table's rows again, except where a row with the same key has been made since."""
        rows = [_as_row(table, fields) for fields in self.rows_of(table) if keep(fields)]
        insert_missing(self.connection, table, rows)
        return rows

    def renumber(self, old_id: int, new_id: int) -> None:
        """Give an offer's rows to another: the one that has been made at the same URL since."""
        for fields in chain.from_iterable(self.by_table.values()):
            if fields.get("offer_id") == old_id:
                fields["offer_id"] = new_id


def _as_json(value: object) -> object:
    return f"{value:f}" if isinstance(value, Decimal) else value


def _as_row(table: Table, fields: Fields) -> Fields:
    return {
        name: Decimal(value) if value is not None and isinstance(table.c[name].type, Money) else value
        for name, value in fields.items()
        if name in table.c
    }
