"""Content codings, as servers really send them."""

import gzip
import zlib

import brotli
import pytest

from pricewire.fetcher.http.compression import DamagedBody, decompress, zstd

PAGE = b"".join(b"<p>line %d</p>" % number for number in range(2000))
PACKED = {
    "gzip": gzip.compress(PAGE),
    "X-GZIP": gzip.compress(PAGE),
    "deflate": zlib.compress(PAGE),
    "deflate ": zlib.compress(PAGE, wbits=-15),
    "br": brotli.compress(PAGE),
    "zstd": zstd.compress(PAGE),
    "gzip, br": brotli.compress(gzip.compress(PAGE)),
    "identity,gzip": gzip.compress(PAGE),
}


@pytest.mark.parametrize("coding", PACKED)
@pytest.mark.parametrize("tail", [b"", b"\n", b"\0" * 9, b"<!-- served from the cache in 0.01 s -->"])
def test_bytes_after_the_stream_are_ignored(coding, tail):
    assert decompress(PACKED[coding] + tail, coding, len(PAGE)) == PAGE


@pytest.mark.parametrize("coding", PACKED)
def test_half_a_stream_is_no_page(coding):
    with pytest.raises(DamagedBody):
        decompress(PACKED[coding][: len(PACKED[coding]) // 2], coding, 10**6)


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", gzip.compress(PAGE[:99]) + gzip.compress(PAGE[99:]) + b"\n"),
        ("zstd", zstd.compress(PAGE[:99]) + zstd.compress(PAGE[99:])),
        ("gzip", gzip.compress(PAGE)[:-8]),
        ("gzip", PAGE),
        ("utf-8", PAGE),
    ],
    ids=["members", "frames", "no checksum", "not packed", "no coding"],
)
def test_odd_but_whole_bodies(coding, body):
    assert decompress(body, coding, 10**6) == PAGE


@pytest.mark.parametrize(
    ("coding", "pack"),
    [("gzip", gzip.compress), ("zstd", zstd.compress), ("br", lambda data: brotli.compress(data, quality=1))],
)
def test_decoding_stops_near_the_limit(coding, pack):
    assert 1000 < len(decompress(pack(b" " * 5_000_000), coding, 1000)) < 100_000


def test_a_coding_that_was_not_asked_for_is_named():
    with pytest.raises(DamagedBody, match="compress"):
        decompress(b"\x1f\x9d", "compress", 1000)
