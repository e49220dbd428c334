"""Who is signed in, and whether a form really came from one of our pages."""

import hashlib

from fastapi import HTTPException, Request, Response
from sqlalchemy import Connection, delete, insert, select

from pricewire.core import clock
from pricewire.dashboard import tokens
from pricewire.storage.database import Database
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.tables.keys import spent_tokens


class SignedOut(Exception):
    """The request has no valid session."""


class Sessions:
    def __init__(self, admin_key: str, database: Database) -> None:
        self._key = admin_key
        self._database = database
        # Cookies ignore ports, so two installations on one host need two names.
        self._cookie = f"pricewire_{tokens.signature(admin_key, 'cookie')[:4]}"

    def is_admin_key(self, key: str) -> bool:
        return tokens.same(key, self._key)

    async def use_link(self, token: str) -> bool:
        """Whether a sign-in link is good. It is so only once."""
        return tokens.is_valid(self._key, "link", token, clock.now()) and await self._database.write(_spend, token)

    def begin(self, request: Request, response: Response) -> None:
        response.set_cookie(
            self._cookie,
            tokens.issue(self._key, "session", clock.now()),
            max_age=int(tokens.LIFETIMES["session"]),
            httponly=True,
            samesite="lax",
            secure="https" in (request.url.scheme, request.headers.get("X-Forwarded-Proto")),
        )

    async def end(self, request: Request, response: Response) -> None:
        """End the request's session, for every copy of its cookie too."""
        await self._database.write(_spend, request.cookies[self._cookie])
        response.delete_cookie(self._cookie, httponly=True)

    async def identify(self, request: Request) -> None:
        """Sets `request.state.form_token`: what this session's forms must send back, or None without a session."""
        session = request.cookies.get(self._cookie, "")
        valid = tokens.is_valid(self._key, "session", session, clock.now())
        is_live = valid and not await self._database.read(_is_spent, session)
        request.state.form_token = tokens.signature(self._key, "form", session) if is_live else None


def _spend(connection: Connection, token: str) -> bool:
    """False if the token was spent already."""
    # Kept for long, so that a clock that was ahead for a while does not bring a token back.
    connection.execute(delete(spent_tokens).where(spent_tokens.c.expires_at < clock.now() - 365 * clock.DAY))
    take_lock(connection, AdvisoryLock.SESSIONS)
    if _is_spent(connection, token):
        return False
    connection.execute(insert(spent_tokens).values(digest=_digest(token), expires_at=tokens.expiry(token)))
    return True


def _is_spent(connection: Connection, token: str) -> bool:
    return connection.scalar(select(spent_tokens.c.digest).filter_by(digest=_digest(token))) is not None


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def form_token(request: Request) -> str | None:
    return getattr(request.state, "form_token", None)


def sessions_of(request: Request) -> Sessions:
    sessions: Sessions = request.app.state.sessions
    return sessions


def is_from_elsewhere(request: Request) -> bool:
    """Whether the browser says that another origin's page caused this request."""
    return request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")


async def require_session(request: Request) -> None:
    if (expected := form_token(request)) is None:
        raise SignedOut
    if request.method == "POST":
        given = (await request.form()).get("csrf")
        if is_from_elsewhere(request) or not isinstance(given, str) or not tokens.same(given, expected):
            raise HTTPException(403, "this form did not come from your dashboard; reload the page and try again")
