"""API keys."""

from typing import Annotated

from fastapi import APIRouter, Body, Request
from pydantic import BaseModel

from pricewire.server import keys
from pricewire.server.access import Admin, AnyCaller, Caller, NodeDep

router = APIRouter(prefix="/v1", tags=["keys"])


class Keys(BaseModel):
    keys: list[keys.KeyInfo]


@router.get("/me")
async def get_me(caller: AnyCaller) -> Caller:
    """The calling key's name, scopes and person."""
    return caller


@router.post("/keys", status_code=201)
async def post_key(node: NodeDep, _caller: Admin, wanted: keys.KeyRequest) -> keys.NewKey:
    """Make a key. It is shown only in this answer."""
    return await node.database.write(keys.create_key, wanted)


@router.get("/keys")
async def get_keys(node: NodeDep, _caller: Admin) -> Keys:
    """The keys, without their secrets."""
    return Keys(keys=await node.database.read(keys.list_keys))


@router.patch("/keys/{key_id}")
async def patch_key(
    request: Request, node: NodeDep, _caller: Admin, key_id: str, scopes: Annotated[keys.Scopes, Body(embed=True)]
) -> keys.KeyInfo:
    """Replace a key's scopes."""
    changed = await node.database.write(keys.set_scopes, key_id, scopes)
    request.app.state.authenticator.forget()
    return changed


@router.delete("/keys/{key_id}", status_code=204)
async def revoke_key(request: Request, node: NodeDep, _caller: Admin, key_id: str) -> None:
    """Revoke a key."""
    await node.database.write(keys.revoke_key, key_id)
    request.app.state.authenticator.forget()
