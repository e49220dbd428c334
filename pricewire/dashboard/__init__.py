"""The dashboard: server-rendered pages, served beside the API."""

from typing import TYPE_CHECKING

from pricewire.core import clock
from pricewire.core.settings import Settings
from pricewire.dashboard import tokens
from pricewire.runtime.home import admin_key

if TYPE_CHECKING:
    from fastapi import FastAPI


def install(app: "FastAPI") -> None:
    """Add the dashboard's pages to the application."""
    # Late, so that a command which only makes a link loads none of this.
    from pricewire.dashboard.demo_mark import demo_shops
    from pricewire.dashboard.pages import ROUTERS
    from pricewire.dashboard.pictures import PictureCache
    from pricewire.dashboard.routing import unrouted
    from pricewire.dashboard.sessions import Sessions
    from pricewire.dashboard.static_files import StaticAssets

    node = app.state.node
    app.state.sessions = Sessions(admin_key(node.settings), node.database)
    app.state.pictures = PictureCache(node)
    app.state.demo_shops = demo_shops(node.settings.home)
    for router in ROUTERS:
        app.include_router(router)
    app.mount("/static", StaticAssets())
    for status in (404, 405):
        app.add_exception_handler(status, unrouted)


def sign_in_link(settings: Settings, address: str) -> str:
    """A link that signs the admin in once, within a short while. The admin key cannot be read from it."""
    return f"{address}/sign-in?token={tokens.issue_link(admin_key(settings), clock.now())}"
