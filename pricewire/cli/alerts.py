"""`pricewire alerts`: your alerts and what they have sent."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

from pricewire.cli.connection import connect
from pricewire.cli.output import (
    AsJson,
    duration_text,
    parse_duration,
    print_items,
    print_json,
    print_table,
    relative_time,
    say,
    warn,
)
from pricewire.cli.reports import WithDelivery

commands = typer.Typer()
alerts = typer.Typer(no_args_is_help=True, help="Be told when a price drops, changes or comes back.")
commands.add_typer(alerts, name="alerts")

_PAGE = 1000
Id = Annotated[int, typer.Argument(metavar="ID", help="As `pricewire alerts list` shows it.")]
Below = Annotated[str | None, typer.Option(metavar="PRICE", help="When the price is below this.")]
DropBy = Annotated[str | None, typer.Option(metavar="AMOUNT", help="When it is down by this amount.")]
DropPercent = Annotated[str | None, typer.Option(metavar="PERCENT", help="When it is down by this percentage.")]
LowestInDays = Annotated[int | None, typer.Option(metavar="DAYS", help="When it is the lowest in so many days.")]
BackInStock = Annotated[bool, typer.Option("--back-in-stock", help="When it is in stock again.")]
AnyChange = Annotated[bool, typer.Option("--any-change", help="When the price changes.")]
Rise = Annotated[bool, typer.Option("--rise", help="When the price goes up.")]
Undercut = Annotated[bool, typer.Option("--undercut", help="When a rival is cheaper than an item of your catalogue.")]
FloorBroken = Annotated[bool, typer.Option("--floor-broken", help="When an offer is under an item's floor.")]
Currency = Annotated[str | None, typer.Option(metavar="CODE", help="Heed only prices in this currency.")]
Notify = Annotated[
    list[str] | None, typer.Option(metavar="TARGET", help="An e-mail address, webhook or Apprise URL; may be repeated.")
]
Cooldown = Annotated[
    float | None,
    typer.Option(parser=parse_duration, metavar="TIME", help="Least time between firings, such as 15m; 1h by default."),
]
Digest = Annotated[bool | None, typer.Option("--digest/--no-digest", help="One message a day.", show_default=False)]
Name = Annotated[str | None, typer.Option(help="Your own name for the alert.")]


@alerts.command()
def add(
    context: typer.Context,
    url: Annotated[str | None, typer.Argument(metavar="[URL]", help="The offer to watch.")] = None,
    any_shop: Annotated[bool, typer.Option("--any-shop", help="Watch its product at the cheapest shop.")] = False,
    tag: Annotated[str | None, typer.Option(help="Watch every offer with this tag, in place of a URL.")] = None,
    shop: Annotated[str | None, typer.Option(help="Watch every offer of this shop, in place of a URL.")] = None,
    below: Below = None,
    drop_by: DropBy = None,
    drop_percent: DropPercent = None,
    lowest_in_days: LowestInDays = None,
    back_in_stock: BackInStock = False,
    any_change: AnyChange = False,
    rise: Rise = False,
    undercut: Undercut = False,
    floor_broken: FloorBroken = False,
    with_delivery: WithDelivery = None,
    currency: Currency = None,
    notify: Notify = None,
    cooldown: Cooldown = None,
    digest: Digest = None,
    name: Name = None,
    as_json: AsJson = False,
) -> None:
    """Make an alert with one condition."""
    alert = connect().call("POST", "/v1/alerts", _given(context))
    _print_alerts([alert], as_json)
    if alert["existed"]:
        warn("You had this alert already, so no second one was made.")
    if not as_json and any(target.startswith("http") for target in alert["notify"]):
        say(f"Its webhooks are signed with {alert['secret']}")
        say("Keep this secret now: it is not shown again.")


@alerts.command("list")
def list_alerts(
    url: Annotated[str | None, typer.Argument(metavar="[URL]", help="Only the alerts on this offer.")] = None,
    as_json: AsJson = False,
) -> None:
    """List your alerts."""
    api = connect()
    page = api.get("/v1/alerts", url=url, limit=_PAGE)["alerts"]
    found = list(page)
    while len(page) == _PAGE:
        found += (page := api.get("/v1/alerts", url=url, limit=_PAGE, after=page[-1]["id"])["alerts"])
    if found:
        _print_alerts(found, as_json)
    else:
        warn("No alerts. Make one: pricewire alerts add URL --below PRICE")


@alerts.command()
def change(
    context: typer.Context,
    alert_id: Id,
    below: Below = None,
    drop_by: DropBy = None,
    drop_percent: DropPercent = None,
    lowest_in_days: LowestInDays = None,
    back_in_stock: BackInStock = False,
    any_change: AnyChange = False,
    rise: Rise = False,
    undercut: Undercut = False,
    floor_broken: FloorBroken = False,
    with_delivery: WithDelivery = None,
    currency: Currency = None,
    notify: Notify = None,
    cooldown: Cooldown = None,
    digest: Digest = None,
    name: Name = None,
    as_json: AsJson = False,
) -> None:
    """Change an alert. What you leave out stays as it is."""
    _change(alert_id, _given(context), as_json)


@alerts.command()
def pause(alert_id: Id, as_json: AsJson = False) -> None:
    """Silence an alert."""
    _change(alert_id, {"paused": True}, as_json)


@alerts.command()
def resume(alert_id: Id, as_json: AsJson = False) -> None:
    """Let a paused alert fire again."""
    _change(alert_id, {"paused": False}, as_json)


@alerts.command()
def snooze(
    alert_id: Id,
    duration: Annotated[float, typer.Argument(parser=parse_duration, metavar="TIME", help="Such as 7d; 0 ends it.")],
    as_json: AsJson = False,
) -> None:
    """Hold an alert's firings back for a while."""
    _change(alert_id, {"snooze": duration}, as_json)


