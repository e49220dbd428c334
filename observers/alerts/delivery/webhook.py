"""Sending one webhook, signed as Standard Webhooks says."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime

import aiohttp
import orjson
from standardwebhooks import Webhook

from pricewire.core import clock
from pricewire.net.guard import AddressGuard, AddressRefused
from pricewire.observers.alerts.delivery.outcomes import (
    MAX_REPLY_LENGTH,
    DeliveryOutcome,
    connection_fault,
    error_code,
    read_reply,
)
from pricewire.observers.alerts.delivery.queue import ClaimedDelivery

_TIMEOUT_SECONDS = 15
_SECONDS_FOR_BODY = 2


def open_session(guard: AddressGuard) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=guard.connector(limit=0),
        timeout=aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"user-agent": "Pricewire", "content-type": "application/json"},
    )


async def send_webhook(
    session: aiohttp.ClientSession, delivery: ClaimedDelivery, unsubscribe_url: str
) -> DeliveryOutcome:
    data = delivery.data | {"unsubscribe_url": unsubscribe_url}
    body = orjson.dumps(
        {"type": delivery.type, "timestamp": clock.to_datetime(delivery.at), "data": data}, option=orjson.OPT_UTC_Z
    )
    sent_at = datetime.now(UTC)
    headers = {
        "webhook-id": delivery.webhook_id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Webhook(delivery.secret).sign(delivery.webhook_id, sent_at, body.decode()),
    }
    try:
        async with session.post(delivery.target, data=body, headers=headers, allow_redirects=False) as response:
            if code := await _reported_error(response):
                return DeliveryOutcome("failed", f"HTTP {response.status}, but with the errcode {code}")
            return _outcome(response.status, response.headers.get("retry-after", ""))
    except AddressRefused as error:
        return DeliveryOutcome("failed", str(error))
    except TimeoutError:
        return DeliveryOutcome("failed", f"no answer within {_TIMEOUT_SECONDS} seconds")
    except (aiohttp.ClientError, OSError) as error:
        return DeliveryOutcome("failed", _cause(error))


async def _reported_error(response: aiohttp.ClientResponse) -> int | None:
    """DingTalk and WeCom refuse a message with 200 and an `errcode`, also when their address is given as a webhook."""
    if response.status == 200 and response.content_type == "application/json":
        with suppress(aiohttp.ClientError, OSError):  # the status has come, and a broken body does not undo it
            body = await asyncio.wait_for(response.content.read(MAX_REPLY_LENGTH), _SECONDS_FOR_BODY)
            return error_code(read_reply(body).get("errcode"))
    return None


def _outcome(status: int, retry_after: str) -> DeliveryOutcome:
    if 200 <= status < 300:
        return DeliveryOutcome("delivered", f"HTTP {status}")
    if status == 410:
        return DeliveryOutcome("gone", "HTTP 410: the target is switched off")
    if 300 <= status < 400:
        return DeliveryOutcome("failed", f"HTTP {status}: redirects are not followed")
    return DeliveryOutcome("failed", f"HTTP {status}", float(retry_after[:9]) if retry_after.isdecimal() else 0)


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy refused the connection (HTTP {error.status})"
    fault = connection_fault(error) or f"the connection failed ({type(error).__name__})"
    return f"the proxy cannot be reached: {fault}" if isinstance(error, aiohttp.ClientProxyConnectionError) else fault
