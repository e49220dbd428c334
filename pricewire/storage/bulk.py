"""One statement for many rows, in the form that each database takes fastest.

SQLAlchemy's `executemany` spends more on a row than the database does. So SQLite gets plain tuples, many rows to a
statement, and PostgreSQL gets each column as one JSON array.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, auto
from functools import cache
from operator import itemgetter
from typing import Any

import orjson
from sqlalchemy import JSON, Column, Connection, Dialect, Double, LargeBinary, Table, TypeDecorator
from sqlalchemy.dialects import postgresql, sqlite

from pricewire.storage.prepared import execute_on_sqlite

Rows = Sequence[Mapping[str, Any]]
Convert = Callable[[Any], Any]
_SQLITE: Dialect = sqlite.dialect()
_POSTGRES: Dialect = postgresql.dialect()  # type: ignore[no-untyped-call]
# Each SQLite statement releases the GIL, and getting it back is slow. So one statement carries many rows.
_ROWS_PER_STATEMENT = (128, 16, 4, 1)


class WriteMode(IntEnum):
    INSERT = auto()
    INSERT_MISSING = auto()
    UPSERT = auto()
    UPDATE = auto()


def write_rows(connection: Connection, change: WriteMode, table: Table, rows: Rows) -> None:
    if not rows:
        return
    if len(rows) == 1 and connection.dialect.name == "sqlite":
        names, values = tuple(rows[0]), list(rows[0].values())
        for at, convert in _converters(False, table, names):
            if values[at] is not None:
                values[at] = convert(values[at])
        execute_on_sqlite(connection, _sqlite_statement(change, table, names, 1), values)
        return
    if change in (WriteMode.UPSERT, WriteMode.UPDATE):
        key = itemgetter(*(column.name for column in table.primary_key))
        # A statement may change a row only once, so the last one wins.
        rows = list({key(row): row for row in rows}.values())
    write_columns(connection, change, table, {name: list(map(itemgetter(name), rows)) for name in rows[0]})


def write_columns(connection: Connection, change: WriteMode, table: Table, values: Mapping[str, list[Any]]) -> None:
    """The same for rows given as a list for each column, with no key twice."""
    names, columns = tuple(values), list(values.values())
    if not columns[0]:
        return
    on_postgres = connection.dialect.name == "postgresql"
    for at, convert in _converters(on_postgres, table, names):
        columns[at] = [None if value is None else convert(value) for value in columns[at]]
    if on_postgres:
        arrays = tuple(_json_array(table.c[name], column) for name, column in zip(names, columns, strict=True))
        connection.exec_driver_sql(_postgres_statement(change, table, names), arrays)
        return
    remaining, left = zip(*columns, strict=True), len(columns[0])
    for size in _ROWS_PER_STATEMENT:
        statements, left = divmod(left, size)
        for _ in range(statements):
            arguments = tuple(itertools.chain(*itertools.islice(remaining, size)))
            execute_on_sqlite(connection, _sqlite_statement(change, table, names, size), arguments)


@cache
def _converters(on_postgres: bool, table: Table, names: tuple[str, ...]) -> list[tuple[int, Convert]]:
    found = ((at, _converter(on_postgres, table.c[name])) for at, name in enumerate(names))
    return [(at, convert) for at, convert in found if convert]


def _converter(on_postgres: bool, column: Column[Any]) -> Convert | None:
    kind = column.type
    if isinstance(kind, JSON):
        return lambda value: orjson.dumps(value).decode()
    if isinstance(kind, TypeDecorator):
        return lambda value: kind.process_bind_param(value, _POSTGRES if on_postgres else _SQLITE)
    if isinstance(kind, LargeBinary):
        return (lambda value: value.hex()) if on_postgres else None
    return None if on_postgres else kind.dialect_impl(_SQLITE).bind_processor(_SQLITE)


def _json_array(column: Column[Any], values: list[Any]) -> str:
    if isinstance(column.type, Double) and not math.isfinite(sum(filter(None, values))):
        values = [value and str(value) for value in values]  # JSON has no infinity
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY).decode()


@cache
def _sqlite_statement(change: WriteMode, table: Table, names: tuple[str, ...], size: int) -> str:
    values = "VALUES " + ", ".join([f"({', '.join('?' * len(names))})"] * size)
    given = {name: f"given.column{at}" for at, name in enumerate(names, 1)}
    return _statement(change, table, given, f"({values}) AS given", values)


@cache
def _postgres_statement(change: WriteMode, table: Table, names: tuple[str, ...]) -> str:
    arrays = ", ".join(["json_array_elements_text(%s::json)"] * len(names))
    source = f"ROWS FROM ({arrays}) AS given({', '.join(f'c{at}' for at in range(len(names)))})"
    given = {name: _typed(f"given.c{at}", table.c[name]) for at, name in enumerate(names)}
    return _statement(change, table, given, source, f"SELECT {', '.join(given.values())} FROM {source}")


def _typed(text: str, column: Column[Any]) -> str:
    if isinstance(column.type, LargeBinary):
        return f"decode({text}, 'hex')"
    return f"{text}::{column.type.compile(_POSTGRES)}"


def _statement(change: WriteMode, table: Table, given: Mapping[str, str], source: str, rows: str) -> str:
    """`given` has each column's expression over the table `source`; `rows` is a query for all of them."""
    keys = [column.name for column in table.primary_key]
    changing = [name for name in given if name not in keys]
    if change is WriteMode.UPDATE:
        changes = ", ".join(f'"{name}" = {given[name]}' for name in changing)
        match = " AND ".join(f'"{table.name}"."{name}" = {given[name]}' for name in keys)
        return f'UPDATE "{table.name}" SET {changes} FROM {source} WHERE {match}'
    insert = f'INSERT INTO "{table.name}" ({_listed(list(given))}) {rows}'
    if change is WriteMode.INSERT:
        return insert
    if change is WriteMode.INSERT_MISSING or not changing:
        return f"{insert} ON CONFLICT DO NOTHING"
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in changing)
    return f"{insert} ON CONFLICT ({_listed(keys)}) DO UPDATE SET {changes}"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
