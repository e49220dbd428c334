"""What the scheduler writes of how each shop's pages can be read without a browser."""

from sqlalchemy import BigInteger, Column, Table, Text

from pricewire.storage.tables.base import Json, Time, metadata

# A forgotten recipe keeps its row, with a new epoch and no body, so that fetchers drop their copies.
recipes = Table(
    "recipes",
    metadata,
    Column("shop", Text, primary_key=True),
    Column("shape", Text, primary_key=True),
    Column("epoch", BigInteger, nullable=False),
    Column("version", BigInteger, nullable=False),
    Column("body", Text),
    Column("summary", Json),
    Column("learned_at", Time, nullable=False),
    Column("audited_at", Time),
)
