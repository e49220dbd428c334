"""From bytes to text, as browsers decide it, with allowance for pages that were saved in another encoding."""

import codecs
import re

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
    if isinstance(html, str):
        return html.removeprefix("\ufeff")
    for bom, name in _BOMS:
        if html.startswith(bom):
            return html[len(bom) :].decode(name, "replace")
    header = _HEADER_CHARSET.search(content_type or "")
    sent = _codec(header[1]) if header else None
    if wide := _utf16_without_mark(html):
        return html.decode(wide, "replace")
    if sent and sent.startswith("iso2022"):
        return html.decode(sent, "replace")
    try:
        # Not final, since a download may have been cut within a character.
        text, used = codecs.utf_8_decode(html, "strict", False)
        if used == len(html) or not text.isascii():
            return html.decode("iso2022_jp", "replace") if "\x1b$B" in text and text.isascii() else text
    except UnicodeDecodeError:
        pass
    for declared in (sent, _declared(html)):
        if declared and declared != "utf-8":
            return html.decode(declared, "replace")
    text = html.decode("utf-8", "replace")
    sound = len(text) - len(text.encode("ascii", "ignore")) - (broken := text.count("\ufffd"))
    return text if sound >= broken else html.decode(_guess(html), "replace")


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
