"""API keys. Only their digests are stored; being long and random, they need no slow hash."""

import hashlib
import secrets
from enum import StrEnum

from pydantic import AwareDatetime, ConfigDict, Field
from sqlalchemy import Connection, select, update

from pricewire.core import clock
from pricewire.core.errors import NotFound
from pricewire.core.messages.base import FrozenModel
from pricewire.storage.sql import insert_rows
from pricewire.storage.tables.keys import api_keys

_DEFAULT_RATE_LIMIT = 600.0


class KeyScope(StrEnum):
    EXTENSION = "extension"
    SUBSCRIBER = "subscriber"
    TRUSTED = "trusted"
    """May send pages from a person's browser, whose prices everyone then sees."""
    FETCHER = "fetcher"
    ADMIN = "admin"


class KeyRequest(FrozenModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")
    scopes: tuple[KeyScope, ...] = Field(min_length=1, max_length=len(KeyScope))
    rate_limit: float | None = Field(
        None, gt=0, le=1e9, description="Requests a minute. By default 600, and no limit for fetchers and admins."
    )


class KeyInfo(FrozenModel):
    id: str
    name: str
    scopes: tuple[KeyScope, ...]
    rate_limit: float | None
    created_at: AwareDatetime
    revoked_at: AwareDatetime | None = None


class NewKey(KeyInfo):
    key: str = Field(description="Shown only now.")


def digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def create_key(connection: Connection, request: KeyRequest) -> NewKey:
    key = f"pw_{secrets.token_urlsafe(32)}"
    unlimited = KeyScope.ADMIN in request.scopes or KeyScope.FETCHER in request.scopes
    row = request.model_dump(mode="json") | {
        "id": f"key_{secrets.token_hex(6)}",
        "digest": digest(key),
        "rate_limit": request.rate_limit or (None if unlimited else _DEFAULT_RATE_LIMIT),
        "created_at": clock.now(),
    }
    insert_rows(connection, api_keys, [row])
    return NewKey(**row, key=key)


def find_key(connection: Connection, key_digest: str) -> KeyInfo | None:
    valid = select(api_keys).where(api_keys.c.digest == key_digest, api_keys.c.revoked_at.is_(None))
    row = connection.execute(valid).first()
    return KeyInfo(**row._asdict()) if row else None


def list_keys(connection: Connection) -> list[KeyInfo]:
    return [KeyInfo(**row._asdict()) for row in connection.execute(select(api_keys).order_by(api_keys.c.created_at))]


def revoke_key(connection: Connection, key_id: str) -> None:
    valid = update(api_keys).where(api_keys.c.id == key_id, api_keys.c.revoked_at.is_(None))
    if not connection.execute(valid.values(revoked_at=clock.now())).rowcount:
        raise NotFound(f"there is no valid key with the id {key_id!r}")
