"""Decides which variant a reading is about: the one that the URL names, else the page's choice, else the cheapest."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto

from pricewire.extract.candidates.catalogue import DeclaredProducts, with_settled_amounts
from pricewire.extract.candidates.labels import Label
from pricewire.extract.candidates.products import Offer, Product
from pricewire.extract.explanation import Source
from pricewire.extract.parse.layout import Layout
from pricewire.extract.rank.visible import VisibleAmounts
from pricewire.extract.variants.form import VariantForm
from pricewire.extract.variants.matching import ID_PARAMETERS, VariantList

_LONG_ID = re.compile(r"\d{6,}")


class VariantSelectedBy(Enum):
    URL = auto()
    PAGE = auto()
    NOTHING = auto()


@dataclass(frozen=True)
class VariantSelection:
    lists: tuple[VariantList, ...] = ()
    """The variants according to each source, the fullest first."""
    by: VariantSelectedBy = VariantSelectedBy.NOTHING
    pool: tuple[Offer, ...] = ()
    """The variants that the choice leaves, in every list that it applies to. With no choice, all of them."""
    cheapest: tuple[Offer, ...] = ()
    """Where the page shows no one price for the pool, its cheapest variants that can be bought."""
    is_complete: bool = False
    """Nothing is left to choose, so a range of prices is not the answer."""
    is_on_show: bool = True
    """The page's text describes the chosen variant, and not some other or all of them."""
    is_gone: bool = False

    @property
    def offers(self) -> tuple[Offer, ...]:
        """The variants whose price is the reading's. Empty if only the text can say."""
        return self.cheapest or (() if self.by is VariantSelectedBy.NOTHING else self.pool)


def select_variant(
    layout: Layout, catalogue: DeclaredProducts, form: VariantForm, visible: VisibleAmounts
) -> VariantSelection:
    declared, listed = _declared_lists(catalogue), _control_lists(form, catalogue, visible)
    lists = tuple(sorted([*declared, *listed], key=_fullness, reverse=True))
    if not lists:
        return VariantSelection()
    if _is_gone(layout, declared, form):
        return VariantSelection(lists, VariantSelectedBy.URL, is_gone=True)
    by_url = [variants.matching(form.asked, form.asked_values) for variants in lists]
    pools = [
        _narrowed(layout, variants, matches, form, is_declared=variants in declared)
        for variants, matches in zip(lists, by_url, strict=True)
    ]
    by = VariantSelectedBy.URL if any(by_url) else VariantSelectedBy.PAGE if any(pools) else VariantSelectedBy.NOTHING
    if by is VariantSelectedBy.URL:
        # A list that the URL does not apply to may still name the variant that the page shows instead.
        pools = [pool if matches or form.obeys_url else [] for pool, matches in zip(pools, by_url, strict=True)]
    elif by is VariantSelectedBy.NOTHING:
        pools = [list(variants.offers) for variants in lists]
    is_single = any(len(pool) == 1 and pool[0].amounts for pool in pools)
    is_complete = by is not VariantSelectedBy.NOTHING and (is_single or _form_is_complete(form, by, visible))
    priced = [pool for pool in pools if any(offer.amounts for offer in pool)]
    if by is not VariantSelectedBy.NOTHING and not priced and not is_complete:
        priced = [list(variants.offers) for variants in declared]
    cheapest = () if is_single else tuple(o for pool in priced for o in _cheapest(pool, lists, form, visible, by))
    return VariantSelection(
        lists,
        by,
        tuple(offer for pool in pools for offer in pool),
        cheapest,
        is_complete,
        is_on_show=by is VariantSelectedBy.PAGE or (by is VariantSelectedBy.URL and form.obeys_url),
    )


def _declared_lists(catalogue: DeclaredProducts) -> list[VariantList]:
    lists = []
    for source in (Source.JSON_LD, Source.MICRODATA, Source.RDFA, Source.STATE):
        offers = [offer for offer in catalogue.offers if offer.source == source and offer.labels <= {Label.NET}]
        # A product with variants has its range, or its lowest price, as one more offer.
        offers = [offer for offer in offers if not offer.highest]
        variants = VariantList(offers)
        if len(offers) > 1 or variants.names:
            lists.append(variants)
    return lists


def _control_lists(form: VariantForm, catalogue: DeclaredProducts, visible: VisibleAmounts) -> list[VariantList]:
    """Prices in a control are the variants' only if the page's own price is among them. Others are for extras."""
    stated = visible.headline | {offer.amounts[0] for offer in catalogue.offers if offer.amounts}
    lists = [VariantList(form.group)] if len(form.group) > 1 else []
    for control in form.controls:
        offers = with_settled_amounts(Product(Source.TEXT, offers=control.offers()), stated).offers
        amounts = {offer.amount for offer in offers} - {None}
        if not amounts or not stated or not stated.isdisjoint(amounts):
            lists.append(VariantList(offers))
    return lists


