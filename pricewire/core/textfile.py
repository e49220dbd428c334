"""Text files as people save them: any common encoding, any line end."""

import codecs
import os
import re
from pathlib import Path

from pricewire.core.errors import BadInput

MAX_BYTES = 50_000_000

# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_BINARY_STARTS = (b"PK\x03\x04", b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")
_SAMPLE = 65_536
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_NON_ASCII_WORD = re.compile(rb"(?<![A-Za-z\x80-\xff])[A-Za-z]*+[\x80-\xff][A-Za-z\x80-\xff]*")
# What other code pages look like when read as Windows-1252: long runs of accents, or signs inside words.
_NOT_WESTERN = re.compile(
    r"[À-ÿ]{4}|[^\x00-\x7f\xa0€£¥“”„«»–—…]{5}|[\x81\x8d\x8f\x90\x9d]"
    r"|[^\W\d][‚ƒ„†‡ˆ‰‹›˜”¢£¤¥¦§¨©¬¯±³¶¸¹¼¾¿÷][a-zà-ÿ]|[a-z][ŠŽŸŒ]"
)
# Left to try every code page, the detector picks exotic ones for short texts.
_CODE_PAGES = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "cp949", "big5", "euc_jp", "koi8_r", "mac_roman", "cp850"),
)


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
    binary = BadFile(f"{name}: this is a binary file, not text")
    if data.startswith(_BINARY_STARTS):
        raise binary
    if encoding := _wide_encoding(data):
        try:
            text = data.removesuffix(b"\x1a" * (len(data) % 2)).decode(encoding)
        except UnicodeDecodeError as error:
            raise BadFile(f"{name}: binary, or damaged {encoding.upper()} text (at byte {error.start})") from error
    else:
        text = _decode_narrow(data.removeprefix(codecs.BOM_UTF8))
    text = text.lstrip("\ufeff").rstrip("\x00")
    if "\x1a" in text[-4:]:  # Ctrl-Z, the end mark of DOS tools
        text = text[:-4] + text[-4:].replace("\x1a", "")
    if len(_CONTROL.findall(text, 0, _SAMPLE)) > 2 + min(len(text), _SAMPLE) // 50:
        raise binary
    return text.replace("\x00", "").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32, told by the byte order mark or by where the zero bytes fall."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    sample = data[:_SAMPLE]
    zeros = [sample[offset::4].count(0) for offset in range(4)]
    if len(sample) >= 4 and len(data) % 4 == 0:
        if zeros[3] == len(sample) // 4 and zeros[2] > 0.8 * zeros[3] > zeros[0]:
            return "utf-32-le"
        if zeros[0] == len(sample) // 4 and zeros[1] > 0.8 * zeros[0] > zeros[3]:
            return "utf-32-be"
    even, odd = zeros[0] + zeros[2], zeros[1] + zeros[3]
    if max(even, odd) > max(1, len(sample) / 50, 2 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _decode_narrow(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        text = data.decode(errors="surrogateescape")
    strays = len(text) - len(text.encode(errors="ignore").decode())
    sound = len(text) - len(text.encode("ascii", errors="ignore")) - strays
    if sound >= 2 * strays:  # UTF-8 with a few characters pasted in by an older editor
        return _STRAY_BYTE.sub(lambda stray: _western(stray[0].encode(errors="surrogateescape")), text)
    encoding = _code_page(data)
    return _western(data) if encoding == "cp1252" else data.decode(encoding, errors="replace")


def _code_page(data: bytes) -> str:
    """Windows-1252 unless the text looks wrong in it. Only words with high bytes count, since URLs say nothing."""
    words = b" ".join(_NON_ASCII_WORD.findall(data[: 16 * _SAMPLE])[:2000])
    if len(_NOT_WESTERN.findall(_western(words))) <= words.count(b" ") // 20:
        return "cp1252"
    from charset_normalizer import from_bytes

    lines = [line for line in data[: 16 * _SAMPLE].splitlines() if not line.isascii()]
    prose = re.sub(rb"https?://[!#-+\--:<-~]+", b"", b"\n".join(lines[:500]))
    best = from_bytes(prose, cp_isolation=list(_CODE_PAGES), preemptive_behaviour=False).best()
    return best.encoding if best else "cp1252"


def _western(data: bytes) -> str:
    """Windows-1252 as browsers read it: its five unassigned bytes stand for themselves."""
    text = data.decode("cp1252", errors="surrogateescape")
    return _STRAY_BYTE.sub(lambda stray: chr(ord(stray[0]) - 0xDC00), text)
