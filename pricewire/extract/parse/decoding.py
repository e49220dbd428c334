"""Turns a page's bytes into text, as browsers do."""

from w3lib.encoding import html_to_unicode


def decode_page(html: bytes | str, content_type: str | None = None) -> str:
    """A page's text. A byte order mark decides, then the Content-Type header, then the page's own declaration."""
    return html.removeprefix("\ufeff") if isinstance(html, str) else html_to_unicode(content_type, html)[1]


def as_utf8(html: bytes | str, content_type: str | None) -> bytes:
    """The text that `decode_page` gives, in the form that the parser takes."""
    return decode_page(html, content_type).encode("utf-8", "replace")
