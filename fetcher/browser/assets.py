"""The scripts and style sheets that renders and replays may reuse, for as long as their shops allow."""

import re
from collections import OrderedDict
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from pricewire.core.clock import DAY, MINUTE, age
from pricewire.core.reading import Reading
from pricewire.fetcher.browser.network import Exchange
from pricewire.fetcher.http.client import Response
from pricewire.fetcher.recipes.inputs import content_of
from pricewire.fetcher.recipes.notation import spellings
from pricewire.fetcher.recipes.template import digest_of

MAX_BYTES = 48 * 2**20
_MAX_LIFE_SECONDS = 7 * DAY
_VERSION_QUERY = re.compile(r"(?:(?:v|ver|version|rev|hash|build|m)=)?[\w.-]*\d[\w.-]*")
_VERSION_IN_PATH = re.compile(r"[./_@-](?:(?=[a-z]*\d)[0-9a-z]{8,}|(?:version)?\d{10}|\d+\.\d+\.\d+)[./]", re.I)
_MAX_AGE = re.compile(r"\bmax-age=\"?(\d{1,10})")


class Asset(NamedTuple):
    response: Response
    digest: str
    fetched_at: float
    lifetime: float

    @property
    def fresh_until(self) -> float:
        return self.fetched_at + self.lifetime


class AssetCache:
    """Keys are a scope, which is one shop under one rule, and a URL."""

    def __init__(self, audit_interval: float) -> None:
        self._audit_interval = audit_interval
        self._assets: OrderedDict[tuple[str, str], Asset] = OrderedDict()
        self._bytes = 0

    def get(self, scope: str, url: str, now: float) -> Asset | None:
        asset = self._assets.get((scope, url))
        if asset is None or age(asset.fetched_at, now) >= asset.lifetime:
            return None
        self._assets.move_to_end((scope, url))
        return asset

    def keep(self, scope: str, response: Response, now: float) -> None:
        if self.get(scope, response.url, now) or (lifetime := self._lifetime(response, now)) <= 0:
            return
        self.forget(scope, response.url)
        self._assets[scope, response.url] = Asset(response, digest_of([content_of(response, ())]), now, lifetime)
        self._bytes += len(response.body)
        while self._bytes > MAX_BYTES:
            self.forget(*next(iter(self._assets)))

    def forget(self, scope: str, url: str) -> None:
        if asset := self._assets.pop((scope, url), None):
            self._bytes -= len(asset.response.body)

    def _lifetime(self, response: Response, now: float) -> float:
        """What the headers allow. A file whose URL names no version may change in place, and so is not kept long."""
        headers, address = response.headers, urlsplit(response.url)
        control = headers.get("Cache-Control", "").lower()
        is_personal = "Set-Cookie" in headers or "cookie" in headers.get("Vary", "").lower()
        if response.status != 200 or is_personal or "no-store" in control or "no-cache" in control:
            return 0
        is_versioned = bool(address.query or _VERSION_IN_PATH.search(address.path))
        longest = _MAX_LIFE_SECONDS if is_versioned else self._audit_interval
        with suppress(ValueError):
            if max_age := _MAX_AGE.search(control):
                return min(int(max_age[1]) - int(headers.get("Age", 0)), longest)
            if "Expires" in headers:
                return min(parsedate_to_datetime(headers["Expires"]).timestamp() - now, longest)
            if is_versioned:
                return self._audit_interval
            # As in browsers, a tenth of its age.
            return min((now - parsedate_to_datetime(headers.get("Last-Modified", "")).timestamp()) / 10, MINUTE)
        return 0


def is_asset(exchange: Exchange, reading: Reading | None) -> bool:
    """Whether it is a file of code or styles. A script that is asked about something, or lists the price, is data."""
    request, response = exchange.request, exchange.response
    if response is None or exchange.is_data or request.method != "GET":
        return False
    if exchange.kind == "Stylesheet":
        return True
    query = urlsplit(request.url).query
    if query and not _VERSION_QUERY.fullmatch(query):
        return False
    prices = spellings(reading.price) if reading and reading.price else {}
    as_value = rb'":\s?"?(?:%s)(?![\d.]\d)' % b"|".join(map(re.escape, prices))
    return not (prices and re.search(as_value, response.body))
