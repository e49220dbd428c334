"""What the shop answers. No answer has a validator, so there are no 304s."""

import json
import secrets
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import parse_qsl

from benchmarks.fetching.shop import assets, catalog
from benchmarks.fetching.shop.pages import Pages

ENDPOINT_SECONDS = 0.05


class Kind(StrEnum):
    STATIC = "static"
    """The price is in the page."""
    AJAX = "ajax"
    """The page's script asks for the price."""
    SIGNED = "signed"
    """The script signs that request, and the shop accepts each signature once."""


class Answer(NamedTuple):
    body: bytes
    content_type: str = "text/plain"
    status: str = "200 OK"
    caching: str = "no-store"
    delay: float = 0


def _asset(body: bytes, content_type: str) -> Answer:
    return Answer(body, content_type, caching="public, max-age=86400")


class Routes:
    def __init__(self, kind: Kind, origin: str) -> None:
        self._kind = kind
        self._prices = catalog.Prices()
        self._pages = Pages(origin, self._prices)
        self._spent_nonces: set[str] = set()
        self._image = _asset(assets.image(), "image/png")
        self._files = {
            "/robots.txt": Answer(b"User-agent: *\nDisallow: /cart\n"),
            "/assets/bundle.js": _asset(assets.bundle(signed=kind is Kind.SIGNED), "text/javascript"),
            "/assets/site.css": _asset(assets.style_sheet(), "text/css"),
        }

    def answer(self, target: str, now: float) -> Answer:
        path, _, query = target.partition("?")
        match path.split("/")[1:]:
            case ["api", "products", number, "offer"] if number.isdecimal():
                return self._offer(int(number), query, now)
            case ["products", slug] if slug.rpartition("-")[2].isdecimal():
                page = self._pages.render(catalog.number_in(slug), now, with_price=self._kind is Kind.STATIC)
                return Answer(page, "text/html; charset=utf-8")
            case ["images", _]:
                return self._image
            case ["sale", start]:
                self._prices.sales.append(float(start))
                return Answer(b"")
            case ["skip", moment, seconds]:
                self._prices.skip_ahead(float(moment), float(seconds))
                return Answer(b"")
        return self._files.get(path) or Answer(b"Not found", status="404 Not Found")

    def _offer(self, number: int, query: str, now: float) -> Answer:
        if self._kind is Kind.SIGNED and not self._spend_signature(number, dict(parse_qsl(query))):
            return Answer(b'{"error": "bad signature"}', "application/json", "403 Forbidden")
        item, cents = catalog.product(number), self._prices.at(number, now)
        offer = {
            "listPrice": catalog.list_cents(number, cents),
            "price": cents,
            "currency": "USD",
            "availability": "IN_STOCK" if catalog.in_stock(number) else "OUT_OF_STOCK",
            "delivery": {"price": 495, "freeFrom": 7500},
        }
        product = {"id": number, "sku": item.sku, "name": item.title, "offer": offer}
        body = json.dumps({"product": product, "requestId": secrets.token_hex(8)})
        return Answer(body.encode(), "application/json", delay=ENDPOINT_SECONDS)

    def _spend_signature(self, number: int, parameters: dict[str, str]) -> bool:
        nonce = parameters.get("nonce", "")
        if nonce in self._spent_nonces or parameters.get("sig") != str(assets.signature(number, nonce)):
            return False
        self._spent_nonces.add(nonce)
        return True
