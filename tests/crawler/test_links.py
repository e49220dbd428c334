import gzip

import pytest

from pricewire.fetcher.crawling.document import CrawledDocument
from pricewire.fetcher.crawling.search import opensearch_template, search_template
from pricewire.fetcher.crawling.sitemaps import read_sitemap

SHOP = "https://shop.example"
URL = f"{SHOP}/a/b/page.html?x=1"


def links(html, **options):
    return list(CrawledDocument(URL, html, **options).links())


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<a href=c>", "/a/b/c"),
        ("<A HREF='../c'>", "/a/c"),
        ('<a href="../../../../c">', "/c"),
        ('<a href="?y=2">', "/a/b/page.html?y=2"),
        ('<a href=" \n/c\t/d ">', "/c/d"),
        ('<a href="\\c\\d">', "/c/d"),
        ('<a href="//shop.example:443/c#reviews">', "/c"),
        ('<a href="HTTPS://SHOP.example/c?utm_source=x">', "/c"),
        ('<a href="/c?a=1&amp;b=2">', "/c?a=1&b=2"),
        ('<a href="/café au lait">', "/caf%C3%A9%20au%20lait"),
        ('<a href="/caf%c3%a9/%7Eme">', "/caf%C3%A9/~me"),
        ('<base href="/other/"><base href="/ignored/"><a href="c">', "/other/c"),
        ('<a href="c"></a><base target="_top"><base href="../">', "/a/c"),
        ('<base href="javascript:0"><a href="c">', "/a/b/c"),
        ('<a href="#/p/7">', "/a/b/page.html?x=1#/p/7"),
        ('<a href="/c?sid=8f3a9c0d1e&page=2">', "/c?page=2"),
        ('<a href="/c?sid=12">', "/c?sid=12"),
        ('<a href="/(S(lit3py55t21z5v55vlm25s55))/c;jsessionid=AB12">', "/c"),
        ('<map><area href="/c"></map>', "/c"),
        ('<iframe src="/c"></iframe>', "/c"),
        ('<link rel="next" href="/c">', "/c"),
        ('<meta http-equiv="Refresh" content="0; URL=\'/c\'">', "/c"),
        ('<a href="/(S(lit3py55t21z5v55vlm25s55))">', "/"),
        ('<meta name="robots" content="max-image-preview: none"><a href="/c">', "/c"),
        ('<a href="/c" rel="nofollow"></a><a href="/c" rel="noopener">', "/c"),
        ('<a href="/p/remove-before-flight">', "/p/remove-before-flight"),
        ('<meta name="googlebot" content="nofollow"><meta name="robots" content="noindex"><a href="/c">', "/c"),
    ],
)
def test_links_are_resolved_as_a_browser_does(html, expected):
    assert links(html) == [SHOP + expected]


def test_an_international_host_name_becomes_punycode():
    assert links('<a href="https://Bücher.example/">') == ["https://xn--bcher-kva.example/"]


def test_a_query_is_sent_in_the_encoding_of_its_page():
    body = '<meta charset="gbk"><a href="/茶?q=茶">'.encode("gbk")
    assert list(CrawledDocument.decode(URL, body, "text/html", [], "").links()) == [f"{SHOP}/%E8%8C%B6?q=%B2%E8"]


@pytest.mark.parametrize(
    "html",
    [
        '<a href="javascript:go()"><a href=" JavaScript:go()"><a href="mailto:a@shop.example"><a href="tel:1">',
        '<a href="data:text/html,x"><a href="ftp://shop.example/"><a href="http://"><a href="http://[">',
        '<a href="#top"><a href="#"><a href=""><a href><a name="x">',
        '<!-- <a href="/c"> --><script>"<a href=/c>"</script><textarea><a href="/c"></textarea>',
        '<template><a href="/c"></template>',
        '<a href="/c" rel="ugc NoFollow">',
        '<meta name="ROBOTS" content="noindex, nofollow"><a href="/c">',
        '<meta name="pricewire" content="none"><a href="/c">',
        '<a href="/manual.PDF"><a href="/photo.jpg?w=200">',
        '<a href="/cart/add?id=1"><a href="/p/1?add-to-cart=1"><a href="/cart?add=1"><a href="/account/logout">',
        '<a href="/cart.php?action=add&id=1"><a href="/wishlist/remove/3"><a href="/c" data-method="delete">',
        '<form action="/c"><button>Go</button></form>',
        f'<a href="/{"x" * 9000}">',
    ],
)
def test_what_is_not_to_be_followed(html):
    assert links(html) == []


