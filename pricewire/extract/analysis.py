"""Takes a page through the steps: parse, candidates, features, role, rank.

More of the text, and the scripts, are read only while the answer is in doubt.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from selectolax.lexbor import LexborNode

from pricewire.core.reading import Availability
from pricewire.extract.candidates.buy_box import find_free
from pricewire.extract.candidates.catalogue import (
    DeclaredData,
    DeclaredProducts,
    read_markup,
    sort_products,
    with_state,
)
from pricewire.extract.features.feature import Feature
from pricewire.extract.features.page import page_features
from pricewire.extract.features.page_features import PageFeatures
from pricewire.extract.features.text import text_features
from pricewire.extract.fields.stock import declared_stock, stock_lines
from pricewire.extract.parse.amounts import ShownAmount, find_amounts
from pricewire.extract.parse.document import Document
from pricewire.extract.parse.layout import Layout
from pricewire.extract.parse.page import SMALL_PAGE, Page, all_text, buy_box_text
from pricewire.extract.parse.title import likeness
from pricewire.extract.rank.ranking import RankedAmount, chances, rank
from pricewire.extract.rank.roles import TextAmount, with_roles
from pricewire.extract.rank.visible import VisibleAmounts, visible_amounts
from pricewire.extract.variants.form import VariantForm, read_form
from pricewire.extract.variants.selection import VariantSelection, select_variant

_RUNS_BEFORE, _RUNS_AFTER = 40, 140
# How many amounts are weighed: near the title, in the whole text, and for an explanation.
_FEW, _MANY, _ALL = 16, 40, 400
_SURE = 6.0
_SURELY_NO_PRODUCT = -3.0
_VARIANTS_IN_STATE = (b'"variants":[', b"data-product_variations", b'"optionPrices"')


@dataclass(frozen=True)
class PageAnalysis:
    """The result of every step, for one page."""

    form: VariantForm
    stock_lines: list[str]
    declared: DeclaredData
    catalogue: DeclaredProducts
    amounts: Mapping[ShownAmount, TextAmount]
    visible: VisibleAmounts
    selection: VariantSelection
    ranked_amounts: list[RankedAmount]
    page_features: PageFeatures

    @property
    def layout(self) -> Layout:
        return self.form.layout

    @property
    def page(self) -> Page:
        return self.layout.page

    @property
    def shows_a_price(self) -> bool:
        return any(
            ranked_amount.is_shown_plainly and ranked_amount.score > _SURE / 2 for ranked_amount in self.ranked_amounts
        )


def analyse(document: Document, today: date, *, whole_text: bool = False, follows_url: bool = True) -> PageAnalysis:
    """Analyse a page. If the text around the heading confirms the price in the markup, the rest is not read."""
    declared = read_markup(document, today)

    def form_of(nodes: list[LexborNode]) -> VariantForm:
        return read_form(Layout(Page(document, nodes), declared.names()), follows_url=follows_url)

    may_be_confirmed = not whole_text and len(document.html) > SMALL_PAGE and declared.amounts()
    if may_be_confirmed and (nodes := _buy_box(document, declared)):
        form = form_of(nodes)
        buy_box = _read_text(form, declared, range(len(form.layout.page.runs)), _FEW)
        if _is_confirmed(buy_box):
            return _with_state_if_needed(buy_box)
    form = form_of(all_text(document))
    title, runs = form.layout.title_runs, len(form.layout.page.runs)
    near_title = range(max(0, title.start - _RUNS_BEFORE), min(runs, title.stop + _RUNS_AFTER))
    analysis = _read_text(form, declared, near_title, _FEW)
    if not analysis.shows_a_price and not _is_surely_no_product(analysis):
        analysis = _read_text(form, declared, range(runs), _MANY)
    return _with_state_if_needed(analysis)


def with_every_candidate(analysis: PageAnalysis) -> PageAnalysis:
    """The analysis with all amounts of the text and the scripts, however unlikely."""
    declared = analysis.declared if analysis.declared.has_state else with_state(analysis.declared, analysis.layout)
    return _read_text(analysis.form, declared, range(len(analysis.page.runs)), _ALL)


def _read_text(form: VariantForm, declared: DeclaredData, runs: range, most: int) -> PageAnalysis:
    layout = form.layout
    amounts = _nearest_amounts(layout, runs, most, declared.amounts())
    free = find_free(layout, amounts, declares_zero=any(offer.is_zero for offer in declared.offers()))
    table = text_features(layout, sorted([*amounts, *free], key=lambda shown: shown.start))
    return _ranked(form, stock_lines(layout), declared, with_roles(table))


def _nearest_amounts(layout: Layout, runs: range, most: int, declared: set[Decimal]) -> list[ShownAmount]:
    page, middle = layout.page, layout.title_runs.start
    unsigned = range(middle - 20, middle + 80) if layout.title_box and most < _ALL else runs
    found = find_amounts(page, range(runs.start, middle), 50 * most, unsigned, declared)[-most:]
    found += find_amounts(page, range(middle, runs.stop), most, unsigned, declared)
    return sorted(found, key=lambda shown: (shown.amount not in declared, layout.remoteness(shown.run)))[:most]


def _ranked(
    form: VariantForm, lines: list[str], declared: DeclaredData, amounts: Mapping[ShownAmount, TextAmount]
) -> PageAnalysis:
    layout, visible = form.layout, visible_amounts(amounts)
    catalogue = sort_products(declared, layout, {shown.amount for shown in amounts})
    selection = select_variant(layout, catalogue, form, visible)
    ranked_amounts = rank(layout, amounts, visible, catalogue, selection)
    features = page_features(layout, catalogue, ranked_amounts, lines)
    return PageAnalysis(form, lines, declared, catalogue, amounts, visible, selection, ranked_amounts, features)


def _buy_box(document: Document, declared: DeclaredData) -> list[LexborNode]:
    names = [*declared.names(), document.title]
    for heading in document.headings[:3]:
        text = heading.text(separator=" ")
        if any(likeness(text, name) > 0.6 for name in names):
            return buy_box_text(heading) if not _may_show_gtin(document, declared) else []
    return []


def _may_show_gtin(document: Document, declared: DeclaredData) -> bool:
    """Whether the text may show a GTIN that the markup lacks, which makes the whole text worth reading."""
    if any(product.gtin or any(offer.gtin for offer in product.offers) for product in declared.products):
        return False
    text = document.tree.body.text() if document.tree.body else ""
    return any(label in text for label in ("EAN", "UPC", "ISBN", "GTIN"))


def _is_confirmed(analysis: PageAnalysis) -> bool:
    """Whether text and markup agree on the product, its price and its stock, so that the rest can add nothing."""
    if not analysis.ranked_amounts or analysis.page_features.score < _SURE or analysis.visible.range_parts:
        return False
    best, layout, lines = analysis.ranked_amounts[0], analysis.layout, analysis.stock_lines
    is_declared = Feature.AGREES_SCHEMA in best.features or Feature.AGREES_META in best.features
    if not (is_declared and best.is_shown_plainly and chances(analysis.ranked_amounts)[best.amount] > 0.95):
        return False
    declared = declared_stock(analysis.catalogue.offers)
    if layout.can_buy:
        return declared in (None, Availability.IN_STOCK) and set(lines) <= {"in_stock", "available"}
    return bool(layout.own_buttons) and declared == Availability.OUT_OF_STOCK and lines[:1] == ["out_of_stock"]


def _is_surely_no_product(analysis: PageAnalysis) -> bool:
    return analysis.page_features.cards > 0.5 and analysis.page_features.score < _SURELY_NO_PRODUCT


def _with_state_if_needed(analysis: PageAnalysis) -> PageAnalysis:
    if _is_surely_no_product(analysis) or not _needs_state(analysis):
        return analysis
    declared = with_state(analysis.declared, analysis.layout)
    return _ranked(analysis.form, analysis.stock_lines, declared, analysis.amounts)


def _needs_state(analysis: PageAnalysis) -> bool:
    best = analysis.ranked_amounts[0] if analysis.ranked_amounts else None
    if best is None or (Feature.SHOWN_PLAINLY not in best.features and best.score < _SURE):
        return True
    has_variants = any(len(product.offers) > 1 for product in analysis.catalogue.own)
    if has_variants and not (analysis.form.asked or analysis.visible.range_parts):
        return False
    return any(marker in analysis.page.document.html for marker in _VARIANTS_IN_STATE)
