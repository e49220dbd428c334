"""The cookies of one fetch, and where a rule's own cookies and headers may be sent.

No cookie outlives its fetch, so a shop sees a new visitor every time.
"""

from collections.abc import Mapping, Sequence

import aiohttp
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from pricewire.core.urls import shop_of
from pricewire.fetcher.http.client import Response


class CookieJar:
    def __init__(self) -> None:
        self._received: list[Response] = []

    def keep(self, response: Response) -> None:
        if "Set-Cookie" in response.headers:
            self._received.append(response)

    def clear(self) -> None:
        self._received.clear()

    def for_url(self, url: str) -> dict[str, str]:
        # Most fetches make only one request, so cookies are parsed only when a second one needs them.
        if not self._received:
            return {}
        jar = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
        for response in self._received:
            jar.update_cookies_from_headers(response.headers.getall("Set-Cookie"), URL(response.url))
        return {name: cookie.coded_value for name, cookie in jar.filter_cookies(URL(url)).items()}


def with_cookies_of(hops: Sequence[Response], response: Response) -> CIMultiDictProxy[str]:
    """An answer's headers with the cookies that the redirects before it have set, for a browser that is handed it."""
    host = URL(response.url).host
    earlier = [
        ("Set-Cookie", cookie if "path=" in cookie.lower() else f"{cookie}; Path=/")
        for hop in hops
        for cookie in hop.headers.getall("Set-Cookie", [])
        if URL(hop.url).host == host or "domain=" in cookie.lower()
    ]
    return CIMultiDictProxy(CIMultiDict([*earlier, *response.headers.items()]))


def may_send_secrets(offer_url: str, url: str) -> bool:
    """Whether a rule's headers and cookies may go to `url`: only to the offer's origin, or to it over https."""
    return shop_of(url) == shop_of(offer_url) and (url.startswith("https://") or offer_url.startswith("http://"))


def parse_cookies(header: str) -> dict[str, str]:
    pairs = (pair.strip().partition("=") for pair in header.split(";") if pair.strip())
    return {name: value for name, _, value in pairs}


def cookie_header(base: str, cookies: Mapping[str, str]) -> str:
    """A Cookie header with `cookies` added to it, or put in place of those of the same names."""
    return "; ".join(f"{name}={value}" for name, value in {**parse_cookies(base), **cookies}.items())
