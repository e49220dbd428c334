"""`compare` and `search`, and the `products`, `rates` and `lookups` groups."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pricewire.cli.connection import connect, segment
from pricewire.cli.output import AsJson, price_text, print_json, print_table, relative_time, say, warn
from pricewire.cli.reports import ConditionOption, Sellers, WithDelivery

commands = typer.Typer()
products = typer.Typer(no_args_is_help=True, help="Decide which offers are the same product.")
rates = typer.Typer(no_args_is_help=True, help="The exchange rates through which currencies are compared.")
lookups = typer.Typer(no_args_is_help=True, help="Look new products and searches up at shops.")
commands.add_typer(products, name="products")
commands.add_typer(rates, name="rates")
commands.add_typer(lookups, name="lookups")

Limit = Annotated[int, typer.Option(min=1, max=1000, help="List at most this many.")]
Shop = Annotated[str, typer.Argument(help="Its host, or any URL on it.")]


@commands.command()
def compare(
    url: str,
    with_delivery: WithDelivery = None,
    condition: ConditionOption = None,
    seller: Sellers = None,
    without_seller: Sellers = None,
    as_json: AsJson = False,
) -> None:
    """Show a product's price at each shop, and what it usually costs there."""
    comparison = connect().get(
        "/v1/compare",
        url=url,
        with_delivery=with_delivery,
        condition=None if condition == "any" else condition,
        seller=seller,
        without_seller=without_seller,
    )
    if as_json:
        print_json(*comparison["offers"])
    else:
        _print_comparison(comparison)


@commands.command()
def search(words: list[str], limit: Limit = 20, as_json: AsJson = False) -> None:
    """Find stored offers by title, and have the best matches refreshed."""
    offers = connect().get("/v1/search", q=" ".join(words), limit=limit)["offers"]
    if as_json:
        print_json(*offers)
    elif offers:
        rows = [(it["title"], price_text(it), _stock(it), relative_time(it["priced_at"]), it["url"]) for it in offers]
        print_table(("title", "price", "stock", "read", "url"), rows)
    else:
        warn("No stored offer has all of these words in its title.")


@products.command()
def suggestions(
    url: Annotated[str | None, typer.Argument()] = None, limit: Limit = 20, as_json: AsJson = False
) -> None:
    """List pairs that may be one product. Answer with `merge` or `reject`."""
    pairs = connect().get("/v1/products/suggestions", url=url, limit=limit)["suggestions"]
    if as_json:
        print_json(*pairs)
        return
    for pair in pairs:
        say(f"{pair['score']:.2f}  {pair['reason']}")
        for offer in (pair["offer"], pair["other"]):
            say(f"  {offer['title']}  {price_text(offer) or ''}")
            say(f"    {offer['url']}")
    if not pairs:
        warn("There are no suggestions.")


@products.command()
def merge(urls: Annotated[list[str], typer.Argument(metavar="URL URL...")], as_json: AsJson = False) -> None:
    """Make one product of these offers, whatever the matcher thinks."""
    if len(urls) < 2:
        raise typer.BadParameter("give at least two URLs")
    comparison = connect().call("POST", "/v1/products/merge", {"urls": urls})
    if as_json:
        print_json(*comparison["offers"])
    else:
        _print_comparison(comparison)


@products.command()
def split(url: str) -> None:
    """Take an offer out of its product, and keep it out."""
    connect().call("POST", "/v1/products/split", {"url": url})
    warn("The offer now stands alone.")


@products.command()
def reject(url: str, other_url: str) -> None:
    """Say that two offers are different products."""
    connect().call("POST", "/v1/products/reject", {"urls": [url, other_url]})
    warn("The two offers will be kept apart.")


@products.command()
def lookup(url: str, as_json: AsJson = False) -> None:
    """Look an offer's product up at the shops where look-ups are on."""
    answer = connect().call("POST", "/v1/products/lookup", {"url": url})
    if as_json:
        print_json(answer)
    elif answer["asked"]:
        say(f"Shops being asked: {answer['asked']}. What they have will show in `pricewire compare`.")
    else:
        say("No shop to ask: each has it already, was asked in the last day, or is off. See `pricewire lookups list`.")


@rates.command("list")
def list_rates(as_json: AsJson = False) -> None:
    """Show the rates."""
    table = connect().get("/v1/rates")
    if as_json:
        print_json(table)
    elif table["rates"]:
        print_table(("currency", f"for 1 {table['base']}"), table["rates"].items(), table["date"])
    else:
        warn("There are no rates, so currencies are listed apart. Load some: pricewire rates load FILE")