@alerts.command()
def targets(alert_id: Id, as_json: AsJson = False) -> None:
    """Show where an alert's messages go, and what is wrong with each target."""
    found = connect().get(f"/v1/alerts/{alert_id}/targets")["targets"]
    print_items(found, as_json, {"target": "target", "address": "address", "": "problem"}, "This alert has no targets.")


@alerts.command()
def resend(
    alert_id: Id,
    delivery_id: Annotated[int, typer.Argument(metavar="DELIVERY", help="As `pricewire alerts log` shows it.")],
    as_json: AsJson = False,
) -> None:
    """Send a message that did not arrive again. Exits 1 if a target does not take it."""
    deliveries = connect().call("POST", f"/v1/alerts/{alert_id}/deliveries/{delivery_id}/resend")["deliveries"]
    _print_deliveries(deliveries, as_json, "This alert has no targets.")
    if any(delivery["status"] == "pending" for delivery in deliveries):
        raise typer.Exit(1)


@alerts.command()
def delete(alert_id: Id) -> None:
    """Remove an alert, with its notifications."""
    connect().call("DELETE", f"/v1/alerts/{alert_id}")
    say(f"Deleted alert {alert_id}.")


@alerts.command()
def test(alert_id: Id, as_json: AsJson = False) -> None:
    """Send a test message to an alert's targets. Exits 1 unless all of them take it."""
    deliveries = connect().call("POST", f"/v1/alerts/{alert_id}/test")["deliveries"]
    _print_deliveries(deliveries, as_json, "This alert has no targets; see `pricewire alerts notifications`.")
    if any(delivery["status"] != "delivered" for delivery in deliveries):
        raise typer.Exit(1)


@alerts.command()
def log(alert_id: Id, as_json: AsJson = False) -> None:
    """Show an alert's latest deliveries."""
    _print_deliveries(connect().get(f"/v1/alerts/{alert_id}/deliveries")["deliveries"], as_json, "No deliveries yet.")


@alerts.command()
def defaults(
    targets: Annotated[list[str] | None, typer.Argument(metavar="[TARGET]...", help="The new default targets.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Have none.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show or set the targets of alerts that have none of their own."""
    if targets and clear:
        raise typer.BadParameter("give targets or --clear, not both")
    method, body = ("PUT", {"notify": targets or []}) if targets or clear else ("GET", None)
    answer = connect().call(method, "/v1/alerts/defaults", body)
    if as_json:
        print_json(answer)
        return
    for target in answer["notify"] or ["No default targets."]:
        say(target)
    if targets and any(target.startswith("http") for target in answer["notify"]):
        say(f"Their webhooks are signed with {answer['secret']}")


@alerts.command()
def notifications(
    limit: Annotated[int, typer.Option(min=1, max=_PAGE, help="How many of the latest to show.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show what your alerts have told you."""
    found = connect().get("/v1/notifications", limit=limit)["notifications"]
    if as_json:
        print_json(*found)
    elif found:
        rows = [
            (relative_time(each["timestamp"]), each["alert_id"], each["title"], each["data"].get("url"))
            for each in found
        ]
        print_table(("when", "alert", "message", "url"), rows)
    else:
        warn("No notifications yet.")


def _given(context: typer.Context) -> dict[str, Any]:
    """The command's parameters are named as the API's fields."""
    fields = {name: value for name, value in context.params.items() if name not in ("alert_id", "as_json")}
    return {name: value for name, value in fields.items() if value not in (None, (), [])}


def _change(alert_id: int, fields: Mapping[str, Any], as_json: bool) -> None:
    _print_alerts([connect().call("PATCH", f"/v1/alerts/{alert_id}", fields)], as_json)


def _print_alerts(found: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(*found)
    else:
        print_table(("id", "name", "watching", "when", "targets", "cooldown", "state", "fired"), map(_alert_row, found))
        for alert in found:
            for problem in alert["problems"]:
                warn(f"Alert {alert['id']}: {problem}")


def _alert_row(alert: Mapping[str, Any]) -> tuple[object, ...]:
    from pricewire.core.alerts import Condition

    subjects = {
        "offer": "{url}",
        "product": "{url} at any shop",
        "tag": "tag {tag}",
        "shop": "shop {shop}",
        "catalogue": "your catalogue",
    }
    when = Condition.model_validate(alert).describe() + ", daily" * alert["digest"]
    targets = ", ".join(target + " (off)" * (target in alert["switched_off"]) for target in alert["notify"])
    state = (
        "paused"
        if alert["paused"]
        else f"snoozed, ends {ends}"
        if (ends := relative_time(alert["snoozed_until"]))
        else "active"
    )
    watching = subjects[alert["scope"]].format_map(alert)
    return (
        alert["id"],
        alert["name"],
        watching,
        when,
        targets or "default",
        duration_text(alert["cooldown"]),
        state,
        relative_time(alert["fired_at"]),
    )


def _print_deliveries(found: Sequence[Mapping[str, Any]], as_json: bool, if_none: str) -> None:
    if not found:
        warn(if_none)
    elif as_json:
        print_json(*found)
    else:
        rows = [
            (
                each["id"],
                relative_time(each["created_at"]),
                *(each[name] for name in ("type", "target", "status", "attempts", "detail")),
                relative_time(each["next_try_at"]),
            )
            for each in found
        ]
        print_table(("id", "when", "type", "target", "status", "tries", "last outcome", "next try"), rows)
