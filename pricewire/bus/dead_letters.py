"""Listing, retrying and dropping dead letters: the messages that a consumer could not handle."""

from pydantic import AwareDatetime
from sqlalchemy import Connection, delete, select, update

from pricewire.bus.interface import Bus
from pricewire.bus.topics import RETRY_ASKED
from pricewire.core import clock
from pricewire.core.errors import NotFound
from pricewire.core.messages.base import FrozenModel
from pricewire.storage.tables.bus import dead_letters

_SHOWN_BYTES = 4000


class DeadLetter(FrozenModel):
    id: int
    consumer: str
    topic: str
    at: AwareDatetime
    cause: str
    body: str
    """The start of the message."""


def list_dead_letters(connection: Connection, limit: int) -> list[DeadLetter]:
    rows = connection.execute(select(dead_letters).order_by(dead_letters.c.id.desc()).limit(limit))
    return [DeadLetter(**row._asdict() | {"body": row.body[:_SHOWN_BYTES].decode(errors="replace")}) for row in rows]


def ask_retry(connection: Connection, bus: Bus, letter_id: int | None) -> int:
    marking = update(dead_letters).values(retry_asked_at=clock.now()).returning(dead_letters.c.consumer)
    consumers = connection.scalars(
        marking if letter_id is None else marking.where(dead_letters.c.id == letter_id)
    ).all()
    if letter_id is not None and not consumers:
        raise NotFound(f"there is no dead letter {letter_id}")
    for consumer in set(consumers):
        bus.signal_on_commit(connection, RETRY_ASKED, consumer)
    return len(consumers)


def drop_dead_letter(connection: Connection, letter_id: int) -> None:
    if not connection.execute(delete(dead_letters).where(dead_letters.c.id == letter_id)).rowcount:
        raise NotFound(f"there is no dead letter {letter_id}")
