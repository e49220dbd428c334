"""Decides what a page says, or abstains."""

from decimal import Decimal

from pricewire.core.currencies import SHARED_SIGNS
from pricewire.core.money import with_minor_digits
from pricewire.core.reading import Availability, Reading, Status
from pricewire.core.rules import Rule
from pricewire.extract.analysis import PageAnalysis
from pricewire.extract.candidates.products import Offer
from pricewire.extract.fields.currencies import Currency, decide_currency
from pricewire.extract.fields.details import identity, terms
from pricewire.extract.fields.page_kind import refusal
from pricewire.extract.fields.stock import decide_stock, declared_stock
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.pins.price import FoundPrice, pinned_price
from pricewire.extract.pins.search import PinError
from pricewire.extract.pins.stock import pinned_stock
from pricewire.extract.rank.places import candidate_id
from pricewire.extract.rank.ranking import chances
from pricewire.extract.variants.listing import with_variants

_MIN_CHANCE = 0.5


def decide(analysis: PageAnalysis, url: str | None, rule: Rule) -> tuple[Reading, FoundPrice | None]:
    if refused := refusal(analysis):
        return refused.model_copy(update={"url": url}), None
    if rule.price is None and analysis.page_features.score <= 0:
        return Reading(url=url, status=Status.NOT_PRODUCT, detail=_why_no_product(analysis)), None
    if analysis.selection.is_gone:
        return Reading(url=url, status=Status.GONE, detail="the shop no longer has this variant"), None
    try:
        found = _price(analysis, rule)
        offers = _current_offers(analysis, found.amount if found else None)
        stock = _stock(analysis, offers, is_priced=found is not None)
        pinned = pinned_stock(analysis, rule.availability, stock) if rule.availability else None
    except PinError as error:
        return Reading(url=url, status=Status.ERROR, detail=f"rule no longer matches: {error}"), None
    fields = {"url": url, "availability": stock, **identity(analysis, offers)}
    if found is None:
        reading = Reading(status=Status.NO_PRICE, detail=_why_no_price(analysis, stock), **fields)
    else:
        currency = currency_of(analysis, found.amount, found.origin, rule)
        reading = Reading(
            status=Status.OK,
            price=with_minor_digits(found.amount, currency.code),
            currency=currency.code,
            currency_source=currency.source,
            currency_sign=currency.sign,
            evidence=found.evidence,
            **fields,
            **terms(analysis, found.amount, currency.code, offers),
        )
    reading = with_variants(reading, analysis.selection, analysis.form)
    return reading.model_copy(update={"availability": pinned}) if pinned else reading, found


def _price(analysis: PageAnalysis, rule: Rule) -> FoundPrice | None:
    if rule.price is None:
        return _likeliest(analysis)
    try:
        return pinned_price(analysis, rule.price)
    except PinError:
        # Many shops take the price off the page when the product sells out.
        stock = _stock(analysis, _current_offers(analysis, None), is_priced=False)
        if stock and stock.sold_out:
            return None
        raise


def _stock(analysis: PageAnalysis, offers: list[Offer], *, is_priced: bool) -> Availability | None:
    if analysis.page_features.no_offer and not is_priced:
        return Availability.OUT_OF_STOCK
    declared = declared_stock(offers) or declared_stock(analysis.catalogue.offers)
    return decide_stock(analysis.layout, analysis.stock_lines, declared, is_priced=is_priced)


def _likeliest(analysis: PageAnalysis) -> FoundPrice | None:
    for best in analysis.ranked_amounts[:1]:
        if chances(analysis.ranked_amounts)[best.amount] > _MIN_CHANCE:
            return FoundPrice(best.amount, candidate_id(analysis.page, analysis.ranked_amounts, best), best.origin)
    return None


def _current_offers(analysis: PageAnalysis, price: Decimal | None) -> list[Offer]:
    """The declared offers that describe what the page now offers."""
    selected = list(analysis.selection.offers)
    matching = [offer for offer in selected if price is None or offer.amount in (price, None)]
    return matching or [offer for offer in analysis.catalogue.offers if offer.amount == price] or selected


def currency_of(analysis: PageAnalysis, amount: Decimal, origin: ShownAmount | Offer | None, rule: Rule) -> Currency:
    offers = sorted(analysis.catalogue.offers, key=lambda offer: offer.amount != amount)
    declared = [offer.currency for offer in (origin, *offers) if isinstance(offer, Offer) and offer.currency]
    same = (ranked_amount.origin for ranked_amount in analysis.ranked_amounts if ranked_amount.amount == amount)
    signed = next((shown for shown in (origin, *same) if isinstance(shown, ShownAmount) and shown.sign), None)
    sign = signed.sign if signed else None
    if signed and sign and sign in SHARED_SIGNS["$"] and "$" in analysis.page.text[signed.start : signed.end]:
        sign, declared = "$", [sign]  # "$20 CAD" also tells what this shop means by "$".
    if sign is None and not declared:
        signs = {shown.sign for shown in analysis.amounts if shown.sign}
        sign = signs.pop() if len(signs) == 1 else None
    return decide_currency(analysis.page, sign, declared, rule.currency)


def _why_no_product(analysis: PageAnalysis) -> str:
    features = analysis.page_features
    if not analysis.page.runs:
        return "the page has no text"
    if features.home_address:
        return "this is the shop's home page"
    if features.form_address:
        return "this is a form about a product, and not the product's page"
    if features.cards > 0.3 or features.declares_list or features.listing_address:
        return "this is a list of products, so no one price is right"
    return "nothing on the page says that it offers a product"


def _why_no_price(analysis: PageAnalysis, stock: Availability | None) -> str:
    if analysis.page_features.no_offer:
        return "the page says that nobody offers the product at present"
    if stock and stock.sold_out:
        return "the product is sold out and shows no price"
    if analysis.ranked_amounts and analysis.ranked_amounts[0].score > 0:
        likely = " and ".join(f"{amount:f}" for amount in list(chances(analysis.ranked_amounts))[:2])
        return f"more than one price was found, and none is clearly right: {likely}"
    if analysis.selection.is_complete and analysis.visible.range_parts:
        return "the page shows a range of prices, and not the chosen variant's"
    if "on_request" in analysis.page.phrases:
        return "the price is given on request"
    return "no amount on the page is this product's price" if analysis.ranked_amounts else "the page shows no price"
