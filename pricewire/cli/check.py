"""`check` and `explain`: read a page now, and store nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pricewire.cli.connection import cli_settings, running_server, stored_data
from pricewire.cli.output import AsJson, price_text, print_fields, print_json, print_table, say
from pricewire.core.errors import BadInput, PricewireError
from pricewire.net.api_client import ApiClient

if TYPE_CHECKING:
    from pricewire.core.settings import Settings

commands = typer.Typer()
_AT_ONCE = 16
_MAX_FILE_BYTES = 64 * 2**20


@commands.command()
def check(urls: Annotated[list[str], typer.Argument(metavar="URL...")], as_json: AsJson = False) -> None:
    """Fetch pages now and print their prices. Needs no server, and stores no price."""
    from concurrent.futures import ThreadPoolExecutor
    from functools import partial

    from pricewire.core.share_text import shared_url

    readings = []
    urls = [shared_url(url) for url in urls]
    with _checking_server(urls) as api:
        threads = ThreadPoolExecutor(_AT_ONCE)
        try:
            for reading in threads.map(partial(_reading, api), urls):
                readings.append(reading)
                if as_json:
                    print_json(reading)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    if not as_json:
        rows = [
            (it["url"], it["status"], price_text(it), it["availability"], it["via"], it["detail"] or it["title"])
            for it in readings
        ]
        print_table(("url", "status", "price", "availability", "via", ""), rows)
    if any(reading["status"] not in ("ok", "no_price") for reading in readings):
        raise typer.Exit(1)


@commands.command()
def explain(
    page: Annotated[str, typer.Argument(metavar="URL-or-FILE")],
    url: Annotated[str | None, typer.Option(help="The address that a file was saved from.")] = None,
    as_json: AsJson = False,
) -> None:
    """List every candidate price on a page, and why it won or lost."""
    from pricewire.core.share_text import has_url, shared_url

    if has_url(page):
        page = shared_url(page)
        with _checking_server([page]) as api:
            checked = api.call("POST", "/v1/check", {"url": page, "explain": True})
        explanation = (checked["explanation"] or {"candidates": []}) | {"reading": checked["reading"]}
    else:
        explanation = _explain_file(Path(page), url)
    reading = explanation["reading"]
    if as_json:
        print_json(explanation)
    else:
        shown = {name: reading[name] for name in ("title", "status", "availability", "evidence", "detail")}
        print_fields({"price": price_text(reading)} | shown)
        say("")
        rows = [
            ("*" * it["chosen"], price_text(it, "amount"), f"{it['score']:.2f}", it["id"], "; ".join(it["reasons"]))
            for it in explanation["candidates"]
        ]
        print_table(("", "amount", "score", "candidate", "why"), rows)
    if reading["checked_at"] and not explanation["candidates"] and reading["status"] not in ("ok", "no_price"):
        raise typer.Exit(1)


def _reading(api: ApiClient, url: str) -> dict[str, Any]:
    from pricewire.core.reading import Reading, Status

    try:
        reading: dict[str, Any] = api.call("POST", "/v1/check", {"url": url})["reading"]
    except PricewireError as error:
        return Reading(url=url, status=Status.ERROR, detail=str(error)).model_dump(mode="json")
    return reading


def _explain_file(path: Path, url: str | None) -> dict[str, Any]:
    from pricewire.extract import explain_page

    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise BadInput(f"{path} is larger than {_MAX_FILE_BYTES // 2**20} MB")
        return explain_page(path.read_bytes(), url).model_dump(mode="json")
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None


@contextmanager
def _checking_server(urls: Sequence[str]) -> Iterator[ApiClient]:
    """The running server, or one in a temporary folder that has the stored rules and shop settings for these URLs."""
    import tempfile

    from pricewire.runtime.roles import Role

    settings = cli_settings()
    if api := running_server(settings):
        api.get("/v1/me")  # a wrong key is the caller's fault, not each page's
        yield api
        return
    from pricewire.server.background import server_in_background

    corrections = _stored_corrections(settings, urls)
    with tempfile.TemporaryDirectory(prefix="pricewire-check-") as folder:
        apart = settings.model_copy(update={"home": Path(folder), "database_url": None, "kafka_bootstrap": None})
        with server_in_background(apart, (Role.SCHEDULER, Role.FETCHER)) as server:
            api = ApiClient(server.address, server.admin_key)
            for path, body in corrections:
                api.call("PATCH", path, body)
            yield api


def _stored_corrections(settings: "Settings", urls: Sequence[str]) -> list[tuple[str, object]]:
    from pricewire.core.urls import shop_of
    from pricewire.scheduler.api import offer_rule, stored_edits

    with stored_data(settings) as connection:
        if connection is None:
            return []
        shops = stored_edits(connection, {shop_of(url) for url in urls})
        rules = {url: rule for url in urls if (rule := offer_rule(connection, url))}
    # Paused, or the new rule would have its offer checked a second time.
    edits = [{"url": url, "paused": True, "rule": rule.model_dump(mode="json")} for url, rule in rules.items()]
    return [
        *((f"/v1/shops/{name}", edit.model_dump(mode="json")) for name, edit in shops.items()),
        *(("/v1/offers", [edit]) for edit in edits),
    ]
