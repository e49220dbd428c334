"""Counts for each family of URLs, read as a transaction needs them and written at its end."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from pricewire.storage.sql import upsert_rows
from pricewire.storage.tables.crawler import crawl_tallies as tallies

_MAX_NAME_LENGTH = 1000
_ONE = select(tallies.c.pages, tallies.c.reward).where(
    tallies.c.crawl_id == bindparam("crawl"), tallies.c.family == bindparam("name")
)


@dataclass
class FamilyCount:
    pages: int = 0
    reward: float = 0.0


class UrlFamilyCounts:
    def __init__(self, connection: Connection, crawl_id: int) -> None:
        self._connection = connection
        self._crawl_id = crawl_id
        self._loaded: dict[str, FamilyCount] = {}

    def __getitem__(self, family: str) -> FamilyCount:
        family = family[:_MAX_NAME_LENGTH]
        if family not in self._loaded:
            row = self._connection.execute(_ONE, {"crawl": self._crawl_id, "name": family}).one_or_none()
            self._loaded[family] = FamilyCount(*row or ())
        return self._loaded[family]

    def save(self) -> None:
        rows = [
            {"crawl_id": self._crawl_id, "family": family, "pages": tally.pages, "reward": tally.reward}
            for family, tally in self._loaded.items()
            if tally.pages
        ]
        upsert_rows(self._connection, tallies, rows)
