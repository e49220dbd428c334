"""How a command reaches its data: through the running server, through one of its own, or by reading the database."""

import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pricewire.core.errors import PricewireError
from pricewire.net.api_client import ApiClient
from pricewire.runtime.roles import Role

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from pricewire.core.settings import Settings

__all__ = ["ApiClient", "any_server", "cli_settings", "connect", "running_server", "segment", "stored_data"]


def segment(text: object) -> str:
    """Text as one part of a route's path."""
    return urllib.parse.quote(str(text), safe="")


def cli_settings() -> "Settings":
    """The settings, with logs kept to errors unless more are asked for."""
    from pricewire.core.settings import load_settings
    from pricewire.runtime.logs import configure_logs

    settings = load_settings()
    quiet = "log_level" not in settings.model_fields_set
    configure_logs(settings.model_copy(update={"log_level": "error"}) if quiet else settings)
    return settings


def connect(settings: "Settings | None" = None) -> ApiClient:
    """The server that `PRICEWIRE_SERVER` or the data folder names."""
    from pricewire.core.settings import load_settings
    from pricewire.runtime.home import server_address, stored_key

    settings = settings or load_settings()
    return ApiClient(server_address(settings), stored_key(settings) or "")


def running_server(settings: "Settings") -> ApiClient | None:
    """The server that was named or that holds this data folder, if it answers. Never another folder's by chance."""
    if "server" not in settings.model_fields_set and not (settings.home / "server.address").exists():
        return None
    try:
        connect(settings).get("/livez", timeout=10)
    except PricewireError:
        return None
    return connect(settings)


@contextmanager
def any_server(roles: Collection[Role] = tuple(Role)) -> Iterator[ApiClient]:
    """The running server or, for the length of the block, one in this process that plays `roles`."""
    settings = cli_settings()
    if api := running_server(settings):
        yield api
        return
    from pricewire.server.background import server_in_background

    with server_in_background(settings, roles) as server:
        yield ApiClient(server.address, server.admin_key)


@contextmanager
def stored_data(settings: "Settings") -> Iterator["Connection | None"]:
    """A connection for reading, whether or not a server runs. None if nothing has been stored yet."""
    from pathlib import Path

    from pricewire.storage.engines import database_url, migrate, open_engine

    url = database_url(settings)
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").exists():
        yield None
        return
    migrate(url)
    engine = open_engine(url, writing=False)
    try:
        with engine.connect() as connection:
            yield connection
    finally:
        engine.dispose()
