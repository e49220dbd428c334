"""Statuses, redirects, robots.txt and limits, with no browser."""

import asyncio
import gzip
import hashlib
from contextlib import asynccontextmanager
from email.utils import formatdate

import pytest
from aiohttp import web

from pricewire.core.messages.leases import FailureKind, LeasePurpose
from pricewire.core.rules import Pin, Rule
from pricewire.fetcher.failures import seconds_to_wait
from pricewire.fetcher.http.cookies import may_send_secrets
from tests.fetcher.rig import open_rig
from tests.fetcher.shops import Ajax, Shop, html, serving
from tests.support.server import free_port
from tests.support.tls import serving_tls


@asynccontextmanager
async def opened():
    async with open_rig(browser_pages=0, page_size_limit=100_000) as rig, Shop().open() as shop:
        yield rig, shop


def answering(status=200, **options):
    async def handler(request):
        return web.Response(status=status, **options)

    return handler


def redirecting(status, location):
    return answering(status, headers={"Location": location})


@pytest.mark.parametrize(
    ("answer", "status", "failure", "retry_after"),
    [
        (answering(404), "gone", None, None),
        (answering(410), "gone", None, None),
        (answering(401), "blocked", None, None),
        (answering(403), "blocked", None, None),
        (answering(429, headers={"Retry-After": "120"}), "blocked", FailureKind.THROTTLED, 120),
        (answering(503, headers={"Retry-After": "7"}), "error", FailureKind.SERVER, 7),
        (answering(500), "error", FailureKind.SERVER, None),
        (answering(400), "error", None, None),
        (answering(body=b"%PDF", content_type="application/pdf"), "error", None, None),
        (answering(text="x" * 100_001, content_type="text/html"), "error", None, None),
        (redirecting(302, "/page"), "error", None, None),
        (redirecting(302, "ftp://127.0.0.1/"), "error", None, None),
    ],
)
async def test_answers_that_are_no_page(answer, status, failure, retry_after):
    async with opened() as (rig, shop):
        shop.overrides["/page"] = answer
        result = await rig.fetch(f"{shop.origin}/page")
    assert (result.reading.status, result.failure, result.retry_after) == (status, failure, retry_after)
    assert result.reading.detail and result.reading.checked_at and result.reading.via == "http"


async def test_the_size_limit_holds_after_decompression():
    async with opened() as (rig, shop):
        packed = gzip.compress(b" " * 50_000_000)
        shop.overrides["/page"] = answering(body=packed, content_type="text/html", headers={"Content-Encoding": "gzip"})
        result = await rig.fetch(f"{shop.origin}/page")
    assert "too large" in result.reading.detail and result.failure is None


@pytest.mark.parametrize("coding", ["gzip", "x-gzip"])
async def test_a_packed_page_with_bytes_after_its_end(coding):
    async with opened() as (rig, shop):
        packed = gzip.compress(shop.page(shop.products[0], None).body) + b"<!-- cached -->"
        shop.overrides["/page"] = answering(body=packed, content_type="text/html", headers={"Content-Encoding": coding})
        assert (await rig.read(f"{shop.origin}/page")).price == shop.products[0].price


@pytest.mark.parametrize("content_type", ["application/json", "application/vnd.api+json", "text/plain"])
async def test_a_json_body_is_read(content_type):
    async with opened() as (rig, shop):
        shop.overrides["/fare"] = answering(text='{"total": "89.50"}', content_type=content_type)
        reading = await rig.read(f"{shop.origin}/fare", rule=Rule(price=Pin(json_path="$.total"), currency="EUR"))
    assert (reading.status, str(reading.price)) == ("ok", "89.50")


async def test_a_missing_issuer_s_certificate_has_its_remedy(tmp_path):
    async with opened() as (rig, _), serving_tls(answering(), tmp_path) as origin:
        detail = (await rig.read(f"{origin}/p")).detail
    assert "intermediate certificate" in detail and "SSL_CERT_FILE" in detail


