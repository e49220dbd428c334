from enum import StrEnum


class Role(StrEnum):
    """The five services. One process may play any of them, or all."""

    SCHEDULER = "scheduler"
    FETCHER = "fetcher"
    INGEST = "ingest"
    OBSERVERS = "observers"
    CRAWLER = "crawler"
