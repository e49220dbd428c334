"""Signing in by link, password or key; joining by invitation; and signing out."""

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import Connection

from pricewire.core.errors import BadInput, Overloaded
from pricewire.core.people import ADMIN_ID
from pricewire.dashboard.formats import sentence
from pricewire.dashboard.rendering import HEADERS, done, page
from pricewire.dashboard.routing import Text, own_path, page_router
from pricewire.dashboard.sessions import SignedIn, is_from_elsewhere, session_of, sessions_of
from pricewire.server.access import ADMIN, Caller, NodeDep
from pricewire.server.keys import SHOPPERS_SCOPES
from pricewire.server.passwords import MIN_PASSWORD_LENGTH, check_password, hash_password, set_password
from pricewire.server.people import Person, invited_person
from pricewire.storage.engines import AdvisoryLock, take_lock

router = page_router(public=True)


@router.get("/sign-in")
async def follow_link(request: Request, token: str = "") -> Response:
    if await sessions_of(request).use_link(token):
        return await _enter(request, "/", ADMIN_ID)
    if session_of(request):
        return RedirectResponse("/", 303, HEADERS)
    fault = "This link has been used or has expired. For a new one, run: pricewire dashboard" if token else None
    return page(request, "sign_in.html", 401 if token else 200, fault=fault, onward="/")


@router.post("/sign-in")
async def sign_in(
    request: Request, node: NodeDep, key: Text = "", login: Text = "", password: Text = "", onward: Text = "/"
) -> Response:
    def refuse(fault: str, status: int = 401) -> Response:
        return page(request, "sign_in.html", status, fault=fault, onward=own_path(onward))

    if is_from_elsewhere(request):
        return refuse("That form came from another site. Sign in here.")
    try:
        if login:
            person_id = await check_password(node.database, login, password)
            return await _enter(request, onward, person_id) if person_id else refuse("That name or password is wrong.")
        caller: Caller | None = await request.app.state.authenticator.authenticate(key.strip())
    except Overloaded as error:
        return refuse(sentence(str(error)), 429)
    if caller is None or not (caller.is_admin or caller.scopes.intersection(SHOPPERS_SCOPES)):
        return refuse("This server does not know that key, or it is not one for people.")
    return await _enter(request, onward, caller.person, None if caller is ADMIN else caller.key_id)


@router.get("/join/{token}")
async def invitation(request: Request, node: NodeDep, token: str) -> Response:
    person = await node.database.read(invited_person, token)
    return _join_page(request, person, person.login or person.name, None)


@router.post("/join/{token}")
async def join(request: Request, node: NodeDep, token: str, login: Text = "", password: Text = "") -> Response:
    def accept(connection: Connection, password_hash: str) -> None:
        take_lock(connection, AdvisoryLock.SESSIONS)
        set_password(connection, invited_person(connection, token).id, login, password_hash)

    person = await node.database.read(invited_person, token)
    if is_from_elsewhere(request):
        return _join_page(request, person, login, "That form came from another site.")
    try:
        await node.database.write(accept, await hash_password(password))
    except BadInput as error:
        return _join_page(request, person, login, sentence(str(error)))
    return await _enter(request, "/", person.id)


@router.post("/sign-out")
async def sign_out(request: Request, session: SignedIn) -> Response:
    response = done(request, "/sign-in")
    await sessions_of(request).end(session, response)
    return response


def _join_page(request: Request, person: Person, login: str, fault: str | None) -> Response:
    values = {"person": person, "login": login, "fault": fault, "least": MIN_PASSWORD_LENGTH}
    return page(request, "join.html", 422 if fault else 200, **values)


async def _enter(request: Request, location: str, person_id: str, key_id: str | None = None) -> Response:
    response = RedirectResponse(own_path(location), 303, HEADERS)
    await sessions_of(request).begin(request, response, person_id, key_id)
    return response
