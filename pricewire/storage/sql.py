"""Reading and writing many rows at once, alike on SQLite and PostgreSQL. Rows of one call have the same keys."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any, TypeVar

from sqlalchemy import ARRAY, BinaryExpression, Column, Connection, Executable, Row, Table, any_, bindparam, delete
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.sql import operators, visitors

from pricewire.storage.bulk import Rows, WriteMode, write_rows
from pricewire.storage.prepared import select_rows

Item = TypeVar("Item")
# Both databases limit the parameters of a statement.
_MAX_LIST_SIZE = 5000
_MAX_PLAIN_LIST_LENGTH = 40


def chunks(items: Collection[Item], size: int = _MAX_LIST_SIZE) -> Iterator[list[Item]]:
    listed = list(items)
    for start in range(0, len(listed), size):
        yield listed[start : start + size]


def select_in(
    connection: Connection, query: Executable, values: Collection[Any], **parameters: Any
) -> list[Row[*tuple[Any, ...]]]:
    """Run a query that has `column.in_(IN_LIST)` in it, with `values` for that list, however many they are."""
    if len(values) <= _MAX_PLAIN_LIST_LENGTH:
        return select_rows(connection, query, in_list=list(values), **parameters) if values else []
    if connection.dialect.name == "postgresql":
        query = _with_array(query)
    return [row for chunk in chunks(values) for row in select_rows(connection, query, in_list=chunk, **parameters)]


IN_LIST: Any = bindparam("in_list", expanding=True)


def insert_rows(connection: Connection, table: Table, rows: Rows) -> None:
    write_rows(connection, WriteMode.INSERT, table, rows)


def insert_missing(connection: Connection, table: Table, rows: Rows) -> None:
    """Insert the rows whose keys are new, and leave the others as they are."""
    write_rows(connection, WriteMode.INSERT_MISSING, table, rows)


def upsert_rows(connection: Connection, table: Table, rows: Rows) -> None:
    """Insert the rows, or where the primary key exists, set the given columns."""
    write_rows(connection, WriteMode.UPSERT, table, rows)


def update_rows(connection: Connection, table: Table, rows: Rows) -> None:
    """Set the given columns in the rows that have the given primary keys."""
    write_rows(connection, WriteMode.UPDATE, table, rows)


def delete_in(connection: Connection, column: Column[Any], values: Collection[Any]) -> None:
    """Delete the rows of the column's table in which it has one of the values."""
    for chunk in chunks(values):
        connection.execute(delete(column.table).where(column.in_(chunk)))


def dialect_insert(dialect: str, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can say what to do on a conflict."""
    return postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)


@lru_cache(maxsize=256)
def _with_array(query: Any) -> Any:
    """The query with `= ANY(array)` for `IN (list)`: psycopg parses a statement of many parameters anew each time."""

    def replace(element: Any, **_: Any) -> Any:
        if isinstance(element, BinaryExpression) and getattr(element.right, "key", None) == IN_LIST.key:
            found = element.left == any_(bindparam(IN_LIST.key, type_=ARRAY(element.left.type)))
            return found if element.operator is operators.in_op else ~found
        return None

    return visitors.replacement_traverse(query, {}, replace)
