"""The worker process that runs Apprise.

Apprise says only whether a message went out, and takes any HTTP 200 for success. So this process watches the HTTP and
SMTP libraries that Apprise calls, to learn why an attempt failed and to catch the failures that Apprise misses.
"""

import hashlib
import re
import smtplib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

import requests
from apprise import Apprise, NotifyFormat

from pricewire.net.proxy import CAUSE_HEADER
from pricewire.observers.alerts.delivery.outcomes import DeliveryOutcome, connection_fault, error_code, read_reply
from pricewire.observers.alerts.delivery.recipients import open_service
from pricewire.observers.alerts.delivery.splitting import split_for
from pricewire.runtime.worker import serve

_PROXY_ANSWERS = {
    403: "the service's address is not public (see PRICEWIRE_ALLOW_NETWORKS), or a proxy refused it",
    502: "the service cannot be reached",
}
_thread = threading.local()


@dataclass
class _Attempt:
    """What has happened to the message that one thread is sending."""

    progress: set[str]
    fault: str = "the service did not take the message"
    retry_after: float = 0
    missed: list[str] = field(default_factory=list)
    """Why some recipients did not get a message that others got."""


def _send(target: str, title: str, text: str, progress: list[str]) -> DeliveryOutcome:
    attempt = _Attempt(set(progress))
    service, recipient_fault = open_service(target)
    if service is None:
        return DeliveryOutcome("failed", "Apprise does not understand this URL", final=True)
    _send_as(service, attempt)
    sender = Apprise(asset=service.asset)
    sender.add(service)
    parts = split_for(service, title, text)
    for number, (heading, body) in enumerate(parts, start=1):
        if str(number) in attempt.progress:
            continue
        _track_recipients(service, number, attempt.progress)
        if not sender.notify(body, heading, body_format=NotifyFormat.TEXT):
            where = f"part {number} of {len(parts)}: " if len(parts) > 1 else ""
            return DeliveryOutcome(
                "failed", where + attempt.fault, attempt.retry_after, progress=sorted(attempt.progress)
            )
        attempt.progress.add(str(number))
    if missed := recipient_fault or next(iter(attempt.missed), None):
        return DeliveryOutcome("failed", f"sent to only some recipients: {missed}", final=True)
    return DeliveryOutcome("delivered", "sent" if len(parts) == 1 else f"sent in {len(parts)} parts")


def _send_as(service: Any, attempt: _Attempt) -> None:
    """Apprise calls the service in a thread of its own, where the watched libraries must find the attempt."""
    send = service.send

    @wraps(send)
    def send_in_attempt(*arguments: Any, **options: Any) -> Any:
        _thread.attempt = attempt
        return send(*arguments, **options)

    service.send = send_in_attempt


def _track_recipients(service: Any, part: int, progress: set[str]) -> None:
    """Keep the service's record of whom it has reached in `progress`, so that a retry skips them."""

    def mark(key: object, per_message: bool = False) -> str:
        return hashlib.sha256(f"{0 if per_message else part} {key!r}".encode()).hexdigest()[:12]

    service.is_delivered = lambda *key, **options: mark(*key, **options) in progress
    service.mark_delivered = lambda *key, **options: progress.add(mark(*key, **options))


def _refusal(reply: dict[str, Any]) -> str | None:
    """The error that a reply reports in its body."""
    receipts = reply["messages"] if isinstance(reply.get("messages"), list) else []
    codes = [
        reply.get("errcode"),  # DingTalk, WeCom
        reply.get("code") if reply.get("error") else None,  # PushDeer
        *(one.get("status") for one in receipts if isinstance(one, dict) and "error-text" in one),  # Vonage
    ]
    if code := next(filter(None, map(error_code, codes)), None):
        return f"the service refused the message (error code {code})"
    return "the service refused the message" if reply.get("success") is False else None  # Qmsg, Synology Chat


def _watch_http(send: Callable[..., requests.Response]) -> Any:
    @wraps(send)
    def watched(*arguments: Any, **options: Any) -> requests.Response:
        attempt: _Attempt = _thread.attempt
        try:
            response = send(*arguments, **options)
        except requests.RequestException as error:
            tunnel = re.search(r"Tunnel connection failed: (\d+)", str(error))
            fault = _PROXY_ANSWERS.get(int(tunnel[1])) if tunnel else connection_fault(error)
            attempt.fault = fault or "the connection failed"
            raise
        status, retry_after = response.status_code, response.headers.get("retry-after", "")
        if not response.ok:
            attempt.fault = (CAUSE_HEADER in response.headers and _PROXY_ANSWERS.get(status)) or f"HTTP {status}"
            attempt.retry_after = float(retry_after[:9]) if retry_after.isdecimal() else 0
        elif not options.get("stream") and (refusal := _refusal(read_reply(response.content))):
            attempt.fault = refusal
            raise requests.RequestException(refusal)
        return response

    return watched


def _watch_smtp(step: Callable[..., Any]) -> Any:
    @wraps(step)
    def watched(*arguments: Any, **options: Any) -> Any:
        attempt: _Attempt = _thread.attempt
        try:
            result = step(*arguments, **options)
        except OSError as error:  # which smtplib's own errors are too
            attempt.fault = connection_fault(error) or "the mail server cannot be used"
            raise
        if isinstance(result, dict) and result:
            # `sendmail` has reached some addresses but not these. Apprise would send to all of them again.
            attempt.missed.append(str(connection_fault(smtplib.SMTPRecipientsRefused(result))))
            return {}
        return result

    return watched


def _try_sending(target: str, title: str, text: str, progress: list[str]) -> DeliveryOutcome:
    try:
        return _send(target, title, text, progress)
    except Exception as error:  # its text may quote the target
        return DeliveryOutcome("failed", f"sending failed ({type(error).__name__})")


def main() -> None:
    requests.Session.send = _watch_http(requests.Session.send)  # type: ignore[method-assign]
    for name in ("__init__", "starttls", "login", "sendmail"):
        setattr(smtplib.SMTP, name, _watch_smtp(getattr(smtplib.SMTP, name)))
    serve(_try_sending, in_threads=True)


if __name__ == "__main__":
    main()
