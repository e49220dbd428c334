"""The extension's download, and keys to pair it with."""

import asyncio
from typing import Literal

from fastapi import Request, Response

from pricewire.dashboard.rendering import HEADERS, done, page
from pricewire.dashboard.routing import Switch, Text, page_router
from pricewire.server.access import NodeDep
from pricewire.server.keys import KeyRequest, KeyScope, NewKey, create_key, list_keys, revoke_key
from pricewire.server.node import Node

router = page_router()


@router.get("/extension")
async def extension(request: Request, node: NodeDep) -> Response:
    return await _extension_page(request, node, None)


@router.post("/extension")
async def make_key(request: Request, node: NodeDep, name: Text = "", trusted: Switch = False) -> Response:
    scopes = (KeyScope.EXTENSION, KeyScope.TRUSTED) if trusted else (KeyScope.EXTENSION,)
    made = await node.database.write(create_key, KeyRequest(name=name.strip() or "Browser", scopes=scopes))
    return await _extension_page(request, node, made)


@router.post("/extension/revoke")
async def revoke(request: Request, node: NodeDep, key_id: Text) -> Response:
    await node.database.write(revoke_key, key_id)
    request.app.state.authenticator.forget()
    return done(request, "/extension", "The key is revoked.")


@router.get("/extension/{browser}.zip")
async def download(browser: Literal["chrome", "firefox"]) -> Response:
    from pricewire.server.extension_zip import extension_zip

    named = {"Content-Disposition": f'attachment; filename="pricewire-{browser}.zip"'}
    archive = await asyncio.to_thread(extension_zip, browser)
    return Response(archive, media_type="application/zip", headers=HEADERS | named)


async def _extension_page(request: Request, node: Node, made: NewKey | None) -> Response:
    keys = [
        key for key in await node.database.read(list_keys) if KeyScope.EXTENSION in key.scopes and not key.revoked_at
    ]
    address = (node.settings.public_url or str(request.base_url)).rstrip("/")
    return page(request, "extension.html", keys=keys, made=made, address=address)
