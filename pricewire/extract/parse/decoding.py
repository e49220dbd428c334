"""From bytes to text, as browsers decide it, with allowance for pages that were saved in another encoding."""

import codecs
import re
from contextlib import suppress

import webencodings

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_HEADER_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w:.-]+)""", re.I)
_DECLARED_CHARSET = re.compile(
    rb"""<!--.{0,2000}?-->|<(?:meta\b[^<>]{0,300}?charset|\?xml\b[^<>]{0,60}?encoding)\s*=\s*["']?\s*([\w:.-]+)""",
    re.I | re.S,
)
# Browsers read these labels as the larger character sets that grew out of them.
_SUPERSETS = {"gbk": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949", "big5": "big5hkscs"}
_GUESSES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "euc_jp"]
_HEAD = 16_384
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{4}")
_FOREIGN_RUN = re.compile(rb"[\x80-\xff][^<>]{0,200}")


def decode_page(html: bytes | str, content_type: str | None = None) -> str:
    """A page's text. A byte order mark decides, then the Content-Type header, then the page's own declaration.

    Bytes that are sound UTF-8 are read as that whatever the page declares: other encodings all but never pass for it,
    and saving a page often converts it and leaves the declaration behind.
    """
    text = html if isinstance(html, str) else html.decode(_encoding(html, content_type), "replace")
    return text.removeprefix("\ufeff")


def as_utf8(html: bytes | str, content_type: str | None) -> bytes:
    """The text that `decode_page` gives, in the form that the parser takes. Most pages need no converting."""
    if isinstance(html, bytes) and _encoding(html, content_type) == "utf-8":
        return html.removeprefix(codecs.BOM_UTF8)
    return decode_page(html, content_type).encode("utf-8", "replace")


def _encoding(html: bytes, content_type: str | None) -> str:
    if marked := next((name for bom, name in _BOMS if html.startswith(bom)), None) or _utf16_without_mark(html):
        return marked
    if html.isascii():
        return "iso2022_jp" if b"\x1b" in html and b"\x1b$B" in html else "utf-8"
    # Not final, since a download may have been cut within a character.
    with suppress(UnicodeDecodeError):
        if not codecs.utf_8_decode(html, "strict", False)[0].isascii():
            return "utf-8"
    header = _HEADER_CHARSET.search(content_type or "")
    for declared in (header and _codec(header[1]), _declared(html)):
        if declared and declared != "utf-8":
            return declared
    text = html.decode("utf-8", "replace")
    broken = text.count("\ufffd")
    return "utf-8" if len(text) - len(text.encode("ascii", "ignore")) >= 2 * broken else _guess(html)


def _codec(label: str) -> str | None:
    encoding = webencodings.lookup(label)
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return None
    # A declaration that could be read byte by byte is not in UTF-16.
    return "utf-8" if encoding.name.startswith("utf") else _SUPERSETS.get(encoding.name, encoding.codec_info.name)


def _declared(html: bytes) -> str | None:
    labels = (match[1] for match in _DECLARED_CHARSET.finditer(html, 0, _HEAD) if match[1])
    return next(filter(None, (_codec(label.decode("ascii")) for label in labels)), None)


def _utf16_without_mark(html: bytes) -> str | None:
    even, odd = html[0:64:2].count(0), html[1:64:2].count(0)
    if max(even, odd) < 8 or min(even, odd) > 2:
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _guess(html: bytes) -> str:
    # Western text has its accents one or two at a time.
    if not _FOREIGN_WORD.search(html):
        return "cp1252"
    from charset_normalizer import from_bytes

    sample = b" ".join(_FOREIGN_RUN.findall(html, 0, 500_000)[:200])
    best = from_bytes(sample, cp_isolation=_GUESSES + list(_SUPERSETS.values())).best()
    return best.encoding if best else "cp1252"
