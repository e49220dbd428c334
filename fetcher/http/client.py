"""One HTTP request and its answer, through the address guard, within the limits on time and size."""

import asyncio
import os
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from types import SimpleNamespace

import aiohttp
from multidict import CIMultiDictProxy
from yarl import URL

from pricewire.core.messages.leases import FailureKind
from pricewire.core.reading import Status
from pricewire.core.settings import Settings
from pricewire.core.urls import shop_of
from pricewire.extract import decode_page
from pricewire.fetcher.failures import FetchFailed, certificate_fault, failure_of, require_html, too_large
from pricewire.fetcher.http.compression import DamagedBody, decompress
from pricewire.fetcher.http.robots import PRODUCT_TOKEN
from pricewire.net.guard import AddressGuard, AddressRefused

MAX_REDIRECTS = 10
_REDIRECTS = frozenset((301, 302, 303, 307, 308))
_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_MAX_HEADER_LENGTH = 2**16
_INLINE_DECOMPRESSION = 2**17
"""A compressed body with more bytes than this is unpacked in a thread, so that it does not hold up the event loop."""
_PROXY_LOGIN = "the proxy wants a valid user and password in its URL (HTTP 407)"
_VAGUE_TYPES = ("", "text/plain", "application/octet-stream", "text/javascript", "application/javascript")


@dataclass
class Request:
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None


@dataclass
class Response:
    url: str
    """Where the redirects ended, as it was asked for: not canonical."""
    status: int
    headers: CIMultiDictProxy[str]
    body: bytes
    latency: float = 0.0
    redirects: tuple[int, ...] = ()
    """The status of each redirect that led here."""

    @property
    def content_type(self) -> str:
        return self.headers.get("Content-Type", "")

    @property
    def is_json(self) -> bool:
        """Such a body is read as it is: it has no scripts to run."""
        kind = self.content_type.partition(";")[0].strip().lower()
        return kind.endswith(("/json", "+json")) or (
            kind in _VAGUE_TYPES and self.body[:1024].removeprefix(BOM_UTF8).lstrip()[:1] in (b"{", b"[")
        )

    @cached_property
    def text(self) -> str:
        return decode_page(self.body, self.content_type)

    def require_success(self) -> None:
        if failure := failure_of(self.status, self.headers):
            raise failure

    @property
    def location(self) -> str | None:
        """Where it redirects to, as written."""
        if self.status not in _REDIRECTS or "Location" not in self.headers:
            return None
        return self.headers["Location"].encode("utf-8", "surrogateescape").decode("utf-8", "replace")

    def require_page(self) -> None:
        """Raise `FetchFailed` unless this is something that the extractor reads: HTML or JSON."""
        self.require_success()
        if not self.is_json:
            require_html(self.content_type, self.body)


def user_agent(settings: Settings) -> str:
    contact = f"; +{settings.contact}" if settings.contact else ""
    return f"Mozilla/5.0 (compatible; {PRODUCT_TOKEN}/{version('pricewire')}{contact})"


