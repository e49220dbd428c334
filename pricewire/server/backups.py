"""Backing the database up, and restoring it: SQLite by itself, PostgreSQL by its own tools."""

import asyncio
import os
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sqlalchemy import URL, delete, func, select
from sqlalchemy.exc import DBAPIError

from pricewire.bus import Bus
from pricewire.bus.topics import WakeUpSignal
from pricewire.core.errors import BadInput, PricewireError
from pricewire.core.settings import Settings
from pricewire.runtime.home import locked_home, prepare_home
from pricewire.storage.engines import AdvisoryLock, database_url, first_line, is_postgres, migrate, open_engine
from pricewire.storage.tables.bus import consumer_groups, installation

RESTORE_ASKED: WakeUpSignal[None] = WakeUpSignal("restore-asked")
Progress = Callable[[int, int], object]
_PAGES_AT_ONCE = 256


def back_up(settings: Settings, destination: Path, progress: Progress) -> None:
    """Write the database as it is at one moment. Servers may go on running."""
    url = database_url(settings)
    with _whole_or_not_at_all(destination) as draft:
        if url.get_backend_name() == "postgresql":
            _run_postgres_tool("pg_dump", url, "--format=custom", f"--file={draft}")
        elif Path(url.database or "").exists():
            with draft.open("rb+") as file:

                def sync_and_report(done: int, total: int) -> None:
                    os.fsync(file.fileno())  # one large sync at the end would hold up the server's
                    progress(done, total)

                _copy_sqlite(Path(url.database or ""), draft, sync_and_report)
        else:
            raise PricewireError(f"there is nothing to back up: {url.database} does not exist")


def staged_backup(settings: Settings) -> Path:
    return settings.home / "restoring.db"


def stage_backup(settings: Settings, backup: Path, progress: Progress) -> None:
    """Check an SQLite backup, and put a copy of it where `restore_staged` will find it."""
    prepare_home(settings.home)
    with _whole_or_not_at_all(staged_backup(settings)) as draft:
        try:
            _copy_sqlite(backup, draft, progress)
            with closing(sqlite3.connect(draft)) as copy:
                copy.execute("SELECT 1 FROM alembic_version, offers, history").fetchone()
                (verdict,) = copy.execute("PRAGMA quick_check").fetchone()
        except sqlite3.DatabaseError as error:
            verdict = str(error)
        if verdict != "ok":
            raise BadInput(f"{backup} is not a whole backup of an embedded Pricewire: {verdict}")
        migrate(URL.create("sqlite", database=str(draft)))


def restore_staged(settings: Settings) -> None:
    """Put the staged backup in the database's place, and keep what was there beside it."""
    staged, live = staged_backup(settings), Path(database_url(settings).database or "")
    with locked_home(settings.home):
        if not staged.exists():
            return
        if live.exists():
            with _whole_or_not_at_all(live.with_name(f"{live.name}.before-restore")) as draft:
                try:
                    _copy_sqlite(live, draft)
                except sqlite3.DatabaseError:  # damaged, which may be why it is being restored
                    live.replace(draft)
        for ending in ("-wal", "-shm"):
            live.with_name(live.name + ending).unlink(missing_ok=True)
        with restoring(database_url(settings)):
            _copy_sqlite(staged, live)
        staged.unlink()


async def restore_asked(bus: Bus) -> None:
    asked = asyncio.Event()
    with bus.listening(RESTORE_ASKED, lambda _: asked.set()):
        await asked.wait()


def restore_postgres(settings: Settings, backup: Path) -> None:
    options = ("--clean", "--if-exists", "--no-owner", "--single-transaction")
    with restoring(url := database_url(settings)):
        _run_postgres_tool("pg_restore", url, *options, str(backup.absolute()))


@contextmanager
def restoring(url: URL) -> Iterator[None]:
    """Wrap the restoring of a backup. No role may be running.

    Kafka still holds messages from after the backup, about offer ids that will now be given out again. So the restored
    database gets a new installation name, and ignores them.
    """
    engine = open_engine(url, writing=False)
    try:
        with ExitStack() as stack:
            if is_postgres(url):
                claim = select(func.pg_try_advisory_lock(AdvisoryLock.BUS.value))
                if not stack.enter_context(engine.connect()).scalar(claim):
                    raise PricewireError(
                        "Pricewire is running on the database of PRICEWIRE_DATABASE_URL; stop it first"
                    )
            yield
            migrate(url)
            with engine.begin() as connection:
                connection.execute(delete(consumer_groups))
                connection.execute(delete(installation))
    except DBAPIError as error:
        raise PricewireError(f"the database cannot be used: {first_line(error.orig)}") from None
    finally:
        engine.dispose()


@contextmanager
def _whole_or_not_at_all(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{path.name}.part")
    try:
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)  # it holds webhook secrets
        yield draft
        draft.replace(path)
    except (OSError, sqlite3.OperationalError) as error:
        raise PricewireError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from None
    finally:
        if draft.parent.is_dir():
            draft.unlink(missing_ok=True)


def _copy_sqlite(source: Path, target: Path, progress: Progress = lambda _done, _total: None) -> None:
    read_only = f"{source.absolute().as_uri()}?mode=ro"
    with closing(sqlite3.connect(read_only, uri=True)) as original, closing(sqlite3.connect(target)) as copy:
        # An open read transaction fixes a snapshot. Without it, each write elsewhere would restart the copy.
        original.execute("BEGIN")
        original.execute("SELECT count(*) FROM sqlite_master").fetchone()
        original.backup(copy, pages=_PAGES_AT_ONCE, progress=lambda _status, left, total: progress(total - left, total))
        copy.execute("PRAGMA journal_mode=DELETE")  # one file, with nothing beside it


def _run_postgres_tool(tool: str, url: URL, *arguments: str) -> None:
    # The password goes by the environment, where other users cannot list it.
    password = url.password or next(iter(url.normalized_query.get("password", ())), None)
    options = url.difference_update_query(["password"]).query
    address = URL.create("postgresql", url.username, None, url.host, url.port, url.database, options)
    command = [tool, "--no-password", f"--dbname={address}", *arguments]
    try:
        environment = os.environ | ({"PGPASSWORD": password} if password else {})
        subprocess.run(command, env=environment, check=True, capture_output=True, text=True)
    except FileNotFoundError:
        raise PricewireError(f"{tool} is not on PATH; install PostgreSQL's client programs") from None
    except subprocess.CalledProcessError as error:
        raise PricewireError(error.stderr.strip()) from None
