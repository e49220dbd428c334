"""Who is calling, and what they may do. A route names what it needs: `node: NodeDep, caller: Shopper`."""

import hmac
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from pricewire.core.errors import Overloaded
from pricewire.core.people import ADMIN_ID, Actor, Viewer
from pricewire.runtime.token_bucket import TokenBucket
from pricewire.server.keys import SHOPPERS_SCOPES, KeyInfo, KeyScope, find_key
from pricewire.server.node import Node
from pricewire.server.people import digest
from pricewire.storage.database import Database

# Other processes learn of a revocation within this time.
_CACHE_SECONDS = 2.0


@dataclass(frozen=True)
class Caller:
    key_id: str
    name: str
    scopes: frozenset[KeyScope]
    person: str

    @property
    def is_admin(self) -> bool:
        return KeyScope.ADMIN in self.scopes

    @property
    def is_trusted(self) -> bool:
        return self.is_admin or KeyScope.TRUSTED in self.scopes

    @property
    def viewer(self) -> Viewer:
        return Viewer(self.person, sees_all=self.is_admin or KeyScope.SITE in self.scopes)

    @property
    def actor(self) -> Actor:
        return Actor(self.person, self.is_admin, self.is_trusted)


ADMIN = Caller("admin", "admin", frozenset({KeyScope.ADMIN}), ADMIN_ID)


class KeyAuthenticator:
    """Finds the caller for an API key, and applies the key's rate limit."""

    def __init__(self, database: Database, admin_key: str) -> None:
        self._database = database
        self._admin_digest = digest(admin_key)
        self._known: dict[str, tuple[float, KeyInfo]] = {}
        self._allowances: dict[str, TokenBucket] = {}

    async def authenticate(self, key: str) -> Caller | None:
        """The key's owner, if it is valid. Raises `Overloaded` past its rate limit."""
        key_digest = digest(key)
        if hmac.compare_digest(key_digest, self._admin_digest):
            return ADMIN
        now = time.monotonic()
        read_at, info = self._known.get(key_digest, (0.0, None))
        if info is None or now - read_at > _CACHE_SECONDS:
            if (info := await self._database.read(find_key, key_digest)) is None:
                return None
            self._known[key_digest] = now, info
        if limit := info.rate_limit:
            size = max(1.0, limit / 2)
            allowance = self._allowances.setdefault(info.id, TokenBucket(limit / 60, size, size, now))
            if not allowance.available(now):
                raise Overloaded(f"this key may make {limit:g} requests a minute", allowance.seconds_to_next())
            allowance.take(1)
        return Caller(info.id, info.name, frozenset(info.scopes), info.person)

    def forget(self) -> None:
        self._known.clear()


async def _node(request: Request) -> Node:
    node: Node = request.app.state.node
    return node


def _caller_with(*scopes: KeyScope) -> Callable[[Request], Awaitable[Caller]]:
    async def check(request: Request) -> Caller:
        caller: Caller = request.scope["caller"]
        if not caller.is_admin and caller.scopes.isdisjoint(scopes):
            raise HTTPException(403, f"this needs a key with the scope {' or '.join(scopes)}")
        return caller

    return check


NodeDep = Annotated[Node, Depends(_node)]
AnyCaller = Annotated[Caller, Depends(_caller_with(*KeyScope))]
Shopper = Annotated[Caller, Depends(_caller_with(*SHOPPERS_SCOPES))]
Trusted = Annotated[Caller, Depends(_caller_with(KeyScope.TRUSTED))]
ADMIN_ONLY = Depends(_caller_with(KeyScope.ADMIN))
FETCHERS_ONLY = Depends(_caller_with(KeyScope.FETCHER))
Admin = Annotated[Caller, ADMIN_ONLY]
