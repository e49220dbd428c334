"""Connecting to SQLite or PostgreSQL, and bringing the schema up to date."""

from importlib.resources import files
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from pricewire.core.errors import PricewireError, SettingsError
from pricewire.core.settings import Settings

# PostgreSQL's advisory locks are numbers; ours start at "pw".
MIGRATION_LOCK = 0x7077_0001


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


def open_engine(url: URL, *, writing: bool) -> Engine:
    options: dict[str, Any] = {
        "hide_parameters": True,  # they may be secrets, and errors are logged
        "json_serializer": lambda value: orjson.dumps(value).decode(),
        "json_deserializer": orjson.loads,
    }
    if url.get_backend_name() != "sqlite":
        isolation = "READ COMMITTED" if writing else "AUTOCOMMIT"
        connecting = {"connect_timeout": 5, "client_encoding": "utf8"}
        return create_engine(url, isolation_level=isolation, pool_pre_ping=True, connect_args=connecting, **options)
    engine = create_engine(url, connect_args={"isolation_level": None, "timeout": 30}, **options)

    @event.listens_for(engine, "connect")
    def tune(driver_connection: Any, _record: object) -> None:
        cache_kib = 64_000 if writing else 8_000
        for pragma in ("journal_mode=WAL", "synchronous=FULL", f"cache_size=-{cache_kib}", "wal_autocheckpoint=8000"):
            driver_connection.execute(f"PRAGMA {pragma}")

    if writing:

        @event.listens_for(engine, "begin")
        def take_write_lock(connection: Connection) -> None:
            connection.exec_driver_sql("BEGIN IMMEDIATE")

    return engine


def migrate(url: URL) -> None:
    """Apply the migrations that the database lacks, all or none. Safe when several processes start at once."""
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", str(files("pricewire.migrations")).replace("%", "%%"))
    engine = open_engine(url, writing=True)
    try:
        with engine.begin() as connection:
            if connection.dialect.name == "postgresql":
                connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except DBAPIError as error:
        raise PricewireError(f"cannot open the database {url}: {str(error.orig).strip()}") from None
    except CommandError as error:
        raise PricewireError(f"the database {url} was written by a newer Pricewire; upgrade ({error})") from None
    finally:
        engine.dispose()
