"""What the server writes: API keys."""

from sqlalchemy import Column, Double, Table, Text

from pricewire.core.tables.base import Json, Time, metadata

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("scopes", Json, nullable=False),
    Column("rate_limit", Double),
    Column("created_at", Time, nullable=False),
    Column("revoked_at", Time),
)
