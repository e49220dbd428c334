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
    parameter: str
    at: int | None
    """Into the parameter, if that is a list."""
    default: Any
    convert: Convert | None


class _PreparedQuery:
    """A query's SQL for lists of certain lengths."""

    def __init__(self, query: Select[*tuple[Any, ...]], dialect: Dialect, example: Mapping[str, Any]) -> None:
        compiled = query.compile(dialect=dialect)
        expanded = compiled.construct_expanded_state(example)
        places = {name: (of, at) for of, names in expanded.parameter_expansion.items() for at, name in enumerate(names)}
        self._sql, self._placeholders = expanded.statement, []
        for name in expanded.positiontup or ():
            parameter, index = places.get(name, (name, None))
            convert = compiled.binds[parameter].type.dialect_impl(dialect).bind_processor(dialect)
            default = None if parameter in example else expanded.parameters[name]
            self._placeholders.append(_Placeholder(parameter, index, default, convert))
        converters = (one.type.dialect_impl(dialect).result_processor(dialect, None) for one in query.selected_columns)
        self._converters = [(at, convert) for at, convert in enumerate(converters) if convert]
        self._row_type: Any = None

    def run(self, connection: Connection, parameters: Mapping[str, Any]) -> list[Any]:
        arguments = []
        for parameter, index, value, convert in self._placeholders:
            if parameter in parameters:
                value = parameters[parameter]
                value = value if index is None else value[index if index < len(value) else 0]
            arguments.append(convert(value) if convert else value)
        description, rows = execute_on_sqlite(connection, self._sql, arguments)
        if self._row_type is None:
            self._row_type = namedtuple("Row", [column[0] for column in description], rename=True)  # type: ignore[misc]
        return [self._row_type._make(self._converted(row) if self._converters else row) for row in rows]

    def _converted(self, row: Sequence[Any]) -> list[Any]:
        values = list(row)
        for at, convert in self._converters:
            values[at] = convert(values[at])
        return values


_PREPARED: WeakKeyDictionary[Executable, dict[tuple[object, ...], _PreparedQuery]] = WeakKeyDictionary()


def select_rows(connection: Connection, query: Executable, **parameters: Any) -> list[Row[*tuple[Any, ...]]]:
    """As `connection.execute(query, parameters).all()`. The rows may be named tuples."""
    # A list is padded to a power of two with its first item, so that few statements serve all lengths.
    lengths = {
        name: len(value) and 1 << (len(value) - 1).bit_length()
        for name, value in parameters.items()
        if type(value) is list
    }
    is_plain = isinstance(query, Select) and max(lengths.values(), default=0) <= _MAX_LIST_LENGTH
    if is_plain and connection.dialect.name == "sqlite":
        if (known := _PREPARED.get(query)) is not None:
            if (key := (*parameters, *lengths.values())) not in known:
                example = parameters | {name: parameters[name][:1] * length for name, length in lengths.items()}
                known[key] = _PreparedQuery(cast(Select[*tuple[Any, ...]], query), connection.dialect, example)
            return known[key].run(connection, parameters)
        _PREPARED[query] = {}  # preparing would not pay for a query that is built anew for each call
    return list(connection.execute(query, parameters).all())


def select_value(connection: Connection, query: Executable, **parameters: Any) -> Any:
    """As `connection.scalar(query, parameters)`."""
    rows = select_rows(connection, query, **parameters)
    return rows[0][0] if rows else None


def execute_on_sqlite(connection: Connection, sql: str, arguments: Sequence[Any]) -> tuple[Any, list[Any]]:
    """The cursor's description and its rows. Errors are raised as SQLAlchemy's."""
    try:
        cursor = cast(sqlite3.Connection, connection.connection.driver_connection).execute(sql, arguments)
        return cursor.description, cursor.fetchall()
    except sqlite3.Error as error:
        raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error
