"""Signing in by link or by the admin key, and signing out."""

import re

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse

from pricewire.dashboard.rendering import HEADERS, done, page
from pricewire.dashboard.routing import Text, page_router
from pricewire.dashboard.sessions import form_token, is_from_elsewhere, require_session, sessions_of

router = page_router(public=True)
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
async def follow_link(request: Request, token: str = "") -> Response:
    if await sessions_of(request).use_link(token) or form_token(request):
        return _enter(request, "/")
    fault = "This link has been used or has expired. For a new one, run: pricewire dashboard" if token else None
    return page(request, "sign_in.html", 401 if token else 200, fault=fault, onward="/")


@router.post("/sign-in")
async def paste_key(request: Request, key: Text = "", onward: Text = "/") -> Response:
    onward = onward if _OWN_PATH.fullmatch(onward) else "/"
    if not is_from_elsewhere(request) and sessions_of(request).is_admin_key(key.strip()):
        return _enter(request, onward)
    return page(request, "sign_in.html", 401, fault="That is not this server’s admin key.", onward=onward)


@router.post("/sign-out", dependencies=[Depends(require_session)])
async def sign_out(request: Request) -> Response:
    response = done(request, "/sign-in")
    await sessions_of(request).end(request, response)
    return response


def _enter(request: Request, location: str) -> Response:
    response = RedirectResponse(location, 303, HEADERS)
    sessions_of(request).begin(request, response)
    return response
