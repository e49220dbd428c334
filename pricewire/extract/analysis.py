"""Everything that is known of a page, before anything is decided."""

from pricewire.extract.amounts import find_amounts
from pricewire.extract.declared.catalogue import Catalogue
from pricewire.extract.evidence import is_plain, text_signals
from pricewire.extract.labels import attach_labels
from pricewire.extract.layout import Layout
from pricewire.extract.page import Page
from pricewire.extract.page_kind import page_signals
from pricewire.extract.ranking import rank
from pricewire.extract.stock import stock_lines

_MOST_AMOUNTS = 120


class Analysis:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.catalogue = catalogue = Catalogue(page)
        self.amounts = amounts = [shown for shown in find_amounts(page, catalogue.amounts()) if shown.amount]
        self.layout = layout = Layout(page, catalogue.names(), [shown.run for shown in amounts])
        if len(amounts) > _MOST_AMOUNTS:
            nearest = sorted(amounts, key=lambda shown: layout.remoteness(shown.run))[:_MOST_AMOUNTS]
            amounts = sorted(nearest, key=lambda shown: shown.start)
        attach_labels(page, [shown for shown in amounts if not layout.in_card(shown.box, shown.run)], layout.title_runs)
        self.evidence = text_signals(layout, amounts)
        self._rank()
        if self._needs_state():
            self.read_state()
        self.stock_lines = stock_lines(layout)
        self.page_signals = page_signals(layout, catalogue, self.contenders, self.stock_lines)

    def _rank(self) -> None:
        self.catalogue.settle(self.layout, {shown.amount for shown in self.evidence})
        self.contenders = rank(self.evidence, self.catalogue)

    def _needs_state(self) -> bool:
        """Scripts are costly to read, so they are left alone where the markup and the text agree on one variant."""
        best = self.contenders[0].signals if self.contenders else {}
        agreed = "shown_plainly" in best or (is_plain(best) and ("agrees_schema" in best or "agrees_meta" in best))
        if not agreed:
            return True
        has_variants = any(len(product.offers) > 1 for product in self.catalogue.own)
        return not has_variants and any(sign in self.page.html for sign in ('"variants":[', "data-product_variations"))

    def read_state(self) -> None:
        if not self.catalogue.has_state:
            self.catalogue.add_state()
            self._rank()
