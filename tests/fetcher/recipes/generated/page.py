"""The product page of a generated shop."""

import json
from email.utils import formatdate
from html import escape

from tests.fetcher.recipes.generated.catalog import chosen_variant, in_stock, less
from tests.fetcher.recipes.generated.facts import facts_in
from tests.fetcher.recipes.generated.notations import displayed

_TEMPLATE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{title} | Outfitters</title>
<meta property="og:type" content="product">{head}
</head><body>
<header><a href="/">Outfitters</a> <button class="menu-button">Menu</button> <a href="/cart">Cart</a></header>
<main><div class="buy-box"{attributes}>
<h1>{title}</h1>
<p><span class="price">{price}</span></p>
<p class="stock">{stock}</p>
<form method="post" action="/cart">{inputs}<button class="add-to-cart"{disabled}>Add to cart</button></form>
{viewers}
</div>
<section class="description"><h2>Description</h2><p>Made to last, and easy to care for.</p></section>
<section class="related"><h2>You may also like</h2><ul>{cards}</ul></section>
<section class="also-viewed"><h2>Customers also viewed</h2><ul></ul></section>
</main><footer>Outfitters Ltd{served}</footer>
{scripts}
</body></html>"""


def product_page(design, catalog, product, scripts, *, now, random=None, token=""):
    """Without `random` the page is free of noise."""

    def facts(source):
        return facts_in(source, design, catalog, product, now=now, random=random)

    def quoted(source):
        return [(name, escape(v if isinstance(v, str) else json.dumps(v))) for name, v in facts(source).items()]

    noises = design.noises if random else ()
    head = [f'<meta name="app-{name}" content="{value}">' for name, value in quoted("meta")]
    inputs = [f'<input type="hidden" name="{name}" value="{value}">' for name, value in quoted("input")]
    if design.currency == "declared":
        head.append(f'<meta property="product:price:currency" content="{catalog.currency}">')
    if design.session == "page token":
        head.append(f'<meta name="api-token" content="{token}">')
    if "token" in noises:
        inputs.insert(0, f'<input type="hidden" name="form_key" value="{random.getrandbits(128):032x}">')
    request_id = {"request": f"{random.getrandbits(64):x}"} if "request id" in noises else {}
    if "json" in design.sources:
        data = json.dumps({"props": facts("json"), **request_id})
        head.append(f'<script type="application/json" id="page-data">{data}</script>')
    if "variable" in design.sources:
        head.append(f"<script>window.pageModel = {json.dumps(facts('variable') | request_id)};</script>")
    available = in_stock(design, product)
    cards = recommendations(design, catalog, product, random if "recommendations" in noises else None)
    return _TEMPLATE.format(
        title=product.title,
        head="\n".join(head),
        attributes="".join(f' data-{name}="{value}"' for name, value in quoted("attribute")),
        price=_printed_price(design, catalog, product, now) if design.price == "text" else "",
        stock=("In stock" if available else "Out of stock") if design.stock == "text" else "",
        disabled=" disabled" if design.stock == "text" and not available else "",
        inputs="".join(inputs),
        viewers=f"<p>{random.randrange(2, 40)} people are looking at this</p>" if "viewers" in noises else "",
        cards="".join(
            '<li class="card"><a href="{url}">{name}</a> <span class="card-price">{price}</span></li>'.format(**card)
            for card in cards
        ),
        served=f"<!-- served {formatdate(now)} in {random.random():.3f} s -->" if "clock" in noises else "",
        scripts=scripts,
    )


def product_path(product):
    return f"/products/{product.title.lower().replace(' ', '-')}-{product.number}"


def recommendations(design, catalog, product, random):
    others = [other for other in catalog.products.values() if other.number != product.number]
    return [
        {
            "url": product_path(other),
            "name": other.title,
            "price": displayed(design, other.variants[0].cents, catalog.currency),
        }
        for other in (random.sample(others, 3) if random else others[-3:])
    ]


def _printed_price(design, catalog, product, now):
    if not product.priced:
        return "Price on request"
    percent_off = product.percent_off_at(now) if design.discount == "text" else 0
    return displayed(design, less(chosen_variant(design, product).cents, percent_off), catalog.currency)
