from itertools import count

import pytest

from pricewire.transfer.batches import batches_of
from pricewire.transfer.rows import WatchRow

ROWS = [WatchRow(line=line, url=f"https://shop.test/{line}") for line in range(1, 3001)]


@pytest.mark.parametrize(("seconds", "largest"), [(0.001, 500), (1.0, 16)])
def test_batches_grow_only_while_the_server_stores_them_quickly(monkeypatch, seconds, largest):
    monkeypatch.setattr("time.perf_counter", count(step=seconds).__next__)
    batches = list(batches_of(ROWS))
    assert [row for batch in batches for row in batch] == ROWS
    assert max(map(len, batches)) == largest
