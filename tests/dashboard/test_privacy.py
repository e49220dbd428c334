"""Ann looks at things. Bob then tries every route and page, and must learn nothing and change nothing."""

import re
from collections import defaultdict
from itertools import product
from types import SimpleNamespace

import pytest

from pricewire.bus.topics import COMMANDS
from pricewire.core.control import StoreReading
from pricewire.core.messages.commands import DiscoverOffers
from pricewire.core.private_urls import impersonal
from pricewire.core.reading import Variant
from pricewire.dashboard.pages import ROUTERS
from tests.observers.comparison.world import gtin
from tests.support.scripted import reading

# Nothing listens at these, and the tests have no fetcher.
ANNS, BOBS = "http://127.0.0.1:1", "http://127.0.0.1:2"
PRIVATE = f"{ANNS}/hush-test?email=hush%40home.example&token=hush123"
ANNS_CAMERA = f"{ANNS}/camera?email=hush%40home.example&size=m&t=hushAb12Cd34Ef56Gh78"
BOBS_CAMERA, STRAP = f"{BOBS}/camera", f"{BOBS}/strap"
# Routes that only stream or wait are read apart, and these would end Bob's visit.
APART = {"/v1/feed", "/live", "/sign-out", "/account/delete", "/sign-in", "/v1/me", "/extension/revoke"}


@pytest.fixture
async def house(scripted):
    async with scripted() as (admin, fetcher):
        ann, bob = [admin.with_key(await admin.new_key("extension", rate_limit=1e6)) for _ in range(2)]

        async def see(who, url, price, title, **fields):
            await who.browse(url)
            await who.node.scheduler.control.call(StoreReading(url=url, reading=reading(price, title=title, **fields)))
            await fetcher.settled()

        await see(ann, PRIVATE, "9.00", "Hush camera test")
        await see(ann, ANNS_CAMERA, "470.00", "Camera", gtin=gtin(1), variants=[Variant(url=ANNS_CAMERA)])
        await see(bob, STRAP, "20.00", "Camera strap")
        await see(bob, BOBS_CAMERA, "500.00", "Camera", gtin=gtin(1))
        yield SimpleNamespace(admin=admin, ann=ann, bob=bob, fetcher=fetcher, see=see)


async def feed_of(who):
    async with who.session.get(
        f"{who.address}/v1/feed?after=0", headers={"Authorization": f"Bearer {who.key}"}
    ) as stream:
        text = await stream.content.readany()
        while not text.endswith(b"\n\n"):
            text += await stream.content.readany()
    return text.decode()


def filled(path, values):
    """The path with each choice of values for its parameters."""
    names = re.findall(r"\{(\w+)\}", path)
    return [
        path.format(**dict(zip(names, chosen, strict=True))) for chosen in product(*(values[name] for name in names))
    ]


@pytest.mark.slow
async def test_no_route_or_page_shows_or_changes_what_is_anothers(house, visitor):
    admin, ann, bob = house.admin, house.ann, house.bob
    for who in (ann, admin):
        labels = {"name": "Hush name", "tags": ["gifts", "hush tag"], "own_sku": "hush-sku", "tracked": True}
        await who.call(
            "PATCH", "/v1/offers", [{"url": url, **labels, "own_sku": f"hush {url}"} for url in (PRIVATE, BOBS_CAMERA)]
        )
    item = {
        "own_sku": "hush-item",
        "name": "Hush camera",
        "gtin": gtin(1),
        "own_price": "999",
        "map": "900",
        "tags": ["hush"],
    }
    await ann.post("/v1/catalogue", [item])
    await bob.post("/v1/catalogue", [{"own_sku": "mine", "name": "Camera test", "gtin": gtin(1), "own_price": "999"}])
    await ann.call("PUT", "/v1/alerts/defaults", {"notify": ["http://127.0.0.1:4/hush"]})
    await ann.post("/v1/alerts", {"url": PRIVATE, "below": "10", "name": "Hush alert"})
    await ann.post("/v1/alerts", {"url": ANNS_CAMERA, "below": "100", "any_shop": True})
    for subject in (
        {"tag": "gifts"},
        {"shop": "127.0.0.1:1"},
        {"url": BOBS_CAMERA},
        {"url": BOBS_CAMERA, "any_shop": True},
    ):
        await bob.post("/v1/alerts", subject | {"below": "1000"})
    await house.fetcher.settled()
    me = await ann.get("/v1/me")

    async def anns_own():
        data = await ann.get("/v1/me/export")
        alerts = [{name: value for name, value in alert.items() if name != "problems"} for alert in data["alerts"]]
        listed = [
            (offer["url"], offer["name"], offer["tags"], offer["tracked"], offer["paused"]) for offer in data["offers"]
        ]
        beside = [offer["url"] for offer in (await ann.get("/v1/compare", url=ANNS_CAMERA))["offers"]]
        return (
            data["person"],
            data["keys"],
            data["catalogue"],
            alerts,
            listed,
            len(data["notifications"]),
            sorted(beside),
        )

    before, seen = await anns_own(), {"feed": await feed_of(bob)}
    assert BOBS_CAMERA in seen["feed"] and "hush" in await feed_of(admin)
    values = defaultdict(
        lambda: [1, 2], key_id=[me["key_id"]], person_id=[me["person"]], shop=["127.0.0.1:1"], form=["csv"]
    )
    values |= {"action": ["pause", "delete"], "what": ["offers", "history"], "browser": ["chrome"]}
    values["report"] = ["position", "map", "assortment", "brands", "tags", "rivals", "activity", "catalogue"]
    query = {"url": BOBS_CAMERA, "q": "camera", "wait": 0, "show": "all", "everyone": "true", "tag": "gifts", "at": 1}
    body = {
        "url": BOBS_CAMERA,
        "urls": [BOBS_CAMERA, STRAP],
        "paused": True,
        "notify": [],
        "scopes": ["admin"],
        "name": "Bob",
    }
    form = {
        "url": STRAP,
        "to": "pause",
        "offer": [1, 2],
        "action": "remove",
        "other_id": 2,
        "amount": 1,
        "delivery_id": 1,
    }
    document = (await bob.get("/openapi.json"))["paths"]
    routes = [(method.upper(), path) for path, operations in document.items() for method in operations]
    pages = [(method, route.path) for router in ROUTERS for route in router.routes for method in route.methods]
    async with visitor(bob) as browser:
        for method, template in sorted(routes + pages, key=lambda route: (route[0] != "GET", route[0] == "DELETE")):
            for path in filled(template, values) if template not in APART else ():
                if (method, template) in routes:
                    answers = [await bob.request(method, path, None if method == "GET" else body, **query)]
                elif method == "GET":
                    answers = [
                        await browser.request("GET", path, params=given) for given in ({}, query, {"q": "camera"})
                    ]
                else:
                    answers = [await browser.post(path, **form)]
                assert all(answer.status < 500 for answer in answers), (method, path)
                seen[method, path] = str([answer.body for answer in answers])
    assert len(seen) > 120
    assert (
        f"{ANNS}/camera?size=m" in seen["GET", "/v1/compare"]
        and f"{ANNS}/camera?size=m" in seen["GET", "/v1/notifications"]
    )
    assert [place for place, text in seen.items() if "hush" in text.lower()] == []
    await house.fetcher.settled()
    assert await anns_own() == before