@pytest.mark.parametrize(
    ("offer", "target", "sent"),
    [
        ("https://shop.example", "https://shop.example", True),
        ("http://shop.example", "https://shop.example", True),
        ("https://shop.example", "http://shop.example", False),
        ("https://shop.example:8443", "http://shop.example:8443", False),
        ("https://shop.example", "https://shop.example:8443", False),
        ("https://shop.example", "https://www.shop.example", False),
    ],
)
def test_a_rule_s_secrets_stay_with_their_origin(offer, target, sent):
    assert may_send_secrets(f"{offer}/p", f"{target}/q") is sent


async def test_a_rule_s_secrets_do_not_follow_a_redirect_to_another_port():
    async with opened() as (rig, shop), Shop().open() as other:
        shop.overrides["/away"] = redirecting(302, other.url(other.products[0]))
        await rig.read(f"{shop.origin}/away", rule=Rule(headers={"X-Pass": "secret"}, cookies={"id": "secret"}))
    assert (shop.requests[-1].headers["X-Pass"], shop.requests[-1].cookies["id"]) == ("secret", "secret")
    assert other.hits("/p/") and not any("secret" in str(request.headers) for request in other.requests)


async def test_a_shop_that_is_unreachable_slow_or_barred():
    async def never(request):
        await asyncio.Future()

    async with (
        open_rig(browser_pages=0, fetch_timeout=1) as rig,
        serving(never) as slow,
        serving(answering(), "127.0.0.2") as barred,
    ):
        closed = await rig.fetch(f"http://127.0.0.1:{free_port()}/p")
        assert (closed.reading.status, closed.failure) == ("error", FailureKind.UNREACHABLE)
        assert "connection refused" in closed.reading.detail
        assert (await rig.fetch(f"{slow}/p")).failure is FailureKind.TIMEOUT
        refused = await rig.fetch(f"{barred}/p")
        assert (refused.reading.status, refused.failure) == ("refused", None)


async def test_every_hop_passes_the_guard_and_its_own_shop_s_robots():
    async with opened() as (rig, shop), Shop().open() as other, serving(answering(), "127.0.0.2") as barred:
        other.robots = "User-agent: *\nDisallow: /p/"
        shop.overrides = {"/a": redirecting(302, f"{barred}/p"), "/b": redirecting(302, f"{other.origin}/p/fan")}
        assert (await rig.read(f"{shop.origin}/a")).status == "refused"
        assert (await rig.read(f"{shop.origin}/b", rule=Rule(headers={"X-Pass": "secret"}))).status == "disallowed"
    assert [(request.path, request.headers.get("X-Pass")) for request in other.requests] == [("/robots.txt", None)]


@pytest.mark.parametrize(
    ("answer", "status", "failure", "learned"),
    [
        (answering(404), "ok", None, True),
        (answering(403), "ok", None, True),
        (redirecting(301, "/robots.txt"), "ok", None, True),
        (redirecting(301, "/rules.txt"), "disallowed", None, True),
        (answering(text="User-agent: *\nDisallow: /p\n" + "# padding\n" * 200_000), "disallowed", None, True),
        (answering(503), "disallowed", FailureKind.SERVER, False),
        (answering(429), "blocked", FailureKind.THROTTLED, False),
    ],
)
async def test_answers_for_robots(answer, status, failure, learned):
    async with opened() as (rig, shop):
        shop.overrides = {"/robots.txt": answer, "/rules.txt": answering(text="User-agent: pricewire\nDisallow: /")}
        result = await rig.fetch(shop.url(shop.products[0]))
    assert (result.reading.status, result.failure, bool(rig.robots)) == (status, failure, learned)
    assert shop.hits("/p/") == (status == "ok")


