"""Product pages of about 100 KB, put together from ready-made parts so that serving one is cheap.

The description, specifications and reviews differ from product to product. The token, the count of viewers and
the related products differ on every visit.
"""

import json
import random
from functools import lru_cache
from pathlib import Path

from benchmarks.fetching.shop import catalog
from benchmarks.fetching.shop.catalog import Prices, Product, draw

_TEMPLATE = Path(__file__).with_name("page.html").read_text("utf-8")
_PARTS = 400
_PROSE = """the a with and for every kitchen works well after months of daily use sturdy handle finish easy to clean
quiet light enough carry cable controls feel solid arrived packed better than my old one small room shelf would
recommend design simple instructions warm evening family setting steel glass gift neat reliable"""


class Pages:
    def __init__(self, origin: str, prices: Prices) -> None:
        self._origin = origin
        self._prices = prices
        self._random = random.Random(0)
        self._words = _PROSE.split()
        self._layout = {
            "menu": "".join(self._link_list(goods, "submenu", 24) for goods in catalog.GOODS),
            "footer": "".join(self._link_list(title, "footer-links", 10) for title in ("Help", "About", "Stores")),
            "messages": json.dumps({f"ui.message.{index}": self._sentence(7) for index in range(260)}),
        }
        self._parts = {
            "description": ([f"<p>{self._sentence(70)}</p>" for _ in range(_PARTS)], 8),
            "specifications": ([self._specification() for _ in range(_PARTS)], 24),
            "reviews": ([self._review() for _ in range(_PARTS)], 48),
        }

    def render(self, number: int, now: float, *, with_price: bool) -> bytes:
        item = catalog.product(number)
        cents = self._prices.at(number, now) if with_price else None
        related = (catalog.FIRST_PRODUCT + offset for offset in self._random.sample(range(_PARTS), 12))
        return _TEMPLATE.format(
            item=item,
            now=now,
            origin=self._origin,
            path=catalog.product_path(number),
            token=f"{self._random.getrandbits(128):032x}",
            viewers=self._random.randrange(2, 60),
            rating=(30 + draw(number, 10) % 21) / 10,
            reviewers=48 + draw(number, 11) % 900,
            structured_data=_structured_data(item, cents),
            related="".join(_card(other, self._prices.at(other, now)) for other in related),
            **_buy_box(number, cents),
            **self._layout,
            **{name: _some(parts, count, draw(number, count)) for name, (parts, count) in self._parts.items()},
        ).encode()

    def _sentence(self, length: int) -> str:
        return " ".join(self._random.choices(self._words, k=length)).capitalize() + "."

    def _link_list(self, title: str, style: str, length: int) -> str:
        slug = title.lower().replace(" ", "-")
        links = "".join(
            f'<li class="nav-item"><a class="nav-link" href="/c/{slug}/{index}">{self._sentence(2)[:-1]}</a></li>'
            for index in range(length)
        )
        return f'<li class="nav-group"><a href="/c/{slug}">{title}</a><ul class="{style}">{links}</ul></li>'

    def _specification(self) -> str:
        measure = f"{self._random.randrange(1, 2000) / 10} {self._random.choice(('cm', 'kg', 'W', 'dB', 'hours'))}"
        return f'<tr class="spec-row"><th scope="row">{self._sentence(2)[:-1]}</th><td>{measure}</td></tr>'

    def _review(self) -> str:
        stars, day, votes = (self._random.randint(1, most) for most in (5, 28, 90))
        return (
            f'<article class="review"><header class="review-head"><span class="stars stars-{stars}" role="img" '
            f'aria-label="{stars} out of 5"></span><h3 class="review-title">{self._sentence(4)}</h3>'
            f'<time datetime="2025-03-{day:02d}">March {day}, 2025</time><span class="badge">Verified purchase</span>'
            f'</header><p class="review-body">{self._sentence(self._random.randint(50, 130))}</p>'
            f'<div class="review-votes"><span>{votes} found this helpful</span>'
            '<button type="button" class="button button-quiet">Helpful</button></div></article>'
        )


def _some(parts: list[str], count: int, choice: int) -> str:
    start = choice % (len(parts) - count)
    return "".join(parts[start : start + count])


def _buy_box(number: int, cents: int | None) -> dict[str, str]:
    if cents is None:
        return {"pending": ' data-pending="1"', "price": '<span class="skeleton"></span>', "stock": "", "disabled": ""}
    listed, available = catalog.list_cents(number, cents), catalog.in_stock(number)
    was = f' <s class="price-was">Was ${listed / 100:.2f}</s>' if listed > cents else ""
    return {
        "pending": "",
        "price": f'<span class="price-now">${cents / 100:.2f}</span>{was}',
        "stock": "In stock" if available else "Out of stock",
        "disabled": "" if available else " disabled",
    }


def _structured_data(item: Product, cents: int | None) -> str:
    facts: dict[str, object] = {
        "@context": "https://schema.org",
        "@type": "Product",
        "name": item.title,
        "sku": item.sku,
        "mpn": item.model,
        "gtin13": item.gtin,
        "brand": {"@type": "Brand", "name": item.brand},
    }
    if cents is not None:
        facts["offers"] = {
            "@type": "Offer",
            "price": f"{cents / 100:.2f}",
            "priceCurrency": "USD",
            "availability": f"https://schema.org/{'InStock' if catalog.in_stock(item.number) else 'OutOfStock'}",
        }
    return json.dumps(facts)


@lru_cache(maxsize=2 * _PARTS)
def _card(number: int, cents: int) -> str:
    title = catalog.product(number).title
    return (
        f'<li class="card"><a href="{catalog.product_path(number)}">'
        f'<img loading="lazy" src="/images/{number}-1.png" width="200" height="200" alt="">'
        f'<span class="card-title">{title}</span></a><span class="price card-price">${cents / 100:.2f}</span></li>'
    )
