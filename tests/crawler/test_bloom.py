import os

import pytest

from pricewire.core.textfile import BadFile
from pricewire.crawler.bloom import BloomFilter


def urls(start, stop):
    return [f"https://shop.test/item/{number}" for number in range(start, stop)]


def test_new_urls_come_back_once_and_in_order():
    seen = BloomFilter(100)
    assert seen.add_many(["b", "a", "b", "日本\ud800"]) == ["b", "a", "日本\ud800"]
    assert seen.add_many(["a", "c"]) == ["c"]
    assert seen.add_many([]) == []
    assert (len(seen), "a" in seen, "d" in seen) == (4, True, False)


@pytest.mark.parametrize("capacity", [1, 500, 50_000])
def test_it_forgets_nothing_and_keeps_its_error_rate_as_it_grows(capacity):
    seen = BloomFilter(capacity, 0.01)
    seen.add_many(urls(0, 50_000))
    assert all(seen.contains_many(urls(0, 50_000)))
    assert 0 < sum(seen.contains_many(urls(50_000, 100_000))) < 500


def test_fifty_million_urls_fit_in_200_mb():
    assert BloomFilter(50_000_000).size_in_bytes < 200e6


def test_a_reloaded_filter_carries_on(tmp_path):
    seen = BloomFilter(100, 1e-6)
    seen.add_many(urls(0, 1000))
    seen.save(tmp_path / "seen")
    loaded = BloomFilter.load(tmp_path / "seen")
    assert (len(loaded), loaded.error_rate) == (1000, 1e-6)
    assert loaded.add_many(urls(0, 3000)) == urls(1000, 3000)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:30], "damaged"),
        (lambda data: data[:-50], "damaged"),
        (lambda data: data[:99] + b"\xff" + data[100:], "damaged"),
        (lambda data: data[:8] + b"\x02" + data[9:], "format 2"),
        (lambda data: b"", "not a saved Bloom filter"),
    ],
)
def test_a_spoilt_file_is_refused(tmp_path, spoil, cause):
    path = tmp_path / "seen"
    BloomFilter(100).save(path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(BadFile, match=cause):
        BloomFilter.load(path)


def test_a_failed_save_keeps_the_last_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    seen = BloomFilter(100)
    seen.save(tmp_path / "seen")
    seen.add_many(["a"])
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        seen.save(tmp_path / "seen")
    assert [len(BloomFilter.load(path)) for path in tmp_path.iterdir()] == [0]
