"""Middleware that checks every request's API key and body size before a route sees it."""

import asyncio
from contextlib import suppress

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pricewire.core.errors import PricewireError
from pricewire.server.access import KeyAuthenticator
from pricewire.server.problems import problem, problem_for

MAX_BODY_BYTES = 8 * 1024 * 1024
_TOO_LARGE = f"the body is larger than {MAX_BODY_BYTES // 2**20} MB"
_DRAIN_SECONDS = 3.0


class RequestGuard:
    def __init__(self, app: ASGIApp, authenticator: KeyAuthenticator) -> None:
        self._app = app
        self._authenticator = authenticator

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        if refusal := await self._refusal(scope, headers):
            if "expect" not in headers:
                await _drain(receive)
            await refusal(scope, receive, send)
        else:
            await self._app(scope, receive if "content-length" in headers else _limited(receive), send)

    async def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        if scope["path"] == "/v1" or scope["path"].startswith("/v1/"):
            scheme, _, key = headers.get("authorization", "").partition(" ")
            try:
                scope["caller"] = (
                    await self._authenticator.authenticate(key.strip()) if scheme.lower() == "bearer" else None
                )
            except PricewireError as error:
                return problem_for(error)
            if scope["caller"] is None:
                cause = "the key is unknown or revoked" if key else "send a key as `Authorization: Bearer KEY`"
                return problem(401, cause, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return problem(413, _TOO_LARGE)
        if b"%00" in scope["query_string"] or "\0" in scope["path"]:
            return problem(422, "the address holds a NUL character")
        return None


def _limited(receive: Receive) -> Receive:
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > MAX_BODY_BYTES:
            if message.get("more_body"):
                await _drain(receive)
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counting


async def _drain(receive: Receive) -> None:
    """Discard what is still being sent: a client that is cut off in mid-request never reads why."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            while (await asyncio.wait_for(receive(), 0.5)).get("more_body"):
                pass
