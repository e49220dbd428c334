"""Importing watch lists with target prices, and exporting large tables, by the commands as a user runs them.

The seconds are by the clock, from the command's start to its end. What was stored or written is counted.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import closing
from pathlib import Path
from random import Random

from benchmarks.dashboard import SHOPS, fill
from benchmarks.harness import BenchmarkError, Scorecard, describe_machine, progress
from benchmarks.harness.release import RELEASED_COMMIT, python_of
from pricewire.core.settings import Settings
from pricewire.storage.engines import database_url, migrate, open_engine
from pricewire.storage.sql import insert_rows
from pricewire.storage.tables.scheduler import shops

_POINTS_PER_OFFER = 12


def timed(python: str, home: Path, *arguments: object) -> float:
    progress(f"pricewire {' '.join(map(str, arguments))}")
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PRICEWIRE_")}
    command = [python, "-P", "-m", "pricewire", *map(str, arguments)]
    began = time.perf_counter()
    done = subprocess.run(command, env=variables | {"PRICEWIRE_HOME": str(home)}, capture_output=True, check=False)
    if done.returncode:
        raise BenchmarkError(done.stderr.decode())
    return time.perf_counter() - began


def time_import(python: str, rows: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        home, file = Path(folder), Path(folder, "list.csv")
        lines = (f"http://{SHOPS[at % 10]}/products/item-{at},{10 + at % 90}.50,Item {at}\n" for at in range(rows))
        file.write_text("url,target price,name\n" + "".join(lines))
        seconds = timed(python, home, "import", file)
        with closing(sqlite3.connect(home / "pricewire.db")) as database:
            require("alerts", database.execute("SELECT count(*) FROM alerts").fetchone()[0], rows)
    return seconds


def time_exports(card: Scorecard, offers: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        migrate(url := database_url(Settings(home=home)))
        progress(f"storing {offers:,} offers")
        with open_engine(url, writing=True).begin() as connection:
            insert_rows(connection, shops, [{"name": name} for name in SHOPS])
            for first in range(1, offers + 1, 10_000):
                fill(connection, range(first, min(first + 10_000, offers + 1)), Random(first), _POINTS_PER_OFFER)
        points = offers * _POINTS_PER_OFFER
        seconds = timed(sys.executable, home, "export", home / "history.csv", "--what", "history")
        require("points", (home / "history.csv").read_bytes().count(b"\n") - 1, points)
        card.at_most(f"exporting {points:,} history points as CSV", seconds, 12, "s")
        seconds = timed(sys.executable, home, "export", home / "offers.xlsx")
        with zipfile.ZipFile(home / "offers.xlsx") as book:
            require("offers", book.read("xl/worksheets/sheet1.xml").count(b"<row ") - 1, offers)
        card.at_most(f"exporting {offers:,} offers as XLSX", seconds, 20, "s")


def require(what: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise BenchmarkError(f"there are {found:,} {what}, not {wanted:,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--offers", type=int, default=100_000)
    parser.add_argument("--beside", default=RELEASED_COMMIT, metavar="COMMIT", help="it imports the smaller list")
    options = parser.parse_args()
    print(describe_machine(), flush=True)
    card, tenth = Scorecard("Import and export"), options.rows // 10
    card.note(f"importing {tenth:,} rows, the released commit", time_import(python_of(options.beside), tenth), "s")
    card.note(f"importing {tenth:,} rows", time_import(sys.executable, tenth), "s")
    card.at_most(f"importing {options.rows:,} rows", time_import(sys.executable, options.rows), 20, "s")
    time_exports(card, options.offers)
    card.print()


if __name__ == "__main__":
    main()
