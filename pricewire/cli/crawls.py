"""`rank`, and the `crawls` group: steering crawls and reading what they found."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pricewire.cli.connection import any_server, cli_settings, stored_data
from pricewire.cli.output import AsJson, duration_text, print_json, print_table, say, warn
from pricewire.core.errors import BadInput, NotFound, PricewireError
from pricewire.net.api_client import ApiClient

if TYPE_CHECKING:
    from sqlalchemy import Connection

commands = typer.Typer(no_args_is_help=True, help="List, steer and export crawls.")
CrawlId = Annotated[int | None, typer.Argument(metavar="[ID]", min=1, max=2**62, help="By default, the latest.")]
CrawlOption = Annotated[int | None, typer.Option("--crawl", metavar="ID", min=1, max=2**62, help="[the latest]")]
_NO_CRAWL = "there has been no crawl yet; start one with `pricewire crawl URL`"
_ENDINGS = {"max_pages": " at its page limit", "max_seconds": " at its time limit"}
_MAX_PROBLEMS_SHOWN = 20


def rank(
    top: Annotated[int | None, typer.Option(min=0, help="How many pages [10; with --json, all].")] = None,
    crawl_id: CrawlOption = None,
    edges: Annotated[Path | None, typer.Option(help="Rank this file instead: a source and a target a line.")] = None,
    damping: Annotated[float, typer.Option(help="The chance of following a link.")] = 0.85,
    tolerance: Annotated[float, typer.Option(help="Stop when the ranks move less than this in all (L1).")] = 1e-6,
    dangling: Annotated[
        list[str] | None,
        typer.Option(metavar="PAGE", help="Where the rank of pages without links goes [to all]. May be repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the pages of a crawl by PageRank, highest first. Needs no server."""
    from pricewire.core.urls import canonical_url
    from pricewire.crawler.api import load_graph, rank_pages, read_edge_list

    settings: dict[str, Any] = {"damping": damping, "tolerance": tolerance}
    if edges is None:
        with _stored_crawl(crawl_id) as (connection, found_id):
            graph = load_graph(connection, found_id)
        ranks = rank_pages(graph.urls, graph.sources, graph.targets, [*map(canonical_url, dangling or ())], **settings)
    elif crawl_id is not None:
        raise BadInput("give --crawl or --edges, not both")
    else:
        listed = read_edge_list(edges)
        for line, cause in listed.problems[:_MAX_PROBLEMS_SHOWN]:
            warn(f"{edges}: line {line}: {cause}")
        if len(listed.problems) > _MAX_PROBLEMS_SHOWN:
            warn(f"{edges}: {len(listed.problems):,} lines were left out in all")
        ranks = rank_pages(listed.names, listed.sources, listed.targets, dangling or (), **settings)
    if as_json:
        print_json(*({"url": url, "rank": value} for url, value in ranks[:top]))
    else:
        print_table(("rank", "url"), ((f"{value:.6f}", url) for url, value in ranks[: 10 if top is None else top]))


@commands.command("list")
def list_crawls(as_json: AsJson = False) -> None:
    """List the crawls, latest first."""
    with any_server(()) as api:
        found = api.get("/v1/crawls")["crawls"]
    if as_json:
        print_json(*found)
        return
    columns = ("id", "state", "mode", "pages", "products", "queued", "failed")
    print_table((*columns, "seeds"), ((*(it[name] for name in columns), " ".join(it["seeds"][:2])) for it in found))


@commands.command()
def pause(crawl_id: CrawlId = None, as_json: AsJson = False) -> None:
    """Pause a crawl, until `pricewire crawls resume`."""
    with any_server(()) as api:
        print_report(control_crawl(api, crawl_id, "pause"), as_json)


@commands.command()
def stop(crawl_id: CrawlId = None, as_json: AsJson = False) -> None:
    """End a crawl for good, and keep what it found."""
    with any_server(()) as api:
        print_report(control_crawl(api, crawl_id, "stop"), as_json)


