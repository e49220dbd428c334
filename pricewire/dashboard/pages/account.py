"""A person's own account: name, time zone, password, sessions, and deleting it."""

import asyncio

from fastapi import Request, Response

from pricewire.core.errors import BadInput
from pricewire.dashboard.formats import counted
from pricewire.dashboard.rendering import done, page
from pricewire.dashboard.routing import Text, page_router
from pricewire.dashboard.sessions import FullSession, Me, SignedIn, sessions_of
from pricewire.server.access import NodeDep
from pricewire.server.node import Node
from pricewire.server.passwords import MIN_PASSWORD_LENGTH, check_password, hash_password, set_password
from pricewire.server.people import PersonChange, change_person, time_zones
from pricewire.server.removal import delete_person
from pricewire.server.sessions import Session, end_sessions, list_sessions

router = page_router()
_PAGE = "/account"


@router.get(_PAGE)
async def account(request: Request, node: NodeDep, me: Me) -> Response:
    signed_in = await node.database.read(list_sessions, me.person)
    zones = await asyncio.to_thread(time_zones)
    return page(request, "account.html", sessions=signed_in, zones=zones, least=MIN_PASSWORD_LENGTH)


@router.post(_PAGE)
async def change_account(request: Request, node: NodeDep, me: Me, name: Text = "", time_zone: Text = "") -> Response:
    await node.database.write(change_person, me.person, PersonChange(name=name, time_zone=time_zone or None))
    return done(request, _PAGE, "Saved.")


@router.post("/account/password")
async def change_password(
    request: Request, node: NodeDep, session: FullSession, login: Text = "", current: Text = "", password: Text = ""
) -> Response:
    await _require_password(node, session, current)
    await node.database.write(set_password, session.person.id, login, await hash_password(password))
    response = done(request, _PAGE, "The password is set, and your other sessions have ended.")
    await sessions_of(request).begin(request, response, session.person.id)
    return response


@router.post("/account/sessions")
async def end_session(request: Request, node: NodeDep, session: FullSession, session_id: Text = "") -> Response:
    """Without an id, all sessions but this one end."""
    ended = await node.database.write(end_sessions, session.person.id, only=session_id, but=session.id)
    return done(request, _PAGE, f"Ended {counted(ended, 'session')}.")


@router.post("/account/delete")
async def delete_own_account(request: Request, node: NodeDep, session: SignedIn, current: Text = "") -> Response:
    await _require_password(node, session, current)
    await delete_person(node, session.person.id)
    request.app.state.authenticator.forget()
    return done(request, "/sign-in", "Your account, and all that was yours, is deleted.")


async def _require_password(node: Node, session: Session, password: str) -> None:
    if session.person.login and not await check_password(node.database, session.person.login, password):
        raise BadInput("that is not your present password")
