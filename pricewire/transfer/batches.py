"""Parting an import into batches, each of which is one request and one transaction."""

from collections.abc import Iterator, Sequence

from pricewire.core.catalogue import CatalogueItem
from pricewire.transfer.rows import ItemRow, WatchRow

# A batch must neither keep the server's other writes waiting nor pass its size limit.
_ROWS_AT_ONCE = 256
_POINTS_AT_ONCE = 10_000
_COST_OF_AN_ALERT = 2


def item_batches(rows: Sequence[ItemRow]) -> Iterator[list[CatalogueItem]]:
    return ([row.item for row in rows[start : start + _ROWS_AT_ONCE]] for start in range(0, len(rows), _ROWS_AT_ONCE))


def batches_of(rows: Sequence[WatchRow]) -> Iterator[list[WatchRow]]:
    batch: list[WatchRow] = []
    load = 0.0
    for row in rows:
        for start in range(0, max(1, len(row.history)), _POINTS_AT_ONCE):
            points = row.history[start : start + _POINTS_AT_ONCE]
            part = row.model_copy(update={"history": points}) if points else row
            batch.append(part)
            load += (_COST_OF_AN_ALERT if row.target_price else 1) / _ROWS_AT_ONCE + len(part.history) / _POINTS_AT_ONCE
            if load >= 1:
                yield batch
                batch, load = [], 0.0
    if batch:
        yield batch
