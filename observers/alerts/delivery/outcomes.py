"""How an attempt to deliver a message ended. Causes are in our own words, since a library's may quote the target."""

import errno
import json
import os
import smtplib
import socket
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

MAX_REPLY_LENGTH = 4096
"""A reply that reports an error is shorter than this many bytes."""
_SMTP_REFUSALS = {
    smtplib.SMTPAuthenticationError: "the user name or password",
    smtplib.SMTPSenderRefused: "the sender's address",
    smtplib.SMTPDataError: "the message",
}


@dataclass(frozen=True)
class DeliveryOutcome:
    status: Literal["delivered", "failed", "gone"]
    detail: str
    """Free of secrets, and of any text that the target sent."""
    retry_after: float = 0
    final: bool = False
    """Another attempt cannot do better."""
    progress: list[str] | None = None
    """Marks for the parts and recipients that were reached, which the next attempt skips."""


def connection_fault(error: BaseException) -> str | None:
    """What went wrong with a connection or a mail server, if the error or one of its causes tells."""
    return next(filter(None, map(_fault, _with_causes(error))), None)


def read_reply(body: bytes) -> dict[str, Any]:
    """The JSON object in a short reply; empty for any other reply."""
    try:
        reply = json.loads(body) if len(body) < MAX_REPLY_LENGTH else None
    except (ValueError, RecursionError):
        reply = None
    return reply if isinstance(reply, dict) else {}


def error_code(value: object) -> int | None:
    """A reply's field as a number, unless it is zero or no number."""
    digits = str(value).removeprefix("-")
    return int(str(value)) or None if digits.isdecimal() and len(digits) < 12 else None


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _fault(error: BaseException) -> str | None:
    match error:
        case smtplib.SMTPRecipientsRefused(recipients=refused):
            return f"the mail server refused a recipient (SMTP {next(iter(refused.values()))[0]})"
        case smtplib.SMTPResponseException(smtp_code=code):
            return f"the mail server refused {_SMTP_REFUSALS.get(type(error), 'the connection')} (SMTP {code})"
        case smtplib.SMTPNotSupportedError():
            return "the mail server does not offer STARTTLS, a login or non-ASCII addresses, which this target needs"
        case smtplib.SMTPServerDisconnected():
            return "the mail server hung up or did not answer; check the port, and the target's mode"
        case ssl.SSLCertVerificationError():
            return "the TLS certificate is not trusted"
        case ssl.SSLError():
            return "the TLS handshake failed"
        case socket.gaierror():
            return "the host name cannot be resolved"
        case TimeoutError():
            return "no answer in time"
        case OSError(errno=int(number)) if number in errno.errorcode:
            return os.strerror(number)
    return None
