"""The tables, in a module per owner. Any service may read any of them; only the owner writes."""

from pricewire.storage.tables import (
    alerts,
    bus,
    catalogue,
    crawler,
    ingest,
    offers,
    people,
    products,
    recipes,
    scheduler,
)
from pricewire.storage.tables.base import metadata

__all__ = [
    "alerts",
    "bus",
    "catalogue",
    "crawler",
    "ingest",
    "metadata",
    "offers",
    "people",
    "products",
    "recipes",
    "scheduler",
]
