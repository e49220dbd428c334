"""Everything that is known of a page, before anything is decided."""

from pricewire.extract.amounts import Shown, find_amounts
from pricewire.extract.declared.catalogue import Catalogue
from pricewire.extract.evidence import is_plain, text_signals
from pricewire.extract.labels import attach_labels
from pricewire.extract.layout import Layout
from pricewire.extract.page import Page
from pricewire.extract.page_kind import page_signals
from pricewire.extract.ranking import rank
from pricewire.extract.stock import stock_lines
from pricewire.extract.weights import weigh

_RUNS_BEFORE, _RUNS_AFTER = 80, 160
_FEW, _MANY, _ALL = 24, 40, 400
_SURE = 6.0
_SURELY_NO_PRODUCT = -3.0


class Analysis:
    """Starts with the text around the title, and reads the rest of it, and the scripts, only while in doubt."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.catalogue = Catalogue(page)
        self.layout = Layout(page, self.catalogue.names())
        self.stock_lines = stock_lines(self.layout)
        self._has_all = False
        title = self.layout.title_runs
        near = range(max(0, title.start - _RUNS_BEFORE), min(len(page.runs), title.stop + _RUNS_AFTER))
        self._read_text(near, _FEW)
        if not self._shows_a_price() and not self._is_surely_no_product():
            self._read_text(range(len(page.runs)), _MANY)
        if self._needs_state():
            self.catalogue.add_state()
            self._rank()

    def gather_all(self) -> None:
        """Take in every candidate, however unlikely."""
        if not self._has_all:
            self._has_all = True
            self.catalogue.add_state()
            self._read_text(range(len(self.page.runs)), _ALL)

    def _read_text(self, runs: range, most: int) -> None:
        page, layout, declared = self.page, self.layout, self.catalogue.amounts()
        middle = layout.title_runs.start
        found = find_amounts(page, range(runs.start, middle), declared, 50 * most)[-most:]
        found += find_amounts(page, range(middle, runs.stop), declared, most)
        nearest = sorted(found, key=lambda shown: (shown.amount not in declared, layout.remoteness(shown.run)))
        amounts: list[Shown] = sorted(nearest[:most], key=lambda shown: shown.start)
        attach_labels(page, [shown for shown in amounts if not layout.in_card(shown.box)], layout.title_runs)
        self.evidence = text_signals(layout, amounts)
        self._rank()

    def _rank(self) -> None:
        self.catalogue.settle(self.layout, {shown.amount for shown in self.evidence})
        self.contenders = rank(self.evidence, self.catalogue)
        self.page_signals = page_signals(self.layout, self.catalogue, self.contenders, self.stock_lines)

    def _shows_a_price(self) -> bool:
        return any(
            is_plain(contender.signals) and contender.score > _SURE / 2
            for contender in self.contenders
            if "text" in contender.signals
        )

    def _is_surely_no_product(self) -> bool:
        return self.page_signals["cards"] > 0.5 and weigh("page", self.page_signals) < _SURELY_NO_PRODUCT

    def _needs_state(self) -> bool:
        if self._is_surely_no_product():
            return False
        best = self.contenders[0] if self.contenders else None
        if best is None or ("shown_plainly" not in best.signals and best.score < _SURE):
            return True
        if any(len(product.offers) > 1 for product in self.catalogue.own):
            return False
        return b'"variants":[' in self.page.html or b"data-product_variations" in self.page.html
