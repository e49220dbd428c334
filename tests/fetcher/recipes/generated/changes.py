"""What can happen at a generated shop. A change's docstring is its name in reports."""

import asyncio
import math
from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

from tests.fetcher.recipes.generated.catalog import chosen_variant
from tests.fetcher.recipes.generated.design import IN_PAGE, IN_REPLIES, PARTS

# Time enough to read a sale's dates, and to learn from that reading, before they pass.
SALE_NOTICE = 8
HOUR = 3600

_SESSIONS = ("cookie", "page token", "handshake")
_PRICED_VARIANTS = ("list", "keyed", "asked")
_UNDATED_DISCOUNTS = ("promotions", "overrides", "sale price", "percent", "flag")
_NO_REPLIES = {"stock": "text", "currency": "text", "discount": "text", "variants": "none"}
_SCRIPTED = tuple(source for source in PARTS["discount"] if source != "text")


class Change(NamedTuple):
    name: str
    apply: Callable
    needs: dict
    """For some parts of the design, the choices with which this change makes sense."""


CHANGES: list[Change] = []


def change(name=None, **needs):
    """Register a change. One function may be registered for several designs, each under a name of its own."""

    def register(apply):
        choices = {part: (need,) if isinstance(need, str) else need for part, need in needs.items()}
        CHANGES.append(Change(name or apply.__doc__, apply, choices))
        return apply

    return register


