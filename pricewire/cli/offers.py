"""Commands about single offers."""

import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from pricewire.cli.chart import step_chart
from pricewire.cli.connection import connect
from pricewire.cli.output import (
    AsJson,
    duration_text,
    parse_duration,
    price_text,
    print_fields,
    print_items,
    print_json,
    relative_time,
    say,
    warn,
)

commands = typer.Typer()
Urls = Annotated[list[str], typer.Argument(metavar="URL...")]


@commands.command()
def price(
    url: str,
    max_age: Annotated[
        float | None,
        typer.Option(parser=parse_duration, metavar="TIME", help="Accept a check up to this old; 5m by default."),
    ] = None,
    wait: Annotated[float, typer.Option(min=0, max=60, help="Seconds to wait for a fresh check.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Show an offer's price, fetching it if it is stale."""
    reading = connect().get("/v1/price", url=url, max_age=max_age, wait=wait)
    if as_json:
        print_json(reading)
    else:
        print_fields(
            {
                "price": price_text(reading),
                "before": price_text(reading, "previous_price"),
                **{name: reading[name] for name in ("availability", "title", "detail", "via")},
                "status": (reading["status"] or "not checked yet") + " (stale)" * reading["stale"],
                "checked": relative_time(reading["checked_at"]),
                "priced": relative_time(reading["priced_at"]) if reading["stale"] else None,
            }
        )
    if reading["status"] not in ("ok", "no_price"):
        raise typer.Exit(1)


@commands.command()
def history(url: str, as_json: AsJson = False) -> None:
    """Show how an offer's price has changed, with a chart."""
    points = connect().get("/v1/history", url=url)["points"]
    if not as_json and (chart := step_chart(points, datetime.now(UTC), min(100, shutil.get_terminal_size().columns))):
        print("\n".join(chart), end="\n\n")
    columns = {"id": "id", "at": lambda point: f"{datetime.fromisoformat(point['at']).astimezone():%Y-%m-%d %H:%M:%S}"}
    print_items(points, as_json, columns | {"price": price_text, "availability": "availability"}, "No price yet.")


@commands.command()
def strike(point_id: Annotated[int, typer.Argument(metavar="ID", help="As `pricewire history` shows it.")]) -> None:
    """Strike a wrong point from an offer's history."""
    connect().call("DELETE", f"/v1/history/{point_id}")
    say(f"Struck point {point_id}.")


@commands.command()
def track(
    urls: Urls,
    every: Annotated[
        float | None, typer.Option(parser=parse_duration, metavar="TIME", help="Pin the interval, such as 30m.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Your own name for it.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check offers at least daily, viewed or not."""
    given: dict[str, Any] = {"pinned_interval": every, "name": name, "add_tags": tag}
    _edit(urls, "Tracking", as_json, tracked=True, **{field: it for field, it in given.items() if it is not None})


@commands.command()
def untrack(urls: Urls, as_json: AsJson = False) -> None:
    """Check offers only when they are viewed or have an alert. Their history stays."""
    _edit(urls, "No longer tracking", as_json, known_only=True, tracked=False)


@commands.command()
def remove(urls: Urls, as_json: AsJson = False) -> None:
    """Take offers off your list, with your alerts on them. An admin deletes them, with their history."""
    removed = connect().call("POST", "/v1/offers/remove", {"urls": urls})["urls"]
    _print_urls("Removed", removed, as_json)
    warn("To bring them back within a day: pricewire undo" if removed else "None of these is on your list.")


@commands.command()
def undo(urls: Annotated[list[str] | None, typer.Argument(metavar="[URL]...")] = None, as_json: AsJson = False) -> None:
    """Bring back the offers that you removed last, or these ones, within a day."""
    _print_urls("Restored", connect().call("POST", "/v1/offers/undo", {"urls": urls})["urls"], as_json)


@commands.command()
def tag(
    urls: Urls,
    add: Annotated[list[str] | None, typer.Option(metavar="TAG", help="May be repeated.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="TAG", help="May be repeated.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add tags to offers, or remove some."""
    if not (add or remove):
        raise typer.BadParameter("give --add TAG or --remove TAG")
    _edit(urls, "Changed the tags of", as_json, known_only=True, add_tags=add or [], remove_tags=remove or [])


@commands.command()
def pause(urls: Urls, as_json: AsJson = False) -> None:
    """Stop checking offers, whoever looks."""
    _edit(urls, "Paused", as_json, paused=True)


@commands.command()
def resume(urls: Urls, as_json: AsJson = False) -> None:
    """Check paused offers again."""
    _edit(urls, "Resumed", as_json, known_only=True, paused=False)


@commands.command()
def refresh(urls: Urls, as_json: AsJson = False) -> None:
    """Check known offers again soon."""
    print_queued(connect().call("POST", "/v1/offers/refresh", {"urls": urls}), as_json)


@commands.command()
def why(url: str, as_json: AsJson = False) -> None:
    """Show an offer's demand, change rate, age and next check."""
    status = connect().get("/v1/why", url=url)
    if as_json:
        print_json(status)
        return
    print_fields(
        {
            "next check": f"{relative_time(status['next_check_at']) or 'none'}: {status['reason']}",
            "demand": f"{status['demand_per_day']:.3g} a day, from {status['views']:.1f} recent views "
            f"and {status['alerts']} alerts",
            "changes": f"about every {duration_text(86400 / status['changes_per_day'])}",
            "age": status["age"] and duration_text(status["age"]),
            "pinned": status["pinned_interval"] and f"every {duration_text(status['pinned_interval'])}",
            "last status": status["status"],
            "detail": status["detail"],
        }
    )


def print_queued(answer: dict[str, int], as_json: bool) -> None:
    if as_json:
        print_json(answer)
    else:
        left_out = f" {answer.get('paused')} will not be checked while paused, or at a paused shop."
        say(f"Queued {answer['queued']}.{left_out if answer.get('paused') else ''}")


def _print_urls(done: str, urls: Sequence[str], as_json: bool) -> None:
    for url in urls:
        if as_json:
            print_json({"url": url})
        else:
            say(f"{done} {url}")


def _edit(urls: Sequence[str], done: str, as_json: bool, *, known_only: bool = False, **edit: object) -> None:
    api = connect()
    for url in urls if known_only else ():
        api.get("/v1/history", url=url)  # a mistyped URL is an error, and not a new offer
    edited = api.call("PATCH", "/v1/offers", [{"url": url, **edit} for url in urls])
    for url, offer_id in edited["offer_ids"].items():
        if as_json:
            print_json({"url": url, "offer_id": offer_id})
        else:
            say(f"{done} {url}")
    for warning in edited["warnings"]:
        warn(f"Warning: {warning}")
