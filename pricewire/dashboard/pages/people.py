"""The admin's page of people."""

from collections import Counter
from typing import Annotated, Literal
from urllib.parse import urlsplit

from fastapi import Form, Query, Request, Response

from pricewire.dashboard.formats import counted
from pricewire.dashboard.rendering import done, own_address, page
from pricewire.dashboard.routing import page_router
from pricewire.dashboard.sessions import Me
from pricewire.server.access import NodeDep
from pricewire.server.keys import list_keys
from pricewire.server.people import Name, get_person, list_people
from pricewire.server.routes import people
from pricewire.server.sessions import end_sessions

router = page_router(admin=True)
_PAGE = "/people"
_PAGE_SIZE = 50


@router.get(_PAGE)
async def everyone(request: Request, node: NodeDep, q: Annotated[str, Query(max_length=200)] = "") -> Response:
    found = [
        one for one in await node.database.read(list_people) if q.casefold() in f"{one.name} {one.login}".casefold()
    ]
    keys = Counter(key.person for key in await node.database.read(list_keys) if not key.revoked_at)
    return page(request, "people.html", people=found[:_PAGE_SIZE], total=len(found), keys=keys, q=q)


@router.post(_PAGE)
async def add(request: Request, node: NodeDep, me: Me, name: Annotated[Name, Form()]) -> Response:
    return _with_link(request, await people.invite_person(node, me, name))


@router.post("/people/{person_id}/{action}")
async def manage(
    request: Request, node: NodeDep, me: Me, person_id: str, action: Literal["link", "sign-out", "delete"]
) -> Response:
    if action == "link":
        return _with_link(request, await people.invite_again(node, me, person_id))
    name = (await node.database.read(get_person, person_id)).name
    if action == "sign-out":
        ended = await node.database.write(end_sessions, person_id)
        return done(request, _PAGE, f"Ended {counted(ended, 'session')} of {name}.")
    await people.remove_person(request, node, me, person_id)
    return done(request, _PAGE, f"Deleted {name}, with all that was theirs.")


def _with_link(request: Request, invitation: people.Invitation) -> Response:
    notice = f"Send this link to {invitation.person.name}. It works once, within a week, and is shown only now:"
    return done(request, _PAGE, notice, secret=own_address(request) + urlsplit(invitation.link).path)
