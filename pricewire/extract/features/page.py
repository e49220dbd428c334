"""The features that tell one product's page from listings, home pages and error pages."""

import re
from math import log2
from operator import itemgetter

from pricewire.extract.candidates.buy_box import says_no_offer
from pricewire.extract.candidates.catalogue import DeclaredProducts
from pricewire.extract.explanation import Source
from pricewire.extract.features.conditions import SENTENCE
from pricewire.extract.features.feature import Feature
from pricewire.extract.features.page_features import PageFeatures
from pricewire.extract.features.wording import unknown_words
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.layout import Layout
from pricewire.extract.parse.page import Page
from pricewire.extract.rank.ranking import RankedAmount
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
# A page about a product that is not its own: a form for a review, a question or a message to a friend.
_FORM_ADDRESS = re.compile(
    r"/(?:reviews?|ratings?|questions?|comments?)/(?:add|new|write|create|\d+)/?\?"
    r"|/(?:(?:add|write|new|submit|create)[-_]?(?:a[-_])?review|(?:send|tell|e?mail)[-_]?(?:to[-_]?)?(?:a[-_]?)?friend)[/?.]"
    r"|[?&](?:route|main_page)=product(?:/|%2f|_)(?:product(?:/|%2f|\.))?(?:reviews?|write)"
)
_SCHEMA_SOURCES = (Source.JSON_LD, Source.MICRODATA, Source.RDFA)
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


def _has_price_below_title(layout: Layout, ranked_amounts: list[RankedAmount]) -> bool:
    return any(
        isinstance(best.origin, ShownAmount)
        and layout.title_box is not None
        and layout.title_box.tag == "h1"
        and 0 < layout.distance(best.origin.run) <= 3
        and best.is_shown_plainly
        and unknown_words(layout, best.origin, []) <= 3
        for best in ranked_amounts[:1]
    )


def _has_item_number(layout: Layout) -> bool:
    page = layout.page
    for phrase in page.phrases.get("sku", [])[:20] if layout.title_box else ():
        run = page.run_at(phrase.start)
        if 0 < layout.distance(run) <= 4 and _ITEM_NUMBER.match(page.text, phrase.end):
            return layout.is_own(page.box(run), run)
    return False


def page_features(
    layout: Layout, catalogue: DeclaredProducts, ranked_amounts: list[RankedAmount], lines: list[str]
) -> PageFeatures:
    page, document = layout.page, layout.page.document
    schema = [product for product in catalogue.own if product.source in _SCHEMA_SOURCES]
    declared = {product.name for product in catalogue.products if product.source != Source.STATE}
    classes = set(((document.tree.body and document.tree.body.attrs.get("class")) or "").split())
    path, query = document.address.path.lower(), document.address.query
    shown = sorted(
        ((c.origin.run, c.features) for c in ranked_amounts if isinstance(c.origin, ShownAmount)), key=itemgetter(0)
    )
    cards = [f for _, f in shown if Feature.IN_CARD in f or f.get(Feature.IN_REPEATED_MARKUP) == 1]
    later = (f for run, f in shown if run >= layout.title_runs.start and Feature.HIDDEN not in f)
    first = next((features for features in later if features.get(Feature.WORDY, 0) < SENTENCE), {})
    is_listing_path = bool(_LISTING_PATH.search(path) or SEARCH_QUERY.search(query)) and not _OWN_PATH.search(path)
    declares_offer = any(
        offer.amounts and not offer.highest and offer.source != Source.ATTRIBUTE for offer in catalogue.offers
    )
    og_product = document.meta.get("og:type", "").lower().removeprefix("og:") in ("product", "product.item")
    own_button = any(layout.remoteness(button.run) < 150 for button in layout.own_buttons)
    stock_line = bool(lines) or "on_request" in page.phrases
    best_price = min(1.0, max(0.0, ranked_amounts[0].score / 6)) if ranked_amounts else 0.0
    numbered = not page.is_tiny and _has_item_number(layout)
    product_words = min(1.0, _variety(page, "product") / 4)
    no_offer = not layout.can_buy and says_no_offer(layout)
    offers_nothing = not (schema or declares_offer or og_product or own_button or stock_line or best_price or no_offer)
    price_slot = offers_nothing and not cards and has_price_slot(layout)
    return PageFeatures(
        declares_product=bool(schema),
        declares_offer=declares_offer,
        og_product=og_product,
        declares_list=not catalogue.types.isdisjoint(("collectionpage", "searchresultspage", "itemlist")),
        many_products=len(declared) > 3,
        product_template=not classes.isdisjoint(table("platforms")["product_page"]),
        known_title=layout.title_box is not None
        and any("known_title" in page.box(run).marks_nearby(2) for run in layout.title_runs[:3]),
        listing_template=not classes.isdisjoint(table("platforms")["listing_page"]),
        product_address=bool(_PRODUCT_PATH.search(path)) and not is_listing_path,
        listing_address=is_listing_path,
        home_address=bool(document.url and _HOME_PATH.fullmatch(path) and not _ITEM_QUERY.search(query)),
        own_button=own_button,
        many_buttons=len(layout.buttons) > 5,
        stock_line=stock_line,
        best_price=best_price,
        name_and_price=not cards and _has_price_below_title(layout, ranked_amounts),
        numbered=numbered,
        cards=min(1.0, log2(1 + len(cards)) / 5),
        cards_first=first in cards and len(cards) > 1 and Feature.IN_RELATED not in first,
        listing_words=min(1.0, _variety(page, "listing") / 4),
        product_words=product_words,
        price_slot=price_slot,
        sends_home=not (own_button or numbered or lines or schema) and _sends_home(layout),
        bare=offers_nothing and not (price_slot or numbered) and product_words < 0.5,
        no_heading=layout.title_box is None,
        form_address=_FORM_ADDRESS.search(f"{path}?{query.lower()}") is not None,
        no_offer=no_offer,
        json_product=document.is_json and declares_offer,
    )


def _variety(page: Page, kind: str) -> int:
    """How many different phrases of a kind stand as labels, and not within sentences."""
    phrases = page.phrases.get(kind, [])
    return len(
        {page.words[start:end] for start, end, _, _ in phrases if len(page.runs[page.run_at(start)]) < end - start + 20}
    )
