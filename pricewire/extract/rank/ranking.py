"""Sets what a page shows against what it declares, and ranks the amounts."""

from dataclasses import dataclass
from decimal import Decimal
from math import exp
from typing import NamedTuple

from pricewire.extract.candidates.catalogue import Catalogue
from pricewire.extract.candidates.products import Offer
from pricewire.extract.explanation import Source
from pricewire.extract.features.text import ELSEWHERE, is_plain
from pricewire.extract.features.weights import Signals, weigh
from pricewire.extract.parse.amounts import Shown

_AGREEMENT = {Source.META: "agrees_meta", Source.STATE: "agrees_state"}
_CONDITIONS = frozenset({"used", "member", "unit", "bulk", "net", "instalment"})
_MOST_OTHERS = 60
_LIKELY = 3.0


@dataclass(slots=True, eq=False)
class Contender:
    amount: Decimal
    origin: Shown | Offer
    signals: Signals
    score: float
    order: int
    """Its position in the page, among those of its source."""

    @property
    def source(self) -> Source:
        return self.origin.source if isinstance(self.origin, Offer) else Source.TEXT


def rank(evidence: dict[Shown, Signals], catalogue: Catalogue) -> list[Contender]:
    """Every amount, best first."""
    offers = [offer for offer in catalogue.offers if offer.amounts]
    own = set(offers)
    others = [offer for product in catalogue.products for offer in product.offers if offer.amounts and offer not in own]
    agreement = _agreement(offers, catalogue)
    sight = _sight(evidence, agreement)
    entries = _text_entries(evidence, agreement, sight, offers, others)
    rivals = (signals for _, _, signals in entries if is_plain(signals) and "unasked_variant" not in signals)
    rival = max((weigh("price", signals) for signals in rivals), default=0)
    for source in Source:
        for offer, signals in _among_siblings([offer for offer in offers if offer.source == source]):
            amount = offer.amounts[0]
            signals |= _unless_ruled_out(agreement[amount], amount in sight.struck) | _against_text(
                amount, sight, rival
            )
            signals.pop(_agreement_name(offer), None)
            entries.append((amount, offer, signals))
    entries += [(offer.amounts[0], offer, {offer.source: 1.0, "not_own": 1.0}) for offer in others[:_MOST_OTHERS]]
    contenders = [Contender(*entry, weigh("price", entry[2]), order) for order, entry in enumerate(entries)]
    return sorted(contenders, key=lambda contender: -contender.score)


class _Sight(NamedTuple):
    """The amounts that a visitor sees with the product."""

    visible: set[Decimal]
    plain: set[Decimal]
    struck: set[Decimal]
    is_rewritten: bool
    """A script has written a price that the markup, which was served before it ran, does not have."""


def _sight(evidence: dict[Shown, Signals], agreement: dict[Decimal, Signals]) -> _Sight:
    visible = [(shown.amount, signals) for shown, signals in evidence.items() if ELSEWHERE.isdisjoint(signals)]
    plain = [(amount, signals) for amount, signals in visible if is_plain(signals)]
    written = {amount for amount, signals in plain if "written" in signals and weigh("price", signals) > _LIKELY}
    struck = {amount for amount, signals in visible if "struck" in signals}.difference(dict(plain))
    return _Sight(set(dict(visible)), set(dict(plain)), struck, bool(written) and written.isdisjoint(agreement))


def _text_entries(
    evidence: dict[Shown, Signals],
    agreement: dict[Decimal, Signals],
    sight: _Sight,
    offers: list[Offer],
    others: list[Offer],
) -> list[tuple[Decimal, Shown | Offer, Signals]]:
    firm = (offer.amount for offer in offers if offer.source != Source.STATE and not offer.highest)
    is_confirmed = not sight.plain.isdisjoint(firm) and not sight.is_rewritten
    foreign = {offer.amount for offer in others}

    def declared(amount: Decimal) -> Signals:
        if amount not in agreement:
            return {"differs": float(is_confirmed), "other_product": float(amount in foreign)}
        return (
            {"overwritten": 0.5}
            if sight.is_rewritten
            else _unless_ruled_out(agreement[amount], amount not in sight.plain)
        )

    return [(shown.amount, shown, signals | declared(shown.amount)) for shown, signals in evidence.items()]


def _unless_ruled_out(signals: Signals, is_ruled_out: bool) -> Signals:
    """Stale data agrees with a price that the page rules out, and that does not bring the price back."""
    return {name: strength for name, strength in signals.items() if not (is_ruled_out and name.startswith("agrees"))}


def _against_text(amount: Decimal, sight: _Sight, rival: float) -> Signals:
    """What the text says of a declared amount. `rival` is the best score of an amount that is plainly shown."""
    if sight.is_rewritten:
        return {"overwritten": 1.0}
    if amount in sight.plain:
        return {"shown_plainly": 1.0}
    if amount in sight.visible:
        return {"shown_otherwise": 1.0 if rival > 0 or amount in sight.struck else 0.4}
    return {"not_shown": min(1.0, max(0.0, rival / 4))}


def _agreement(offers: list[Offer], catalogue: Catalogue) -> dict[Decimal, Signals]:
    """What the product's declared offers say of each amount."""
    selected = {offer.amount for offer in catalogue.selected}
    unconditional = {offer.amount for offer in offers if _CONDITIONS.isdisjoint(offer.labels)}
    conditional = {offer.amount for offer in offers if not _CONDITIONS.isdisjoint(offer.labels)}
    has_choice = len({offer.amount for offer in offers}) > 1
    agreement: dict[Decimal, Signals] = {}
    for offer in offers:
        signals = agreement.setdefault(offer.amounts[0], {})
        signals[_agreement_name(offer)] = 1.0
        if offer.highest:
            agreement.setdefault(offer.highest, {})["agrees_range"] = 1.0
        if offer.amount in conditional - unconditional and unconditional:
            signals["declared_condition"] = 1.0
        elif offer.amount in selected:
            signals["selected_by_url" if catalogue.selected_by_url else "selected_by_page"] = float(has_choice)
        elif selected - {None} and offer.source != Source.META:
            signals["unasked_variant" if catalogue.selected_by_url else "other_variant"] = 1.0
    return agreement


def _agreement_name(offer: Offer) -> str:
    return "agrees_range" if offer.highest else _AGREEMENT.get(offer.source, "agrees_schema")


def _among_siblings(offers: list[Offer]) -> list[tuple[Offer, Signals]]:
    usual = [offer for offer in offers if _CONDITIONS.isdisjoint(offer.labels)] or offers
    several = len({offer.amount for offer in usual}) > 1
    on_sale = [offer for offer in usual if not (offer.availability and offer.availability.sold_out)]
    return [
        (
            offer,
            {
                offer.source: 1.0,
                "one_of_many": float(several),
                "first_offer": float(several and offer is (on_sale or usual)[0]),
                "offer_sold_out": float(
                    several and bool(on_sale and offer.availability and offer.availability.sold_out)
                ),
                "lowest_of_range": float(offer.highest is not None),
                "unit_unknown": float("unit_unknown" in offer.labels),
            },
        )
        for offer in offers
    ]


def chances(contenders: list[Contender]) -> dict[Decimal, float]:
    """How likely each amount is to be the price. What is left of 1 is the chance that none is."""
    odds: dict[Decimal, float] = {}
    for contender in contenders:
        odds.setdefault(contender.amount, exp(contender.score))
    total = 1 + sum(odds.values())
    return {amount: share / total for amount, share in odds.items()}
