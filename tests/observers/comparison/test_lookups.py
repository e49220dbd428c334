import pytest

from pricewire.bus.topics import NOTICES, RESULTS
from pricewire.core import clock
from pricewire.core.errors import BadInput
from pricewire.core.messages.commands import DiscoverOffers, FetchPages
from pricewire.core.messages.crawl import NO_CRAWL, CrawlFindings, CrawlOrder
from pricewire.core.messages.leases import Result
from pricewire.core.messages.notices import SearchMade
from pricewire.core.reading import Reading
from pricewire.core.urls import shop_of
from pricewire.observers.comparison.lookups.queries import product_query, promising_links
from pricewire.observers.comparison.lookups.service import ShopLookups
from pricewire.observers.comparison.lookups.shop_searches import load_searches
from pricewire.observers.matching import Listing
from tests.observers.comparison.world import gtin

TEMPLATE = "https://b.test/search?q={query}"


async def switch(world, shop, enabled=True, template=None):
    await ShopLookups(world.settings, world.database, world.bus).switch(f"https://{shop}.test/", enabled, template)
    await world.settle()


async def answer(world, url, links=None, **fields):
    findings = CrawlFindings(links=tuple(links or ()), anchors=tuple((links or {}).values()))
    reading = Reading(status="not_product", checked_at=clock.to_datetime(clock.now()))
    about = {"token": "t", "sequence": 1, "purpose": "crawl", "url": url, "shop": shop_of(url), "reading": reading}
    await world.publish(RESULTS, Result(**about, order=CrawlOrder(crawl_id=NO_CRAWL), findings=findings, **fields))


def asked(world):
    return [page.url for command in world.commands if isinstance(command, FetchPages) for page in command.pages]


def discovered(world):
    return [url for command in world.commands if isinstance(command, DiscoverOffers) for url in command.urls]


async def test_a_new_product_is_looked_up_by_gtin_and_then_by_title(world):
    await switch(world, "a", template="https://a.test/s/{query}")
    await switch(world, "b", template=TEMPLATE)
    await switch(world, "c", enabled=False, template="https://c.test/s/{query}")
    await world.offer("a", "Nobody looked at this")
    await world.read(await world.unread("a", views=1), "Lumora Arc Desk Lamp | Shop A", gtin=gtin(1))
    assert asked(world) == [f"https://b.test/search?q={gtin(1)}"]

    await answer(world, asked(world)[0], {"https://b.test/help": "Help"})
    assert asked(world)[1:] == ["https://b.test/search?q=lumora%20arc%20desk%20lamp"]
    links = {
        "https://b.test/search?page=2&q=lumora+arc+desk+lamp": "More for Lumora Arc Desk Lamp",
        "https://elsewhere.test/lamp": "Lumora Arc Desk Lamp",
        "https://b.test/p/kettle": "Kettle",
        "https://b.test/p/7": "Lumora Floor Lamp",
        "https://b.test/p/lumora-arc-desk-lamp": "",
    }
    for _ in range(2):
        await answer(world, asked(world)[1], links)
    assert discovered(world) == ["https://b.test/p/lumora-arc-desk-lamp", "https://b.test/p/7"]

    await world.read(await world.unread("b", url="https://b.test/p/7", views=1), "Lumora Floor Lamp")
    assert len(asked(world)) == 2, "what a look-up found is not looked up in turn"


async def test_a_search_is_text_in_the_url_and_is_asked_once_a_day_within_the_budget(world, monkeypatch):
    await switch(world, "b", template=TEMPLATE)
    for query in ("Salt & Pepper/#1", "salt  & pepper/#1", "?!"):
        await world.publish(NOTICES, SearchMade(query=query))
    assert asked(world) == ["https://b.test/search?q=salt%20%26%20pepper%2F%231"]
    await world.publish(NOTICES, *(SearchMade(query=f"thing {number}") for number in range(20)))
    assert len(asked(world)) == world.settings.lookups_per_day

    tomorrow = clock.now() + clock.DAY + 1
    monkeypatch.setattr(clock, "now", lambda: tomorrow)
    await world.publish(NOTICES, SearchMade(query="salt & pepper/#1"))
    assert asked(world)[-1] == asked(world)[0]


async def test_a_template_is_read_from_the_home_page_and_its_opensearch_description(world):
    await world.read(await world.unread("a", views=1), "Kettle")
    await switch(world, "b")
    await answer(world, "https://b.test/", search_template="https://b.test/opensearch.xml")
    await answer(world, "https://b.test/opensearch.xml", search_template=TEMPLATE)
    await world.publish(NOTICES, SearchMade(query="lamp"))
    paths = [url.removeprefix("https://b.test") for url in asked(world)]
    assert paths == ["/", "/opensearch.xml", "/search?q=kettle", "/search?q=lamp"], "what was viewed before comes first"


async def test_a_declared_template_is_off_by_default_and_must_be_the_shops_own(world):
    await answer(world, "https://b.test/p/1", search_template=TEMPLATE)
    await answer(world, "https://c.test/p/1", search_template="https://notc.test/?q={query}")
    await answer(world, "https://d.test/p/1", search_template="https://{query}.d.test/")
    await world.publish(NOTICES, SearchMade(query="lamp"))
    searches = await world.database.read(load_searches)
    assert [(search.shop, search.enabled, search.template) for search in searches] == [("b.test", False, TEMPLATE)]
    assert asked(world) == []


async def test_a_bad_template_is_refused(world):
    for template in ("https://b.test/search", "ftp://b.test/{query}", "https://{query}/", "https://b.test/#{query}"):
        with pytest.raises(BadInput):
            await switch(world, "b", template=template)


def test_a_redirect_to_the_product_or_a_short_answer_to_a_gtin_is_promising():
    lookup, product = product_query(Listing(title="Lumora Desk Lamp", gtin=gtin(1))), "https://b.test/p/1"
    search = TEMPLATE.format(query=gtin(1))
    redirected = CrawlFindings(same_as=product, title="Desk lamp by Lumora")
    foreign = CrawlFindings(links=("https://b.test/hilfe", product), anchors=("Hilfe", "Leuchte"), priced=(1,))
    other_search = CrawlFindings(same_as=f"https://b.test/en/search?q={gtin(1)}", title="Lumora Desk Lamp")
    found = [promising_links(lookup, "b.test", search, findings) for findings in (redirected, foreign, other_search)]
    assert found == [[product], [product], []]
