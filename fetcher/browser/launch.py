"""One Chromium process, and the contexts in it."""

import os
import sys
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

import structlog

from pricewire.core.rules import Rule
from pricewire.runtime.priority import niceness, pass_niceness_to_session

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext, Playwright, ProxySettings

log = structlog.get_logger()

_SCRIPT = "".join(
    files(__package__).joinpath(name).read_text("utf-8")
    for name in ("settle.js", "inputs.js", "layout.js", "snapshot.js")
)
_FLAGS = (
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--autoplay-policy=user-gesture-required",
    "--disable-gpu",
    "--js-flags=--max-old-space-size=512",
    # Without both, WebRTC would send UDP past the guard's proxy.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
# Chromium would otherwise connect to loopback and link-local addresses directly.
_NO_BYPASS = "<-loopback>"


async def launch(playwright: "Playwright", program: Path, guard_proxy: str) -> "Browser":
    """Start a browser whose every request goes through the guard, in its sandbox wherever that can run."""
    from playwright.async_api import Error

    async def start(sandbox: bool) -> "Browser":
        # Signals are ours to handle: the work in hand is given back first, and the browser closed after it.
        browser = await playwright.chromium.launch(
            executable_path=program,
            args=_FLAGS,
            chromium_sandbox=sandbox,
            proxy={"server": guard_proxy, "bypass": _NO_BYPASS},
            handle_sigint=False,
            handle_sigterm=False,
            handle_sighup=False,
        )
        if niceness() > 0:  # Playwright starts it in a session of its own
            await _pass_niceness_on(browser)
        return browser

    if sys.platform == "linux" and os.geteuid() == 0:
        return await start(sandbox=False)
    try:
        return await start(sandbox=True)
    except Error:
        browser = await start(sandbox=False)
        log.warning("Chromium's sandbox cannot run here, so pages are rendered without it")
        return browser


async def _pass_niceness_on(browser: "Browser") -> None:
    session = await browser.new_browser_cdp_session()
    for process in (await session.send("SystemInfo.getProcessInfo"))["processInfo"]:
        if process["type"] == "browser":
            pass_niceness_to_session(process["id"])
    await session.detach()


async def new_context(browser: "Browser", user_agent: str, rule: Rule, proxy: str | None) -> "BrowserContext":
    context = await browser.new_context(
        user_agent=user_agent,
        locale=rule.locale.replace("_", "-") if rule.locale else None,
        proxy=_upstream(proxy) if proxy else None,
        viewport={"width": 1280, "height": 900},
        accept_downloads=False,
        service_workers="block",
    )
    await context.add_init_script(_SCRIPT)
    return context


def _upstream(proxy: str) -> "ProxySettings":
    parts = urlsplit(proxy)
    settings: ProxySettings = {"server": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", "bypass": _NO_BYPASS}
    if parts.username:
        settings["username"], settings["password"] = unquote(parts.username), unquote(parts.password or "")
    return settings