def _fullness(variants: VariantList) -> tuple[bool, int, int]:
    first = variants.offers[0]
    details = (first.availability, first.sku, first.gtin, first.options, first.url or first.key, first.name)
    return bool(first.amounts), len(set(map(identity, variants.offers))), sum(map(bool, details))


def identity(offer: Offer) -> tuple[object, ...]:
    """Equal for two offers of the same variant."""
    return offer.name, offer.sku, offer.key, offer.url, offer.gtin, offer.options


def _narrowed(
    layout: Layout, variants: VariantList, by_url: list[Offer], form: VariantForm, *, is_declared: bool
) -> list[Offer]:
    """The variants that the URL leaves, less those that the page's own choices rule out."""
    if len(by_url) == 1:
        return by_url
    # A control is matched by its name alone, since two controls may both have a choice "M" or "2".
    if not is_declared:
        chosen = {name: values for name, values in form.chosen.items() if name in variants.names}
        return variants.matching(chosen, among=by_url) or by_url
    by_form = variants.matching(form.chosen, form.chosen_values, by_url)
    return by_form or by_url or variants.with_page(layout.page.document)


def _form_is_complete(form: VariantForm, by: VariantSelectedBy, visible: VisibleAmounts) -> bool:
    """Whether every control has a choice that somebody made. A browser selects the first entry of any list."""
    is_made = (
        by is VariantSelectedBy.URL or form.has_variant_prices_by_script or bool(visible.headline - visible.range_ends)
    )
    return is_made and bool(form.controls) and not form.is_open


def _cheapest(
    pool: list[Offer], lists: Sequence[VariantList], form: VariantForm, visible: VisibleAmounts, by: VariantSelectedBy
) -> list[Offer]:
    """The cheapest of these variants that can be bought, unless the page shows which price applies."""
    priced = [offer for offer in pool if offer.amounts]
    amounts = {offer.amounts[0] for offer in priced}
    are_variants = len(set(map(identity, priced))) > 1 and len({offer.currency for offer in priced}) == 1
    if not are_variants or any(offer.may_count_cents for offer in priced):
        return []
    buyable = [offer for offer in priced if not offer.is_sold_out] or priced
    lowest = min(offer.amounts[0] for offer in buyable)
    shown = visible.headline - visible.range_ends
    if by is VariantSelectedBy.NOTHING and not form.group:
        is_sold_out_lowest = form.asks_to_choose and shown == {min(amounts)}
        # Data that the range on the page does not bear out may be before tax, or in another currency.
        is_borne_out = not visible.range_ends or not visible.range_ends.isdisjoint(amounts)
        applies = is_borne_out and (not shown or is_sold_out_lowest or (bool(visible.range_ends) and shown <= amounts))
    else:
        applies = bool(form.group) or not shown or (shown.isdisjoint(amounts) and _has_amount(lists, shown))
    return [offer for offer in buyable if offer.amount == lowest] if applies else []


def _has_amount(lists: Sequence[VariantList], amounts: Collection[Decimal]) -> bool:
    return any(offer.amount in amounts for variants in lists for offer in variants.offers)


def _is_gone(layout: Layout, declared: list[VariantList], form: VariantForm) -> bool:
    """Whether the URL names a variant, in the way that this page names its variants, and the page has no such one."""
    asked = form.asked
    if form.says_no_match and any(name in asked for name in form.names):
        return True
    if any(
        variants.rules_out(asked) for variants in declared if variants.offers[0].options and len(variants.names) > 1
    ):
        # Each option exists, but not together. Some shops leave out what is sold out, and mark its control.
        is_whole = any(variants.offers[0].source == Source.STATE for variants in declared)
        if is_whole and not any(variants.matching(asked) for variants in declared) and not form.asks_for_sold_out:
            return True
    # In a row of links, the variant on show is often the one that is no link.
    whole = (control for control in form.controls if control.name and (control.chosen or not control.choices[0].url))
    lists = [*declared, *(VariantList(control.offers()) for control in whole)]
    for name, values in asked.items():
        if not any(_is_named_by(variants, name) for variants in lists):
            continue
        is_known = any(variants.has_value(values) for variants in lists) or not form.chosen_values.isdisjoint(values)
        if not is_known and not _is_in_source(layout, name, values):
            return True
    return False


def _is_named_by(variants: VariantList, name: str) -> bool:
    """Whether a parameter of this name chooses among these variants."""
    if name in variants.names:
        return len(variants.offers) > 1 or name in ID_PARAMETERS or variants.offers[0].source == Source.STATE
    is_listed = len(variants.offers) > 1 and name in ID_PARAMETERS
    return is_listed and all(offer.sku or (offer.key and name != "sku") for offer in variants.offers)


def _is_in_source(layout: Layout, name: str, values: Collection[str]) -> bool:
    """Whether a long id occurs in data that we do not read. Pages also repeat their own URL, which does not count."""
    html = layout.page.document.html
    return any(
        re.search(rb"(?<![=\d])(?<!%3D)(?<!u003d)" + value.encode() + rb"(?!\d)", html, re.I)
        for value in values
        if name in ID_PARAMETERS and _LONG_ID.fullmatch(value)
    )
