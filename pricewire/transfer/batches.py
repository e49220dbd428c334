"""Parting an import into batches, each of which is one request and one transaction.

A batch keeps the server's other writes waiting. So its size follows the time that the last one took, and a busy server,
which rests between batches, gets small ones.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from pricewire.core.catalogue import CatalogueItem
from pricewire.transfer.rows import ItemRow, WatchRow

Part = TypeVar("Part")
_SECONDS_PER_BATCH = 0.1
_FEWEST_ROWS, _MOST_ROWS = 16, 500
_POINTS_AT_ONCE = 10_000


def item_batches(rows: Sequence[ItemRow]) -> Iterator[list[CatalogueItem]]:
    return _paced((row.item for row in rows), lambda _: 1)


def batches_of(rows: Sequence[WatchRow]) -> Iterator[list[WatchRow]]:
    parts = (
        row.model_copy(update={"history": row.history[start : start + _POINTS_AT_ONCE]}) if row.history else row
        for row in rows
        for start in range(0, max(1, len(row.history)), _POINTS_AT_ONCE)
    )
    return _paced(parts, lambda row: 1 + _MOST_ROWS * len(row.history) / _POINTS_AT_ONCE)


def _paced(parts: Iterable[Part], cost: Callable[[Part], float]) -> Iterator[list[Part]]:
    """`cost` is in rows. The caller stores each batch before it asks for the next."""
    batch: list[Part] = []
    load, limit = 0.0, float(_FEWEST_ROWS)
    for part in parts:
        batch.append(part)
        if (load := load + cost(part)) >= limit:
            began = time.perf_counter()
            yield batch
            fitting = load * _SECONDS_PER_BATCH / (time.perf_counter() - began + 1e-6)
            batch, load, limit = [], 0.0, max(_FEWEST_ROWS, min(fitting, 1.25 * limit, _MOST_ROWS))
    if batch:
        yield batch
