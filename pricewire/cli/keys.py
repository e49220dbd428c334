"""`pricewire keys`."""

from typing import Annotated

import typer

from pricewire.cli.connection import any_server, segment
from pricewire.cli.output import AsJson, listing_group, print_items, print_json, relative_time, say, warn

commands = typer.Typer()
Scope = Annotated[
    list[str], typer.Option(help="extension, subscriber, site, trusted, fetcher or admin; may be repeated.")
]
KeyId = Annotated[str, typer.Argument(metavar="ID", help="As `pricewire keys` shows it.")]


def list_keys(as_json: AsJson = False) -> None:
    """API keys, beside the admin key."""
    columns = {
        "id": "id",
        "name": "name",
        "person": "person",
        "scopes": lambda key: ", ".join(key["scopes"]),
        "a minute": lambda key: key["rate_limit"] and f"{key['rate_limit']:g}",
        "made": lambda key: relative_time(key["created_at"]),
        "revoked": lambda key: relative_time(key["revoked_at"]),
    }
    with any_server(()) as api:
        print_items(api.get("/v1/keys")["keys"], as_json, columns, "No keys but the admin key.")


keys = listing_group(commands, "keys", list_keys)


@keys.command()
def add(
    name: Annotated[str, typer.Argument(help="What it is for.")],
    scope: Scope,
    person: Annotated[str | None, typer.Option(metavar="ID", help="Whose it is; by default a new person's.")] = None,
    rate_limit: Annotated[float | None, typer.Option(help="Requests a minute; 600 for a shopper's key.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it this once."""
    with any_server(()) as api:
        made = api.call("POST", "/v1/keys", {"name": name, "scopes": scope, "person": person, "rate_limit": rate_limit})
    if as_json:
        print_json(made)
    else:
        warn(f"Made {made['id']}. Keep the key now: it is not shown again.")
        say(made["key"])


@keys.command()
def scopes(key_id: KeyId, scope: Scope) -> None:
    """Replace a key's scopes."""
    with any_server(()) as api:
        changed = api.call("PATCH", f"/v1/keys/{segment(key_id)}", {"scopes": scope})
    say(f"{key_id} now has the scopes {', '.join(changed['scopes'])}.")


@keys.command()
def revoke(key_id: KeyId) -> None:
    """Revoke a key. If its person has no other key and no password, their alerts fall silent."""
    with any_server(()) as api:
        api.call("DELETE", f"/v1/keys/{segment(key_id)}")
    say(f"Revoked {key_id}.")
