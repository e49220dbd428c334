"""What the links in messages lead to: unsubscribing, and confirming an address. A link's token stands in for a key."""

import base64
import hashlib
from html import escape

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from pricewire.core.alerts import Alert
from pricewire.core.errors import NotFound
from pricewire.observers import api as observers
from pricewire.server.access import NodeDep

router = APIRouter(include_in_schema=False)
_STYLE = (
    ":root{color-scheme:light dark;font:1.1rem/1.5 system-ui,sans-serif}"
    "body{max-width:32rem;margin:15vh auto;padding:0 1rem;overflow-wrap:anywhere}button{font:inherit;padding:.5em 1em}"
)
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


@router.get("/unsubscribe/{token}")
async def ask_to_unsubscribe(node: NodeDep, token: str) -> HTMLResponse:
    """Changes nothing, since mail scanners open every link."""
    try:
        _, alert = await node.database.read(observers.find_alert_by_token, token)
    except NotFound:
        return _no_such_alert()
    if alert.paused:
        return _unsubscribed(alert)
    return _page("Stop this alert?", _describe(alert), '<form method="post"><button>Unsubscribe</button></form>')


@router.post("/unsubscribe/{token}")
async def unsubscribe(node: NodeDep, token: str) -> HTMLResponse:
    try:
        alert = await node.database.write(observers.unsubscribe, node.bus, token)
    except NotFound:
        return _no_such_alert()
    return _unsubscribed(alert)


@router.get("/confirm/{token}")
async def ask_to_confirm(node: NodeDep, token: str) -> HTMLResponse:
    try:
        address = await node.database.read(observers.address_to_confirm, token)
    except NotFound:
        return _no_such_address()
    return _page("Send price alerts here?", address, '<form method="post"><button>Confirm</button></form>')


@router.post("/confirm/{token}")
async def confirm(node: NodeDep, token: str) -> HTMLResponse:
    try:
        address = await node.database.write(observers.confirm_address, node.bus, token)
    except NotFound:
        return _no_such_address()
    return _page("Confirmed", f"Alerts can now be sent to {address}. Each has a link to unsubscribe.")


def _no_such_address() -> HTMLResponse:
    return _page("Nothing to confirm", "The link is incomplete, or no longer valid.", status=404)


def _describe(alert: Alert) -> str:
    return f"{alert.name or alert.title or alert.url or alert.tag or alert.shop}: {alert.describe()}"


def _unsubscribed(alert: Alert) -> HTMLResponse:
    return _page("Unsubscribed", f"You will get no more messages for {_describe(alert)}.")


def _no_such_alert() -> HTMLResponse:
    return _page("No such alert", "It has been deleted, or the link is incomplete.", status=404)


def _page(heading: str, text: str, form: str = "", status: int = 200) -> HTMLResponse:
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">'
    html = (
        f'<!doctype html><html lang="en">{head}<title>{heading} · Pricewire</title><style>{_STYLE}</style>'
        f"<body><main><h1>{heading}</h1><p>{escape(text)}</p>{form}</main></html>"
    )
    return HTMLResponse(html, status, _HEADERS)
