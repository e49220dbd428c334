"""Who is signed in, and whether a form really came from one of our pages."""

from fastapi import HTTPException, Request, Response

from pricewire.core import clock
from pricewire.server.dashboard import tokens


class SignedOut(Exception):
    """The request has no valid session."""


class Sessions:
    def __init__(self, admin_key: str) -> None:
        self._key = admin_key
        # Cookies ignore ports, so two installations on one host need two names.
        self._cookie = f"pricewire_{tokens.signature(admin_key, 'cookie')[:4]}"

    def admits(self, *, key: str = "", link_token: str = "") -> bool:
        return tokens.same(key, self._key) or tokens.is_valid(self._key, "link", link_token, clock.now())

    def begin(self, request: Request, response: Response) -> None:
        response.set_cookie(
            self._cookie,
            tokens.issue(self._key, "session", clock.now()),
            max_age=int(tokens.LIFETIMES["session"]),
            httponly=True,
            samesite="lax",
            secure="https" in (request.url.scheme, request.headers.get("X-Forwarded-Proto")),
        )

    def end(self, response: Response) -> None:
        response.delete_cookie(self._cookie, httponly=True)

    def form_token(self, request: Request) -> str | None:
        """What this session's forms must send back. None without a session."""
        session = request.cookies.get(self._cookie, "")
        valid = tokens.is_valid(self._key, "session", session, clock.now())
        return tokens.signature(self._key, "form", session) if valid else None


def sessions_of(request: Request) -> Sessions:
    sessions: Sessions = request.app.state.sessions
    return sessions


def is_from_elsewhere(request: Request) -> bool:
    """Whether the browser says that another origin's page caused this request."""
    return request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")


async def require_session(request: Request) -> None:
    if (expected := sessions_of(request).form_token(request)) is None:
        raise SignedOut
    if request.method == "POST":
        given = (await request.form()).get("csrf")
        if is_from_elsewhere(request) or not isinstance(given, str) or not tokens.same(given, expected):
            raise HTTPException(403, "this form did not come from your dashboard; reload the page and try again")
