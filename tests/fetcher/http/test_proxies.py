"""`HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`, with the address guard in force."""

import socket
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from yarl import URL

from pricewire.core.errors import SettingsError
from pricewire.core.rules import Rule
from pricewire.net.guard import AddressGuard
from pricewire.net.proxy import guard_proxy
from pricewire.net.proxy_settings import ProxySettings
from tests.fetcher.rig import loopback_settings, open_rig
from tests.fetcher.shops import Ajax, Shop, serving
from tests.support.proxy import company_proxy
from tests.support.server import free_port
from tests.support.tls import serving_tls, trusting_client


@pytest.fixture
def behind_proxy(monkeypatch):
    """As on many company networks, only the proxy can resolve names."""
    look_up = socket.getaddrinfo

    def addresses_only(host, port, family=0, type=0, proto=0, flags=0):
        return look_up(host, port, family, type, proto, flags | socket.AI_NUMERICHOST)

    @asynccontextmanager
    async def opened():
        async with company_proxy() as proxy:
            monkeypatch.setenv("HTTP_PROXY", proxy.url)
            monkeypatch.setenv("HTTPS_PROXY", proxy.url)
            yield proxy

    monkeypatch.setattr(socket, "getaddrinfo", addresses_only)
    return opened


def named(url, name="shop.example"):
    return url.replace("127.0.0.1", name)


async def hello(request):
    return web.Response(text="hello")


async def test_a_page_is_fetched_and_rendered_through_the_proxy(behind_proxy):
    async with behind_proxy() as proxy, open_rig(render_timeout=40) as rig, Ajax().open() as shop:
        reading = await rig.read(named(shop.url(shop.products[0])))
    assert (reading.price, reading.via) == (shop.products[0].price, "browser")
    assert {f"GET {named(shop.origin)}{path}" for path in ("/robots.txt", "/p/kettle", "/app.js")} <= set(proxy.asked)


async def test_no_proxy_exempts_a_shop(behind_proxy, monkeypatch):
    monkeypatch.setenv("no_proxy", "example.org, 127.0.0.0/24")
    async with behind_proxy() as proxy, open_rig(browser_pages=0) as rig, Shop().open() as shop:
        assert (await rig.read(shop.url(shop.products[0]))).status == "ok"
    assert proxy.asked == []


async def test_the_guard_holds_behind_a_proxy(behind_proxy):
    async with behind_proxy() as proxy, open_rig(browser_pages=0) as rig, serving(hello, "127.0.0.2") as barred:
        port = URL(barred).port
        urls = [barred, barred.replace("http:", "https:"), f"http://wiki:{port}", f"http://wiki.internal:{port}"]
        assert {(await rig.read(f"{url}/p")).status for url in urls} == {"refused"}
        guard = AddressGuard(loopback_settings().allow_networks)
        async with guard_proxy(guard) as own, aiohttp.ClientSession(proxy=own) as session:
            assert (await session.get(barred)).status == 403
            with pytest.raises(aiohttp.ClientHttpProxyError, match="403"):
                await session.get(urls[1])
    assert proxy.asked == []


async def test_the_proxy_s_own_address_is_not_opened_to_others(behind_proxy, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.3")
    async with behind_proxy() as proxy, open_rig(browser_pages=0) as rig, Shop().open() as shop:
        assert (await rig.read(str(URL(proxy.url).origin() / "p"))).status == "refused"
        assert (await rig.read(shop.url(shop.products[0]), rule=Rule(proxy=proxy.url))).status == "refused"
    assert proxy.asked == []


async def test_https_is_tunnelled(behind_proxy, tmp_path):
    async with behind_proxy() as proxy, serving_tls(hello, tmp_path) as origin:
        guard, url, trusting = AddressGuard(), named(origin), trusting_client(tmp_path)
        async with aiohttp.ClientSession(connector=guard.connector(ssl=trusting)) as session:
            assert await (await session.get(url)).text() == "hello"
        async with guard_proxy(guard) as own, aiohttp.ClientSession(proxy=own) as session:
            assert await (await session.get(url, ssl=trusting)).text() == "hello"
    assert proxy.asked == [f"CONNECT {url.removeprefix('https://')}"] * 2


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_proxy_s_fault_is_named_without_its_password(behind_proxy, monkeypatch, scheme):
    async with behind_proxy() as proxy:
        faults = {
            proxy.url.replace("s3cret", "wr0ng"): "user and password",
            f"ann:wr0ng@127.0.0.3:{free_port()}": f"the proxy in {scheme.upper()}_PROXY cannot be reached",
        }
        for url, cause in faults.items():
            monkeypatch.setenv(f"{scheme.upper()}_PROXY", url)
            async with open_rig(browser_pages=0) as rig:
                detail = (await rig.read(f"{scheme}://shop.example/p")).detail
            assert cause in detail and "wr0ng" not in detail and not rig.robots


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("*", "a.example", None),
        ("localhost,*", "a.example", None),
        ("shop.example", "www.shop.example", "myshop.example"),
        (".SHOP.example", "shop.example", "shop.example.org"),
        ("*.shop.example", "www.shop.example", "example"),
        ("shop.example:8080", "shop.example:8080", "shop.example"),
        ("192.0.2.0/24", "192.0.2.7", "198.51.100.7"),
        ("::1", "[::1]:81", "shop.example"),
    ],
)
def test_the_forms_of_no_proxy(no_proxy, direct, proxied):
    settings = ProxySettings({"http": "proxy:3128", "no": no_proxy})
    assert settings.proxy_for(URL(f"http://{direct}/")) is None
    assert proxied is None or settings.proxy_for(URL(f"http://{proxied}/")) == URL("http://proxy:3128")


def test_a_proxy_that_cannot_be_used_is_not_bypassed_in_silence():
    with pytest.raises(SettingsError, match="HTTPS_PROXY must be an HTTP proxy"):
        ProxySettings({"https": "socks5://proxy:1080"})
