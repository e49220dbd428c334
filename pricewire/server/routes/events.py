"""Browse and search events."""

from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from sqlalchemy import Connection

from pricewire.core.messages.events import BrowseEvent, Event, SearchEvent
from pricewire.core.people import Viewer
from pricewire.observers.api import REFRESHED_MATCHES, search_urls
from pricewire.server.access import NodeDep, Shopper
from pricewire.server.problems import describe_faults, problem

router = APIRouter(prefix="/v1", tags=["events"])
MAX_EVENTS = 1000
_ONE: TypeAdapter[Event] = TypeAdapter(Event)
_MANY: TypeAdapter[list[Event]] = TypeAdapter(Annotated[list[Event], Field(max_length=MAX_EVENTS, fail_fast=True)])
_EVENT_SCHEMA = {"oneOf": [BrowseEvent.model_json_schema(), SearchEvent.model_json_schema()]}
_BODY_SCHEMA = {"oneOf": [_EVENT_SCHEMA, {"type": "array", "items": _EVENT_SCHEMA, "maxItems": MAX_EVENTS}]}


class AcceptedEvents(BaseModel):
    accepted: int
    trace: str = Field(description="Follows these events through the logs.")


@router.post(
    "/events",
    status_code=202,
    response_model=AcceptedEvents,
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": _BODY_SCHEMA}}}},
)
async def post_events(request: Request, node: NodeDep, caller: Shopper) -> Response:
    """Record page views and searches: one event, or a list that is stored whole or not at all."""
    # Parsed here, in one pass from bytes, since this is the busiest route.
    body = (await request.body()).removeprefix(b"\xef\xbb\xbf")
    try:
        events = _MANY.validate_json(body) if body.lstrip()[:1] == b"[" else [_ONE.validate_json(body)]
    except ValidationError as error:
        return _rejection(error.errors())
    if any(event.type == "search" for event in events):
        events = await node.database.read(_with_best_matches, caller.viewer, events)
    accepted = AcceptedEvents(accepted=len(events), trace=await node.scheduler.accept(caller.actor, events))
    return Response(accepted.model_dump_json(), 202, media_type="application/json")


def _with_best_matches(connection: Connection, viewer: Viewer, events: list[Event]) -> list[Event]:
    queries = {event.query for event in events if isinstance(event, SearchEvent)}
    matches = {query: search_urls(connection, viewer, query, REFRESHED_MATCHES) for query in queries}
    return [
        event.model_copy(update={"urls": (*event.urls, *matches[event.query])})
        if isinstance(event, SearchEvent)
        else event
        for event in events
    ]


def _rejection(errors: list[Any]) -> Response:
    place = list(errors[0]["loc"])
    index = place.pop(0) if place and isinstance(place[0], int) else None
    (fault,) = describe_faults([errors[0] | {"loc": place[1:]}])  # the first part is the event's type
    subject = "the body" if index is None else f"the event at index {index}"
    detail = ": ".join(filter(None, (subject, fault["field"], fault["cause"])))
    return problem(422, detail, index=index, errors=[fault])
