"""Tests start from copies of a migrated database, since migrating takes longer than most of them."""

import functools
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, create_engine, make_url, text

from pricewire.storage.engines import database_url, migrate


@functools.cache
def _migrated_sqlite():
    with tempfile.TemporaryDirectory() as folder:
        migrate(URL.create("sqlite", database=f"{folder}/blank.db"))
        return Path(folder, "blank.db").read_bytes()


def with_database(settings):
    """The settings, once their data folder has its SQLite file."""
    if not settings.database_url and not settings.home.exists():
        settings.home.mkdir(mode=0o700, parents=True)
        Path(database_url(settings).database).write_bytes(_migrated_sqlite())
    return settings


@contextmanager
def new_postgres_database(server, copy_of=None):
    name, template = f"test_{uuid.uuid4().hex}", make_url(copy_of).database if copy_of else "template1"
    engine = create_engine(server, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.execute(text(f"CREATE DATABASE {name} TEMPLATE {template}"))
    try:
        yield make_url(server).set(database=name).render_as_string(hide_password=False)
    finally:
        with engine.connect() as connection:
            connection.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))
        engine.dispose()
