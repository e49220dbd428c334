"""Rendering pages and the answers to forms, with security headers that keep shops' text from running as code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context

from pricewire.core.money import format_money
from pricewire.dashboard import formats
from pricewire.dashboard.advice import ADVICE, advice_for
from pricewire.dashboard.flash import Flash, clear_flash, leave_flash, read_flash
from pricewire.dashboard.sessions import form_token, session_of

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "manifest-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(advice=ADVICE, advice_for=advice_for, percent_change=formats.percent_change)
_TEMPLATES.filters.update(
    duration=formats.duration,
    sentence=formats.sentence,
    time=pass_context(lambda context, *moment: formats.time_tag(context["time_zone"], *moment)),
    web_link=formats.web_link,
    words=formats.words,
)


def locale_of(request: Request) -> str:
    return formats.first_locale(request.headers.get("Accept-Language", ""))


def own_address(request: Request) -> str:
    """The server's address, for links that are used elsewhere."""
    return str(request.app.state.node.settings.public_url or request.base_url).rstrip("/")


def is_scripted(request: Request) -> bool:
    """Whether the request comes from the page's script, which updates the page and sends forms without leaving it."""
    return "X-Pricewire-Script" in request.headers


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    locale = locale_of(request)
    demo_shops: Mapping[str, str] = request.app.state.demo_shops
    session, flash = session_of(request), None if is_scripted(request) else read_flash(request)
    html = _TEMPLATES.get_template(template).render(
        path=request.url.path,
        csrf=form_token(request),
        session=session,
        is_admin=bool(session and session.caller.is_admin),
        time_zone=session and session.person.time_zone,
        flash=flash,
        is_demo=bool(demo_shops),
        shop_label=lambda shop: demo_shops.get(shop) or shop.removeprefix("www."),
        money=lambda amount, currency: "–" if amount is None else format_money(amount, currency, locale),
        number=lambda value, digits=0: formats.number(value, digits, locale),
        **values,
    )
    response = HTMLResponse(html, status, HEADERS)
    if flash:
        clear_flash(request, response)
    return response


def done(request: Request, location: str, notice: str = "", *, secret: str = "", undo: str = "") -> Response:
    """The answer to a form that has had its effect. See `Flash` for `secret` and `undo`."""
    flash = Flash(notice=notice, secret=secret, undo=undo)
    if is_scripted(request):
        return JSONResponse({"location": location, **flash.model_dump()}, headers=HEADERS)
    response = RedirectResponse(location, 303, HEADERS)
    if notice or secret:
        leave_flash(request, response, flash)
    return response


def download(content: bytes, name: str, media_type: str) -> Response:
    return Response(
        content, media_type=media_type, headers=HEADERS | {"Content-Disposition": f'attachment; filename="{name}"'}
    )
