"""Taking turns with other processes, where a write must see all the writes before it."""

from enum import IntEnum

from sqlalchemy import Connection, func, select


class Turn(IntEnum):
    """PostgreSQL's advisory locks are numbers; ours start at "pw"."""

    ALERTS = 0x7077_0A01
    FEED = 0x7077_0A02


def take_turn(connection: Connection, turn: Turn) -> None:
    """Keep the turn until this transaction ends. SQLite has one writer as it is."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(turn.value)))
