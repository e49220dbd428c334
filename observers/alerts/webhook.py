"""Sending one webhook, signed as Standard Webhooks says."""

import errno
import os
from datetime import UTC, datetime

import aiohttp
import orjson
from standardwebhooks import Webhook

from pricewire.core import clock
from pricewire.core.guard import AddressGuard, Refused
from pricewire.observers.alerts.queue import Outcome, Parcel

_TIMEOUT_SECONDS = 15


def open_session(guard: AddressGuard) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=guard.connector(limit=0),
        timeout=aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"user-agent": "Pricewire", "content-type": "application/json"},
    )


async def send_webhook(session: aiohttp.ClientSession, parcel: Parcel, unsubscribe_url: str) -> Outcome:
    data = parcel.data | {"unsubscribe_url": unsubscribe_url}
    body = orjson.dumps(
        {"type": parcel.type, "timestamp": clock.to_datetime(parcel.at), "data": data}, option=orjson.OPT_UTC_Z
    )
    sent_at = datetime.now(UTC)
    headers = {
        "webhook-id": parcel.webhook_id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Webhook(parcel.secret).sign(parcel.webhook_id, sent_at, body.decode()),
    }
    try:
        async with session.post(parcel.target, data=body, headers=headers, allow_redirects=False) as response:
            return _outcome(response.status, response.headers.get("retry-after", ""))
    except Refused as error:
        return Outcome("failed", str(error))
    except TimeoutError:
        return Outcome("failed", f"no answer within {_TIMEOUT_SECONDS} seconds")
    except (aiohttp.ClientError, OSError) as error:
        return Outcome("failed", _cause(error))


def _outcome(status: int, retry_after: str) -> Outcome:
    if 200 <= status < 300:
        return Outcome("delivered", f"HTTP {status}")
    if status == 410:
        return Outcome("gone", "HTTP 410: the target is switched off")
    if 300 <= status < 400:
        return Outcome("failed", f"HTTP {status}: redirects are not followed")
    return Outcome("failed", f"HTTP {status}", float(retry_after[:9]) if retry_after.isdecimal() else 0)


def _cause(error: Exception) -> str:
    """In our own words, since aiohttp's may quote the URL."""
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "the host name cannot be resolved"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake or certificate failed"
    if isinstance(error, OSError) and error.errno and error.errno in errno.errorcode:
        return os.strerror(error.errno)
    return f"the connection failed ({type(error).__name__})"