async def test_a_merge_split_or_also_list_holds_only_for_whoever_said_it(house):
    admin, ann, bob = house.admin, house.ann, house.bob

    async def product(who):
        await house.fetcher.settled()
        return sorted(offer["offer_id"] for offer in (await who.get("/v1/compare", url=BOBS_CAMERA))["offers"])

    async def told(who):
        await house.fetcher.settled()
        return [one["data"]["price"] for one in (await who.get("/v1/notifications"))["notifications"]]

    await house.see(ann, ANNS_CAMERA, "470.00", "Camera", gtin=gtin(1))
    for who in (ann, bob):
        await who.post("/v1/alerts", {"url": ANNS_CAMERA, "any_shop": True, "below": "450", "cooldown": 0})
    await bob.browse(BOBS_CAMERA, also=[STRAP])
    assert (await product(bob), await product(ann)) == ([2, 3, 4], [2, 4])
    await bob.post("/v1/products/merge", {"urls": [BOBS_CAMERA, STRAP]})
    assert (await told(bob), await told(ann)) == (["20.00"], [])

    await bob.post("/v1/products/split", {"url": BOBS_CAMERA})
    assert (await product(bob), await product(ann)) == ([4], [2, 4])
    await house.see(bob, BOBS_CAMERA, "400.00", "Camera", gtin=gtin(1))
    assert await told(ann) == ["400.00"]

    (proposed,) = (await admin.get("/v1/products/suggestions"))["suggestions"]
    await admin.post("/v1/products/merge", {"urls": [proposed["offer"]["url"], proposed["other"]["url"]]})
    assert await product(ann) == [2, 3, 4]


async def test_a_site_key_and_a_crawl_open_offers_to_others(house):
    async def found(who):
        return len((await who.get("/v1/search", q="camera"))["offers"])

    me = await house.bob.get("/v1/me")
    assert (await found(house.bob), await found(house.admin)) == (2, 4)
    await house.admin.node.bus.publish(COMMANDS, [DiscoverOffers(urls=(PRIVATE,))])
    await house.fetcher.settled()
    assert await found(house.bob) == 3
    await house.admin.call("PATCH", f"/v1/keys/{me['key_id']}", {"scopes": ["site"]})
    assert await found(house.bob) == 4 and ANNS_CAMERA in await feed_of(house.bob)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("/p?color=red&email=a%40b.example&variant=4f1c2a9e-77aa-4b1e", "/p?color=red&variant=4f1c2a9e-77aa-4b1e"),
        ("/p?u=ann@b.example&x=eyJhbGciOiJIUzI1NiJ9", "/p"),
        ("/for/ann@b.example/p;sid=1#/item/7?access_token=1&size=m", "/for/-/p#/item/7?size=m"),
        ("/p#id_token=1&size=m", "/p#size=m"),
    ],
)
def test_anothers_url_keeps_only_what_selects_the_product(url, shown):
    assert impersonal(f"https://a.example{url}") == f"https://a.example{shown}"
