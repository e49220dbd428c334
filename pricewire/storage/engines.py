"""Connecting to SQLite or PostgreSQL, and bringing the schema up to date."""

import threading
from collections.abc import Sequence
from enum import IntEnum
from importlib.resources import files
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Engine, create_engine, event, func, inspect, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from pricewire.core.errors import PricewireError, SettingsError
from pricewire.core.settings import Settings
from pricewire.storage.prepared import execute_on_sqlite

# Both ends notice within half a minute that the other's machine has gone, so that its locks are freed.
CONNECT_OPTIONS: dict[str, Any] = {
    "connect_timeout": 5,
    "client_encoding": "utf8",
    "fallback_application_name": "pricewire",
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
SESSION_SETTINGS = {
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "idle_in_transaction_session_timeout": "60s",  # so that a frozen process does not hold its row locks for ever
    "plan_cache_mode": "force_custom_plan",  # a plan made while a table was small would scan it once it is large
    "jit": "off",
}
_OLDEST_POSTGRES = 14
_ALEMBIC = threading.Lock()  # Alembic keeps the current migration in a global


class AdvisoryLock(IntEnum):
    """PostgreSQL's advisory locks are numbers; ours start at "pw"."""

    MIGRATION = 0x7077_0001
    BUS = 0x7077_0002
    """Shared by the processes that use Kafka, or held alone by the embedded log's one writer."""
    RELAY = 0x7077_0003
    LEADER = 0x7077_0004
    ALERTS = 0x7077_0005
    FEED = 0x7077_0006
    PRODUCTS = 0x7077_0007
    SESSIONS = 0x7077_0008
    CATALOGUES = 0x7077_0009


def take_lock(connection: Connection, lock: AdvisoryLock) -> None:
    """Take a lock that other processes wait for until this transaction ends.

    SQLite, with its one writer, needs none.
    """
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(lock.value)))


def is_postgres(url: URL) -> bool:
    return url.get_backend_name() == "postgresql"


def is_cluster(settings: Settings) -> bool:
    """Whether other processes may work on the same data."""
    return settings.kafka_bootstrap is not None and is_postgres(database_url(settings))


def first_line(error: BaseException | None) -> str:
    return str(error).strip().partition("\n")[0]


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "pricewire.db"))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        raise SettingsError("PRICEWIRE_DATABASE_URL is not a URL like postgresql://user:password@host/name") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise SettingsError("PRICEWIRE_DATABASE_URL must name a PostgreSQL database or an SQLite file")
    return url


def open_engine(url: URL, *, writing: bool, pragmas: Sequence[str] = ()) -> Engine:
    """`pragmas` are for SQLite, and outrank the usual ones."""
    options: dict[str, Any] = {
        "hide_parameters": True,  # they may be secrets, and errors are logged
        "json_serializer": lambda value: orjson.dumps(value).decode(),
        "json_deserializer": orjson.loads,
    }
    return _open_postgres(url, writing, options) if is_postgres(url) else _open_sqlite(url, writing, options, pragmas)


def _open_postgres(url: URL, writing: bool, options: dict[str, Any]) -> Engine:
    isolation = "READ COMMITTED" if writing else "AUTOCOMMIT"
    connecting = {name: value for name, value in CONNECT_OPTIONS.items() if name not in url.query}
    engine = create_engine(url, isolation_level=isolation, pool_pre_ping=True, connect_args=connecting, **options)

    @event.listens_for(engine, "connect")
    def tune(driver_connection: Any, _record: object) -> None:
        driver_connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in SESSION_SETTINGS.items()))
        driver_connection.commit()

    return engine


def _open_sqlite(url: URL, writing: bool, options: dict[str, Any], pragmas: Sequence[str]) -> Engine:
    engine = create_engine(url, connect_args={"isolation_level": None, "timeout": 30}, **options)

    @event.listens_for(engine, "connect")
    def tune(driver_connection: Any, _record: object) -> None:
        cache_kib = 8_000 if writing else 2_000  # small, since the system caches the file anyway
        for pragma in ("journal_mode=WAL", "synchronous=FULL", f"cache_size=-{cache_kib}", *pragmas):
            driver_connection.execute(f"PRAGMA {pragma}")

    if writing:

        @event.listens_for(engine, "begin")
        def take_write_lock(connection: Connection) -> None:
            execute_on_sqlite(connection, "BEGIN IMMEDIATE", ())

    return engine


def migrate(url: URL) -> None:
    """Apply the migrations that the database lacks, all or none. Safe when several processes start at once."""
    reader, writer = open_engine(url, writing=False), open_engine(url, writing=True)
    try:
        # Mostly there is nothing to do, and finding that out should not wait for a busy writer.
        with reader.connect() as connection:
            if is_postgres(url) and (connection.dialect.server_version_info or (0,)) < (_OLDEST_POSTGRES,):
                raise SettingsError(f"PRICEWIRE_DATABASE_URL must name a PostgreSQL {_OLDEST_POSTGRES} or newer")
            if _is_current(connection):
                return
        with writer.begin() as connection:
            take_lock(connection, AdvisoryLock.MIGRATION)
            if not _is_current(connection):
                _upgrade(connection)
    except DBAPIError as error:
        cause = first_line(error.orig)
        raise PricewireError(f"cannot open the database {redact_url(url)} (PRICEWIRE_DATABASE_URL): {cause}") from None
    finally:
        reader.dispose()
        writer.dispose()


def _is_current(connection: Connection) -> bool:
    """Whether the schema is up to date. It goes by the migrations' file names, because Alembic is slow to import."""
    names = (file.name for file in files("pricewire.storage.migrations").joinpath("versions").iterdir())
    latest = max(name.partition("_")[0] for name in names if name[0].isdigit())
    versioned = inspect(connection).has_table("alembic_version")
    return versioned and connection.scalar(text("SELECT version_num FROM alembic_version")) == latest


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("pricewire.storage.migrations")).replace("%", "%%"))
    try:
        with _ALEMBIC:
            command.upgrade(config, "head")
    except CommandError as error:
        database = redact_url(connection.engine.url)
        raise PricewireError(f"the database {database} was written by a newer Pricewire; upgrade ({error})") from None


def redact_url(url: URL) -> str:
    return url.set(query={}).render_as_string(hide_password=True)  # the query may hold a password too
