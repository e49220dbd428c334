"""`pricewire rules`: correcting how a shop or an offer is read."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from pricewire.cli.connection import connect, segment
from pricewire.cli.output import AsJson, listing_group, print_items, say

commands = typer.Typer()
Target = Annotated[str, typer.Argument(metavar="URL-or-SHOP", help="An offer's URL, or a shop's host.")]
Selector = Annotated[str | None, typer.Option(metavar="SELECTOR", help="Pin it to this element.")]
JsonPath = Annotated[str | None, typer.Option(metavar="PATH", help="Pin it to this place in the page's JSON.")]
Candidate = Annotated[str | None, typer.Option(metavar="ID", help="Pin it to a candidate that `explain` listed.")]


def list_rules(as_json: AsJson = False) -> None:
    """Corrections for shops and offers."""
    columns = {
        "for": lambda stored: stored["shop"] or stored["url"],
        "rule": lambda stored: json.dumps(
            {name: _without_blanks(stored["rule"][name]) for name in stored["given"]}, ensure_ascii=False
        ),
    }
    print_items(connect().get("/v1/rules")["rules"], as_json, columns, "No rules.")


rules = listing_group(commands, "rules", list_rules)


@rules.command("set")
def set_rule(
    target: Target,
    price_css: Selector = None,
    price_json: JsonPath = None,
    price_candidate: Candidate = None,
    stock_css: Selector = None,
    stock_json: JsonPath = None,
    stock_candidate: Candidate = None,
    step: Annotated[
        list[str] | None,
        typer.Option(help="click:SELECTOR, choose:SELECTOR=>VALUE or wait:SELECTOR, before reading; may be repeated."),
    ] = None,
    currency: Annotated[str | None, typer.Option(metavar="CODE", help="Where the page does not say.")] = None,
    locale: Annotated[str | None, typer.Option(help="Such as de-CH.")] = None,
    header: Annotated[list[str] | None, typer.Option(metavar="NAME:VALUE", help="May be repeated.")] = None,
    cookie: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="May be repeated.")] = None,
    proxy: Annotated[str | None, typer.Option(metavar="URL", help="Fetch through this proxy.")] = None,
    browser: Annotated[
        bool | None,
        typer.Option("--browser/--no-browser", help="Always render, or not, whatever the shop's rule says."),
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD", help="Do without this field of the shop's rule, such as proxy; may be repeated."),
    ] = None,
) -> None:
    """Set the rule of a shop or an offer, in place of the one that it had."""
    rule = {
        "price": {"css": price_css, "json_path": price_json, "candidate": price_candidate},
        "availability": {"css": stock_css, "json_path": stock_json, "candidate": stock_candidate},
        "steps": [_step(text) for text in step or ()],
        "currency": currency and currency.upper(),
        "locale": locale,
        "headers": _pairs(header or (), ":"),
        "cookies": _pairs(cookie or (), "="),
        "proxy": proxy,
    }
    given = _defaults(without or ()) | _without_blanks(rule) | ({} if browser is None else {"browser": browser})
    if not given:
        raise typer.BadParameter("say what the rule is, such as --price-css SELECTOR")
    _store(target, given)
    say(f"Set the rule of {target}; `pricewire check URL` shows what it reads.")


@rules.command()
def clear(target: Target) -> None:
    """Remove the rule of a shop or an offer."""
    _store(target, None)
    say(f"Removed the rule of {target}.")


def _store(target: str, rule: object) -> None:
    if "://" in target:
        connect().call("PATCH", "/v1/offers", [{"url": target, "rule": rule}])
    else:
        connect().call("PATCH", f"/v1/shops/{segment(target)}", {"rule": rule})


def _defaults(fields: Sequence[str]) -> dict[str, object]:
    from pricewire.core.rules import Rule

    if unknown := [name for name in fields if name not in Rule.model_fields]:
        raise typer.BadParameter(f"a rule has no field {unknown[0]!r}; choose from {', '.join(Rule.model_fields)}")
    return {name: Rule.model_fields[name].default for name in fields}


def _step(text: str) -> dict[str, str | None]:
    action, _, rest = text.partition(":")
    css, chooses, value = rest.partition("=>")
    return {"action": action, "css": css.strip(), "value": value.strip() if chooses else None}


def _pairs(texts: Sequence[str], separator: str) -> dict[str, str]:
    if not all(separator in text for text in texts):
        raise typer.BadParameter(f"write NAME{separator}VALUE")
    return {name.strip(): value.strip() for name, value in (text.split(separator, 1) for text in texts)}


def _without_blanks(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {name: kept for name, inner in value.items() if (kept := _without_blanks(inner))}
