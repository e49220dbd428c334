"""Signed tokens for sign-in links and sessions. Every process with the admin key can check them."""

import hmac
import secrets
from typing import Literal

from pricewire.core.clock import DAY, MINUTE

Purpose = Literal["link", "session"]
LIFETIMES: dict[Purpose, float] = {"link": 15 * MINUTE, "session": 30 * DAY}


def signature(key: str, *parts: str) -> str:
    message = "\n".join(("pricewire-dashboard", *parts))
    return hmac.new(key.encode(errors="replace"), message.encode(errors="replace"), "sha256").hexdigest()[:32]


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))


def issue(key: str, purpose: Purpose, now: float) -> str:
    claim = f"{int(now + LIFETIMES[purpose])}.{secrets.token_hex(4)}"
    return f"{claim}.{signature(key, purpose, claim)}"


def is_valid(key: str, purpose: Purpose, token: str, now: float) -> bool:
    claim, _, signed = token.rpartition(".")
    return same(signed, signature(key, purpose, claim)) and now < expiry(token)


def expiry(token: str) -> int:
    return int(token.partition(".")[0])
