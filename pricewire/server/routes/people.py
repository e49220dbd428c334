"""People: inviting and deleting them, and what each can do with their own account."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Request, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

from pricewire.runtime.home import public_address
from pricewire.server.access import Admin, NodeDep, Shopper
from pricewire.server.own_data import export_own_data
from pricewire.server.people import (
    Name,
    Person,
    PersonChange,
    add_person,
    change_person,
    get_person,
    invite,
    list_people,
)
from pricewire.server.removal import delete_person
from pricewire.server.sessions import end_sessions

router = APIRouter(prefix="/v1", tags=["people"])


class People(BaseModel):
    people: list[Person]


class Invitation(BaseModel):
    person: Person
    link: str = Field(description="Sets a password once, within a week. It is shown only now.")


@router.get("/people")
async def get_people(node: NodeDep, _caller: Admin) -> People:
    """Everyone who has a key, a password or an invitation."""
    return People(people=await node.database.read(list_people))


@router.post("/people", status_code=201)
async def invite_person(node: NodeDep, caller: Admin, name: Annotated[Name, Body(embed=True)]) -> Invitation:
    """Add a person, and make the link by which they join."""
    return await invite_again(node, caller, await node.database.write(add_person, name))


@router.post("/people/{person_id}/invitation", status_code=201)
async def invite_again(node: NodeDep, _caller: Admin, person_id: str) -> Invitation:
    """Make a link that sets a person's password: their first, or one in place of a forgotten one."""
    link = f"{public_address(node.settings)}/join/{await node.database.write(invite, person_id)}"
    return Invitation(person=await node.database.read(get_person, person_id), link=link)


@router.delete("/people/{person_id}/sessions", status_code=204)
async def sign_person_out(node: NodeDep, _caller: Admin, person_id: str) -> None:
    """End all of a person's sessions."""
    await node.database.write(end_sessions, (await node.database.read(get_person, person_id)).id)


@router.delete("/people/{person_id}", status_code=204)
async def remove_person(request: Request, node: NodeDep, _caller: Admin, person_id: str) -> None:
    """Delete a person with all that is theirs."""
    await delete_person(node, person_id)
    request.app.state.authenticator.forget()


@router.patch("/me")
async def change_me(node: NodeDep, caller: Shopper, change: PersonChange) -> Person:
    """Set your name or time zone."""
    return await node.database.write(change_person, caller.person, change)


@router.get("/me/export", response_model=dict[str, Any])
async def export_me(node: NodeDep, caller: Shopper) -> Response:
    """All that is yours: account, keys, offers, alerts and messages, without secrets."""
    data = await node.database.read(export_own_data, caller.person)
    return Response(await asyncio.to_thread(to_json, data, indent=1), media_type="application/json")


@router.delete("/me", status_code=204)
async def delete_me(request: Request, node: NodeDep, caller: Shopper) -> None:
    """Delete yourself with all that is yours. Someone who has a password does this in the dashboard."""
    if (await node.database.read(get_person, caller.person)).login:
        raise HTTPException(403, "this account has a password, so a key cannot delete it; use the dashboard")
    await remove_person(request, node, caller, caller.person)
