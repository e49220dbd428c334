"""Routers whose errors are pages rather than problem documents."""

import re
from collections.abc import Callable, Coroutine, Sequence
from http import HTTPStatus
from typing import Annotated, Any

import structlog
from fastapi import APIRouter, Depends, Form, Path, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import Field, ValidationError
from starlette.exceptions import HTTPException

from pricewire.core.errors import PricewireError
from pricewire.dashboard.formats import sentence, words
from pricewire.dashboard.rendering import HEADERS, is_scripted, page
from pricewire.dashboard.sessions import ADMINS_ONLY, SignedOut, require_session, sessions_of
from pricewire.server.problems import describe_faults, problem, problem_for

log = structlog.get_logger()
Id = Annotated[int, Path(ge=0, lt=2**63)]
RowId = Annotated[int, Field(ge=0, lt=2**63)]
Text = Annotated[str, Form(max_length=20_000, pattern=r"^[^\x00]*$")]
Switch = Annotated[bool, Form()]
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_HEADINGS = {403: "That was not allowed", 404: "Nothing here", 422: "That did not work", 503: "Not just now"}


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                await sessions_of(request).identify(request)
                return await handle(request)
            except SignedOut:
                return _signed_out(request)
            except PricewireError as error:
                return _failure(request, problem_for(error).status_code, str(error))
            except HTTPException as error:
                return _failure(request, error.status_code, error.detail)
            except (RequestValidationError, ValidationError) as error:
                return _failure(request, 422, _causes(error.errors()))
            except Exception:
                log.exception("a dashboard page failed", page=self.path)
                return _failure(request, 500, "something went wrong in Pricewire; its log has the cause")

        return answer


def own_path(given: str) -> str:
    """A path that a form has named to go on to, unless it leads to another site."""
    return given if _OWN_PATH.fullmatch(given) else "/"


def page_router(*, public: bool = False, admin: bool = False) -> APIRouter:
    """Unless `public`, its routes need a session, and its forms that session's token."""
    needs = [] if public else [ADMINS_ONLY if admin else Depends(require_session)]
    return APIRouter(route_class=_PageRoute, include_in_schema=False, dependencies=needs)


async def unrouted(request: Request, error: Any) -> Response:
    """The answer for an unknown address: a page for a browser, and a problem document for any other caller."""
    if request.url.path.startswith("/v1/") or "text/html" not in request.headers.get("Accept", ""):
        return problem(error.status_code, error.detail, error.headers)
    await sessions_of(request).identify(request)
    return _failure(request, error.status_code, "there is no page at this address")


def _signed_out(request: Request) -> Response:
    if is_scripted(request):
        return _failure(request, 401, "your session has ended; reload the page to sign in")
    onward = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    status = 200 if request.url.path == "/" else 401
    return page(request, "sign_in.html", status, fault=None, onward=onward if request.method == "GET" else "/")


def _failure(request: Request, status: int, cause: str) -> Response:
    if is_scripted(request):
        return JSONResponse({"notice": sentence(cause)}, status, HEADERS)
    heading = _HEADINGS.get(status, HTTPStatus(status).phrase)
    return page(request, "message.html", status, heading=heading, text=sentence(cause))


def _causes(errors: Sequence[Any]) -> str:
    causes = []
    for error, fault in zip(errors, describe_faults(errors), strict=False):
        field = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "")
        # Our own validators name what they speak of.
        causes.append(fault["cause"] if error["type"] == "value_error" else f"{words(field)}: {fault['cause']}")
    return "; ".join(causes)