class HttpClient:
    """Sends single requests and follows no redirect. It reuses connections and DNS answers, and keeps no cookies."""

    def __init__(self, settings: Settings, guard: AddressGuard) -> None:
        self._timeout = settings.fetch_timeout
        self._connector = guard.connector(limit=0, ttl_dns_cache=300, keepalive_timeout=30)
        tracing = aiohttp.TraceConfig()
        tracing.on_request_headers_sent.append(_report_sent)
        # Tracing tells when a request has been sent. It is slow, so only paced requests use it.
        self._plain, self._traced = (
            aiohttp.ClientSession(
                connector=self._connector,
                connector_owner=False,
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"User-Agent": user_agent(settings), "Accept": _ACCEPT},
                timeout=aiohttp.ClientTimeout(total=settings.fetch_timeout),
                auto_decompress=False,
                max_field_size=_MAX_HEADER_LENGTH,
                max_line_size=_MAX_HEADER_LENGTH,
                trace_configs=traces,
            )
            for traces in ([], [tracing])
        )

    async def close(self) -> None:
        await self._plain.close()
        await self._traced.close()
        await self._connector.close()

    async def send(
        self,
        request: Request,
        limit: int,
        *,
        truncate: bool = False,
        proxy: str | None = None,
        on_sent: Callable[[], None] | None = None,
    ) -> Response:
        """Any status is an answer; all else raises `FetchFailed`. With `truncate`, reading stops past the limit."""
        shop = shop_of(request.url)
        began = time.monotonic()
        try:
            url = URL(request.url.partition("#")[0], encoded=True)
            async with (self._traced if on_sent else self._plain).request(
                request.method,
                url,
                headers=request.headers,
                data=request.body,
                proxy=proxy,
                allow_redirects=False,
                trace_request_ctx={"on_sent": on_sent},
            ) as reply:
                latency = time.monotonic() - began
                if reply.status == 407:
                    raise FetchFailed(Status.ERROR, f"{shop} is unreachable: {_PROXY_LOGIN}", FailureKind.UNREACHABLE)
                body = await _read(reply, limit, truncate or reply.status >= 300)
                return Response(request.url, reply.status, reply.headers, body, latency)
        except AddressRefused as refusal:
            raise FetchFailed(Status.REFUSED, str(refusal)) from None
        except TimeoutError:
            detail = f"{shop} timed out: no whole answer within {self._timeout:g} seconds"
            raise FetchFailed(Status.ERROR, detail, FailureKind.TIMEOUT) from None
        except DamagedBody as fault:
            raise FetchFailed(Status.ERROR, f"the reply from {shop} is {fault}", FailureKind.UNREACHABLE) from None
        except (aiohttp.ClientError, OSError) as error:
            cause = _cause(error, url, "the rule's proxy" if proxy else f"the proxy in {url.scheme.upper()}_PROXY")
            raise FetchFailed(Status.ERROR, f"{shop} is unreachable: {cause}", FailureKind.UNREACHABLE) from None
        except ValueError as error:
            raise FetchFailed(Status.ERROR, f"the request to {shop} cannot be sent: {error}") from None


async def _read(reply: aiohttp.ClientResponse, limit: int, truncate: bool) -> bytes:
    if not truncate and (reply.content_length or 0) > limit:
        raise too_large(limit)
    chunks, size = [], 0
    while size <= limit and (chunk := await reply.content.readany()):
        chunks.append(chunk)
        size += len(chunk)
    body = b"".join(chunks)
    if "Content-Encoding" in reply.headers and (truncate or size <= limit):
        body = await _decompressed(reply, body, limit)
    if len(body) > limit and not truncate:
        raise too_large(limit)
    return body


async def _decompressed(reply: aiohttp.ClientResponse, body: bytes, limit: int) -> bytes:
    codings = ",".join(reply.headers.getall("Content-Encoding"))
    try:
        if len(body) > _INLINE_DECOMPRESSION:
            return await asyncio.to_thread(decompress, body, codings, limit)
        return decompress(body, codings, limit)
    except DamagedBody:
        if reply.status < 300:
            raise
        return b""  # The status of a redirect or a refusal stands without its body.


async def _report_sent(_session: aiohttp.ClientSession, context: SimpleNamespace, _event: object) -> None:
    context.trace_request_ctx["on_sent"]()


def _cause(error: Exception, url: URL, proxy: str) -> str:
    # The library's own messages may quote a proxy's URL, password and all.
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return _PROXY_LOGIN if error.status == 407 else f"{proxy} answered HTTP {error.status}"
    if isinstance(error, aiohttp.ClientConnectorError) and (error.host, error.port) != (url.raw_host, url.port):
        return f"{proxy} cannot be reached"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its name was not found in DNS"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return certificate_fault(error.certificate_error)
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    if isinstance(error, aiohttp.ClientPayloadError):
        return "the reply was cut short or damaged"
    if isinstance(error, aiohttp.ClientResponseError):
        return "the reply is not valid HTTP"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return "the connection failed or was closed"
