"""`pricewire shops`: each shop's pace, and what has been learned of it."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any
from urllib.parse import urlsplit

import typer

from pricewire.cli.connection import connect, segment
from pricewire.cli.output import (
    AsJson,
    listing_group,
    print_fields,
    print_items,
    print_json,
    relative_time,
    say,
    warn,
)
from pricewire.cli.rules import list_rules

commands = typer.Typer()
Shop = Annotated[str, typer.Argument(metavar="SHOP", help="Its host, with the port if it has one, or any URL of it.")]


def _share_by_via(shop: Mapping[str, Any]) -> str:
    counts = shop["fetches_by_via"]
    return ", ".join(f"{via} {count / sum(counts.values()):.0%}" for via, count in sorted(counts.items()))


SHOP_COLUMNS: dict[str, Any] = {
    "shop": "name",
    "state": lambda shop: " ".join(filter(None, (shop["state"], relative_time(shop["resumes_at"])))),
    "queued": "queued",
    "failing": "failing",
    "spacing": lambda shop: f"{shop['spacing']:.2g}s",
    "at once": "concurrency",
    "latency": lambda shop: f"{shop['latency'] * 1000:.0f}ms",
    "errors": lambda shop: f"{shop['error_rate']:.0%}",
    "read via": _share_by_via,
}


def list_shops(limit: int = 100, as_json: AsJson = False) -> None:
    """Shops, those with the longest queues first."""
    print_items(connect().get("/v1/shops", limit=limit)["shops"], as_json, SHOP_COLUMNS, "No shops yet.")


shops = listing_group(commands, "shops", list_shops)
shops.command("rules")(list_rules)


@shops.command()
def show(shop: Shop, as_json: AsJson = False) -> None:
    """Show a shop's pace, its bulk sources, and the tier and recipe of each shape of its pages."""
    api = connect()
    found = api.get(_route(shop))
    recipes = api.get("/v1/recipes", shop=found["name"])["recipes"]
    if as_json:
        print_json(found | {"recipes": recipes})
        return
    fields = {name: cell(found) if callable(cell) else found[cell] for name, cell in SHOP_COLUMNS.items()}
    if found["prices_per_request"]:
        fields["prices per request"] = f"{found['prices_per_request']:.1f}"
        fields["a round"] = f"{timedelta(seconds=round(found['round_seconds']))} for {found['tracked']} tracked offers"
    print_fields(fields)
    for learned in (*found["sources"], *recipes):
        say("")
        print_fields({name: value for name, value in learned.items() if name != "shop" and value != []})


@shops.command()
def pause(shop: Shop) -> None:
    """Send a shop no requests. Its queue is kept."""
    say(f"Paused {_edit(shop, paused=True)['name']}.")


@shops.command()
def resume(shop: Shop) -> None:
    """Ask a paused shop again."""
    say(f"Resumed {_edit(shop, paused=False)['name']}.")


@shops.command()
def pace(
    shop: Shop,
    delay: Annotated[float | None, typer.Option(min=0, help="Least seconds between two requests.")] = None,
    concurrency: Annotated[int | None, typer.Option(min=1, help="Most requests at once.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the settings' pace.")] = False,
    as_json: AsJson = False,
) -> None:
    """Set how fast a shop is asked."""
    given = {"delay": delay, "concurrency": concurrency}
    edited = _edit(shop, **{name: value for name, value in given.items() if value is not None or reset})
    print_items([edited], as_json, SHOP_COLUMNS, "")


@shops.command()
def robots(
    shop: Shop,
    ignore: Annotated[bool, typer.Option("--ignore/--obey", help="Ignore it only with the shop's permission.")],
) -> None:
    """Override a shop's robots.txt, if you own the shop or have permission to crawl it."""
    say(f"The robots.txt of {_edit(shop, ignore_robots=ignore)['name']} is {'ignored' if ignore else 'obeyed'}.")


@shops.command()
def feed(shop: Shop, url: Annotated[str, typer.Argument(metavar="URL", help="Of the feed; '' for none.")]) -> None:
    """Name a shop's Google Merchant feed, as a bulk source."""
    say(f"{_edit(shop, feed=url or None)['name']} has {'that feed now' if url else 'no feed'}.")


@shops.command()
def delivery(
    shop: Shop,
    flat: Annotated[str | None, typer.Option(metavar="AMOUNT", help="What it charges, whatever its pages say.")] = None,
    free_above: Annotated[str | None, typer.Option(metavar="PRICE", help="From where it charges nothing.")] = None,
) -> None:
    """Set a shop's charge for delivery. With neither option, only its pages count."""
    rule = {"flat": flat, "free_above": free_above} if flat or free_above else None
    say(f"Set the delivery of {_edit(shop, delivery=rule)['name']}.")


@shops.command()
def forget(shop: Shop) -> None:
    """Forget a shop's recipes, bulk sources and robots.txt, so that they are learned again."""
    api = connect()
    for learned in ("robots", "recipes"):
        api.call("DELETE", f"{_route(shop)}/{learned}")
    say(f"Forgot what was learned of {shop}.")


def _route(shop: str) -> str:
    return f"/v1/shops/{segment(urlsplit(shop).netloc if '://' in shop else shop)}"


def _edit(shop: str, **edit: object) -> Any:
    edited = connect().call("PATCH", _route(shop), edit)
    for warning in edited["warnings"]:
        warn(f"Warning: {warning}")
    return edited