@commands.command()
def remove(crawl_id: Annotated[int, typer.Argument(metavar="ID", min=1)]) -> None:
    """Forget a crawl, with its pages and links. The offers that it found stay."""
    with any_server(()) as api:
        api.call("DELETE", f"/v1/crawls/{crawl_id}")


@commands.command()
def changes(
    crawl_id: CrawlId = None,
    after: Annotated[int, typer.Option(min=0, help="Only those past the change with this id.")] = 0,
    as_json: AsJson = False,
) -> None:
    """List the pages that an incremental crawl found new, changed or removed."""
    with any_server(()) as api:
        print_changes(api, crawl_id or _latest(api), after, as_json)


@commands.command()
def export(
    what: Literal["pages", "links", "ranks", "failed", "flagged", "products"],
    crawl_id: CrawlOption = None,
    prefix: Annotated[str | None, typer.Option(metavar="URL", help="Only the pages whose URLs start so.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .csv, .jsonl or .xlsx file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write a table of what a crawl found; by default as CSV to standard output. Needs no server."""
    from pricewire.core.urls import canonical_url
    from pricewire.crawler.api import crawl_table
    from pricewire.transfer.writers import Format, write_table

    try:
        format = Format.JSONL if as_json else Format.of(output) if output else Format.CSV
    except ValueError:
        raise BadInput(f"{output}: the name must end in .csv, .jsonl or .xlsx") from None
    with _stored_crawl(crawl_id) as (connection, found_id):
        columns, rows = crawl_table(connection, found_id, what, canonical_url(prefix) if prefix else "")
        try:
            count = write_table(columns, rows, format, output or sys.stdout.buffer)
        except OSError as error:
            if output is None:
                raise
            raise PricewireError(f"cannot write {output}: {error.strerror}") from None
    if output:
        warn(f"Wrote {count:,} rows to {output}")


def control_crawl(api: ApiClient, crawl_id: int | None, action: str) -> dict[str, Any]:
    return dict(api.call("POST", f"/v1/crawls/{crawl_id or _latest(api)}/{action}"))


def print_changes(api: ApiClient, crawl_id: int, after: int, as_json: bool) -> int:
    """Print the changes past the id `after`, and return the id of the last."""
    while found := api.get(f"/v1/crawls/{crawl_id}/changes", after=after)["changes"]:
        for change in found:
            if as_json:
                print_json(change)
            else:
                say(f"{change['at'][:19]}Z  {change['change']:<7}  {change['url']}")
        after = found[-1]["id"]
    return after


def print_report(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        say(summary(report))


def summary(report: dict[str, Any]) -> str:
    labels = {"disallowed": "disallowed by robots.txt", "trapped": "links into traps"}
    names = ("failed", "disallowed", "blocked", "flagged", "trapped", "queued")
    counts = [f"{report[name]:,} {name[:-1] if report[name] == 1 else name}" for name in ("pages", "products")]
    counts += [f"{report[name]:,} {labels.get(name, name)}" for name in names if report[name]]
    state = report["state"] + _ENDINGS.get(report["ended_by"], "")
    return f"Crawl {report['id']} is {state}, after {duration_text(report['seconds'])}: {', '.join(counts)}."


def _latest(api: ApiClient) -> int:
    if found := api.get("/v1/crawls", limit=1)["crawls"]:
        return int(found[0]["id"])
    raise NotFound(_NO_CRAWL)


@contextmanager
def _stored_crawl(crawl_id: int | None) -> Iterator[tuple["Connection", int]]:
    from pricewire.crawler.api import describe_crawl, list_crawls

    with stored_data(cli_settings()) as connection:
        if connection is None or not (latest := list_crawls(connection, 1)):
            raise NotFound(_NO_CRAWL)
        yield connection, describe_crawl(connection, crawl_id or latest[0].id).id
