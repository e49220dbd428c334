"""Queries that are kept as constants, run on SQLite's own cursor.

A view runs some fifty small statements, and SQLAlchemy spends four times as long on each as SQLite does.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Dialect, Executable, Row, Select
from sqlalchemy.exc import DBAPIError

Convert = Callable[[Any], Any]
_MAX_LIST_LENGTH = 256


class _Placeholder(NamedTuple):
    at: int
    parameter: str
    item: int | None
    """Which of the parameter's values it takes, if that is a list."""
    convert: Convert | None


class _PreparedQuery:
    """A query's SQL for lists of certain lengths."""

    def __init__(self, query: Select[*tuple[Any, ...]], dialect: Dialect, example: Mapping[str, Any]) -> None:
        compiled = query.compile(dialect=dialect)
        expanded = compiled.construct_expanded_state(example)
        places = {name: (of, at) for of, names in expanded.parameter_expansion.items() for at, name in enumerate(names)}
        self._sql = expanded.statement
        self._given: list[_Placeholder] = []
        self._defaults: list[Any] = []
        for at, name in enumerate(expanded.positiontup or ()):
            parameter, index = places.get(name, (name, None))
            convert = compiled.binds[parameter].type.dialect_impl(dialect).bind_processor(dialect)
            if parameter in example:
                self._given.append(_Placeholder(at, parameter, index, convert))
            default = expanded.parameters[name]
            self._defaults.append(convert(default) if convert else default)
        converters = (one.type.dialect_impl(dialect).result_processor(dialect, None) for one in query.selected_columns)
        self._converters = [(at, convert) for at, convert in enumerate(converters) if convert]
        self._row_type: Any = None

    def run(self, connection: Connection, parameters: Mapping[str, Any]) -> list[Any]:
        arguments = self._defaults.copy()
        for at, parameter, index, convert in self._given:
            value = parameters[parameter]
            if index is not None:
                value = value[index if index < len(value) else 0]
            arguments[at] = convert(value) if convert else value
        cursor, rows = execute_on_sqlite(connection, self._sql, arguments)
        if self._row_type is None:
            self._row_type = namedtuple("Row", [column[0] for column in cursor.description], rename=True)  # type: ignore[misc]
        return list(map(self._row_type._make, map(self._converted, rows) if self._converters else rows))

    def _converted(self, row: Sequence[Any]) -> list[Any]:
        values = list(row)
        for at, convert in self._converters:
            if values[at] is not None:
                values[at] = convert(values[at])
        return values


_PREPARED: WeakKeyDictionary[Executable, dict[tuple[object, ...], _PreparedQuery]] = WeakKeyDictionary()


def select_rows(connection: Connection, query: Executable, **parameters: Any) -> list[Row[*tuple[Any, ...]]]:
    """As `connection.execute(query, parameters).all()`. The rows may be named tuples."""
    if (known := _PREPARED.get(query)) is None:
        if isinstance(query, Select):
            _PREPARED[query] = {}  # preparing would not pay for a query that is built anew for each call
    elif connection.dialect.name == "sqlite":
        # A list is padded to a power of two with its first item, so that few statements serve all lengths.
        lengths = [len(one) and 1 << (len(one) - 1).bit_length() for one in parameters.values() if type(one) is list]
        if prepared := known.get(key := (*parameters, *lengths)):
            return prepared.run(connection, parameters)
        if max(lengths, default=0) <= _MAX_LIST_LENGTH:
            padded = iter(lengths)
            example = {name: one[:1] * next(padded) if type(one) is list else one for name, one in parameters.items()}
            known[key] = _PreparedQuery(cast(Select[*tuple[Any, ...]], query), connection.dialect, example)
            return known[key].run(connection, parameters)
    return list(connection.execute(query, parameters).all())


def select_value(connection: Connection, query: Executable, **parameters: Any) -> Any:
    """As `connection.scalar(query, parameters)`."""
    rows = select_rows(connection, query, **parameters)
    return rows[0][0] if rows else None


def execute_on_sqlite(connection: Connection, sql: str, arguments: Sequence[Any]) -> tuple[sqlite3.Cursor, list[Any]]:
    """The cursor and its rows. Errors are raised as SQLAlchemy's."""
    try:
        cursor: Any = connection.connection.dbapi_connection.execute(sql, arguments)  # type: ignore[union-attr]
        return cursor, cursor.fetchall()
    except sqlite3.Error as error:
        raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error
