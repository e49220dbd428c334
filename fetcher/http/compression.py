"""Undoing a reply's `Content-Encoding`, within a limit on the size of the result.

aiohttp can do this too, but it rejects bytes after the end of the stream, ignores `x-gzip` and lists of codings, and
takes a stream that stops halfway for a whole one.
"""

import struct
import sys
import zlib
from bisect import bisect_left
from collections.abc import Callable

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_GZIP_FORMAT, _ZLIB_FORMAT, _RAW_FORMAT = 16 + zlib.MAX_WBITS, zlib.MAX_WBITS, -zlib.MAX_WBITS
_MAX_CODINGS = 4
_MAX_MEMBERS = 1000
# Registered codings that we never ask for. Any other word, such as `identity` or `utf-8`, is ignored, as browsers do.
_UNSUPPORTED = frozenset(("compress", "x-compress", "dcb", "dcz", "aes128gcm", "exi", "pack200-gzip"))


class DamagedBody(Exception):
    """The body is not what its `Content-Encoding` says. The message completes "the reply is …"."""

    def __init__(self, fault: str = "cut short or damaged") -> None:
        super().__init__(fault)


def decompress(body: bytes, content_encoding: str, limit: int) -> bytes:
    """The decoded body. Decoding stops soon after `limit` bytes, so a longer result is only the start of it."""
    codings = [coding.strip() for coding in content_encoding.lower().split(",")]
    if unsupported := _UNSUPPORTED.intersection(codings):
        raise DamagedBody(f"encoded as {min(unsupported)}, which was not asked for")
    decoders = [_DECODERS[coding] for coding in reversed(codings) if coding in _DECODERS]
    if len(decoders) > _MAX_CODINGS:
        raise DamagedBody(f"compressed more than {_MAX_CODINGS} times over")
    try:
        for decode in decoders:
            body = body and decode(body, limit + 1)
    except (zlib.error, brotli.error, zstd.ZstdError):
        raise DamagedBody from None
    return body


def _gzip(body: bytes, size: int) -> bytes:
    # A server or proxy may unpack a body and leave its header.
    return _join_members(body, size, GZIP_MAGIC, _gzip_member) if body.startswith(GZIP_MAGIC) else body


def _zstd(body: bytes, size: int) -> bytes:
    return _join_members(body, size, _ZSTD_MAGIC, _zstd_frame)


def _join_members(body: bytes, size: int, magic: bytes, read: Callable[[bytes, int], tuple[bytes, bytes]]) -> bytes:
    """Decode streams that follow one another, and ignore whatever else comes after the last."""
    decoded = bytearray()
    for _ in range(_MAX_MEMBERS):
        member, body = read(body, size - len(decoded))
        decoded += member
        if len(decoded) >= size or not body.startswith(magic):
            return bytes(decoded)
    raise DamagedBody(f"compressed in more than {_MAX_MEMBERS} parts")


def _gzip_member(body: bytes, size: int) -> tuple[bytes, bytes]:
    stream = zlib.decompressobj(_GZIP_FORMAT)
    decoded = stream.decompress(body, size)
    if len(decoded) < size and not stream.eof:
        # Some servers leave out the closing checksum. If nothing else is missing, supplying it ends the stream.
        stream.decompress(struct.pack("<II", zlib.crc32(decoded), len(decoded)))
        if not stream.eof:
            raise DamagedBody
    return decoded, stream.unused_data


def _zstd_frame(body: bytes, size: int) -> tuple[bytes, bytes]:
    stream = zstd.ZstdDecompressor()
    decoded = stream.decompress(body, size)
    if len(decoded) < size and not stream.eof:
        raise DamagedBody
    return decoded, stream.unused_data


def _deflate(body: bytes, size: int) -> bytes:
    # RFC 9110 wants the zlib wrapper, and notes that some servers send none. Its header is a multiple of 31.
    wrapped = body[0] & 0x0F == zlib.DEFLATED and int.from_bytes(body[:2]) % 31 == 0
    stream = zlib.decompressobj(_ZLIB_FORMAT if wrapped else _RAW_FORMAT)
    decoded = stream.decompress(body, size)
    if len(decoded) < size and not stream.eof:
        raise DamagedBody
    return decoded


def _brotli(body: bytes, size: int) -> bytes:
    def read(end: int) -> tuple[bytes, bool] | None:
        stream = brotli.Decompressor()
        try:
            return stream.process(body[:end], output_buffer_limit=size), stream.is_finished()
        except brotli.error:
            return None

    # The library fails on bytes after the stream and does not say where they start, so find the longest good prefix.
    outcome = read(len(body)) or read(bisect_left(range(len(body)), True, key=lambda end: read(end) is None) - 1)
    decoded, finished = outcome or (b"", False)
    if len(decoded) < size and not finished:
        raise DamagedBody
    return decoded


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "x-deflate": _deflate, "br": _brotli, "zstd": _zstd}
