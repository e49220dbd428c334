"""API keys. Only their digests are stored; being long and random, they need no slow hash."""

import secrets
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated

from pydantic import AwareDatetime, ConfigDict, Field
from sqlalchemy import Connection, select, true, update

from pricewire.core import clock
from pricewire.core.errors import NotFound
from pricewire.core.messages.base import FrozenModel
from pricewire.server.people import add_person, digest, get_person, update_standing
from pricewire.storage.sql import delete_in, insert_rows
from pricewire.storage.tables.people import api_keys, sessions

_DEFAULT_RATE_LIMIT = 600.0


class KeyScope(StrEnum):
    EXTENSION = "extension"
    SUBSCRIBER = "subscriber"
    TRUSTED = "trusted"
    """May send pages from a person's browser, whose prices everyone then sees."""
    SITE = "site"
    """A comparison site's: it sees every offer in search and the feed."""
    FETCHER = "fetcher"
    ADMIN = "admin"


SHOPPERS_SCOPES = (KeyScope.EXTENSION, KeyScope.SUBSCRIBER, KeyScope.SITE)
Scopes = Annotated[tuple[KeyScope, ...], Field(min_length=1, max_length=len(KeyScope))]


class KeyRequest(FrozenModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")
    scopes: Scopes
    person: str | None = Field(
        None, max_length=200, pattern=r"^\w*$", description="An id. Without one, the key is a new person."
    )
    rate_limit: float | None = Field(
        None, gt=0, le=1e9, description="Requests a minute. By default 600, and no limit for fetchers and admins."
    )


class KeyInfo(FrozenModel):
    id: str
    name: str
    person: str
    scopes: tuple[KeyScope, ...]
    rate_limit: float | None
    created_at: AwareDatetime
    revoked_at: AwareDatetime | None = None


class NewKey(KeyInfo):
    key: str = Field(description="Shown only now.")


def create_key(connection: Connection, request: KeyRequest) -> NewKey:
    key = f"pw_{secrets.token_urlsafe(32)}"
    unlimited = KeyScope.ADMIN in request.scopes or KeyScope.FETCHER in request.scopes
    key_id = f"key_{secrets.token_hex(6)}"
    person = (
        get_person(connection, request.person).id if request.person else add_person(connection, request.name, key_id)
    )
    row = request.model_dump(mode="json") | {
        "id": key_id,
        "person": person,
        "digest": digest(key),
        "rate_limit": request.rate_limit or (None if unlimited else _DEFAULT_RATE_LIMIT),
        "created_at": clock.now(),
    }
    insert_rows(connection, api_keys, [row])
    update_standing(connection, person)
    return NewKey(**row, key=key)


def find_key(connection: Connection, key_digest: str) -> KeyInfo | None:
    valid = select(api_keys).where(api_keys.c.digest == key_digest, api_keys.c.revoked_at.is_(None))
    row = connection.execute(valid).first()
    return KeyInfo(**row._asdict()) if row else None


def list_keys(connection: Connection, person: str | None = None) -> list[KeyInfo]:
    query = select(api_keys).where(true() if person is None else api_keys.c.person == person)
    return [KeyInfo(**row._asdict()) for row in connection.execute(query.order_by(api_keys.c.created_at))]


def set_scopes(connection: Connection, key_id: str, scopes: Sequence[KeyScope]) -> KeyInfo:
    return _change_key(connection, key_id, None, scopes=[scope.value for scope in scopes])


def revoke_key(connection: Connection, key_id: str, person: str | None = None) -> None:
    """With `person`, only if it is theirs."""
    _change_key(connection, key_id, person, revoked_at=clock.now())
    delete_in(connection, sessions.c.key_id, [key_id])


def _change_key(connection: Connection, key_id: str, person: str | None, **changes: object) -> KeyInfo:
    valid = update(api_keys).where(api_keys.c.id == key_id, api_keys.c.revoked_at.is_(None))
    valid = valid if person is None else valid.where(api_keys.c.person == person)
    if (row := connection.execute(valid.values(changes).returning(api_keys)).first()) is None:
        raise NotFound(f"there is no valid key with the id {key_id!r}")
    update_standing(connection, row.person)
    return KeyInfo(**row._asdict())
