"""E-mail addresses, and the operator's mail server."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

_ADDRESS = re.compile(r"[\w.!#$%&'*+=?^`{|}~-]{1,64}@[a-z0-9]([a-z0-9.-]{0,200}[a-z0-9])?\.[a-z0-9-]{2,}", re.A | re.I)
_PORTS = {"smtps": 465, "smtp": 587}


def is_email(text: str) -> bool:
    return _ADDRESS.fullmatch(text) is not None


@dataclass(frozen=True)
class MailServer:
    host: str
    port: int
    starts_with_tls: bool
    """False if the connection is upgraded by STARTTLS. It is never left plain."""
    sender: str
    user: str | None
    password: str = field(repr=False)

    @classmethod
    def from_url(cls, url: str) -> "MailServer":
        """Raises `ValueError`, whose text does not quote the URL."""
        try:
            parts = urlsplit(url.strip())
            port = parts.port or _PORTS[parts.scheme]
        except (ValueError, KeyError):
            parts, port = urlsplit(""), 0
        if parts.scheme not in _PORTS or not parts.hostname:
            raise ValueError("must be like smtps://user:password@host, with any / ? or # in the password escaped")
        user = unquote(parts.username or "") or None
        sender = dict(parse_qsl(parts.query.replace("+", "%2B"))).get("from") or user or ""
        if not is_email(sender):
            raise ValueError("needs the sender's address at its end, as in ?from=prices@example.com")
        is_tls = parts.scheme == "smtps" or port == _PORTS["smtps"]
        return cls(parts.hostname, port, is_tls, sender, user, unquote(parts.password or ""))
