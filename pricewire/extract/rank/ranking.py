"""Sets what a page shows against what it declares, and ranks the amounts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from math import exp

from pricewire.extract.candidates.catalogue import DeclaredProducts
from pricewire.extract.candidates.labels import Label
from pricewire.extract.candidates.products import Offer
from pricewire.extract.explanation import Role, Source
from pricewire.extract.features.feature import Feature, Features, present, score, with_findings
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.layout import Layout
from pricewire.extract.rank.agreement import AGREEMENTS, agreement_of, declared_features, variant_features
from pricewire.extract.rank.order import order_features
from pricewire.extract.rank.roles import TextAmount
from pricewire.extract.rank.visible import VisibleAmounts
from pricewire.extract.variants.selection import VariantSelection

_SOURCES = {
    Source.JSON_LD: Feature.JSON_LD,
    Source.MICRODATA: Feature.MICRODATA,
    Source.RDFA: Feature.RDFA,
    Source.META: Feature.META,
    Source.STATE: Feature.STATE,
    Source.ATTRIBUTE: Feature.ATTRIBUTE,
    Source.TEXT: Feature.CHOICE,
}
_DECLARED_ROLES = {
    Label.USED: Role.USED,
    Label.MEMBER: Role.MEMBER,
    Label.SUBSCRIPTION: Role.SUBSCRIPTION,
    Label.INSTALMENT: Role.INSTALMENT,
    Label.UNIT: Role.UNIT,
    Label.BULK: Role.BULK,
    Label.NET: Role.NET,
    Label.FORMER: Role.LIST,
}
_MAX_OTHERS = 60
_LIKELY = 3.0

_Entry = tuple[ShownAmount | Offer, Role, Features]


@dataclass(frozen=True, slots=True, eq=False)
class RankedAmount:
    amount: Decimal
    origin: ShownAmount | Offer
    role: Role
    features: Features
    score: float
    order: int
    """Its position in the page, among those of its source."""

    @property
    def source(self) -> Source:
        return self.origin.source if isinstance(self.origin, Offer) else Source.TEXT

    @property
    def is_shown_plainly(self) -> bool:
        return self.role is Role.PRICE and isinstance(self.origin, ShownAmount)


def rank(
    layout: Layout,
    amounts: Mapping[ShownAmount, TextAmount],
    visible: VisibleAmounts,
    catalogue: DeclaredProducts,
    selection: VariantSelection,
) -> list[RankedAmount]:
    """Every amount, best first."""
    ranking = _Ranking(layout, amounts, visible, catalogue, selection)
    entries = [*ranking.shown, *ranking.declared(), *ranking.foreign()]
    ranked_amounts = [
        RankedAmount(origin.amount or Decimal(0), origin, role, features, score(features), order)
        for order, (origin, role, features) in enumerate(entries)
    ]
    return sorted(ranked_amounts, key=lambda ranked_amount: -ranked_amount.score)


class _Ranking:
    """The inputs of `rank`, and what several of its parts derive from them."""

    def __init__(
        self,
        layout: Layout,
        amounts: Mapping[ShownAmount, TextAmount],
        visible: VisibleAmounts,
        catalogue: DeclaredProducts,
        selection: VariantSelection,
    ) -> None:
        self.amounts, self.visible, self.selection = amounts, visible, selection
        table = {shown: amount.features for shown, amount in amounts.items()}
        self.table = with_findings(table, order_features(layout, amounts))
        self.offers = [offer for offer in catalogue.offers if offer.amounts]
        self.others = [offer for product in catalogue.others for offer in product.offers if offer.amounts]
        self.agreement = declared_features(self.offers)
        self.by_variant = variant_features(selection, self.offers, visible)
        self.selected = {offer.amount for offer in selection.offers}
        self.stale_range = visible.range_ends - self.selected if selection.is_complete else frozenset()
        """The ends of a range that the page still shows although a variant is chosen."""

    @cached_property
    def is_rewritten(self) -> bool:
        """Whether a script has written a price that the markup, which was served before it ran, does not have."""
        written = {
            shown.amount
            for shown, features in self.table.items()
            if self.amounts[shown].role is Role.PRICE and Feature.WRITTEN in features and score(features) > _LIKELY
        }
        return bool(written) and written.isdisjoint(self.agreement)

    @cached_property
    def shown(self) -> list[_Entry]:
        firm = {
            offer.amount
            for offer in self.offers
            if offer.source not in (Source.STATE, Source.ATTRIBUTE) and not offer.highest
        }
        is_confirmed = not self.visible.plain.isdisjoint(firm - self.stale_range) and not self.is_rewritten
        foreign = {offer.amount for offer in self.others}
        tops = {shown.amount for shown, amount in self.amounts.items() if amount.role is Role.RANGE_END}
        entries: list[_Entry] = []
        for shown, features in self.table.items():
            amount = shown.amount
            declared: Features
            if amount not in self.agreement:
                declared = {Feature.DIFFERS: is_confirmed, Feature.OTHER_PRODUCT: amount in foreign}
            elif self.is_rewritten:
                declared = {Feature.OVERWRITTEN: 0.5}
            else:
                declared = self._agreeing(amount, is_ruled_out=amount not in self.visible.plain)
            is_stale = amount in self.stale_range and shown in self.visible.range_parts
            by_variant = {**self.by_variant.get(amount, {}), Feature.RANGE_DESPITE_CHOICE: is_stale}
            role = self.amounts[shown].role
            if shown in self.visible.range_parts:
                # Screen readers are given the range again in words, which have no label for its top.
                is_top = amount in tops and amount not in self.selected
                by_variant |= {Feature.MUCH_LOWER: 0} | ({Feature.LABEL_RANGE_END: 1.0} if is_top else {})
                role = Role.RANGE_END if is_top else role
            entries.append((shown, role, present({**features, **declared, **by_variant})))
        return entries

    def declared(self) -> Iterator[_Entry]:
        """The offers of the page's own product, and the chosen option's price if the text did not give it."""
        plain = (features for _, role, features in self.shown if role is Role.PRICE)
        rival = max((score(features) for features in plain if Feature.UNASKED_VARIANT not in features), default=0)
        seen = self.visible.plain | self.agreement.keys()
        choices = [offer for offer in self.selection.offers if offer.amounts and offer.amount not in seen]
        for source in Source:
            siblings = [offer for offer in (*self.offers, *choices) if offer.source == source]
            for offer, features in self._among_siblings(siblings):
                amount = offer.amounts[0]
                agreeing = self._agreeing(amount, is_ruled_out=amount in self.visible.struck | self.visible.restricted)
                combined = {
                    **features,
                    **agreeing,
                    agreement_of(offer): 0,
                    **self._against_text(amount, rival),
                    **self.by_variant.get(amount, {}),
                    Feature.RANGE_DESPITE_CHOICE: amount in self.stale_range,
                }
                role = next((role for label, role in _DECLARED_ROLES.items() if label in offer.labels), Role.PRICE)
                yield offer, role, present(combined)

    def foreign(self) -> Iterator[_Entry]:
        for offer in self.others[:_MAX_OTHERS]:
            yield offer, Role.OTHER_PRODUCT, {_SOURCES[offer.source]: 1.0, Feature.NOT_OWN: 1.0}

    def _agreeing(self, amount: Decimal, *, is_ruled_out: bool) -> Features:
        """Stale data agrees with a price that the page rules out, and that does not bring the price back."""
        features = self.agreement.get(amount, {})
        return {feature: 1.0 for feature in features if not (is_ruled_out and feature in AGREEMENTS)}

    def _against_text(self, amount: Decimal, rival: float) -> Features:
        """What the text says of a declared amount. `rival` is the best score of an amount that is plainly shown."""
        visible = self.visible
        if self.is_rewritten:
            return {Feature.OVERWRITTEN: 1.0}
        if amount in visible.plain or (amount in self.selected and amount in visible.range_ends):
            return {Feature.SHOWN_PLAINLY: 1.0}
        if amount in visible.all:
            return {Feature.SHOWN_OTHERWISE: 1.0 if rival > 0 or amount in visible.struck else 0.4}
        return {Feature.NOT_SHOWN: min(1.0, max(0.0, rival / 4))}

    def _among_siblings(self, offers: list[Offer]) -> Iterator[tuple[Offer, Features]]:
        usual = [offer for offer in offers if not offer.is_conditional] or offers
        several = len({offer.amount for offer in usual}) > 1
        on_sale = [offer for offer in usual if not offer.is_sold_out]
        for offer in offers:
            is_undecided = several and offer.amount not in self.selected
            features: Features = {
                _SOURCES[offer.source]: True,
                Feature.ONE_OF_MANY: is_undecided,
                Feature.FIRST_OFFER: is_undecided and offer is (on_sale or usual)[0],
                Feature.OFFER_SOLD_OUT: is_undecided and bool(on_sale) and offer.is_sold_out,
                Feature.LOWEST_OF_RANGE: offer.highest is not None,
                Feature.UNIT_UNKNOWN: offer.may_count_cents,
            }
            yield offer, features


def chances(ranked_amounts: Sequence[RankedAmount]) -> dict[Decimal, float]:
    """How likely each amount is to be the price. What is left of 1 is the chance that none is."""
    odds: dict[Decimal, float] = {}
    for ranked_amount in ranked_amounts:
        odds.setdefault(ranked_amount.amount, exp(ranked_amount.score))
    total = 1 + sum(odds.values())
    return {amount: share / total for amount, share in odds.items()}
