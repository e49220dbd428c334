"""What a form has done, carried over the redirect to the next page, so that reloading that page does nothing again."""

import base64

from fastapi import Request, Response
from pydantic import BaseModel

from pricewire.dashboard import tokens
from pricewire.dashboard.sessions import form_token, sessions_of, set_cookie

_SECONDS = 60
_MAX_NOTICE_LENGTH = 600


class Flash(BaseModel):
    notice: str = ""
    secret: str = ""
    """Shown beside the notice, this once."""
    undo: str = ""
    """Where to post to take it back."""


def leave_flash(request: Request, response: Response, flash: Flash) -> None:
    if key := form_token(request):
        short = flash.model_copy(update={"notice": flash.notice[:_MAX_NOTICE_LENGTH]})
        text = base64.urlsafe_b64encode(short.model_dump_json().encode()).decode().rstrip("=")
        set_cookie(request, response, _cookie(request), f"{text}.{tokens.signature(key, 'flash', text)}", _SECONDS)


def read_flash(request: Request) -> Flash | None:
    text, _, signed = request.cookies.get(_cookie(request), "").partition(".")
    if text and (key := form_token(request)) and tokens.same(signed, tokens.signature(key, "flash", text)):
        return Flash.model_validate_json(base64.urlsafe_b64decode(text + "=="))
    return None


def clear_flash(request: Request, response: Response) -> None:
    response.delete_cookie(_cookie(request), httponly=True)


def _cookie(request: Request) -> str:
    return f"{sessions_of(request).cookie}_flash"
