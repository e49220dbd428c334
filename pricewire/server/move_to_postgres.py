"""Moving an embedded installation's data into PostgreSQL."""

from collections.abc import Callable
from pathlib import Path

from sqlalchemy import URL, Connection, Table, delete, func, select, text
from sqlalchemy.exc import DBAPIError

from pricewire.core.errors import PricewireError, SettingsError
from pricewire.core.settings import Settings
from pricewire.runtime.home import locked_home
from pricewire.storage.engines import AdvisoryLock, database_url, first_line, is_postgres, migrate, open_engine
from pricewire.storage.sql import insert_rows
from pricewire.storage.tables import bus, metadata, scheduler
from pricewire.storage.tables.people import sessions

_BATCH = 5000
# A cluster writes these merely by starting, so rows in them are nothing to lose.
_HOUSEKEEPING = (
    bus.installation,
    bus.consumer_groups,
    bus.log_positions,
    scheduler.leadership,
    scheduler.fetchers,
    sessions,
)
_ADD_TITLES = text("INSERT INTO offer_search VALUES (:id, array_to_tsvector(string_to_array(:terms, ' ')))")
Report = Callable[[str, int], object]


def move_to_postgres(settings: Settings, source_file: Path, report: Report) -> None:
    """Copy every table, all or nothing, telling `report` each one's rows. The SQLite file stays as it is."""
    target_url = database_url(settings)
    if not is_postgres(target_url):
        raise SettingsError("set PRICEWIRE_DATABASE_URL to the PostgreSQL database that the data is to go to")
    if not source_file.is_file():
        raise SettingsError(f"there is no database at {source_file}; name it with --from, or set PRICEWIRE_HOME")
    source_url = URL.create("sqlite", database=str(source_file))
    with locked_home(source_file.parent):
        migrate(source_url)
        migrate(target_url)
        # The source is opened for writing too, which keeps every other writer out of it.
        engines = [open_engine(url, writing=True) for url in (source_url, target_url)]
        try:
            with engines[0].begin() as source, engines[1].begin() as target:
                _claim(target)
                for table in metadata.sorted_tables:
                    report(table.name, _copy(table, source, target))
                    _continue_numbering(table, source, target)
                report("offer_search", _copy_search_index(source, target))
                target.execute(text("ANALYZE"))
        except DBAPIError as error:
            raise PricewireError(f"nothing was moved: {first_line(error.orig)}") from None
        finally:
            for engine in engines:
                engine.dispose()


def _claim(target: Connection) -> None:
    if not target.scalar(select(func.pg_try_advisory_xact_lock(AdvisoryLock.BUS.value))):
        raise PricewireError("Pricewire is running on the database of PRICEWIRE_DATABASE_URL; stop it first")
    for table in metadata.sorted_tables:
        if table in _HOUSEKEEPING:
            target.execute(delete(table))
        elif target.execute(select(table).limit(1)).first():
            raise PricewireError(f"the database of PRICEWIRE_DATABASE_URL is not empty: it has rows in {table.name}")


def _copy(table: Table, source: Connection, target: Connection) -> int:
    names, copied = table.c.keys(), 0
    for rows in source.execute(select(table)).partitions(_BATCH):
        insert_rows(target, table, [dict(zip(names, map(_without_nul, row), strict=True)) for row in rows])
        copied += len(rows)
    if (arrived := target.scalar(select(func.count()).select_from(table))) != copied:
        raise PricewireError(f"nothing was moved: {table.name} has {copied} rows, but {arrived} arrived")
    return copied


def _without_nul(value: object) -> object:
    return value.replace("\0", "") if isinstance(value, str) else value  # PostgreSQL's text has none


def _continue_numbering(table: Table, source: Connection, target: Connection) -> None:
    """No id is given twice, not even that of a row since deleted, such as a merged offer's."""
    if (column := table.autoincrement_column) is not None:
        given = source.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
        last = max(given or 0, source.scalar(select(func.max(column))) or 0)
        target.execute(select(func.setval(func.pg_get_serial_sequence(table.name, column.name), last + 1, False)))


def _copy_search_index(source: Connection, target: Connection) -> int:
    copied = 0
    for rows in source.execute(text("SELECT rowid AS id, terms FROM offer_search")).mappings().partitions(_BATCH):
        target.execute(_ADD_TITLES, [dict(row) for row in rows])
        copied += len(rows)
    return copied
