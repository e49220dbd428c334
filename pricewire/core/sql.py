"""Reading and writing many rows at once, alike on SQLite and PostgreSQL. Rows of one call have the same keys."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable, Row, Table, bindparam, insert, update
from sqlalchemy.dialects import postgresql, sqlite

Item = TypeVar("Item")
Rows = Sequence[Mapping[str, Any]]
# Both databases limit the parameters of a statement.
_LARGEST_LIST = 5000


def chunks(items: Collection[Item], size: int = _LARGEST_LIST) -> Iterator[list[Item]]:
    listed = list(items)
    for start in range(0, len(listed), size):
        yield listed[start : start + size]


def select_among(connection: Connection, query: Executable, values: Collection[Any]) -> list[Row[*tuple[Any, ...]]]:
    """Run a query that has `column.in_(AMONG)` in it, for any number of values."""
    return [row for chunk in chunks(values) for row in connection.execute(query, {"among": chunk}).all()]


AMONG: Any = bindparam("among", expanding=True)


def insert_rows(connection: Connection, table: Table, rows: Rows) -> None:
    if rows:
        connection.execute(insert(table).inline(), rows)


def insert_missing(connection: Connection, table: Table, rows: Rows) -> None:
    """Insert the rows whose keys are new, and leave the others as they are."""
    if rows:
        connection.execute(_upsert(connection.dialect.name, table, ()), rows)


def upsert_rows(connection: Connection, table: Table, rows: Rows) -> None:
    """Insert the rows, or where the primary key exists, set the given columns."""
    if rows:
        names = tuple(name for name in rows[0] if not table.c[name].primary_key)
        connection.execute(_upsert(connection.dialect.name, table, names), rows)


def update_rows(connection: Connection, table: Table, rows: Rows) -> None:
    """Set the given columns in the rows that have the given primary keys. The table's key is one column."""
    if rows:
        (key,) = table.primary_key
        keyed = [{("row_key" if name == key.name else name): value for name, value in row.items()} for row in rows]
        connection.execute(update(table).where(key == bindparam("row_key")), keyed)


def dialect_insert(dialect: str, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can say what to do on a conflict."""
    return postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)


@cache
def _upsert(dialect: str, table: Table, changing: tuple[str, ...]) -> Executable:
    statement = dialect_insert(dialect, table).inline()
    if not changing:
        return statement.on_conflict_do_nothing()
    changes = {name: statement.excluded[name] for name in changing}
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)
