"""The queue, failures, fetchers, observers and dead letters."""

from typing import Annotated, Any

import typer

from pricewire.cli.connection import connect, segment
from pricewire.cli.offers import print_queued
from pricewire.cli.output import AsJson, listing_group, parse_time, print_items, relative_time, say

commands = typer.Typer()
OnlyShop = Annotated[str | None, typer.Option(help="Only this shop's.")]
FetcherName = Annotated[str, typer.Argument(metavar="NAME", help="As `pricewire fetchers` shows it.")]
FETCHER_COLUMNS: dict[str, Any] = {
    "fetcher": "name",
    "state": lambda fetcher: fetcher["directive"] if fetcher["alive"] else "silent",
    "browser": lambda fetcher: "yes" if fetcher["has_browser"] else "no",
    "leased": "leased",
    "finished": "finished",
    "seen": lambda fetcher: relative_time(fetcher["seen_at"]),
}


def _next_check(status: Any) -> str | None:
    return relative_time(status["next_check_at"])


@commands.command()
def queue(shop: OnlyShop = None, limit: int = 25, as_json: AsJson = False) -> None:
    """Show the next checks, in order."""
    columns = {"due": _next_check, "lane": "lane", "views": lambda offer: f"{offer['views']:.1f}", "url": "url"}
    print_items(connect().get("/v1/queue", shop=shop, limit=limit)["offers"], as_json, columns, "Nothing is queued.")


def list_failures(shop: OnlyShop = None, limit: int = 100, as_json: AsJson = False) -> None:
    """Offers whose last check failed."""
    columns = {"url": "url", "status": "status", "times": "failures", "next try": _next_check, "cause": "detail"}
    print_items(connect().get("/v1/failures", shop=shop, limit=limit)["offers"], as_json, columns, "No failures.")


@listing_group(commands, "failures", list_failures).command("retry")
def retry_failures(shop: OnlyShop = None, as_json: AsJson = False) -> None:
    """Check the failed offers again now."""
    print_queued(connect().call("POST", "/v1/failures/retry", shop=shop), as_json)


def list_fetchers(as_json: AsJson = False) -> None:
    """Fetchers, and what they are doing."""
    print_items(connect().get("/v1/fetchers")["fetchers"], as_json, FETCHER_COLUMNS, "No fetcher has registered.")


fetchers = listing_group(commands, "fetchers", list_fetchers)


@fetchers.command()
def drain(name: FetcherName) -> None:
    """Have a fetcher finish its work and take no more."""
    _direct(name, "drain")


@fetchers.command()
def resume(name: FetcherName) -> None:
    """Let a drained fetcher work again."""
    _direct(name, "run")


@fetchers.command()
def stop(name: FetcherName) -> None:
    """Have a fetcher finish its work and exit."""
    _direct(name, "stop")


def _direct(name: str, directive: str) -> None:
    connect().call("PATCH", f"/v1/fetchers/{segment(name)}", {"directive": directive})
    say(f"{name} will {directive} at its next heartbeat.")


def list_observers(as_json: AsJson = False) -> None:
    """Observers and the services' own consumers, with the messages that each has yet to handle."""
    columns = {"consumer": "consumer", "topic": "topic", "lag": "lag"}
    print_items(connect().get("/v1/consumers")["consumers"], as_json, columns, "No consumer has started.")


observers = listing_group(commands, "observers", list_observers)


@observers.command()
def rewind(
    name: str,
    to: Annotated[float, typer.Option(parser=parse_time, metavar="TIME", help="A time, or an age such as 6h.")],
) -> None:
    """Have an observer read the price events again, from a time on."""
    connect().call("POST", f"/v1/observers/{segment(name)}/rewind", {"to": to})
    say(f"Rewound {name}.")


@observers.command()
def remove(name: str) -> None:
    """Forget an observer that has been uninstalled, so that no events are kept for it."""
    connect().call("DELETE", f"/v1/observers/{segment(name)}")
    say(f"Removed {name}.")


def list_dead_letters(limit: int = 100, as_json: AsJson = False) -> None:
    """Messages that a consumer could not handle."""
    columns = {"id": "id", "at": lambda letter: relative_time(letter["at"]), "consumer": "consumer", "cause": "cause"}
    print_items(connect().get("/v1/dead-letters", limit=limit)["dead_letters"], as_json, columns, "No dead letters.")


dead_letters = listing_group(commands, "dead-letters", list_dead_letters)


@dead_letters.command("retry")
def retry_dead_letters(
    letter_id: Annotated[int | None, typer.Argument(metavar="[ID]")] = None, as_json: AsJson = False
) -> None:
    """Hand one dead letter, or all, to its consumer again."""
    print_queued(connect().call("POST", "/v1/dead-letters/retry", id=letter_id), as_json)


@dead_letters.command()
def drop(letter_id: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Give up on a dead letter."""
    connect().call("DELETE", f"/v1/dead-letters/{letter_id}")
    say(f"Dropped dead letter {letter_id}.")
