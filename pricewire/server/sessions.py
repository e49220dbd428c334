"""The dashboard's sessions, as they are stored. Each function is a database job."""

import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select

from pricewire.core import clock
from pricewire.core.people import ADMIN_ID
from pricewire.server.access import Caller
from pricewire.server.keys import KeyScope
from pricewire.server.people import Person, get_person
from pricewire.storage.sql import insert_rows
from pricewire.storage.tables.people import api_keys, sessions

SESSION_SECONDS = 30 * clock.DAY
_MAX_SESSIONS = 50


@dataclass(frozen=True)
class Session:
    id: str
    person: Person
    caller: Caller
    began_with_key: bool
    """Then it may not make keys or set a password: those would outlast the key's revocation."""


class SessionInfo(NamedTuple):
    id: str
    browser: str
    created_at: datetime


def begin_session(connection: Connection, cookie_digest: str, person_id: str, key_id: str | None, browser: str) -> None:
    now = clock.now()
    newest = select(sessions.c.id).where(sessions.c.person == person_id).order_by(sessions.c.created_at.desc())
    surplus = sessions.c.id.in_(newest.offset(_MAX_SESSIONS - 1).correlate(None))
    connection.execute(delete(sessions).where(surplus | (sessions.c.created_at < now - SESSION_SECONDS)))
    row = {"id": secrets.token_hex(8), "digest": cookie_digest, "person": person_id, "key_id": key_id}
    insert_rows(connection, sessions, [row | {"browser": browser, "created_at": now}])


def find_session(connection: Connection, cookie_digest: str) -> Session | None:
    query = select(sessions, api_keys.c.scopes).outerjoin(api_keys, api_keys.c.id == sessions.c.key_id)
    row = connection.execute(query.where(sessions.c.digest == cookie_digest, _is_live())).first()
    if row is None:
        return None
    person = get_person(connection, row.person)
    scopes = row.scopes or [KeyScope.ADMIN if person.id == ADMIN_ID else KeyScope.EXTENSION]
    caller = Caller(row.key_id or person.id, person.name, frozenset(map(KeyScope, scopes)), person.id)
    return Session(row.id, person, caller, began_with_key=row.key_id is not None)


def list_sessions(connection: Connection, person_id: str) -> list[SessionInfo]:
    query = select(sessions).where(sessions.c.person == person_id, _is_live()).order_by(sessions.c.created_at.desc())
    return [
        SessionInfo(row.id, row.browser, clock.to_datetime(float(row.created_at))) for row in connection.execute(query)
    ]


def end_sessions(connection: Connection, person_id: str, *, only: str | None = None, but: str | None = None) -> int:
    """End all of a person's sessions, or one, or all but one. Returns how many ended."""
    chosen = sessions.c.id == only if only else sessions.c.id != (but or "")
    return connection.execute(delete(sessions).where(sessions.c.person == person_id, chosen)).rowcount


def _is_live() -> ColumnElement[bool]:
    return sessions.c.created_at > clock.now() - SESSION_SECONDS
