"""Errors as RFC 9457 problem documents."""

import json
import math
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from pricewire.core.errors import BadInput, NotFound, Overloaded, PricewireError, Unavailable

MEDIA_TYPE = "application/problem+json"
_STATUSES = {BadInput: 422, NotFound: 404, Overloaded: 429, Unavailable: 503}
_MAX_FAULTS = 10


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **more: Any) -> Response:
    document = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail, **more}
    return Response(json.dumps(document), status, headers, MEDIA_TYPE)


def problem_for(error: PricewireError) -> Response:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 409)
    wait = error.retry_after if isinstance(error, Overloaded) else 2 if status == 503 else None
    return problem(status, str(error), None if wait is None else {"Retry-After": str(max(1, math.ceil(wait)))})


def describe_faults(faults: Sequence[Any]) -> list[dict[str, str]]:
    """Pydantic's errors without the input that they quote, which may be large or secret."""
    return [
        {"field": ".".join(map(str, fault["loc"])), "cause": fault["msg"].removeprefix("Value error, ")}
        for fault in faults[:_MAX_FAULTS]
    ]


def answer_with_problems(app: FastAPI) -> None:
    @app.exception_handler(PricewireError)
    async def ours(_request: Request, error: PricewireError) -> Response:
        return problem_for(error)

    @app.exception_handler(HTTPException)
    async def http(_request: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> Response:
        faults = describe_faults(error.errors())
        return problem(422, "; ".join(f"{fault['field']}: {fault['cause']}" for fault in faults), errors=faults)

    @app.exception_handler(Exception)
    async def unforeseen(_request: Request, _error: Exception) -> Response:
        return problem(500, "something went wrong in Pricewire; its log has the cause")
