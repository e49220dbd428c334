from enum import StrEnum


class Role(StrEnum):
    """The five services. One process may run any of them, or all."""

    SCHEDULER = "scheduler"
    FETCHER = "fetcher"
    INGEST = "ingest"
    OBSERVERS = "observers"
    CRAWLER = "crawler"
