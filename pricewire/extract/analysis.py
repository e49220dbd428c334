"""Gathers what is known of a page. It reads more of the text, and the scripts, only while in doubt."""

from types import SimpleNamespace

from selectolax.lexbor import LexborNode

from pricewire.core.reading import Availability
from pricewire.extract.candidates.catalogue import Catalogue
from pricewire.extract.explanation import Source
from pricewire.extract.features.labels import attach_labels
from pricewire.extract.features.page import page_signals
from pricewire.extract.features.text import ELSEWHERE, FORMER, is_plain, text_signals
from pricewire.extract.features.weights import Signals, weigh
from pricewire.extract.fields.stock import declared_stock, stock_lines
from pricewire.extract.parse.amounts import Shown, find_amounts
from pricewire.extract.parse.document import Document
from pricewire.extract.parse.layout import Layout
from pricewire.extract.parse.page import SMALL_PAGE, Page, all_text, buy_box_text
from pricewire.extract.parse.title import likeness
from pricewire.extract.rank.ranking import Contender, chances, rank

_RUNS_BEFORE, _RUNS_AFTER = 40, 140
# How many amounts are weighed: near the title, in the whole text, and for an explanation.
_FEW, _MANY, _ALL = 16, 40, 400
_SURE = 6.0
_SURELY_NO_PRODUCT = -3.0


def analyse(document: Document, *, thorough: bool = False) -> "Analysis":
    """Where the markup declares a price, a glance at the text around the heading often confirms it."""
    catalogue = Catalogue(document)
    is_worth_a_glance = not thorough and len(document.html) > SMALL_PAGE and catalogue.amounts()
    if is_worth_a_glance and (nodes := _buy_box(document, catalogue)):
        glance = Analysis(Page(document, nodes), catalogue)
        glance.read_text(range(len(glance.page.runs)), _FEW)
        if glance.is_confirmed():
            glance.read_state_if_needed()
            return glance
    analysis = Analysis(Page(document, all_text(document)), catalogue)
    title, runs = analysis.layout.title_runs, len(analysis.page.runs)
    analysis.read_text(range(max(0, title.start - _RUNS_BEFORE), min(runs, title.stop + _RUNS_AFTER)), _FEW)
    if not analysis.shows_a_price() and not analysis.is_surely_no_product():
        analysis.read_text(range(runs), _MANY)
    analysis.read_state_if_needed()
    return analysis


def _buy_box(document: Document, catalogue: Catalogue) -> list[LexborNode]:
    names = [*catalogue.names(), document.title]
    for heading in document.headings[:3]:
        text = heading.text(separator=" ")
        if any(likeness(text, name) > 0.6 for name in names):
            return buy_box_text(heading) if not _may_show_gtin(document, catalogue) else []
    return []


def _may_show_gtin(document: Document, catalogue: Catalogue) -> bool:
    """A GTIN that only the text gives is worth reading the whole text for."""
    if any(product.gtin or any(offer.gtin for offer in product.offers) for product in catalogue.products):
        return False
    text = document.tree.body.text() if document.tree.body else ""
    return any(label in text for label in ("EAN", "UPC", "ISBN", "GTIN"))


class Analysis:
    def __init__(self, page: Page, catalogue: Catalogue) -> None:
        self.page = page
        self.catalogue = catalogue
        self.layout = Layout(page, catalogue.names())
        self.stock_lines = stock_lines(self.layout)
        self.evidence: dict[Shown, Signals] = {}
        self.contenders: list[Contender] = []
        self.page_signals: Signals = {}
        self._has_all = False

    @property
    def page_features(self) -> SimpleNamespace:
        return SimpleNamespace(**self.page_signals)

    @property
    def visible(self) -> list[Shown]:
        """The amounts that a visitor sees with the product."""
        return [shown for shown, signals in self.evidence.items() if ELSEWHERE.isdisjoint(signals)]

    def is_list_price(self, shown: Shown) -> bool:
        return not (FORMER | {"regular_beside"}).isdisjoint(self.evidence[shown])

    def is_delivery_cost(self, shown: Shown) -> bool:
        return "delivery" in shown.labels and "threshold" not in shown.labels

    def is_confirmed(self) -> bool:
        """Whether text and markup agree on the product, its price and its stock, so that the rest can add nothing."""
        if not self.contenders or weigh("page", self.page_signals) < _SURE:
            return False
        best, layout, lines = self.contenders[0], self.layout, self.stock_lines
        is_declared = "agrees_schema" in best.signals or "agrees_meta" in best.signals
        is_shown = best.source == Source.TEXT and is_plain(best.signals)
        if not (is_declared and is_shown and chances(self.contenders)[best.amount] > 0.95):
            return False
        declared = declared_stock(self.catalogue.offers)
        if layout.can_buy:
            return declared in (None, Availability.IN_STOCK) and set(lines) <= {"in_stock", "available"}
        return bool(layout.own_buttons) and declared == Availability.OUT_OF_STOCK and lines[:1] == ["out_of_stock"]

    def read_state_if_needed(self) -> None:
        if self._needs_state():
            self.catalogue.add_state()
            self._rank()

    def gather_all(self) -> None:
        """Take in every candidate, however unlikely."""
        if not self._has_all:
            self._has_all = True
            self.catalogue.add_state()
            self.read_text(range(len(self.page.runs)), _ALL)

    def read_text(self, runs: range, most: int) -> None:
        page, layout, declared = self.page, self.layout, self.catalogue.amounts()
        middle = layout.title_runs.start
        unsigned = range(middle - 20, middle + 80) if layout.title_box and most < _ALL else runs
        found = find_amounts(page, range(runs.start, middle), 50 * most, unsigned, declared)[-most:]
        found += find_amounts(page, range(middle, runs.stop), most, unsigned, declared)
        nearest = sorted(found, key=lambda shown: (shown.amount not in declared, layout.remoteness(shown.run)))
        amounts = sorted(nearest[:most], key=lambda shown: shown.start)
        attach_labels(page, [shown for shown in amounts if not layout.in_card(shown.box)], layout.title_runs)
        self.evidence = text_signals(layout, amounts)
        self._rank()

    def _rank(self) -> None:
        self.catalogue.settle(self.layout, {shown.amount for shown in self.evidence})
        self.contenders = rank(self.evidence, self.catalogue)
        self.page_signals = page_signals(self.layout, self.catalogue, self.contenders, self.stock_lines)

    def shows_a_price(self) -> bool:
        return any(
            is_plain(contender.signals) and contender.score > _SURE / 2
            for contender in self.contenders
            if "text" in contender.signals
        )

    def is_surely_no_product(self) -> bool:
        return self.page_signals["cards"] > 0.5 and weigh("page", self.page_signals) < _SURELY_NO_PRODUCT

    def _needs_state(self) -> bool:
        if self.is_surely_no_product():
            return False
        best = self.contenders[0] if self.contenders else None
        if best is None or ("shown_plainly" not in best.signals and best.score < _SURE):
            return True
        if any(len(product.offers) > 1 for product in self.catalogue.own):
            return False
        return b'"variants":[' in self.page.document.html or b"data-product_variations" in self.page.document.html