@pytest.mark.parametrize(
    ("header", "followed"), [("nofollow", False), ("pricewire: none", False), ("otherbot: nofollow", True)]
)
def test_the_robots_header(header, followed):
    assert bool(links('<a href="/c">', robots_headers=[header])) == followed


def test_a_canonical_page_counts_only_within_the_shop():
    assert CrawledDocument(URL, '<link rel="Canonical" href="/c">').canonical == f"{SHOP}/c"
    assert CrawledDocument(URL, "", link_header='</c>; rel="canonical"').canonical == f"{SHOP}/c"
    assert CrawledDocument(URL, f'<link rel="canonical" href="{URL}">').canonical is None
    assert CrawledDocument(URL, '<link rel="canonical" href="https://other.example/c">').canonical is None


def test_links_are_described_by_their_cards():
    html = """<nav><a href="/help">Help</a></nav><ul>
        <li><a href="/1"><img alt="A kettle"></a> <a href="/1">More</a> <b>12,50 €</b></li></ul>
        <p>Free delivery<p>from $50<p>a<p>b<p>c<p>d<nav><a href="/2" rel="next">2</a></nav>"""
    found = CrawledDocument(URL, html).links(described=True, content_only=True)
    assert {url: (link.anchor, link.priced, link.leads_on) for url, link in found.items()} == {
        f"{SHOP}/1": ("A kettle", True, False),
        f"{SHOP}/2": ("2", False, True),
    }


def test_markup_neither_hides_a_word_nor_makes_one():
    assert CrawledDocument(URL, "<p>ca<b>si</b>no</p><p>night</p><script>poker()</script>").text == "casino night"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<script type="application/ld+json">{"@type":"Product"}</script>', True),
        ('<h1>Kettle</h1><span id="price"></span>', True),
        ("<h1>Kettle</h1><p>19,99&nbsp;&euro;", True),
        ("<h1>水壶</h1><p>199元", True),
        ("<h1>Our products</h1><p>Rice since 1999.<script>$(go)</script>", False),
    ],
)
def test_the_quick_test_for_a_product(html, expected):
    assert CrawledDocument(URL, html).may_be_product == expected


URLSET = b"""\xef\xbb\xbf <?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
    <url><loc> https://shop.example/1?a=1&amp;b=2 </loc><image:image><image:loc>/no</image:loc></image:image></url>
    <url><loc><![CDATA[https://shop.example/2]]></loc></url><url><loc>mailto:x</loc></url></urlset>"""


@pytest.mark.parametrize("body", [URLSET, gzip.compress(URLSET), URLSET[:-20], b"https://shop.example/1?a=1&b=2\r\n/2"])
def test_the_forms_of_a_sitemap(body):
    assert read_sitemap(body, URL, expected=True).pages == [f"{SHOP}/1?a=1&b=2", f"{SHOP}/2"]


@pytest.mark.parametrize(
    "body",
    [b"", b"<html><a href=/1>", b"\x1f\x8bbroken", b'<!DOCTYPE u [<!ENTITY a "/1">]><urlset><url><loc>&a;</loc></url>'],
)
def test_what_is_no_sitemap(body):
    assert read_sitemap(body, URL, expected=True) is None


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('{"potentialAction": {"@type": "SearchAction", "target": "/s?q={search_term_string}"}}', "/s?q={query}"),
        ('{"@graph": [{"@type": "SearchAction", "target": [{"urlTemplate": "/s/{q}"}]}]}', "/s/{query}"),
        ('{"@type": "SearchAction", "target": "android-app://x/{q}"}', "/open.xml"),
        ('{"@type": "SearchAction", "target": "https://{q}.example/"}', "/open.xml"),
        ('{"@type": "SearchAction", broken', "/open.xml"),
    ],
)
def test_a_search_template_from_markup(html, expected):
    description = '<link rel="search" type="application/opensearchdescription+xml" href="/open.xml">'
    assert search_template(f'{description}<script type="application/ld+json">{html}</script>', URL) == SHOP + expected


def test_a_search_template_from_a_description():
    description = b"""<OpenSearchDescription><Url type="application/json" template="/hint?q={searchTerms}"/>
        <Url template="/s?q={searchTerms}&amp;p={startPage?}" type='text/html'/></OpenSearchDescription>"""
    assert opensearch_template(description, URL) == SHOP + "/s?q={query}&p="
