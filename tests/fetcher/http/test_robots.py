"""robots.txt, by RFC 9309."""

import pytest

from pricewire.core.messages.leases import Robots
from pricewire.fetcher.http.robots import SIZE_LIMIT, allows, parse_robots


def allowed(body, path):
    return allows(parse_robots(body if isinstance(body, bytes) else body.encode()), f"https://shop.example{path}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeffUser-agent: *\rDisallow: /p # no", False),
        ("User-agent: *\r\nDisallow: /p".encode("utf-16"), False),
        ("User-agent: *\nDisallow: /\n\nUser-agent: PRICEWIRE/2.0\nDisallow:", True),
        ("User-agent: price\nDisallow: /", True),
        ("User-agent: pricewire\nDisallow: /a\nUser-agent: b\nAllow: /\nUser-agent: pricewire\nDisallow: /p", False),
        ("User-agent: pricewire\nCrawl-delay: 1\nUser-agent: other\nDisallow: /p", False),
        ("User-agent: *\nCrawl-delay: 1\n\nUser-agent: other\nDisallow: /p", False),
        ("User-agent: *\nSitemap: https://shop.example/s\n\nUser-agent: other\nDisallow: /p", False),
        ("User-agent: *\nDisallow:\nUser-agent: other\nDisallow: /p", True),
        ("User-agent: *\n\n# a comment\n\nDisallow: /p", False),
        ("Disallow: /p", True),
    ],
)
def test_which_group_speaks_to_us(text, expected):
    assert allowed(text, "/p") is expected


@pytest.mark.parametrize(
    ("pattern", "matched", "unmatched"),
    [
        ("/*.json$", ["/a/b.json", "/a.json/b.json", "/b.json#top"], ["/b.json?x", "/b.JSON"]),
        ("/$", ["/", ""], ["/p", "/?p"]),
        ("/a*ab$", ["/aab"], ["/ab"]),
        ("/*%", ["/a%20b", "/ツ", "/p?to=%2F"], ["/p", "/p?size=m&a=b,c", "/a:b", "/a*b$", "/p?to=/"]),
        ("/*%2F", ["/a%2fb", "/p?to=%2F"], ["/a/b", "/p?to=/"]),
        ("/*%3F", ["/a%3Fb"], ["/a?b"]),
        ("/*?", ["/p?", "/p?a"], ["/p", "/p%3F"]),
        ("/*?*%3D", ["/p?a=b%3D"], ["/p?a=b"]),
        ("/ツ", ["/%E3%83%84", "/%e3%83%84", "/ツ"], ["/%E3%83%85"]),
        ("/%62%61%7A", ["/baz", "/%62az"], ["/bar"]),
        ("/a b", ["/a%20b"], ["/a"]),
        ("/go?to=https://a", ["/go?to=https%3A%2F%2Fa", "/go?to=https://a"], ["/go?to=b"]),
        ("/go?to=https%3A%2F%2Fa", ["/go?to=https://a"], ["/go"]),
        ("/a-%2A.html", ["/a-*.html", "/a-%2a.html"], ["/a-b.html"]),
        ("/a-%24", ["/a-$", "/a-$b"], ["/a-"]),
        ("/a$b", ["/a$b"], ["/a"]),
        ("/p$", ["/p"], ["/p$", "/p%24"]),
        ("/", ["/p", "//p"], ["/robots.txt"]),
        ("/" + "*a" * 200 + "b", [], ["/" + "a" * 2000]),
    ],
)
def test_what_a_pattern_matches(pattern, matched, unmatched):
    text = f"User-agent: *\nDisallow: {pattern}"
    assert [path for path in matched + unmatched if not allowed(text, path)] == matched


@pytest.mark.parametrize(
    ("allow", "disallow", "path", "expected"),
    [
        ("/p/open", "/p", "/p/open/1", True),
        ("/p", "/p", "/p", True),
        ("/page", "/*.html", "/page.html", False),
        ("/products/", "/*?a=1&b", "/products/k?a=1&b=2", True),
        ("/*?a=1&b", "/products/", "/products/k?a=1&b=2", False),
        ("/*.html", "/ツ", "/%E3%83%84.html", True),
        ("/ツ", "/%E3%83%84", "/%E3%83%84", True),
        ("/p/index.html", "/", "/p/", False),
    ],
)
def test_the_rule_with_the_most_octets_wins(allow, disallow, path, expected):
    assert allowed(f"User-agent: *\nDisallow: {disallow}\nAllow: {allow}", path) is expected


def test_bytes_that_are_not_utf_8_match_their_own_escapes():
    assert not allowed(b"User-agent: *\nDisallow: /caf\xe9", "/caf%E9")


def test_rules_that_were_stored_unescaped_still_match():
    assert not allows(Robots(text="Disallow: /ツ"), "https://shop.example/%E3%83%84")


def test_another_agent_s_delay_is_not_ours():
    assert parse_robots(b"User-agent: *\nCrawl-delay: 1\n\nUser-agent: b\nCrawl-delay: 90").crawl_delay == 1
    assert parse_robots(b"User-agent: b\nCrawl-delay: 90\n\nUser-agent: *\nDisallow: /a").crawl_delay is None
    assert parse_robots(b"User-agent: *\nUser-agent: b\nDisallow: /a\nCrawl-delay: 3").crawl_delay == 3


def test_our_delay_and_the_sitemaps_are_kept_and_no_half_of_a_rule():
    text = "Sitemap: https://shop.example/s.xml\nUser-agent: a\nCrawl-delay: 9\nAllow: /\n"
    text += "User-agent: *\nCrawl-delay: 2.5\n"
    robots = parse_robots(text.ljust(SIZE_LIMIT - 12, "#").encode() + b"\nDisallow: /private")
    assert (robots.text, robots.crawl_delay, robots.sitemaps) == ("", 2.5, ("https://shop.example/s.xml",))
