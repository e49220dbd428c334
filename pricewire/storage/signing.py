"""The installation's key for signing requests to shops."""

import secrets

from sqlalchemy import Connection, select

from pricewire.storage.sql import insert_missing
from pricewire.storage.tables.scheduler import signing_keys


def signing_secret(connection: Connection) -> str:
    """A write job, since the key is made at its first use."""
    insert_missing(connection, signing_keys, [{"id": 1, "secret": secrets.token_hex(32)}])
    return str(connection.scalar(select(signing_keys.c.secret)))
