"""Decides what a page says, or abstains."""

from decimal import Decimal

from pricewire.core.money import with_minor_digits
from pricewire.core.reading import Availability, Reading, Status
from pricewire.core.rules import Rule
from pricewire.extract.analysis import Analysis
from pricewire.extract.candidates.places import candidate_id
from pricewire.extract.candidates.products import Offer
from pricewire.extract.features.weights import weigh
from pricewire.extract.fields.currencies import resolve_currency
from pricewire.extract.fields.details import identity, terms
from pricewire.extract.fields.page_kind import refusal
from pricewire.extract.fields.stock import decide_stock, declared_stock
from pricewire.extract.fields.variants import other_variants
from pricewire.extract.parse.amounts import Shown
from pricewire.extract.pins import Found, PinError, pinned_price, pinned_stock
from pricewire.extract.rank.ranking import chances

_LEAST_CHANCE = 0.5


def decide(analysis: Analysis, url: str | None, rule: Rule) -> tuple[Reading, Found | None]:
    if refused := refusal(analysis):
        return refused.model_copy(update={"url": url}), None
    if rule.price is None and weigh("page", analysis.page_signals) <= 0:
        return Reading(url=url, status=Status.NOT_PRODUCT, detail=_why_no_product(analysis)), None
    try:
        found = pinned_price(analysis, rule.price) if rule.price else _likeliest(analysis)
        pinned = pinned_stock(analysis, rule.availability) if rule.availability else None
    except PinError as error:
        return Reading(url=url, status=Status.ERROR, detail=f"rule no longer matches: {error}"), None
    offers = _current_offers(analysis, found.amount if found else None)
    stock = pinned or decide_stock(
        analysis.layout,
        analysis.stock_lines,
        declared_stock(offers) or declared_stock(analysis.catalogue.offers),
        is_priced=found is not None,
    )
    fields = {"url": url, "availability": stock, **identity(analysis, offers)}
    if found is None:
        variants = other_variants(analysis, [], rule.currency)
        return Reading(status=Status.NO_PRICE, detail=_why_no_price(analysis, stock), variants=variants, **fields), None
    currency = rule.currency or currency_of(analysis, found.amount, found.origin)
    return Reading(
        status=Status.OK,
        price=with_minor_digits(found.amount, currency),
        currency=currency,
        evidence=found.evidence,
        variants=other_variants(analysis, offers, currency),
        **fields,
        **terms(analysis, found.amount, currency, offers),
    ), found


def _likeliest(analysis: Analysis) -> Found | None:
    for best in analysis.contenders[:1]:
        if chances(analysis.contenders)[best.amount] > _LEAST_CHANCE:
            return Found(best.amount, candidate_id(analysis.page, analysis.contenders, best), best.origin)
    return None


def _current_offers(analysis: Analysis, price: Decimal | None) -> list[Offer]:
    """The declared offers that describe what the page now offers."""
    catalogue = analysis.catalogue
    selected = [offer for offer in catalogue.selected if price is None or offer.amount in (price, None)]
    return selected or [offer for offer in catalogue.offers if offer.amount == price] or catalogue.selected


def currency_of(analysis: Analysis, amount: Decimal, origin: Shown | Offer | None) -> str | None:
    offers = sorted(analysis.catalogue.offers, key=lambda offer: offer.amount != amount)
    declared = [offer.currency for offer in (origin, *offers) if isinstance(offer, Offer) and offer.currency]
    same = (contender.origin for contender in analysis.contenders if contender.amount == amount)
    sign = next((shown.sign for shown in (origin, *same) if isinstance(shown, Shown) and shown.sign), None)
    if sign is None and not declared:
        signs = {shown.sign for shown in analysis.evidence if shown.sign}
        sign = signs.pop() if len(signs) == 1 else None
    return resolve_currency(analysis.page, sign, declared)


def _why_no_product(analysis: Analysis) -> str:
    signals = analysis.page_signals
    if not analysis.page.runs:
        return "the page has no text"
    if signals["home_address"]:
        return "this is the shop's home page"
    if signals["cards"] > 0.3 or signals["declares_list"] or signals["listing_address"]:
        return "this is a list of products, so no one price is right"
    return "nothing on the page says that it offers a product"


def _why_no_price(analysis: Analysis, stock: Availability | None) -> str:
    if analysis.contenders and analysis.contenders[0].score > 0:
        likely = " and ".join(f"{amount:f}" for amount in list(chances(analysis.contenders))[:2])
        return f"more than one price was found, and none is clearly right: {likely}"
    if stock and stock.sold_out:
        return "the product is sold out and shows no price"
    if "on_request" in analysis.page.phrases:
        return "the price is given on request"
    return "no amount on the page is this product's price" if analysis.contenders else "the page shows no price"
