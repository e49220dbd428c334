"""The URLs that a crawl has seen, in about three bytes each.

A URL that was added is always found; one that was not is mistaken for seen at most `error_rate` of the time.
A full filter grows by a layer twice as large and a little stricter, so that the layers' errors sum to less than
`error_rate` however many there are.
"""

import math
import os
import struct
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import BinaryIO, Self

import mmh3
import numpy as np
from numpy.typing import NDArray

from pricewire.core.textfile import BadFile, unreadable

_TIGHTENING = 0.8
_BATCH = 1024  # keeps a batch's bit positions in the processor's cache
_FIRST_PROBES = 3  # each rules out at least half of the unseen URLs, so few need the rest

_MAGIC = b"PWBLOOM\n"
_VERSION = 1
_HEADER = struct.Struct("<8sIdI")  # magic, version, error rate, layers
_LAYER = struct.Struct("<QQIQ")  # capacity, count, probes, bytes; the bits follow
_CHECKSUM = struct.Struct("<I")  # CRC-32 of all that comes before it

Hashes = NDArray[np.uint64]  # two 64-bit halves for each URL


@dataclass
class _Layer:
    capacity: int
    count: int
    probes: int
    bits: NDArray[np.uint8]

    @classmethod
    def sized(cls, capacity: int, error_rate: float) -> Self:
        probes = max(_FIRST_PROBES, round(-math.log2(error_rate)))
        size = -probes * capacity / math.log1p(-(error_rate ** (1 / probes)))
        return cls(capacity, 0, probes, np.zeros(math.ceil(size / 8) + 8, np.uint8))

    def holds(self, hashes: Hashes) -> NDArray[np.bool_]:
        found = self._all_set(hashes, 0, _FIRST_PROBES)
        if found.any():
            found[found] = self._all_set(hashes[found], _FIRST_PROBES, self.probes)
        return found

    def add(self, hashes: Hashes) -> None:
        offsets, masks = (array.ravel() for array in self._locate(hashes, 0, self.probes))
        # Of several writes to one byte numpy keeps the last. Repeating the lost ones is faster than `bitwise_or.at`.
        while offsets.size:
            self.bits[offsets] = self.bits.take(offsets) | masks
            lost = self.bits.take(offsets) & masks == 0
            offsets, masks = offsets[lost], masks[lost]
        self.count += len(hashes)

    def _all_set(self, hashes: Hashes, first: int, last: int) -> NDArray[np.bool_]:
        offsets, masks = self._locate(hashes, first, last)
        return np.asarray((self.bits.take(offsets) & masks).all(axis=0))

    def _locate(self, hashes: Hashes, first: int, last: int) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
        """The byte and the bit of each probe, by double hashing."""
        mixed = np.arange(first, last, dtype=np.uint64)[:, None] * hashes[:, 1] + hashes[:, 0]
        size = np.uint64(self.bits.size)
        masks = np.uint8(1) << (mixed >> np.uint64(61)).astype(np.uint8)
        mixed -= mixed // size * size  # numpy vectorises division by a constant, but not `%`
        return mixed.view(np.int64), masks


