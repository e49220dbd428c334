"""What the server writes: people, and their keys, sessions and invitations."""

from sqlalchemy import Boolean, Column, Double, Integer, Table, Text, false

from pricewire.storage.tables.base import Json, Time, metadata

# The admin has a row only once something is stored in it.
people = Table(
    "people",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("login", Text, unique=True),
    Column("password_hash", Text),
    Column("time_zone", Text),
    Column("feed_token", Text, unique=True),
    Column("created_at", Time, nullable=False),
    # These two follow from the person's keys and password. Alerts go by them.
    Column("sees_all", Boolean, nullable=False, server_default=false()),
    Column("suspended", Boolean, nullable=False, server_default=false()),
)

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
    Column("person", Text, nullable=False, server_default="", index=True),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("person", Text, nullable=False, index=True),
    # Set if it began with a key. It then has only that key's scopes, and ends with it.
    Column("key_id", Text),
    Column("browser", Text, nullable=False),
    Column("created_at", Time, nullable=False),
)

invitations = Table(
    "invitations",
    metadata,
    Column("person", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("expires_at", Time, nullable=False),
)

# By the digest of the login that was tried, so that a login which exists cannot be told from one that does not.
sign_in_attempts = Table(
    "sign_in_attempts",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("attempts", Integer, nullable=False),
    Column("last_at", Time, nullable=False),
)

# Sign-in links that have been used, until they would have expired anyway.
spent_tokens = Table(
    "spent_tokens",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("expires_at", Time, nullable=False),
)
