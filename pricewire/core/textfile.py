"""Text files as people save them: any common encoding, any line end."""

import os
import re
from pathlib import Path

from pricewire.core.errors import BadInput

MAX_BYTES = 50_000_000

_ASCII_LINE = re.compile(rb"(?<![^\r\n])[\t -~]*+[\r\n]")
# Left to try every code page, the detector picks exotic ones for short texts.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("cp932", "gb18030", "cp949", "big5hkscs"),
)
# A lone "£" is as good a Polish "Ł", and Western files are the commoner.
_PRIORS: dict[str | None, float] = {"Windows-1252": 1.75}


class BadFile(BadInput):
    """A file that cannot be read at all. The message is for the user, and names the cause."""


def read_bytes(path: str | os.PathLike[str], *, limit: int = MAX_BYTES) -> bytes:
    """The content of a file or pipe of at most `limit` bytes."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise unreadable(path, error) from error
    if len(data) > limit:
        raise BadFile(f"{path}: too large (the limit is {limit / 1e6:g} MB); split it into smaller files")
    return data


def unreadable(path: str | os.PathLike[str], error: OSError) -> BadFile:
    """Why the system would not open a file, in a user's words."""
    if isinstance(error, FileNotFoundError):
        return BadFile(f"{path}: no such file")
    if Path(path).is_dir():
        return BadFile(f"{path}: this is a folder, not a file")
    return BadFile(f"{path}: cannot be read ({error.strerror})")


def read_text(path: str | os.PathLike[str], *, limit: int = MAX_BYTES) -> str:
    """A file's text, with every line ending in a line feed."""
    return decode_text(read_bytes(path, limit=limit), name=str(path))


def read_lines(path: str | os.PathLike[str], *, limit: int = MAX_BYTES) -> list[tuple[int, str]]:
    """(line number, trimmed text) for each line that is neither empty nor a `#` comment."""
    lines = (trim(line) for line in read_text(path, limit=limit).split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line and not line.startswith("#")]


def trim(text: str) -> str:
    """Strip white space, and the invisible marks that come along when text is pasted or files are joined."""
    return text.strip().strip("\ufeff\u200b\u200e\u200f\u2060\u202a\u202c").strip()


def decode_text(data: bytes, *, name: str = "the file") -> str:
    """Text from bytes in an unknown encoding, with line feeds for line ends. `name` is for error messages."""
    import chardet

    # Lines of URLs say nothing about the encoding, and would outweigh the few that do.
    data = data.rstrip(b"\x1a")  # Ctrl-Z, the end mark of DOS tools
    guesses = chardet.detect_all(_ASCII_LINE.sub(b"", data), ignore_threshold=True, include_encodings=_ENCODINGS)
    encoding = max(guesses, key=lambda guess: guess["confidence"] * _PRIORS.get(guess["encoding"], 1))["encoding"]
    if encoding is None:
        raise BadFile(f"{name}: this is a binary file, not text")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile(f"{name}, line {line}: this is not {encoding} like the rest; save the file as UTF-8") from error
    return re.sub(r"\r+\n|\r", "\n", text.lstrip("\ufeff").replace("\0", ""))