@rates.command("load")
def load_rates(
    file: Path,
    base: Annotated[str, typer.Option(help="The currency of which one unit buys the rates in your table.")] = "EUR",
    as_json: AsJson = False,
) -> None:
    """Replace the rates with the ECB's file, or with lines such as USD,1.08."""
    from pricewire.observers.api import read_rates

    table = connect().call("PUT", "/v1/rates", read_rates(file, base).model_dump(mode="json"))
    if as_json:
        print_json(table)
    else:
        say(f"Rates loaded: {len(table['rates'])}, each for 1 {table['base']}.")


@rates.command("clear")
def clear_rates() -> None:
    """Remove the rates, so that currencies are listed apart."""
    connect().call("PUT", "/v1/rates", {"rates": {}})


@lookups.command("list")
def list_lookups(as_json: AsJson = False) -> None:
    """List the shops whose search is known, and whether it is used."""
    _print_searches(connect().get("/v1/lookups")["shops"], as_json)


@lookups.command()
def on(
    shop: Shop,
    template: Annotated[str | None, typer.Option(help="Its search URL, with {query} in it; else as declared.")] = None,
    as_json: AsJson = False,
) -> None:
    """Switch look-ups at a shop on."""
    scheme = "http" if shop.lower().startswith("http://") else "https"
    _switch(shop, {"enabled": True, "template": template, "scheme": scheme}, as_json)


@lookups.command()
def off(shop: Shop, as_json: AsJson = False) -> None:
    """Switch look-ups at a shop off."""
    _switch(shop, {"enabled": False}, as_json)


def _switch(shop: str, body: dict[str, object], as_json: bool) -> None:
    from pricewire.core.urls import shop_name

    _print_searches([connect().call("PUT", f"/v1/lookups/{segment(shop_name(shop))}", body)], as_json)


def _print_searches(searches: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(*searches)
        return
    unknown = "not known yet; if the shop declares none, give --template"
    rows = [(it["shop"], "on" if it["enabled"] else "off", it["template"] or unknown) for it in searches]
    print_table(("shop", "look-ups", "search URL"), rows)


def _print_comparison(comparison: dict[str, Any]) -> None:
    offers, currency, cheapest = comparison["offers"], comparison["currency"], comparison["cheapest"]
    shops = [it["shop"] for it in offers]
    columns: dict[str, list[str | None]] = {
        "shop": [it["shop" if shops.count(it["shop"]) == 1 else "url"] for it in offers],
        "price": [price_text(it) for it in offers],
        "delivered": [price_text(it, "total") for it in offers],
        f"in {currency}": [it["comparable_price"] if it["currency"] != currency else None for it in offers],
        "claims it was": [it["list_price"] for it in offers],
        "unit price": [it["unit_price"] and f"{it['unit_price']}/{it['unit']}" for it in offers],
        "stock": [_stock(it) for it in offers],
        "read": [relative_time(it["priced_at"]) for it in offers],
        "lowest 30/90d": [_both(it["lowest_30d"], it["lowest_90d"]) for it in offers],
        "usual 30/90d": [_both(it["usual_30d"], it["usual_90d"]) for it in offers],
    }
    shown = {name: cells for name, cells in columns.items() if any(cells)}
    title = next(it["title"] for it in offers if it["url"] == comparison["url"])
    print_table(list(shown), zip(*shown.values(), strict=True), title)
    if len(offers) == 1:
        warn("\nNo other shop is known to sell this. See `pricewire lookups` and `pricewire products`.")
        return
    say("")
    if cheapest:
        say(f"Cheapest: {price_text(cheapest)} at {cheapest['url']}")
        say(f"Spread:   {price_text(comparison, 'spread')}")
    for offer in offers:
        if offer["left_out"]:
            say(f"Left out: {offer['url']}, because {offer['left_out_detail']}")


def _stock(offer: dict[str, Any]) -> str | None:
    if offer["status"] not in ("ok", "no_price"):
        return f"({offer['status'] or 'not read yet'})"
    return offer["availability"] and str(offer["availability"]).replace("_", " ")


def _both(recent: str | None, longer: str | None) -> str | None:
    return longer if recent == longer else f"{recent or '-'} / {longer}"
