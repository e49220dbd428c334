"""The ways in which a fetch ends without a page, and which of them are worth another try."""

import math
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime

from pricewire.core.clock import DAY, now
from pricewire.core.messages.leases import FailureKind
from pricewire.core.reading import Status

_TRUST_IT = "add it to a copy of the system's CA bundle, and name that file in SSL_CERT_FILE"
# The keys are OpenSSL's X509_V_ERR codes.
_CERTIFICATE_REMEDIES = {
    **dict.fromkeys(
        (2, 20, 21),
        "Most likely the shop does not send its intermediate certificate, which browsers fetch for themselves. "
        f"Ask the shop to send the full chain, or get the issuer's certificate, {_TRUST_IT}",
    ),
    **dict.fromkeys((18, 19), f"If you trust its signer, such as a company proxy, get its certificate, {_TRUST_IT}"),
    **dict.fromkeys((9, 10), "If this machine's clock is right, the shop has to renew it"),
}


class FetchFailed(Exception):
    """Ends a fetch with this status. If it has a `failure`, it is temporary, and the scheduler retries."""

    def __init__(
        self, status: Status, detail: str, failure: FailureKind | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
        self.failure = failure
        self.retry_after = retry_after


def too_large(limit: int) -> FetchFailed:
    return FetchFailed(Status.ERROR, f"the reply is too large: the limit is {limit:,} bytes after decompression")


def failure_of(status: int, headers: Mapping[str, str]) -> FetchFailed | None:
    """What an HTTP status means for a check; None if the body is the page."""
    if 200 <= status < 300:
        return None
    answered = f"the shop answered HTTP {status}"
    wait = seconds_to_wait(headers.get("Retry-After"), now())
    if status in (404, 410):
        return FetchFailed(Status.GONE, answered)
    if status == 429:
        return FetchFailed(Status.BLOCKED, f"{answered}: too many requests", FailureKind.THROTTLED, wait)
    if status in (401, 403, 451, 999) or headers.get("cf-mitigated") == "challenge":
        return FetchFailed(Status.BLOCKED, answered)
    if status == 408:
        return FetchFailed(Status.ERROR, answered, FailureKind.TIMEOUT)
    if status >= 500:
        return FetchFailed(Status.ERROR, answered, FailureKind.SERVER, wait)
    return FetchFailed(Status.ERROR, answered)


def require_html(content_type: str, body: bytes) -> None:
    kind = content_type.partition(";")[0].strip().lower()
    unlabelled = kind in ("", "text/plain", "application/octet-stream")
    if kind not in ("text/html", "application/xhtml+xml") and not (unlabelled and b"<html" in body[:1024].lower()):
        raise FetchFailed(Status.ERROR, f"the reply is {kind[:80] or 'of no stated type'}, not an HTML page")


def certificate_fault(error: Exception) -> str:
    """Why a shop's TLS certificate was rejected, with the remedy where there is one."""
    fault = f"its TLS certificate is not valid ({getattr(error, 'verify_message', 'unverified')})"
    remedy = _CERTIFICATE_REMEDIES.get(getattr(error, "verify_code", 0))
    return f"{fault}. {remedy}" if remedy else fault


def seconds_to_wait(retry_after: str | None, time: float) -> float | None:
    """What a Retry-After header asks for, as seconds or as a date, up to a day."""
    if not retry_after:
        return None
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            date = parsedate_to_datetime(retry_after)
        except (ValueError, OverflowError):
            return None
        seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time
    return None if math.isnan(seconds) else min(max(seconds, 0.0), DAY)
