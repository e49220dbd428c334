"""Running a group of write jobs in one transaction, so that a job which fails does not fail the others."""

import asyncio
import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, IntegrityError, InterfaceError, OperationalError

from pricewire.core.errors import Unavailable
from pricewire.storage.engines import first_line

Hook = Callable[[], object]
Connect = Callable[[], AbstractContextManager[Connection]]
_CONFLICT_ATTEMPTS = 5


class RunAgain(Exception):
    """Raised by a job whose write is to be rolled back and tried again."""


def after_commit(connection: Connection, hook: Hook) -> None:
    """Call `hook` on the event loop once this write has committed, before the next write begins.

    It may not be on disk yet. Work that tells another program of it must first await `Database.on_disk`.
    """
    connection.info["after_commit"].append(hook)


@dataclass
class Write:
    job: Callable[[Connection], object]
    done: asyncio.Future[Any]
    is_short: bool
    answer: object = None
    error: Exception | None = None
    hooks: list[Hook] = field(default_factory=list)

    def run_hooks(self) -> None:
        try:
            for hook in self.hooks if self.error is None else ():
                hook()
        except Exception as error:
            self.error = error


def commit_group(connect: Connect, group: list[Write]) -> None:
    """Leaves each write with its answer or its error."""
    if len(group) > 1:
        if (error := try_commit(connect, group)) is None:
            return
        # If the connection broke, the commit may have happened, so only the callers can decide to repeat it. If the
        # database is locked, trying each job alone would wait as long again for each.
        if isinstance(error, DBAPIError) and (error.connection_invalidated or _is_locked(error)):
            for write in group:
                write.error = explained(error)
            return
    for write in group:
        for _ in range(_CONFLICT_ATTEMPTS):
            error = try_commit(connect, [write])
            if error is None or not _is_conflict(error):
                break
        write.error = explained(error) if isinstance(error, DBAPIError) else error


def try_commit(connect: Connect, group: list[Write]) -> Exception | None:
    """Commit all of the writes or, giving the reason, none."""
    try:
        with connect() as connection, connection.begin():
            for write in group:
                connection.info["after_commit"] = write.hooks = []
                write.answer = write.job(connection)
    except Exception as error:
        return error
    return None


def explained(error: DBAPIError) -> Exception:
    """`Unavailable`, if waiting may help. Otherwise the error as it is."""
    state = getattr(error.orig, "sqlstate", None) or ""
    # The drivers class these as operational errors, but retrying cannot fix a bad statement or an oversized value.
    lasting = state.startswith("54") or getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    demoted = state == "25006"  # read-only, as after a failover
    if (
        (isinstance(error, OperationalError | InterfaceError) and not lasting)
        or error.connection_invalidated
        or demoted
    ):
        return Unavailable(f"the database cannot be used: {first_line(error.orig)}")
    return error


def _is_conflict(error: Exception) -> bool:
    deadlock = getattr(getattr(error, "orig", None), "sqlstate", None) in ("40001", "40P01")
    return deadlock or isinstance(error, IntegrityError | RunAgain)


def _is_locked(error: DBAPIError) -> bool:
    return getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
