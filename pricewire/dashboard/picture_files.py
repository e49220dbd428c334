"""Shops' pictures on disk. Only what is plainly a picture gets in, whatever the shop calls it."""

import os
import re
import tempfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from defusedxml import ElementTree

MAX_PICTURE_BYTES = 2 * 2**20
_MAX_FOLDER_BYTES = 256 * 2**20
_TRIM_EVERY = 20
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
}
_SVG = "{http://www.w3.org/2000/svg}"
_SHAPES = "svg g defs title desc path rect circle ellipse line polyline polygon text tspan"
_PAINTS = "linearGradient radialGradient stop clipPath mask"
_INERT_ELEMENTS = frozenset(_SVG + name for name in f"{_SHAPES} {_PAINTS}".split())
_ACTIVE_ATTRIBUTE = re.compile(r"^on|href$", re.IGNORECASE)
_OUTSIDE_REFERENCE = re.compile(r"url\((?!#)|\\", re.IGNORECASE)


def media_type(body: bytes) -> str | None:
    """None unless it is a bitmap, or an SVG of nothing but shapes."""
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, body, re.DOTALL):
            return kind
    return "image/svg+xml" if _is_inert_svg(body) else None


class PictureFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stored = 0

    def has(self, url: str) -> bool:
        return self._path(url).exists()

    def load(self, url: str) -> bytes:
        """Empty if it is not there."""
        with suppress(OSError):
            return self._path(url).read_bytes()
        return b""

    def store(self, url: str, body: bytes) -> None:
        self._folder.mkdir(exist_ok=True)
        if self._stored % _TRIM_EVERY == 0:
            self._trim()
        self._stored += 1
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
            draft.write(body)
        Path(draft.name).replace(self._path(url))

    def _path(self, url: str) -> Path:
        return self._folder / fingerprint(url)

    def _trim(self) -> None:
        """Drop the oldest pictures that do not fit."""
        room = _MAX_FOLDER_BYTES
        with os.scandir(self._folder) as found:
            for entry in sorted(found, key=lambda entry: -entry.stat().st_mtime):
                if (room := room - entry.stat().st_size) < 0:
                    Path(entry.path).unlink(missing_ok=True)


def fingerprint(url: str) -> str:
    return sha256(url.encode(errors="replace")).hexdigest()[:32]


def _is_inert_svg(body: bytes) -> bool:
    try:
        root = ElementTree.fromstring(body, forbid_dtd=True)
    except (ElementTree.ParseError, ValueError, LookupError):
        return False
    # Without NULs it is not UTF-16, in which an instruction to load a style sheet would be spelt otherwise.
    if root.tag != f"{_SVG}svg" or b"<?xml-stylesheet" in body or b"\0" in body:
        return False
    return all(
        element.tag in _INERT_ELEMENTS
        and not any(_ACTIVE_ATTRIBUTE.search(name) or _OUTSIDE_REFERENCE.search(text) for name, text in element.items())
        for element in root.iter()
    )
