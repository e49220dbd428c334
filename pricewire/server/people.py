"""People, and the invitations by which they join. Each function is a database job."""

import hashlib
import secrets
from functools import cache
from itertools import chain
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import ConfigDict, Field, StringConstraints, field_validator
from sqlalchemy import Connection, func, select

from pricewire.core import clock
from pricewire.core.errors import NotFound
from pricewire.core.messages.base import FrozenModel
from pricewire.core.people import ADMIN_ID
from pricewire.storage.sql import delete_in, insert_missing, update_rows, upsert_rows
from pricewire.storage.tables.offers import removals
from pricewire.storage.tables.people import api_keys, invitations, people, sessions

INVITATION_DAYS = 7
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")
]


class Person(FrozenModel):
    id: str
    name: str
    login: str | None = Field(None, description="What they sign in with. Null until they have set a password.")
    time_zone: str | None = Field(None, description="Null: that of their browser.")
    suspended: bool = Field(
        False, description="Their last key was revoked and they have no password, so no alert is sent."
    )


class PersonChange(FrozenModel):
    model_config = ConfigDict(extra="forbid")

    name: Name | None = None
    time_zone: str | None = Field(None, max_length=100, description="Such as Europe/Berlin.")

    @field_validator("time_zone")
    @classmethod
    def _require_known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in time_zones():
            raise ValueError(f"{zone!r} is not a time zone such as Europe/Berlin")
        return zone


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def digest(secret: str) -> str:
    """What is stored of a key or a link's token. Being long and random, they need no slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def add_person(connection: Connection, name: str, person_id: str | None = None) -> str:
    person_id = person_id or f"person_{secrets.token_hex(6)}"
    insert_missing(connection, people, [{"id": person_id, "name": name, "created_at": clock.now()}])
    return person_id


def get_person(connection: Connection, person_id: str) -> Person:
    if row := connection.execute(select(people).where(people.c.id == person_id)).first():
        return Person(**row._asdict())
    if person_id == ADMIN_ID:
        return Person(id=ADMIN_ID, name="Admin")
    raise NotFound(f"there is no person with the id {person_id!r}")


def list_people(connection: Connection) -> list[Person]:
    """The admin first, then the others by name."""
    others = select(people).where(people.c.id != ADMIN_ID).order_by(func.lower(people.c.name), people.c.id)
    return [get_person(connection, ADMIN_ID), *(Person(**row._asdict()) for row in connection.execute(others))]


def change_person(connection: Connection, person_id: str, change: PersonChange) -> Person:
    given = change.model_dump(exclude_unset=True, exclude=None if change.name else {"name"})
    if given:
        set_columns(connection, person_id, **given)
    return get_person(connection, person_id)


def set_columns(connection: Connection, person_id: str, /, **columns: object) -> None:
    add_person(connection, get_person(connection, person_id).name, person_id)  # the admin may have no row yet
    update_rows(connection, people, [{"id": person_id, **columns}])


def update_standing(connection: Connection, person_id: str) -> None:
    """Work out from a person's keys and password what their alerts may see, and whether they are sent at all."""
    valid = select(api_keys.c.scopes).where(api_keys.c.person == person_id, api_keys.c.revoked_at.is_(None))
    scopes = set(chain.from_iterable(connection.scalars(valid)))
    can_sign_in = person_id == ADMIN_ID or get_person(connection, person_id).login is not None
    set_columns(connection, person_id, sees_all=bool(scopes & {"admin", "site"}), suspended=not (scopes or can_sign_in))


def invite(connection: Connection, person_id: str) -> str:
    """The token of a link by which the person sets a password, or a new one. An earlier link stops working."""
    token, expires_at = secrets.token_urlsafe(24), clock.now() + INVITATION_DAYS * clock.DAY
    row = {"person": get_person(connection, person_id).id, "digest": digest(token), "expires_at": expires_at}
    upsert_rows(connection, invitations, [row])
    return token


def invited_person(connection: Connection, token: str) -> Person:
    valid = (invitations.c.digest == digest(token)) & (invitations.c.expires_at > clock.now())
    if (person_id := connection.scalar(select(invitations.c.person).where(valid))) is None:
        raise NotFound("this invitation has been used or has expired; ask the admin for a new link")
    return get_person(connection, person_id)


def feed_token(connection: Connection, person_id: str) -> str | None:
    token: str | None = connection.scalar(select(people.c.feed_token).where(people.c.id == person_id))
    return token


def feed_owner(connection: Connection, token: str) -> Person:
    owner = connection.scalar(select(people.c.id).where(people.c.feed_token == token, ~people.c.suspended))
    if owner is None:
        raise NotFound("there is no such feed; its address may have been replaced")
    return get_person(connection, owner)


def delete_account(connection: Connection, person_id: str) -> None:
    """Delete a person with their keys and sessions, once their alerts and offers have gone."""
    for table in (api_keys, sessions, invitations, removals):
        delete_in(connection, table.c.person, [person_id])
    delete_in(connection, people.c.id, [person_id])
