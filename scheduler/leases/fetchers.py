"""The register of fetchers."""

from pydantic import AwareDatetime
from sqlalchemy import Connection, delete, func, select, update

from pricewire.core import clock
from pricewire.core.control import Directive, Heartbeat
from pricewire.core.errors import NotFound
from pricewire.core.messages.base import FrozenModel
from pricewire.storage.sql import insert_rows
from pricewire.storage.tables.scheduler import fetchers

_FORGOTTEN_AFTER = clock.HOUR


class FetcherInfo(FrozenModel):
    name: str
    alive: bool
    directive: Directive
    started_at: AwareDatetime
    seen_at: AwareDatetime
    capacity: int
    has_browser: bool
    leased: int
    finished: int


def record_heartbeat(connection: Connection, beat: Heartbeat, now: float) -> Directive:
    news = beat.model_dump(include={"capacity", "has_browser", "finished"}) | {
        "leased": len(beat.tokens),
        "seen_at": now,
    }
    known = update(fetchers).where(fetchers.c.name == beat.fetcher).values(news)
    if directive := connection.scalar(known.returning(fetchers.c.directive)):
        if directive == Directive.STOP and not beat.tokens:  # so that it may be started again under its name
            connection.execute(delete(fetchers).where(fetchers.c.name == beat.fetcher))
        return Directive(directive)
    connection.execute(delete(fetchers).where(func.abs(now - fetchers.c.seen_at) > _FORGOTTEN_AFTER))
    insert_rows(connection, fetchers, [news | {"name": beat.fetcher, "started_at": now}])
    return Directive.RUN


def direct_fetcher(connection: Connection, name: str, directive: Directive) -> None:
    """Store a directive for a fetcher, which gets it in the reply to its next heartbeat."""
    if not connection.execute(update(fetchers).where(fetchers.c.name == name).values(directive=directive)).rowcount:
        raise NotFound(f"there is no fetcher named {name!r}")


def list_fetchers(connection: Connection, alive_after: float) -> list[FetcherInfo]:
    rows = connection.execute(select(fetchers).order_by(fetchers.c.name))
    latest = clock.now() + clock.SKEW
    return [FetcherInfo(**row._asdict(), alive=alive_after <= row.seen_at <= latest) for row in rows]
