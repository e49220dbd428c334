"""A page's inputs as bytes that can be compared: of each answer, all that the page can see."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from multidict import CIMultiDict, CIMultiDictProxy

from pricewire.core.reading import Reading
from pricewire.fetcher.browser.network import Exchange
from pricewire.fetcher.browser.tab import PageSnapshot
from pricewire.fetcher.http.client import Response

ALL_HEADERS = "*"
"""Stands among the names of headers if a script has listed them all."""
_END_OF_HEAD = b"\n\n"


@dataclass(frozen=True)
class RenderRecording:
    """What a render was given, and what it showed."""

    url: str
    started_at: float
    ended_at: float
    reading: Reading
    document: Response
    snapshot: PageSnapshot
    exchanges: list[Exchange]


def content_of(response: Response, headers_read: Collection[str]) -> bytes:
    """The status, the address, the cookies and headers that scripts can read or have read, and the body."""
    lines = [f"{response.status} {response.url if response.redirects else ''}"]
    for name, value in response.headers.items():
        name = name.lower()
        if _is_readable_cookie(name, value):
            lines.append(f"{name}: {value.partition(';')[0]}")
        elif name == "location" or name in headers_read or (ALL_HEADERS in headers_read and name.startswith("x-")):
            lines.append(f"{name}: {value}")
    return "\n".join(sorted(lines)).encode("utf-8", "replace") + _END_OF_HEAD + response.body


def with_content(response: Response, content: bytes) -> Response:
    """The answer that `content_of` would turn into this content."""
    head, _, body = content.partition(_END_OF_HEAD)
    headers = CIMultiDict(pair for pair in response.headers.items() if not _is_readable_cookie(*pair))
    for line in head.decode(errors="replace").split("\n")[1:]:
        name, _, value = line.partition(": ")
        if name == "set-cookie":
            headers.add(name, f"{value}; Path=/")
        else:
            headers[name] = value
    return replace(response, headers=CIMultiDictProxy(headers), body=body)


def _is_readable_cookie(name: str, value: str) -> bool:
    return name.lower() == "set-cookie" and "httponly" not in value.lower()


def body_start(content: bytes) -> int:
    return content.index(_END_OF_HEAD) + len(_END_OF_HEAD)