class BloomFilter:
    """A growing set of URLs that errs only towards "seen". Batches are far faster than single URLs. Not thread-safe."""

    def __init__(self, capacity: int = 1_000_000, error_rate: float = 1e-4) -> None:
        if capacity < 1:
            raise ValueError(f"the capacity must be at least 1, not {capacity}")
        if not 0 < error_rate < 1:
            raise ValueError(f"the error rate must be between 0 and 1, not {error_rate}")
        self.error_rate = error_rate
        self._layers: list[_Layer] = []
        self._grow(capacity)

    def __len__(self) -> int:
        return sum(layer.count for layer in self._layers)

    def __contains__(self, url: str) -> bool:
        return self.contains_many([url])[0]

    @property
    def size_in_bytes(self) -> int:
        return sum(layer.bits.size for layer in self._layers)

    def contains_many(self, urls: Sequence[str]) -> list[bool]:
        """For each URL, whether it was (probably) added before."""
        found: list[bool] = []
        for start in range(0, len(urls), _BATCH):
            found += self._holds(_hash(urls[start : start + _BATCH])).tolist()
        return found

    def add_many(self, urls: Iterable[str]) -> list[str]:
        """Add URLs, and return those that are certainly new: in order, and each once."""
        distinct = list(dict.fromkeys(urls))
        new: list[str] = []
        for start in range(0, len(distinct), _BATCH):
            batch = distinct[start : start + _BATCH]
            hashes = _hash(batch)
            unseen = ~self._holds(hashes)
            self._insert(hashes[unseen])
            new += compress(batch, unseen.tolist())
        return new

    def save(self, path: Path) -> None:
        """Write the filter so that a crash leaves either the old file or the new one."""
        parts: list[bytes | memoryview] = [_HEADER.pack(_MAGIC, _VERSION, self.error_rate, len(self._layers))]
        for layer in self._layers:
            parts += [_LAYER.pack(layer.capacity, layer.count, layer.probes, layer.bits.size), layer.bits.data]
        draft = path.with_name(path.name + ".part")
        try:
            with draft.open("wb") as file:
                checksum = 0
                for part in parts:
                    file.write(part)
                    checksum = zlib.crc32(part, checksum)
                file.write(_CHECKSUM.pack(checksum))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: Path) -> Self:
        """A saved filter. Raises `BadFile` if it is missing, damaged or in another format."""
        try:
            with path.open("rb") as file:
                error_rate, layers = _read(file, os.fstat(file.fileno()).st_size)
        except OSError as error:
            raise unreadable(path, error) from error
        except struct.error as error:
            raise BadFile(f"{path}: the Bloom filter is damaged") from error
        except ValueError as error:
            raise BadFile(f"{path}: {error}") from error
        loaded = cls(1, error_rate)
        loaded._layers = layers
        return loaded

    def _holds(self, hashes: Hashes) -> NDArray[np.bool_]:
        found = self._layers[0].holds(hashes)
        for layer in self._layers[1:]:
            found |= layer.holds(hashes)
        return found

    def _insert(self, hashes: Hashes) -> None:
        while len(hashes):
            layer = self._layers[-1]
            if room := layer.capacity - layer.count:
                layer.add(hashes[:room])
                hashes = hashes[room:]
            else:
                self._grow(2 * layer.capacity)

    def _grow(self, capacity: int) -> None:
        share = (1 - _TIGHTENING) * _TIGHTENING ** len(self._layers)
        self._layers.append(_Layer.sized(capacity, self.error_rate * share))


def _hash(urls: Sequence[str]) -> Hashes:
    digest = mmh3.mmh3_x64_128_digest
    try:
        digests = b"".join(map(digest, map(str.encode, urls)))
    except UnicodeEncodeError:  # lone surrogates are rare, and allowing for them is slower
        digests = b"".join(digest(url.encode("utf-8", "surrogatepass")) for url in urls)
    return np.frombuffer(digests, "<u8").reshape(-1, 2)


def _read(file: BinaryIO, file_size: int) -> tuple[float, list[_Layer]]:
    header = file.read(_HEADER.size)
    if not header.startswith(_MAGIC):
        raise ValueError("not a saved Bloom filter")
    _, version, error_rate, layer_count = _HEADER.unpack(header)
    if version != _VERSION:
        raise ValueError(f"the Bloom filter has format {version}, and this release reads format {_VERSION}")
    checksum = zlib.crc32(header)
    layers = []
    for _ in range(layer_count):
        header = file.read(_LAYER.size)
        capacity, count, probes, size = _LAYER.unpack(header)
        bits = np.fromfile(file, np.uint8, min(size, file_size))
        checksum = zlib.crc32(bits.data, zlib.crc32(header, checksum))
        layers.append(_Layer(capacity, count, probes, bits))
    if file.read(_CHECKSUM.size + 1) != _CHECKSUM.pack(checksum):
        raise ValueError("the Bloom filter is damaged")
    return error_rate, layers
