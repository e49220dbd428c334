"""The extension's download, and a person's keys to pair it with."""

import asyncio
from typing import Literal

from fastapi import Request, Response
from sqlalchemy import Connection
from starlette.exceptions import HTTPException

from pricewire.core.errors import BadInput
from pricewire.dashboard.rendering import done, download, own_address, page
from pricewire.dashboard.routing import Switch, Text, page_router
from pricewire.dashboard.sessions import FullSession, Me
from pricewire.server.access import Caller, NodeDep
from pricewire.server.extension_zip import extension_zip
from pricewire.server.keys import KeyInfo, KeyRequest, KeyScope, create_key, list_keys, revoke_key

router = page_router()
_PAGE = "/extension"
_MAX_KEYS = 20


@router.get(_PAGE)
async def extension(request: Request, node: NodeDep, me: Me) -> Response:
    return page(request, "extension.html", keys=await node.database.read(_own_keys, me), address=own_address(request))


@router.post(_PAGE)
async def make_key(
    request: Request, node: NodeDep, session: FullSession, name: Text = "", trusted: Switch = False
) -> Response:
    me = session.caller
    if trusted and not me.is_admin:
        raise HTTPException(403, "only an admin may make a trusted key")
    if not me.is_admin and len(await node.database.read(_own_keys, me)) >= _MAX_KEYS:
        raise BadInput(f"you have {_MAX_KEYS} keys; revoke one first")
    scopes = (KeyScope.EXTENSION, KeyScope.TRUSTED) if trusted else (KeyScope.EXTENSION,)
    made = await node.database.write(
        create_key, KeyRequest(name=name.strip() or "Browser", scopes=scopes, person=me.person)
    )
    return done(request, f"{_PAGE}#pair", secret=made.key)


@router.post("/extension/revoke")
async def revoke(request: Request, node: NodeDep, session: FullSession, key_id: Text) -> Response:
    await node.database.write(revoke_key, key_id, session.person.id)
    request.app.state.authenticator.forget()
    return done(request, _PAGE, "The key is revoked.")


@router.get("/extension/{browser}.zip")
async def download_extension(browser: Literal["chrome", "firefox"]) -> Response:
    return download(await asyncio.to_thread(extension_zip, browser), f"pricewire-{browser}.zip", "application/zip")


def _own_keys(connection: Connection, me: Caller) -> list[KeyInfo]:
    return [key for key in list_keys(connection, me.person) if not key.revoked_at]
