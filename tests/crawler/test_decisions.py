import pytest

from pricewire.crawler.plan import CrawlPlan
from pricewire.crawler.revisits import PageChangeRate
from pricewire.crawler.scope import CrawlScope
from pricewire.crawler.traps import drift_step, suspect

SHOP = "https://shop.example"


@pytest.mark.parametrize(
    ("plan", "inside", "outside"),
    [
        ({}, "http://www.shop.example/x", "https://shop.example:8443/"),
        ({}, f"{SHOP}/x", "https://shop.example.other.example/"),
        ({"hosts": ["*.other.example"]}, "https://a.b.other.example/", "https://another.example/"),
        ({"prefixes": [f"{SHOP}/shoes/"]}, f"{SHOP}/shoes/1", f"{SHOP}/hats/shoes/"),
        ({"include": ["/c/*/shoes"]}, f"{SHOP}/c/men/shoes/1", f"{SHOP}/x/c/men/shoes"),
        ({"exclude": ["?sort="]}, f"{SHOP}/resort=1", f"{SHOP}/list?sort=price"),
        ({"exclude": ["/茶"]}, f"{SHOP}/tea", f"{SHOP}/%E8%8C%B6/1"),
    ],
)
def test_scope(plan, inside, outside):
    scope = CrawlScope(CrawlPlan(seeds=[SHOP], **plan))
    assert inside in scope
    assert outside not in scope


@pytest.mark.parametrize(
    ("page", "link"),
    [
        ("/calendar/2024/05", "/calendar/2024/06"),
        ("/events?month=5&year=2024", "/events?month=6&year=2024"),
        ("/whats-on/2024-05-01/", "/whats-on/2024-05-02/"),
        ("/shoes?color=red", "/shoes?color=red&size=9"),
        ("/shoes?f=1", "/shoes?f=2"),
        ("/index.php?id=4&view=grid", "/index.php?id=4&view=list"),
        ("/a?visit=0f3c9a7e5b1d4c68", "/b?visit=77aa0b3c9d2e1f40"),
        ("/s/0f3c9a7e5b1d4c68/a", "/s/77aa0b3c9d2e1f40/a"),
        ("/help/more/", "/help/more/more/"),
        ("/shoes/a/b/c/d/e", "/shoes/a/b/c/d/e/f"),
    ],
)
def test_links_that_feed_a_trap(page, link):
    assert suspect(SHOP + page, SHOP + link)


@pytest.mark.parametrize(
    ("page", "link"),
    [
        ("/archive", "/archive/2024/05"),
        ("/blog/2024/05/01/kettles", "/blog/2024/05/02/teapots"),
        ("/p/2024", "/p/2025"),
        ("/shoes", "/shoes?color=red"),
        ("/shoes?color=red&page=2", "/shoes?color=red&page=3"),
        ("/item?id=1", "/item?id=2"),
        ("/view?n=1", "/view?n=2"),
        ("/index.php?page=about", "/index.php?page=contact"),
        ("/index.php?lang=de&product_id=1", "/index.php?lang=de&product_id=2"),
        ("/p/0f3c9a7e5b1d4c68", "/p/77aa0b3c9d2e1f40"),
        ("/fr/fr", "/fr/fr/femme"),
        ("/tree/0/0/0", "/tree/0/0/0/0"),
    ],
)
def test_links_that_do_not(page, link):
    assert suspect(SHOP + page, SHOP + link) is None


def test_the_products_of_a_deep_category_share_no_budget():
    category = f"{SHOP}/fr/fr/shop/femme/hauts/chemises"
    assert suspect(category, f"{category}/en-lin") != suspect(category, f"{category}/en-soie")
    assert suspect(category, f"{category}/rouge") == suspect(f"{category}/xl", f"{category}/xl/rouge")


def test_paging_drifts_faster_than_numbered_pages():
    steps = [("/l?page=1", "/l?page=2"), ("/n/1", "/n/2"), ("/item?id=1", "/item?id=2"), ("/l?page=1", "/p/2")]
    assert [drift_step(SHOP + page, SHOP + link) for page, link in steps] == [10, 1, 1, 0]


def test_visits_follow_the_rate_of_change():
    def waits(changes):
        habit = PageChangeRate()
        for changed in changes:
            habit = habit.after(habit.wait(60), changed=changed)
        return habit.wait(60)

    assert waits([True] * 10) == 60
    assert waits([True, False] * 5) < waits([False, False, False, False, True] * 2) < waits([False] * 10)
    assert waits([False] * 10) > 60 * 60
    assert waits([False] * 5 + [True] * 25) == 60
    assert waits([False] * 100) == 30 * 86400
