"""Which URLs belong to a crawl."""

import fnmatch
import re
from collections.abc import Sequence
from urllib.parse import unquote

from pricewire.core.urls import shop_of
from pricewire.crawler.plan import CrawlPlan


class CrawlScope:
    def __init__(self, plan: CrawlPlan) -> None:
        hosts = [*plan.hosts, *map(shop_of, plan.seeds + plan.prefixes)]
        self._hosts = {host.removeprefix("*.").removeprefix("www.") for host in hosts}
        self._domains = tuple(host[1:] for host in hosts if host.startswith("*."))
        # A wish list's items are at other shops.
        self._anywhere = plan.listing
        self._prefixes = tuple(map(_without_scheme, plan.prefixes))
        self._include, self._exclude = _Patterns(plan.include), _Patterns(plan.exclude)

    def has_host_of(self, url: str) -> bool:
        shop = shop_of(url)
        return shop.removeprefix("www.") in self._hosts or shop.endswith(self._domains) or self._anywhere

    def __contains__(self, url: str) -> bool:
        return (
            self.has_host_of(url)
            and (not self._prefixes or _without_scheme(url).startswith(self._prefixes))
            and (not self._include or self._include.fit(url))
            and not (self._exclude and self._exclude.fit(url))
        )


class _Patterns:
    """`*` stands for anything. A pattern fits anywhere in a URL, or if it starts with `/`, at the start of the path."""

    def __init__(self, patterns: Sequence[str]) -> None:
        # `fnmatch` writes expressions that cannot take exponential time. `?` and `[` are common in URLs, so literal.
        globs = (re.sub(r"[?\[]", r"[\g<0>]", unquote(pattern)) + "*" for pattern in patterns)
        self._expressions = [
            re.compile("[^/]*//[^/]*" + fnmatch.translate(glob) if glob[0] == "/" else fnmatch.translate(f"*{glob}"))
            for glob in globs
        ]

    def __bool__(self) -> bool:
        return bool(self._expressions)

    def fit(self, url: str) -> bool:
        readable = unquote(url)
        return any(expression.match(readable) for expression in self._expressions)


def _without_scheme(url: str) -> str:
    return url.partition("://")[2].removeprefix("www.")
