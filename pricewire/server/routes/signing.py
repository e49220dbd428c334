"""The key directory of Web Bot Auth."""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from pricewire.net.bot_auth import DIRECTORY_PATH, DIRECTORY_TYPE, signing_key
from pricewire.runtime.home import public_address
from pricewire.server.access import NodeDep
from pricewire.storage.signing import signing_secret

router = APIRouter(tags=["operations"])


@router.get(DIRECTORY_PATH, response_model=dict[str, list[dict[str, str]]])
async def key_directory(request: Request, node: NodeDep) -> JSONResponse:
    """The public key with which shops verify our requests. It needs no key."""
    state = request.app.state
    if not hasattr(state, "signing_key"):
        state.signing_key = signing_key(await node.database.write(signing_secret))
    headers = state.signing_key.directory_headers(public_address(node.settings))
    return JSONResponse(
        state.signing_key.directory, headers=headers | {"Cache-Control": "max-age=300"}, media_type=DIRECTORY_TYPE
    )
