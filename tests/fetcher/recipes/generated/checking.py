"""Checks a shop's offers through Pricewire's API, and judges each stored reading."""

from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

import aiohttp
from aiohttp import web

from benchmarks.harness import serving
from tests.fetcher.recipes.generated.catalog import Shown
from tests.support.server import Client

MAX_WAIT = 60


class Verdict(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    """Neither the truth nor what a fresh render reads."""
    UNSEEN = "unseen HTML"
    """The HTML changed, and a quick revisit did not fetch it. The design allows that."""
    MISREAD = "misread"
    """Not the truth, but a fresh render reads the same: the extractor's fault, and no shortcut's."""
    FAILED = "failed"
    """The check ended in an error, and stored no price."""


@dataclass
class Check:
    verdict: Verdict
    via: str | None
    stored: Shown
    truth: Shown
    rendered: Shown | None = None
    detail: str | None = None

    def __str__(self):
        rendered = f"; a render reads {self.rendered}" if self.rendered else ""
        detail = f" ({self.detail})" if self.detail else ""
        return f"{self.verdict}: stored {self.stored} by {self.via}{detail}; the page shows {self.truth}{rendered}"


class Listeners(AsyncExitStack):
    """Loopback ports. All stay open to the end, since Pricewire would take a reused port for the same shop."""

    async def open(self, handler):
        """Serve `handler` on a new port, and return its origin."""
        runner = web.ServerRunner(web.Server(handler, access_log=None), shutdown_timeout=0.1)
        await runner.setup()
        self.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{runner.addresses[0][1]}"


@asynccontextmanager
async def pricewire_api(**settings):
    """`pricewire serve` as a process, and a client of it."""
    with serving(**settings) as server:
        async with aiohttp.ClientSession() as session:
            yield Client(session, server.url, server.key)


async def check_offer(api, listeners, handler, origin, path, truth):
    """Have the offer checked now. `truth()` gives what its page shows, which may change during the check."""
    before = truth()
    reading = await api.get("/v1/price", url=origin + path, max_age=0, wait=MAX_WAIT)
    check = Check(Verdict.RIGHT, reading["via"], _shown(reading), truth(), detail=reading["detail"])
    if check.stored in (before, check.truth):
        return check
    if check.stored.status == "error":
        check.verdict = Verdict.FAILED
        return check
    check.rendered = await _fresh_render(api, await listeners.open(handler), path)
    check.verdict = Verdict.MISREAD if check.stored == check.rendered else Verdict.WRONG
    return check


async def _fresh_render(api, origin, path):
    """Pricewire has never seen this `origin`, so no recipe, cookie or cached file can play a part."""
    await api.call("PATCH", f"/v1/shops/{origin.removeprefix('http://')}", {"rule": {"browser": True}})
    reading = (await api.post("/v1/check", {"url": origin + path}))["reading"]
    assert reading["via"] == "browser" or reading["status"] != "ok", reading
    return _shown(reading)


def _shown(reading):
    if reading["status"] is None or (reading["status"] == "ok" and reading.get("stale")):
        return Shown("error")
    if reading["status"] != "ok":
        return Shown(reading["status"])
    return Shown("ok", Decimal(reading["price"]), reading["currency"], reading["availability"])
