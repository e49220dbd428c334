"""`doctor`: check each part that Pricewire needs, and say how to fix it."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import typer

from pricewire.cli.connection import cli_settings, connect, running_server
from pricewire.cli.output import AsJson, print_items
from pricewire.core.errors import PricewireError

if TYPE_CHECKING:
    from pricewire.core.settings import Settings

commands = typer.Typer()
_MIN_FREE_BYTES = 200 * 2**20


class Finding(NamedTuple):
    part: str
    ok: bool
    detail: str
    mend: str | None = None


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the settings, data folder, database, Kafka, browser and server."""
    findings = list(_examine())
    columns = {
        "": lambda finding: "ok" if finding["ok"] else "FAILED",
        "part": "part",
        "finding": lambda finding: ". To fix it: ".join(filter(None, (finding["detail"], finding["mend"]))),
    }
    print_items([finding._asdict() for finding in findings], as_json, columns, "")
    if not all(finding.ok for finding in findings):
        raise typer.Exit(1 if findings[0].ok else 2)


def _examine() -> Iterator[Finding]:
    from pricewire.fetcher.api import install_hint

    try:
        settings = cli_settings()
    except PricewireError as error:
        yield Finding("settings", False, str(error), "correct or remove that setting")
        return
    yield Finding("settings", True, f"set: {', '.join(sorted(settings.model_fields_set)) or 'none'}")
    examinations: tuple[tuple[str, Callable[[Settings], str], str], ...] = (
        ("data folder", _data_folder, "set PRICEWIRE_HOME to a folder that you can write to and that has room"),
        ("database", _database, "start it and check PRICEWIRE_DATABASE_URL; if it is damaged, `pricewire restore`"),
        ("kafka", _kafka, "start it and check PRICEWIRE_KAFKA_BOOTSTRAP, or unset that to use the embedded log"),
        ("browser", _browser, f"run `{install_hint()}`, or set PRICEWIRE_BROWSER to a Chromium"),
        ("server", _server, "check PRICEWIRE_SERVER and PRICEWIRE_API_KEY, or start one with `pricewire serve`"),
    )
    for part, examine, mend in examinations:
        try:
            yield Finding(part, True, examine(settings))
        except Exception as error:  # whatever goes wrong is the finding
            yield Finding(part, False, str(error).strip().partition("\n")[0], mend)


def _data_folder(settings: "Settings") -> str:
    import shutil

    from pricewire.runtime.home import prepare_home

    prepare_home(settings.home)
    free = shutil.disk_usage(settings.home).free
    if free < _MIN_FREE_BYTES:
        raise PricewireError(f"{settings.home} has only {free // 2**20} MB free")
    return f"{settings.home}, with {free / 2**30:.1f} GB free"


def _database(settings: "Settings") -> str:
    from pricewire.cli.connection import stored_data
    from pricewire.storage.engines import database_url, redact_url

    with stored_data(settings) as connection:
        if connection is None:
            return "SQLite; it is made at the first start"
        if connection.dialect.name == "sqlite":
            verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
            if verdict != "ok":
                raise PricewireError(f"it is damaged: {verdict}")
        return f"{redact_url(database_url(settings))}, with a current schema"


def _kafka(settings: "Settings") -> str:
    if settings.kafka_bootstrap is None:
        return "not used; events go through the embedded log"
    import asyncio

    from kafka import KafkaAdminClient

    from pricewire.bus.kafka.clients import KafkaClient

    async def count_brokers() -> int:
        client = KafkaClient(settings, KafkaAdminClient, close=KafkaAdminClient.close)
        try:
            return len((await client.call(KafkaAdminClient.describe_cluster))["brokers"])
        finally:
            await client.close()

    return f"{settings.kafka_bootstrap}; brokers: {asyncio.run(count_brokers())}"


def _browser(settings: "Settings") -> str:
    from playwright.sync_api import sync_playwright

    from pricewire.fetcher.api import find_chromium

    if (program := find_chromium(settings.browser)) is None:
        raise PricewireError("no Chromium was found, so only static pages can be read")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        browser.new_page().evaluate("1")
        return f"{program}, version {browser.version}"


def _server(settings: "Settings") -> str:
    if "server" not in settings.model_fields_set and running_server(settings) is None:
        return "none is running on this data folder"
    api = connect(settings)
    return f"{api.address} takes this key, with the scopes {', '.join(api.get('/v1/me', timeout=10)['scopes'])}"
