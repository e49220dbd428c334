"""The features that tell one product's page from listings, home pages and error pages."""

import re
from math import log2
from operator import itemgetter

from pricewire.extract.candidates.catalogue import Catalogue
from pricewire.extract.explanation import Source
from pricewire.extract.features.text import is_plain
from pricewire.extract.features.weights import Signals
from pricewire.extract.features.wording import unknown_words
from pricewire.extract.parse.amounts import Shown
from pricewire.extract.parse.layout import Layout
from pricewire.extract.parse.page import Page
from pricewire.extract.rank.ranking import Contender
from pricewire.extract.vocabulary import table

_PRODUCT_PATH = re.compile(
    r"/(?:products?|produ[ck]t[eoy]?s?|produits?|prodotto|p|dp|ip|pd|itm|items?|goods|listing)/[^/]|[-/_]p?\d{5,}(?:\.html?|\.p|/)?$"
)
_LISTING_PATH = re.compile(
    r"/(?:collections?|(?:product-)?[ck]ategor\w+|c|cp|b|browse|search|s|tags?|topics?|departments?|brands?|blogs?|news|guides?)(?:/|$)|/(?:shop|store|sale|products|catalog)/?$"
)
_OWN_PATH = re.compile(r"/(?:products?|dp|p|ip|itm)/[^/]")
_HOME_PATH = re.compile(r"/?(?:[a-z]{2}(?:[-_][a-z]{2})?/?)?(?:(?:index|home|default)(?:\.\w+)?)?")
_ITEM_QUERY = re.compile(r"(?:^|&)(?:\w*_id|p?id|p|sku|item|product)=")
SEARCH_QUERY = re.compile(r"(?:^|&)(?:q|s|query|search|keywords?)=")
_ITEM_NUMBER = re.compile(r"[\s:#.]{0,4}[A-Z-]{0,6}\d{4}")


def _sends_home(layout: Layout) -> bool:
    """Error pages offer the way back just below their heading. Other pages have it above, in a logo or a trail."""
    page, start = layout.page, layout.title_runs.stop
    boxes = map(page.box, range(start, min(start + 6, len(page.runs))))
    return any(
        box.link in ("/", f"{page.document.address.scheme}://{page.document.address.netloc}/")
        and layout.context(box).isdisjoint(("trail", "chrome"))
        for box in boxes
    )


def has_price_slot(layout: Layout) -> bool:
    """Whether an element below the title is named as a price and has none, as before a script fills it."""
    nodes = layout.page.document.tree.css('[class*="price" i], [id*="price" i]')[:20]
    runs = (layout.page.run_of(node) for node in nodes if not any(map(str.isdigit, node.text()[:200])))
    return any(run is not None and 0 <= layout.distance(run) < 30 for run in runs)


def _has_price_below_title(layout: Layout, contenders: list[Contender]) -> bool:
    return any(
        isinstance(best.origin, Shown)
        and layout.title_box is not None
        and layout.title_box.tag == "h1"
        and 0 < layout.distance(best.origin.run) <= 3
        and is_plain(best.signals)
        and unknown_words(layout, best.origin, []) <= 3
        for best in contenders[:1]
    )


def _has_item_number(layout: Layout) -> bool:
    page = layout.page
    for phrase in page.phrases.get("sku", [])[:20] if layout.title_box else ():
        run = page.run_at(phrase.start)
        if 0 < layout.distance(run) <= 4 and _ITEM_NUMBER.match(page.text, phrase.end):
            return layout.is_own(page.box(run), run)
    return False


def page_signals(layout: Layout, catalogue: Catalogue, contenders: list[Contender], lines: list[str]) -> Signals:
    page = layout.page
    schema = [product for product in catalogue.own if product.source not in (Source.META, Source.STATE)]
    declared = {product.name for product in catalogue.products if product.source != Source.STATE}
    classes = set(((page.document.tree.body and page.document.tree.body.attrs.get("class")) or "").split())
    path, query = page.document.address.path.lower(), page.document.address.query
    shown = sorted(((c.origin.run, c.signals) for c in contenders if isinstance(c.origin, Shown)), key=itemgetter(0))
    cards = [signals for _, signals in shown if "in_card" in signals or signals.get("like_others") == 1]
    later = (signals for run, signals in shown if run >= layout.title_runs.start and "hidden" not in signals)
    first = next((signals for signals in later if signals.get("wordy", 0) < 0.8), {})
    is_listing_path = bool(_LISTING_PATH.search(path) or SEARCH_QUERY.search(query)) and not _OWN_PATH.search(path)
    signals = {
        "page": True,
        "declares_product": bool(schema),
        "declares_offer": any(offer.amounts and not offer.highest for offer in catalogue.offers),
        "og_product": page.document.meta.get("og:type", "").lower().removeprefix("og:") in ("product", "product.item"),
        "declares_list": not catalogue.types.isdisjoint(("collectionpage", "searchresultspage", "itemlist")),
        "many_products": len(declared) > 3,
        "product_template": not classes.isdisjoint(table("platforms")["product_page"]),
        "known_title": layout.title_box is not None
        and any("known_title" in page.box(run).marks_nearby(2) for run in layout.title_runs[:3]),
        "listing_template": not classes.isdisjoint(table("platforms")["listing_page"]),
        "product_address": bool(_PRODUCT_PATH.search(path)) and not is_listing_path,
        "listing_address": is_listing_path,
        "home_address": bool(page.document.url and _HOME_PATH.fullmatch(path) and not _ITEM_QUERY.search(query)),
        "own_button": any(layout.remoteness(button.run) < 150 for button in layout.own_buttons),
        "many_buttons": len(layout.buttons) > 5,
        "stock_line": bool(lines) or "on_request" in page.phrases,
        "best_price": min(1.0, max(0.0, contenders[0].score / 6)) if contenders else 0.0,
        "name_and_price": not cards and _has_price_below_title(layout, contenders),
        "numbered": not page.is_tiny and _has_item_number(layout),
        "cards": min(1.0, log2(1 + len(cards)) / 5),
        "cards_first": first in cards and len(cards) > 1 and "in_related" not in first,
        "listing_words": min(1.0, _variety(page, "listing") / 4),
        "product_words": min(1.0, _variety(page, "product") / 4),
        "no_heading": layout.title_box is None,
    }
    offers_nothing = not any(
        signals[name]
        for name in ("declares_product", "declares_offer", "og_product", "own_button", "stock_line", "best_price")
    )
    signals["price_slot"] = offers_nothing and not cards and has_price_slot(layout)
    signals["bare"] = (
        offers_nothing and not (signals["price_slot"] or signals["numbered"]) and signals["product_words"] < 0.5
    )
    signals["sends_home"] = not (signals["own_button"] or signals["numbered"] or lines or schema) and _sends_home(
        layout
    )
    return {name: float(strength) for name, strength in signals.items()}


def _variety(page: Page, kind: str) -> int:
    """How many different phrases of a kind stand as labels, and not within sentences."""
    phrases = page.phrases.get(kind, [])
    return len(
        {page.words[start:end] for start, end, _, _ in phrases if len(page.runs[page.run_at(start)]) < end - start + 20}
    )
