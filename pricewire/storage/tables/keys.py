"""What the server writes: API keys, and the dashboard's spent tokens."""

from sqlalchemy import Column, Double, Table, Text

from pricewire.storage.tables.base import Json, Time, metadata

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

# Sign-in links that have been used and sessions that have been ended, until they would have expired anyway.
spent_tokens = Table(
    "spent_tokens",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("expires_at", Time, nullable=False),
)