def reprice(product, random):
    step = random.choice((-1, 1)) * random.randrange(1, max(product.variants[0].cents // 5, 2))
    for variant in product.variants:
        variant.cents += step


@change("the price changes, and Last-Modified does not", price="text", validator="frozen date", **_NO_REPLIES)
@change("the price changes, and the reply's ETag does not", price="reply", transport="get", validator="frozen tag")
@change("the price changes in an outside script", price="script")
@change("the price changes in the page's data", price=IN_PAGE, **_NO_REPLIES)
@change("the price changes for new sessions only", price="reply", session=_SESSIONS, stale_session="sticky")
async def price_changes(trial):
    reprice(trial.product, trial.random)


@change("24.990 becomes 1500.000", price="reply", price_notation="three decimals")
@change("the price becomes a round number over a thousand", price=IN_REPLIES, price_notation=("comma", "scaled"))
async def price_jumps(trial):
    for place, variant in enumerate(trial.product.variants):
        variant.cents = 150_000 + (place * 1000 if trial.design.has_priced_variants else 0)


@change()
async def price_changes_during_learning(trial):
    """the price changes during a product's first visit, and again later"""
    trial.product = trial.unvisited.pop()
    trial.shop.after_next_price = lambda: reprice(trial.product, trial.random)
    await trial.check()
    await trial.check()
    trial.shop.after_next_price = None
    reprice(trial.product, trial.random)


@change(variants=("none", "sizes"))
async def price_is_withdrawn(trial):
    """the price is withdrawn"""
    trial.product.priced = False


@change()
async def product_is_removed(trial):
    """the page is removed, and the API still answers"""
    trial.product.removed = True


@change("every size sells out", variants="sizes", price="reply", stock="reply")
@change("it sells out in the HTML, beside a reply's quantity of 1", price="reply", stock="text", decoy="quantity")
@change("it sells out in /delivery-availability", stock="second reply", second_path="delivery-availability")
@change("it sells out")
async def sells_out(trial):
    for variant in trial.product.variants:
        variant.count = 0


@change()
async def stock_runs_down(trial):
    """the stock runs low, runs out and comes back"""
    for count in (2, 0):
        for variant in trial.product.variants:
            variant.count = count
        await trial.check()
    trial.product.variants[-1].count = 9


@change(variants=("sizes", *_PRICED_VARIANTS))
async def one_variant_sells_out(trial):
    """the chosen variant sells out"""
    chosen_variant(trial.design, trial.product).count = 0


@change("the default variant changes in a data- attribute", variants=_PRICED_VARIANTS, variant="attribute")
@change("the default variant changes in a hidden input", variants=_PRICED_VARIANTS, variant="input", ids="long")
@change("the default variant changes", variants=_PRICED_VARIANTS, variant=("text", "flagged", "json", *IN_REPLIES))
async def default_variant_changes(trial):
    product = trial.product
    product.default_id = trial.random.choice([v.id for v in product.variants if v.id != product.default_id])


@change(variants="list")
async def variants_are_reordered(trial):
    """the variants are listed in another order"""
    trial.product.variants.reverse()


@change(variants=("list", "keyed"))
async def another_variant_is_reduced(trial):
    """another variant becomes the cheapest"""
    chosen, variants = chosen_variant(trial.design, trial.product), trial.product.variants
    other = trial.random.choice([variant for variant in variants if variant is not chosen])
    other.cents = min(variant.cents for variant in variants) - 150


@change("a markdown joins the promotions", price="reply", discount="reply", discount_form="promotions")
@change("an empty list of overrides gains the product", discount=("second reply", "script"), discount_form="overrides")
@change("a script reduces the printed price", price="text", discount=_SCRIPTED, discount_form=_UNDATED_DISCOUNTS)
@change("a discount begins", discount_form=_UNDATED_DISCOUNTS)
async def discount_begins(trial):
    trial.product.percent_off = trial.random.choice((10, 20, 35))


@change(discount_form=_UNDATED_DISCOUNTS)
async def discount_ends(trial):
    """a discount begins, the price under it changes, and it ends"""
    await discount_begins(trial)
    await trial.check()
    await price_changes(trial)
    await trial.check()
    trial.product.percent_off = 0


@change("saleValidTill passes", price="reply", discount="reply", discount_form="dated", clock="browser")
@change("a sale ends by the server's time in the data", discount=_SCRIPTED, discount_form="dated", clock="server")
async def sale_ends(trial):
    await _pass_a_date(trial, lambda moment: (moment - HOUR, moment))


@change("a script starts a sale by the clock", discount=("script", "variable"), discount_form="dated", clock="browser")
@change("a sale starts", discount_form="dated")
async def sale_starts(trial):
    await _pass_a_date(trial, lambda moment: (moment, moment + HOUR))


async def _pass_a_date(trial, period_around):
    moment = math.ceil(trial.shop.now()) + SALE_NOTICE
    trial.product.percent_off, trial.product.sale_period = 25, period_around(moment)
    await trial.check()
    await trial.check()
    async with trial.idle():
        await asyncio.sleep(moment - trial.shop.now())


@change("the currency changes in a meta tag", currency="declared")
@change("the currency changes in the page's data", price="reply", currency=IN_PAGE)
@change("the currency changes")
async def currency_changes(trial):
    catalog = trial.shop.catalog
    catalog.currency = {"USD": "CAD", "CAD": "AUD", "EUR": "GBP", "GBP": "EUR"}[catalog.currency]


@change(
    "the session expires, and the API answers in its default currency",
    price="reply",
    currency="reply",
    session=_SESSIONS,
    stale_session="default currency",
)
@change("the session expires, and the list price is sent", price="reply", session=_SESSIONS, stale_session="list price")
@change("the session expires", price=IN_REPLIES, session=_SESSIONS)
async def session_expires(trial):
    trial.shop.sessions.clear()


@change()
async def script_changes(trial):
    """a new release of the script adds a surcharge"""
    trial.shop.catalog.surcharge += 8


@change(price=IN_REPLIES)
async def api_moves(trial):
    """the page moves to a new API, and the old one keeps its last prices"""
    trial.shop.retired_apis.append(deepcopy(trial.shop.catalog))
    await price_changes(trial)


@change(price="reply", decoy=("quantity", "list price", "in stock"))
async def decoy_changes(trial):
    """a field that the page ignores stops agreeing with it"""
    trial.shop.catalog.decoy_shift += 700


@change(price=("catalog reply", "script"))
async def other_products_change(trial):
    """the other products of a shop-wide list change, and it is reordered"""
    for product in trial.shop.products:
        if product is not trial.product:
            reprice(product, trial.random)
    trial.shop.catalog.products = dict(reversed(trial.shop.catalog.products.items()))
