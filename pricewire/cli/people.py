"""`pricewire people`."""

from typing import Annotated, Any

import typer

from pricewire.cli.connection import any_server, connect, segment
from pricewire.cli.output import AsJson, listing_group, print_items, print_json, say, warn

commands = typer.Typer()
PersonId = Annotated[str, typer.Argument(metavar="ID", help="As `pricewire people` shows it.")]


def list_people(as_json: AsJson = False) -> None:
    """The people who use this server."""
    columns = {"id": "id", "name": "name", "signs in as": "login", "": lambda person: "suspended" * person["suspended"]}
    with any_server(()) as api:
        print_items(api.get("/v1/people")["people"], as_json, columns, "")


people = listing_group(commands, "people", list_people)


@people.command()
def invite(name: str, as_json: AsJson = False) -> None:
    """Add a person, and print the link by which they set a password."""
    _print_link(connect().call("POST", "/v1/people", {"name": name}), as_json)


@people.command()
def link(person_id: PersonId, as_json: AsJson = False) -> None:
    """Print a link that sets a person's password: their first, or one in place of a forgotten one."""
    _print_link(connect().call("POST", f"/v1/people/{segment(person_id)}/invitation"), as_json)


@people.command()
def sign_out(person_id: PersonId) -> None:
    """End all of a person's sessions."""
    with any_server(()) as api:
        api.call("DELETE", f"/v1/people/{segment(person_id)}/sessions")
    say(f"Signed {person_id} out everywhere.")


@people.command()
def delete(person_id: PersonId, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False) -> None:
    """Delete a person with their keys, alerts and list, and the offers that nobody else has."""
    if not yes:
        typer.confirm(f"Delete {person_id} and all that is theirs? This cannot be undone.", abort=True, err=True)
    with any_server(()) as api:
        api.call("DELETE", f"/v1/people/{segment(person_id)}", timeout=3600)
    say(f"Deleted {person_id}.")


def _print_link(invitation: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(invitation)
    else:
        warn(f"Send this link to {invitation['person']['name']}. It works once, within a week.")
        say(invitation["link"])
