"""Sorts out the prices of one schema.org offer: which apply today, which are charges, and which have conditions."""

from contextlib import suppress
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from pricewire.extract.candidates.labels import Label
from pricewire.extract.candidates.products import Offer, Thing, as_amount, as_amounts, as_list, as_text, is_zero
from pricewire.extract.fields.currencies import as_code
from pricewire.extract.vocabulary import vocabulary

_FORMER = ("listprice", "strikethrough", "msrp", "srp", "regularprice", "minimumadvertised", "invoiceprice")
_FEES = ("paymentcharge", "fee", "downpayment", "deposit")
_SECOND_HAND = ("used", "refurbished", "damaged")
# UN/CEFACT codes.
_PIECES = frozenset({"c62", "h87", "ea", "pce", "pcs", "pc", "piece", "each", "item", "unit", "stück"})
_PERIODS = frozenset({"mon", "ann", "wee", "day", "month", "year", "week"})
_NAMED = frozenset(
    {
        Label.FORMER,
        Label.DELIVERY,
        Label.EXTRA,
        Label.INSTALMENT,
        Label.MEMBER,
        Label.SUBSCRIPTION,
        Label.UNIT,
        Label.NET,
    }
)
_NO_PRICE = frozenset({Label.FORMER, Label.DELIVERY, Label.EXTRA})


class _Stated(NamedTuple):
    offer: Offer
    is_current: bool
    has_period: bool


def stated_prices(base: Offer, thing: Thing, specifications: list[tuple[Thing, str]], today: date) -> list[Offer]:
    """The prices for which the item sells. `base` is the offer with the figure of its own `price`, if any."""
    if not specifications:
        return [base] if base.amounts else []
    stated = [_stated(base, entry, place, today, len(specifications) > 1) for entry, place in specifications]
    priced = [entry for entry in stated if entry.offer.amounts]
    former = [entry.offer for entry in priced if entry.is_current and Label.FORMER in entry.offer.labels]
    delivery = next((entry.offer for entry in stated if Label.DELIVERY in entry.offer.labels), None)
    selling = [entry for entry in priced if _NO_PRICE.isdisjoint(entry.offer.labels)]
    offers = _applying(base, selling, former)
    shared: dict[str, Any] = {"list_price": former[-1].amount} if former else {}
    if delivery and base.delivery_cost is None:
        cost = Decimal(0) if delivery.is_zero else delivery.amount
        shared |= {"delivery_cost": cost, "delivery_currency": delivery.currency}
    if not offers and not thing.get("lowprice"):
        is_free = base.is_zero or any(entry.offer.is_zero and not entry.offer.labels for entry in stated)
        offers = [replace(base, is_zero=is_free)]
    return [replace(offer, **shared) for offer in offers]


def _stated(base: Offer, specification: Thing, place: str, today: date, has_siblings: bool) -> _Stated:
    price = next(iter(as_list(specification.get("price"))), None)
    currency = as_code(as_text(specification.get("pricecurrency"))) or base.currency
    # A lone specification may be named after the product, and "Club chair" needs no membership.
    name = (as_text(specification.get("name")) or "") if has_siblings or base.amounts else ""
    named = {Label(kind) for kind in vocabulary("labels").kinds(name) if kind in _NAMED} if len(name) < 40 else set()
    offer = replace(
        base,
        where=f"{place}.price",
        amounts=as_amounts(price, currency),
        currency=currency,
        node=getattr(price, "node", None),
        labels=base.labels | conditions(specification) | named,
        is_zero=is_zero(price),
    )
    return _Stated(
        offer, is_valid(specification, today), "validfrom" in specification or "validthrough" in specification
    )


def _applying(base: Offer, selling: list[_Stated], former: list[Offer]) -> list[Offer]:
    """The offer's own price and those of its specifications, less any whose period is over or has not begun."""
    same = [entry for entry in selling if entry.offer.amount == base.amount]
    entries = [entry for entry in selling if entry.offer.amount != base.amount]
    if base.amounts:
        net = {Label.NET} if any(Label.NET in entry.offer.labels for entry in same) else set()
        currency = base.currency or next((entry.offer.currency for entry in same), None)
        is_current = not same or any(entry.is_current for entry in same)
        own = replace(base, labels=base.labels | net, currency=currency)
        entries.insert(0, _Stated(own, is_current, any(entry.has_period for entry in same)))
    current = [entry for entry in entries if entry.is_current]
    if all(entry.offer.is_conditional for entry in current) and len(current) < len(entries):
        # With the sale over, the list price is charged again. Failing that, the shop has only let the date lapse.
        regular = [replace(offer, labels=offer.labels - {Label.FORMER}) for offer in former]
        return regular[:1] or [entry.offer for entry in entries]
    sales = [entry.offer for entry in current if entry.has_period and not entry.offer.is_conditional]
    if len(sales) != 1:
        return [entry.offer for entry in current]
    # A price with a running period replaces a higher one without.
    sale = sales[0]
    replaced = [entry.offer for entry in current if _is_undercut(entry.offer, sale)]
    kept = [entry.offer for entry in current if entry.offer not in replaced]
    return [replace(offer, list_price=replaced[0].amount) for offer in kept] if replaced else kept


def _is_undercut(offer: Offer, sale: Offer) -> bool:
    return not offer.is_conditional and offer.currency == sale.currency and offer.amounts[0] > sale.amounts[0]


def is_valid(thing: Thing, today: date) -> bool:
    """Whether today is within the period that an offer or a specification gives. True if it gives none."""
    first = _date(thing.get("validfrom"))
    last = _date(thing.get("validthrough") or thing.get("pricevaliduntil"))
    return (first or today) <= today <= (last or today)


def _date(value: Any) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat((as_text(value) or "")[:10]) if value else None
    return None


def conditions(thing: Thing) -> frozenset[Label]:
    """Why a price is not simply what anyone pays for one new item."""
    kind = " ".join(str(thing.get(key, "")) for key in ("@type", "pricetype", "pricecomponenttype")).lower()
    condition = (as_text(thing.get("itemcondition"), "@id") or "").lower()
    least = as_amount(_part(thing, "eligiblequantity", "minvalue"), None)
    unit = as_text(thing.get("unitcode") or thing.get("unittext")) or ""
    unit = (as_text(_part(thing, "referencequantity", "unitcode")) or unit).lower()
    is_recurring = unit in _PERIODS or "billingduration" in thing
    checks = {
        Label.FORMER: any(word in kind for word in _FORMER),
        Label.DELIVERY: "deliverycharge" in kind,
        Label.EXTRA: any(word in kind for word in _FEES),
        Label.INSTALMENT: "installment" in kind or "subscription" in kind or is_recurring,
        Label.MEMBER: "validformembertier" in thing or "business" in str(thing.get("eligiblecustomertype")).lower(),
        Label.UNIT: unit not in _PIECES and not is_recurring and bool(unit or "referencequantity" in thing),
        Label.NET: "false" in str(thing.get("valueaddedtaxincluded")).lower(),
        Label.BULK: (least is not None and least > 1) or "eligibletransactionvolume" in thing,
        Label.USED: any(word in condition for word in _SECOND_HAND),
    }
    return frozenset(label for label, holds in checks.items() if holds)


def _part(thing: Thing, key: str, name: str) -> Any:
    """A field of the object under `key`, whose own keys are still as the page spells them."""
    inner = next((item for item in as_list(thing.get(key)) if isinstance(item, dict)), {})
    return next((value for field, value in inner.items() if field.lower().endswith(name)), None)