async def test_each_request_has_a_permit_and_is_reported_before_the_next():
    async with opened() as (rig, shop):
        rig.paced = True
        shop.overrides["/old"] = redirecting(301, "/p/fan")
        await rig.fetch(f"{shop.origin}/old")
    assert [call for call, _ in rig.calls if call != "robots"] == ["sent", "permit", "sent", "permit", "sent"]
    assert [url for call, url in rig.calls if call == "permit"] == [f"{shop.origin}/old", f"{shop.origin}/p/fan"]


async def test_a_shop_on_hold_is_a_throttled_failure():
    async with opened() as (rig, shop):
        rig.is_on_hold = True
        assert (await rig.fetch(shop.url(shop.products[0]))).failure is FailureKind.THROTTLED


@pytest.mark.parametrize(
    ("status", "target", "outcome", "moves"),
    [
        (301, "/p/4100", "ok", True),
        (308, "/p/4100?utm_source=old", "ok", True),
        (302, "/p/4100", "ok", False),
        (301, "/p/toaster", "gone", False),
        (301, "/", "gone", False),
        (302, "/c/kitchen", "gone", False),
    ],
)
async def test_where_a_redirect_leads_decides_what_it_means(status, target, outcome, moves):
    async with opened() as (rig, shop):
        url = shop.url(shop.products[0])
        await rig.fetch(url)
        cards = "".join(f'<li><a href="/p/{p.slug}">{p.title}</a> <b>${p.price}</b></li>' for p in shop.products)
        listing = answering(text=f"<h1>Kitchen</h1><ul>{cards}</ul>", content_type="text/html")
        shop.overrides = {"/p/kettle": redirecting(status, target), "/": listing, "/c/kitchen": listing}
        result = await rig.fetch(url)
    assert (result.reading.status, result.reading.url) == (outcome, url)
    assert result.moved_to == (f"{shop.origin}/p/4100" if moves else None)


async def test_a_cookie_set_on_the_way_is_sent_back():
    async def gate(request):
        if request.cookies.get("visited") != "yes":
            return web.Response(status=302, headers={"Location": "/gate", "Set-Cookie": "visited=yes"})
        return shop.page(shop.products[0], request)

    async with opened() as (rig, shop):
        shop.overrides["/gate"] = gate
        assert (await rig.read(f"{shop.origin}/gate")).price == shop.products[0].price


async def test_an_unchanged_page_is_asked_for_conditionally():
    async def tagged(request):
        tag = f'"{hashlib.sha256(shop.page(product, request).body).hexdigest()}"'
        response = html("", status=304) if request.headers.get("If-None-Match") == tag else shop.page(product, request)
        response.headers["ETag"] = tag
        statuses.append(response.status)
        return response

    async with opened() as (rig, shop):
        product, statuses, shop.overrides["/p/kettle"] = shop.products[0], [], tagged
        for change in (0, 0, 100, 0):
            product.cents += change
            assert (await rig.read(shop.url(product))).price == product.price
    assert statuses == [200, 304, 200, 304]


async def test_without_a_browser_a_scripted_page_says_what_is_missing():
    async with opened() as (rig, _), Ajax().open() as shop:
        reading = await rig.read(shop.url(shop.products[0]))
        assert reading.price is None and "there is no browser" in reading.detail
        assert (await rig.read(shop.url(shop.products[0]), rule=Rule(browser=True))).status == "error"


async def test_an_explanation_is_given_when_asked_for():
    async with opened() as (rig, shop):
        result = await rig.fetch(shop.url(shop.products[0]), purpose=LeasePurpose.ONE_OFF, explain=True)
    assert result.explanation["candidates"][0]["amount"] == "24.99"


def test_retry_after_may_be_seconds_a_date_or_nonsense():
    headers = ["30", formatdate(1090, usegmt=True), formatdate(0, usegmt=True), "1e99", "soon", "nan", None]
    assert [seconds_to_wait(header, 1000) for header in headers] == [30, 90, 0, 86400, None, None, None]
