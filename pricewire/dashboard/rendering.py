"""Rendering pages and the answers to forms, with security headers that keep shops' text from running as code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pricewire.core.money import format_money
from pricewire.dashboard import formats
from pricewire.dashboard.advice import ADVICE
from pricewire.dashboard.sessions import form_token

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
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
_TEMPLATES.globals.update(advice=ADVICE, percent_change=formats.percent_change)
_TEMPLATES.filters.update(
    duration=formats.duration,
    sentence=formats.sentence,
    time=formats.time_tag,
    web_link=formats.web_link,
    words=formats.words,
)


def locale_of(request: Request) -> str:
    return formats.locale_of(request.headers.get("Accept-Language", ""))


def is_scripted(request: Request) -> bool:
    """Whether the request comes from the page's script, which updates the page and sends forms without leaving it."""
    return "X-Pricewire-Script" in request.headers


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    locale = locale_of(request)
    demo_shops: Mapping[str, str] = request.app.state.demo_shops
    html = _TEMPLATES.get_template(template).render(
        path=request.url.path,
        csrf=form_token(request),
        is_demo=bool(demo_shops),
        shop_label=lambda shop: demo_shops.get(shop) or shop.removeprefix("www."),
        money=lambda amount, currency: "–" if amount is None else format_money(amount, currency, locale),
        number=lambda value, digits=0: formats.number(value, digits, locale),
        **values,
    )
    return HTMLResponse(html, status, HEADERS)


def done(request: Request, location: str, notice: str = "", *, secret: str = "") -> Response:
    """The answer to a form that has had its effect. A `secret` is shown beside the notice, this once."""
    if is_scripted(request):
        return JSONResponse({"location": location, "notice": notice, "secret": secret}, headers=HEADERS)
    if secret:
        return page(request, "message.html", heading="Done", text=notice, secret=secret, onward=location)
    return RedirectResponse(location, 303, HEADERS)
