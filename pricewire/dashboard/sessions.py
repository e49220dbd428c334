"""Who is signed in, and whether a form really came from one of our pages."""

import secrets
from typing import Annotated

from fastapi import Depends, Request, Response
from sqlalchemy import Connection, delete, insert, select
from starlette.exceptions import HTTPException

from pricewire.core import clock
from pricewire.dashboard import tokens
from pricewire.server.access import Caller
from pricewire.server.people import digest
from pricewire.server.sessions import SESSION_SECONDS, Session, begin_session, end_sessions, find_session
from pricewire.storage.database import Database
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.tables.people import spent_tokens

_BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "Chrome": "Chrome", "Safari": "Safari"}
_SYSTEMS = {
    "Android": "Android",
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Windows": "Windows",
    "Mac": "Mac",
    "Linux": "Linux",
}


class SignedOut(Exception):
    """The request has no valid session."""


class Sessions:
    def __init__(self, admin_key: str, database: Database) -> None:
        self._key = admin_key
        self._database = database
        # Cookies ignore ports, so two installations on one host need two names.
        self.cookie = f"pricewire_{tokens.signature(admin_key, 'cookie')[:4]}"

    async def use_link(self, token: str) -> bool:
        """Whether the admin's sign-in link is good. It is so only once."""
        return tokens.is_valid_link(self._key, token, clock.now()) and await self._database.write(_spend, token)

    async def begin(self, request: Request, response: Response, person_id: str, key_id: str | None = None) -> None:
        cookie, browser = secrets.token_urlsafe(32), _browser_name(request.headers.get("User-Agent", ""))
        await self._database.write(begin_session, self._digest(cookie), person_id, key_id, browser)
        set_cookie(request, response, self.cookie, cookie, SESSION_SECONDS)

    async def end(self, session: Session, response: Response) -> None:
        await self._database.write(end_sessions, session.person.id, only=session.id)
        response.delete_cookie(self.cookie, httponly=True)

    async def identify(self, request: Request) -> None:
        """Sets `request.state.session`, and the `form_token` that its forms must send back. Both may be None."""
        cookie = request.cookies.get(self.cookie)
        session = await self._database.read_short(find_session, self._digest(cookie)) if cookie else None
        request.state.session = session
        request.state.form_token = tokens.signature(self._key, "form", cookie) if cookie and session else None

    def _digest(self, cookie: str) -> str:
        """Keyed, so that changing the admin key ends every session."""
        return tokens.signature(self._key, "session", cookie)


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: float) -> None:
    secure = "https" in (request.url.scheme, request.headers.get("X-Forwarded-Proto"))
    response.set_cookie(name, value, max_age=int(seconds), httponly=True, samesite="lax", secure=secure)


def _browser_name(agent: str) -> str:
    browser, system = (
        next((name for mark, name in marks.items() if mark in agent), None) for marks in (_BROWSERS, _SYSTEMS)
    )
    return " on ".join(filter(None, (browser or "A browser", system)))


def _spend(connection: Connection, token: str) -> bool:
    """False if the token was spent already."""
    # Kept for long, so that a clock that was ahead for a while does not bring a token back.
    connection.execute(delete(spent_tokens).where(spent_tokens.c.expires_at < clock.now() - 365 * clock.DAY))
    take_lock(connection, AdvisoryLock.SESSIONS)
    if connection.scalar(select(spent_tokens.c.digest).filter_by(digest=digest(token))):
        return False
    connection.execute(insert(spent_tokens).values(digest=digest(token), expires_at=tokens.expiry(token)))
    return True


def session_of(request: Request) -> Session | None:
    return getattr(request.state, "session", None)


def form_token(request: Request) -> str | None:
    return getattr(request.state, "form_token", None)


def sessions_of(request: Request) -> Sessions:
    known: Sessions = request.app.state.sessions
    return known


def is_from_elsewhere(request: Request) -> bool:
    """Whether the browser says that another origin's page caused this request."""
    return request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")


async def require_session(request: Request) -> Session:
    session, expected = session_of(request), form_token(request)
    if session is None or expected is None:
        raise SignedOut
    if request.method == "POST":
        given = (await request.form()).get("csrf")
        if is_from_elsewhere(request) or not isinstance(given, str) or not tokens.same(given, expected):
            raise HTTPException(403, "this form did not come from your dashboard; reload the page and try again")
    return session


SignedIn = Annotated[Session, Depends(require_session)]


async def _caller(session: SignedIn) -> Caller:
    return session.caller


async def require_admin(session: SignedIn) -> None:
    if not session.caller.is_admin:
        raise HTTPException(403, "only an admin may do this")


async def _full_session(session: SignedIn) -> Session:
    if session.began_with_key:
        raise HTTPException(
            403, "you signed in with a key; this needs a password, for which the admin can give you a link"
        )
    return session


Me = Annotated[Caller, Depends(_caller)]
FullSession = Annotated[Session, Depends(_full_session)]
ADMINS_ONLY = Depends(require_admin)
