"""The schema's registry and column types."""

from decimal import Decimal

from sqlalchemy import JSON, BigInteger, Dialect, Double, Index, Integer, MetaData, Text, TypeDecorator, text

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# SQLite numbers rows by itself only for a column that is spelt INTEGER.
Id = BigInteger().with_variant(Integer, "sqlite")
Time = Double
"""Seconds since the epoch."""
Json = JSON(none_as_null=True)


class Money(TypeDecorator[Decimal]):
    """Kept as text, because SQLite would round a number to a float."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: Dialect) -> str | None:
        return None if value is None else f"{value:f}"

    def process_result_value(self, value: str | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value)


def partial_index(name: str, condition: str, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=text(condition), postgresql_where=text(condition))
