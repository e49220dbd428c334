import asyncio
import math
import os
import sys
from datetime import date
from decimal import Decimal

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Boolean, Column, Date, Double, LargeBinary, MetaData, Table, Text, bindparam, select, text
from sqlalchemy.exc import DBAPIError

from pricewire.storage.database import Database
from pricewire.storage.engines import database_url, migrate, open_engine
from pricewire.storage.prepared import select_rows
from pricewire.storage.sql import IN_LIST, insert_missing, insert_rows, select_in, update_rows, upsert_rows
from pricewire.storage.tables import metadata
from pricewire.storage.tables.base import Id, Json, Money
from tests.support.server import make_settings

things = Table(
    "things",
    MetaData(),
    Column("id", Id, primary_key=True),
    Column("order", Text, index=True),
    Column("number", Double),
    Column("price", Money),
    Column("data", Json),
    Column("flag", Boolean),
    Column("blob", LargeBinary),
    Column("day", Date),
)
VALUES = {
    "order": ["", "null", '"%s\\\n{é,😀}', None],
    "number": [0.0, 1_800_000_000.123456, -math.inf, 5e-324, None],
    "price": [Decimal("19.90"), Decimal(0), None],
    "data": [{"a": ["\0", None]}, "text", [], None],
    "flag": [True, False, None],
    "blob": [b"", bytes(range(256)), None],
    "day": [date(2027, 1, 31), None],
}


def thing(number, shift=0):
    return {"id": number} | {name: some[(number + shift) % len(some)] for name, some in VALUES.items()}


@pytest.fixture
def url(each_empty_database, tmp_path):
    return database_url(make_settings(tmp_path, **each_empty_database))


@pytest.fixture
def connection(url):
    engine = open_engine(url, writing=True)
    with engine.begin() as opened:
        yield opened
    engine.dispose()


def test_the_migrations_give_the_declared_schema(url, connection):
    connection.rollback()
    migrate(url)

    def declared(name, kind, _parents):
        return not (kind == "table" and name.startswith("offer_search"))

    with connection.engine.connect() as fresh:
        context = MigrationContext.configure(fresh, opts={"include_name": declared})
        assert compare_metadata(context, metadata) == []


def test_no_column_counts_on_a_default_that_bulk_writes_would_skip():
    assert not [column for table in metadata.tables.values() for column in table.c if column.default or column.onupdate]


@pytest.mark.cluster
async def test_processes_that_start_at_once_all_open_the_new_database(postgres_url):
    code = (
        "import sys, sqlalchemy, pricewire.storage.engines as e; input(); e.migrate(sqlalchemy.make_url(sys.argv[1]))"
    )
    command = [sys.executable, "-c", f"import alembic.command, psycopg; print(flush=True); {code}", postgres_url]
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    processes = [await asyncio.create_subprocess_exec(*command, **pipes) for _ in range(3)]
    for process in processes:
        await process.stdout.readline()
    await asyncio.gather(*(process.communicate(b"\n") for process in processes))
    assert [process.returncode for process in processes] == [0, 0, 0]


def test_bulk_writes_keep_every_value(connection):
    def stored():
        return [row._asdict() for row in connection.execute(select(things).order_by(things.c.id))]

    things.create(connection)
    insert_rows(connection, things, [thing(number) for number in range(150)])
    insert_missing(connection, things, [thing(149, 1), thing(150), thing(150, 1)])
    assert stored() == [thing(number) for number in range(151)]
    upsert_rows(connection, things, [thing(0, 2), *(thing(number, 1) for number in range(300))])
    assert stored() == [thing(number, 1) for number in range(300)]
    update_rows(connection, things, [thing(0), *(thing(number, 2) for number in range(310))])
    update_rows(connection, things, [{"order": "x", "id": 0}])
    assert stored() == [thing(0, 2) | {"order": "x"}, *(thing(number, 2) for number in range(1, 300))]
    assert len(select_in(connection, select(things).where(things.c.id.in_(IN_LIST)), range(100, 6000))) == 200


def test_a_prepared_query_gives_what_sqlalchemy_gives(connection):
    things.create(connection)
    insert_rows(connection, things, [thing(number) for number in range(60)])
    query = (
        select(things, (things.c.id + 1).label("following"))
        .where(things.c.id.in_(IN_LIST), things.c.id.not_in([2, 3]), things.c.id != bindparam("but"))
        .where(things.c.price.is_distinct_from(Decimal(0)))
        .order_by(things.c.id)
        .limit(bindparam("limit"))
    )
    for length in (1, 1, 0, 2, 3, 5, 8, 9, 300, 3):
        parameters = {"in_list": list(range(length, 2 * length)), "but": 9, "limit": 4}
        expected = [row._asdict() for row in connection.execute(query, parameters)]
        assert [row._asdict() for row in select_rows(connection, query, **parameters)] == expected
    assert expected


async def test_a_fault_that_no_wait_mends_is_not_called_an_outage(open_bus, each_database):
    async with open_bus(**each_database) as (database, _):
        with pytest.raises(DBAPIError):
            await database.write(lambda connection: connection.execute(text("SELECT nothing FROM log")))
        if each_database:
            await database.write(things.create)
            with pytest.raises(DBAPIError, match="index row"):
                await database.write(insert_rows, things, [{"order": os.urandom(4000).hex()}])


async def test_brief_and_other_writes_keep_their_order_and_fail_alone(url):
    def store(connection, number):
        insert_rows(connection, things, [{"id": number, "order": str(len(connection.execute(select(things)).all()))}])
        if number in (2, 5):
            raise ValueError(number)

    database = Database(url)
    try:
        await database.write(things.create)
        ways = [database.write_short, database.write_short, database.write] * 2
        answers = await asyncio.gather(*(way(store, n) for n, way in enumerate(ways, 1)), return_exceptions=True)
        assert [number for number, answer in enumerate(answers, 1) if answer] == [2, 5]
        stored = await database.read_short(
            lambda connection: connection.execute(select(*things.c["id", "order"])).all()
        )
        assert sorted(stored) == [(1, "0"), (3, "1"), (4, "2"), (6, "3")]
    finally:
        await database.close()
