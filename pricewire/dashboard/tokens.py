"""Signatures by the admin key, which every process of a cluster can check: for sign-in links, forms and cookies."""

import hmac
import secrets

from pricewire.core.clock import MINUTE

LINK_SECONDS = 15 * MINUTE


def signature(key: str, *parts: str) -> str:
    message = "\n".join(("pricewire-dashboard", *parts))
    return hmac.new(key.encode(errors="replace"), message.encode(errors="replace"), "sha256").hexdigest()[:32]


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))


def issue_link(key: str, now: float) -> str:
    claim = f"{int(now + LINK_SECONDS)}.{secrets.token_hex(4)}"
    return f"{claim}.{signature(key, 'link', claim)}"


def is_valid_link(key: str, token: str, now: float) -> bool:
    claim, _, signed = token.rpartition(".")
    return same(signed, signature(key, "link", claim)) and now < expiry(token)


def expiry(token: str) -> int:
    return int(token.partition(".")[0])
