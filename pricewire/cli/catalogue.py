"""`pricewire catalogue` and `pricewire competitors`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pricewire.cli.connection import any_server, connect, segment
from pricewire.cli.output import AsJson, listing_group, price_text, print_fields, print_items, print_json, say
from pricewire.cli.reports import ConditionOption, Sellers, WantedCondition, WithDelivery, pages, print_rows, save
from pricewire.cli.shops import Shop

commands = typer.Typer()
OwnSku = Annotated[str, typer.Argument(metavar="SKU", help="Your own.")]


def list_items(as_json: AsJson = False) -> None:
    """Your own products. `pricewire import` brings them in."""
    with any_server(()) as api:
        print_rows(
            [row for rows in pages(api, "/v1/catalogue", "items", {}) for row in rows], as_json, "No catalogue yet."
        )


def list_competitors(as_json: AsJson = False) -> None:
    """The shops that sell your products, and how much of your catalogue each has."""
    with any_server(()) as api:
        print_rows(
            api.get("/v1/catalogue/competitors")["rivals"], as_json, "None yet: `pricewire competitors add URL`."
        )


catalogue = listing_group(commands, "catalogue", list_items)
competitors = listing_group(commands, "competitors", list_competitors)


@catalogue.command()
def export(file: Path) -> None:
    """Write your catalogue as a .csv, .xlsx or .jsonl file, which imports again."""
    with any_server(()) as api:
        save(api, "catalogue", file, {})


@catalogue.command()
def prices(own_sku: OwnSku, as_json: AsJson = False) -> None:
    """Show an item's own prices and floors over time."""
    with any_server(()) as api:
        print_rows(api.get("/v1/catalogue/prices", own_sku=own_sku)["prices"], as_json, "It has no price yet.")


@catalogue.command("remove")
def remove_items(
    own_skus: Annotated[list[str] | None, typer.Argument(metavar="[SKU]...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="The whole catalogue.")] = False,
) -> None:
    """Remove items, with their own prices' history. Their offers stay tracked."""
    if everything == bool(own_skus):
        raise typer.BadParameter("give either SKUs or --all")
    with any_server(()) as api:
        for own_sku in [None] if everything else own_skus or ():
            api.call("DELETE", "/v1/catalogue", own_sku=own_sku, everything=everything)
    say("Removed.")


@catalogue.command()
def options(
    with_delivery: WithDelivery = None,
    own_delivery: Annotated[str | None, typer.Option(metavar="AMOUNT", help="What you charge; it may be 0.")] = None,
    own_free_above: Annotated[str | None, typer.Option(metavar="PRICE", help="From where you charge nothing.")] = None,
    condition: ConditionOption = None,
    seller: Sellers = None,
    without_seller: Sellers = None,
    reset: Annotated[bool, typer.Option("--reset", help="Start from the defaults.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show or set how your reports and catalogue alerts compare."""
    given: dict[str, Any] = {
        "with_delivery": with_delivery,
        "condition": condition,
        "sellers": seller,
        "without_sellers": without_seller,
    }
    given = {
        name: None if value is WantedCondition.ANY else value
        for name, value in given.items()
        if value not in (None, [])
    }
    delivery = {name: amount for name, amount in (("flat", own_delivery), ("free_above", own_free_above)) if amount}
    with any_server(()) as api:
        saved = {} if reset else api.get("/v1/catalogue/options")
        if given or delivery or reset:
            saved = api.call(
                "PUT",
                "/v1/catalogue/options",
                saved | given | {"own_delivery": saved.get("own_delivery", {}) | delivery},
            )
    if as_json:
        print_json(saved)
    else:
        own = {f"own delivery, {name}": amount for name, amount in saved.pop("own_delivery").items()}
        print_fields({name.replace("_", " "): value for name, value in (saved | own).items()})


@catalogue.command()
def review(limit: int = 20, as_json: AsJson = False) -> None:
    """List the doubtful pairs. Answer with `accept` or `reject`, or in the dashboard."""
    columns = {
        "SKU": lambda pair: pair["item"]["own_sku"],
        "mine": lambda pair: pair["item"]["name"],
        "theirs": lambda pair: pair["offer"]["title"],
        "price": lambda pair: price_text(pair["offer"]),
        "doubt": "reason",
        "url": lambda pair: pair["offer"]["url"],
    }
    with any_server(()) as api:
        print_items(api.get("/v1/catalogue/matches", limit=limit)["pairs"], as_json, columns, "No pair is waiting.")


@catalogue.command()
def accept(own_sku: OwnSku, url: str) -> None:
    """Say that an offer is this item."""
    _decide(own_sku, url, "accepted")


@catalogue.command()
def reject(own_sku: OwnSku, url: str) -> None:
    """Say that an offer is not this item, even if it was matched."""
    _decide(own_sku, url, "rejected")


@competitors.command()
def add(url: Annotated[str, typer.Argument(metavar="ADDRESS", help="The shop's home page.")]) -> None:
    """Find a shop's products, now and every week, and track those that match your catalogue."""
    connect().call("POST", "/v1/catalogue/competitors", {"url": url if "://" in url else f"https://{url}"})
    say("Looking for your products there. `pricewire competitors` shows how many have been found.")


@competitors.command("remove")
def remove_competitor(shop: Shop) -> None:
    """Stop looking for your products at a shop. What has been matched there stays."""
    with any_server(()) as api:
        api.call("DELETE", f"/v1/catalogue/competitors/{segment(shop.partition('://')[2].partition('/')[0] or shop)}")
    say("Removed.")


def _decide(own_sku: str, url: str, state: str) -> None:
    with any_server(()) as api:
        api.call("POST", "/v1/catalogue/matches", {"own_sku": own_sku, "url": url, "state": state})
    say(f"{state.capitalize()}.")
