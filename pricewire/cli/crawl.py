"""`crawl`: start a crawl and follow it to its end."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pricewire.cli import crawls
from pricewire.cli.connection import any_server, connect
from pricewire.cli.output import AsJson, parse_duration, print_json, say, warn
from pricewire.core.errors import BadInput, PricewireError
from pricewire.net.api_client import ApiClient
from pricewire.runtime.roles import Role

if TYPE_CHECKING:
    from collections.abc import Callable

commands = typer.Typer()
commands.command()(crawls.rank)
commands.add_typer(crawls.commands, name="crawls")

_ROLES = (Role.SCHEDULER, Role.FETCHER, Role.INGEST, Role.CRAWLER)
_REFRESH = 0.2
_PLAIN_PROGRESS_EVERY = 10.0
_MAX_WAIT_FOR_PRICES = 60.0
Report = dict[str, Any]


def _many(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=f"{help} May be repeated.")


def _duration(help: str) -> Any:
    return typer.Option(parser=parse_duration, metavar="DURATION", help=help)


@commands.command()
def crawl(
    urls: Annotated[list[str] | None, typer.Argument(metavar="URL...")] = None,
    seeds: Annotated[Path | None, typer.Option(help="A file of further URLs: text, CSV or XLSX.")] = None,
    max_pages: Annotated[int | None, typer.Option(min=1, help="Stop after this many pages.")] = None,
    max_depth: Annotated[int | None, typer.Option(min=0, help="Most links between a seed and a page.")] = None,
    max_time: Annotated[float | None, _duration("Stop after this long, such as 90, 15m or 6h.")] = None,
    hosts: Annotated[list[str] | None, _many("--host", "HOST", "Also crawl this host, or *.example.com.")] = None,
    prefixes: Annotated[list[str] | None, _many("--prefix", "URL", "Follow only links that start so.")] = None,
    include: Annotated[list[str] | None, _many("--include", "PATTERN", "Follow only links like /shoes/*.")] = None,
    exclude: Annotated[list[str] | None, _many("--exclude", "PATTERN", "Follow no link like this.")] = None,
    mode: Annotated[
        Literal["batch", "incremental", "focused"] | None,
        typer.Option(help="batch ends at its limits; incremental keeps revisiting; focused takes the best link first."),
    ] = None,
    keywords: Annotated[list[str] | None, _many("--keyword", "WORD", "Focus on this instead of products.")] = None,
    revisit: Annotated[float | None, _duration("Least time between an incremental crawl's visits [1h].")] = None,
    track: Annotated[bool, typer.Option("--track", help="Track every product that is found.")] = False,
    listing: Annotated[
        bool, typer.Option("--listing", help="The URLs are category or wish-list pages: track their products only.")
    ] = False,
    block_words: Annotated[Path | None, typer.Option(help="Leave out pages with a word from this file.")] = None,
    flag_words: Annotated[Path | None, typer.Option(help="Mark pages with a word from this file.")] = None,
    render: Annotated[
        bool | None, typer.Option("--render/--no-render", help="Always or never use the browser [where it matters].")
    ] = None,
    sitemaps: Annotated[bool, typer.Option(help="Read the shops' sitemaps.")] = True,
    variants: Annotated[bool, typer.Option(help="Make an offer of each variant that has an address.")] = True,
    trap_limit: Annotated[int | None, typer.Option(min=0, help="Pages for each suspected trap [100]; 0: all.")] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Confirm the Bloom filter's hits against the store.")] = False,
    expected_urls: Annotated[int | None, typer.Option(min=1, help="The Bloom filter's first capacity.")] = None,
    error_rate: Annotated[float | None, typer.Option(help="The Bloom filter's share of false hits.")] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Leave the crawl to the running server.")] = False,
    as_json: AsJson = False,
) -> None:
    """Crawl sites breadth-first and make offers of the products on them. Needs no server.

    Ctrl-C pauses. The same command takes up a crawl that was paused or killed.
    """
    from pricewire.core.word_list import read_words

    plan = _checked(
        seeds=_seeds(urls or [], seeds),
        mode=mode or ("focused" if keywords else "incremental" if revisit is not None else None),
        max_pages=max_pages,
        max_depth=max_depth,
        max_seconds=max_time,
        hosts=hosts,
        prefixes=prefixes,
        include=include,
        exclude=exclude,
        keywords=keywords,
        revisit_seconds=revisit,
        track=track or listing,
        listing=listing,
        block_words=block_words and read_words(block_words),
        flag_words=flag_words and read_words(flag_words),
        render=render,
        sitemaps=sitemaps,
        variants=variants,
        trap_limit=trap_limit,
        exact=exact,
        expected_urls=expected_urls,
        error_rate=error_rate,
    )
    if detach:
        crawls.print_report(connect().call("POST", "/v1/crawls", plan), as_json)
        return
    with any_server(_ROLES) as api:
        follow(api, api.call("POST", "/v1/crawls", plan), as_json)


@crawls.commands.command()
def resume(
    crawl_id: crawls.CrawlId = None,
    detach: Annotated[bool, typer.Option("--detach", help="Leave the crawl to the running server.")] = False,
    as_json: AsJson = False,
) -> None:
    """Go on with a crawl that was paused, killed or out of time, and follow it to its end."""
    if detach:
        crawls.print_report(crawls.control_crawl(connect(), crawl_id, "resume"), as_json)
        return
    with any_server(_ROLES) as api:
        follow(api, crawls.control_crawl(api, crawl_id, "resume"), as_json)


def follow(api: ApiClient, report: Report, as_json: bool) -> None:
    path = f"/v1/crawls/{report['id']}"
    last_change = 0
    try:
        with _progress(report) as show:
            while True:
                if report["mode"] == "incremental":
                    last_change = crawls.print_changes(api, report["id"], last_change, as_json)
                if report["state"] not in ("running", "ranking"):
                    break
                time.sleep(_REFRESH)
                show(report := api.get(path))
    except KeyboardInterrupt:
        if api.get(path)["state"] == "running":
            api.call("POST", f"{path}/pause")
            warn(f"Paused. To go on, run the same command, or: pricewire crawls resume {report['id']}")
        raise
    if report["products"]:
        _wait_for_prices(api)
    if as_json:
        print_json(report)
    else:
        say(crawls.summary(report))
    if report["resumable"] and report["queued"]:
        warn(f"To go on: pricewire crawls resume {report['id']}")
    elif report["failure"]:
        for page in api.get(f"{path}/pages", only="failed", limit=10)["pages"]:
            warn(f"{page['url']}: {page['detail']}")
        raise PricewireError("no page could be crawled")


def _seeds(urls: list[str], file: Path | None) -> list[str]:
    from pricewire.core.share_text import shared_url

    found = [shared_url(url) for url in urls]
    if file:
        from pricewire.transfer.watchlist import read_watch_list

        listed = read_watch_list(file)
        for problem in listed.problems:
            warn(f"{file}: {problem}")
        found += [row.url for row in listed.rows]
    if not found:
        raise BadInput("give a URL to start from, or a file of them with --seeds")
    return found


def _checked(**given: object) -> dict[str, Any]:
    """The plan as JSON. Its faults are found before a server is started for it."""
    from pydantic import ValidationError

    from pricewire.crawler.api import CrawlPlan

    try:
        plan = CrawlPlan.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        place = f"{fault['loc'][0]}: " if fault["loc"] else ""
        raise BadInput(place + fault["msg"].removeprefix("Value error, ")) from None
    return plan.model_dump(mode="json", exclude_defaults=True)


def _wait_for_prices(api: ApiClient) -> None:
    """The last products are still on their way through the scheduler to ingest."""
    deadline = time.monotonic() + _MAX_WAIT_FOR_PRICES
    topics = ("pricewire.results", "pricewire.commands")
    while time.monotonic() < deadline:
        if not any(it["lag"] for it in api.get("/v1/consumers")["consumers"] if it["topic"] in topics):
            return
        time.sleep(_REFRESH / 4)


@contextmanager
def _progress(first: Report) -> Iterator["Callable[[Report], None]"]:
    """A bar on a terminal, and elsewhere a line now and then."""
    began = last_line = time.monotonic()

    def figures(report: Report) -> str:
        rate = (report["fetched"] - first["fetched"]) / (time.monotonic() - began)
        counts = "{fetched:,} pages, {rate:,.1f}/s, {queued:,} queued, {failed:,} failed, {products:,} products"
        return counts.format(rate=rate, **report)

    def print_line(report: Report) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _PLAIN_PROGRESS_EVERY:
            last_line = time.monotonic()
            warn(f"crawl {report['id']}: {figures(report)}")

    if not sys.stderr.isatty():
        yield print_line
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn(f"crawl {first['id']}"), BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("", total=None)

        def draw(report: Report) -> None:
            total = min(report["fetched"] + report["queued"], report["max_pages"] or sys.maxsize)
            bar.update(task, completed=report["fetched"], total=total, description=figures(report))

        yield draw
