"""Tells a product's page from bot checks, gates and error pages."""

import re

from pricewire.core.reading import Gate, Reading, Status
from pricewire.extract.analysis import PageAnalysis
from pricewire.extract.features.page import SEARCH_QUERY, has_price_slot
from pricewire.extract.fields.gates import gate_by_form, notice_of
from pricewire.extract.parse.document import squeeze
from pricewire.extract.parse.page import Page
from pricewire.extract.vocabulary import Phrase, fold, table, vocabulary

_MISSING = Reading(status=Status.NOT_PRODUCT, detail="the page says that it was not found")
_CHALLENGED = Reading(status=Status.BLOCKED, detail="the shop answered with a bot check or a refusal")
_OUT_OF_ORDER = Reading(status=Status.ERROR, detail="the page says that the shop is not working at present")
_GATE_DETAILS = {
    Gate.AGE: "the shop asks for the visitor's age first; a rule's cookie or click step can answer",
    Gate.COUNTRY: "the shop asks for a country first, or does not serve this one; a rule's cookie or proxy can choose",
    Gate.CONSENT: "the shop asks for consent first; a rule's cookie or click step can answer",
    Gate.PASSWORD: "the shop is closed with a password",
    Gate.WAITING_ROOM: "the shop has put us in a waiting room",
}
_WIDGET = ",".join(
    f'[{name}*="{word}" i]:not(.grecaptcha-badge, .grecaptcha-badge *)'
    for name in ("id", "class", "action")
    for word in ("captcha", "challenge", "turnstile")
)
_TINY_TEXT, _SHORT_TEXT = 400, 2500


def _headline(page: Page) -> list[Phrase]:
    headings = [
        squeeze(node.text(separator=" ")[:300])
        for node in page.document.headings[:3] or page.document.tree.css("h2")[:1]
    ]
    return vocabulary("phrases").find(fold(" | ".join([page.document.title, *headings])))


def _headline_kinds(page: Page) -> set[str]:
    return {phrase.kind for phrase in _headline(page)}


def is_plainly_missing(page: Page) -> bool:
    """Whether the headline says "not found" in words that, unlike "404" and "Oops", are seldom in a product's name."""
    return any(phrase.kind == "missing" and phrase.end - phrase.start > 8 for phrase in _headline(page))


def is_challenge(page: Page) -> bool:
    """Whether a page that sells nothing is a bot check or a refusal. The longer it is, the more signs it takes."""
    if len(page.text) > 3 * _SHORT_TEXT:
        return False
    # An application that has not started yet also speaks of "your browser".
    said = {
        page.words[phrase.start : phrase.end]
        for phrase in page.phrases.get("challenge", [])
        if "javascript" not in (run := page.runs[page.run_at(phrase.start)].lower()) or "cookies" in run
    } - {"recaptcha"}
    in_headline = "challenge" in _headline_kinds(page)
    if len(page.text) > _SHORT_TEXT:
        return in_headline and len(said) > 1
    source = page.document.html[:200_000].lower()
    is_marked = any(marker.encode() in source for marker in table("platforms")["challenge"])
    has_widget = page.document.tree.css_first(_WIDGET) is not None or _only_asks(page)
    return in_headline + is_marked + has_widget + len(said) >= (1 if len(page.text) < _TINY_TEXT else 2)


def _only_asks(page: Page) -> bool:
    """Whether a page has one box to tick or to fill in and leads nowhere else, in whatever language."""
    fields = [node.attributes for node in page.document.inputs if node.attrs.get("type") not in ("hidden", "submit")]
    if len(fields) != 1 or not page.is_tiny or page.document.tree.css_first("a[href]") is not None:
        return False
    kind, name = fields[0].get("type") or "text", fields[0].get("name") or ""
    return kind == "checkbox" or (kind == "text" and not fields[0].get("value") and not SEARCH_QUERY.match(f"{name}="))


def says(page: Page, kind: str) -> bool:
    """Whether a kind of phrase is in the headline, or on a page that has little else."""
    return kind in _headline_kinds(page) or (len(page.text) < _TINY_TEXT and kind in page.phrases)


def is_canonically_missing(page: Page) -> bool:
    return bool(re.search(r"/(?:404|not-?found)(?:\.\w+|/)?$", page.document.meta.get("canonical", "")))


def refusal(analysis: PageAnalysis) -> Reading | None:
    """The reading of a page that is a bot check, a gate or an error page. None for any other page."""
    features = analysis.page_features
    page = analysis.page
    # "Robot vacuum", "Waiting room chair" and "404 T-shirt" are products.
    if features.declares_offer or features.name_and_price:
        return None
    if features.own_button or features.best_price > 0.8:
        is_sold_here = features.declares_product or features.stock_line or features.product_words > 0.4
        return None if is_sold_here or analysis.shows_a_price or not is_plainly_missing(page) else _MISSING
    if has_price_slot(analysis.layout):
        return None
    may_stand_in = not is_plainly_missing(page) and not features.cards > 0.3
    if may_stand_in and (stand_in := _by_its_words(analysis)):
        return stand_in
    if says(page, "missing") or is_canonically_missing(page):
        return _MISSING
    if features.declares_product or features.best_price > 0.6 or "out_of_stock" in analysis.stock_lines:
        return None
    if is_challenge(page):
        return _CHALLENGED
    gate = gate_by_form(analysis.layout) if may_stand_in and not features.stock_line else None
    return _gated(gate) if gate else None


def _by_its_words(analysis: PageAnalysis) -> Reading | None:
    """The reading of a page that says that it is a gate, or that the shop is down."""
    features, notice = analysis.page_features, notice_of(analysis.layout)
    if notice is None:
        return None
    is_described = features.declares_product or features.og_product or features.product_words > 0.4
    if not notice.is_headline and is_described:
        return None
    return _OUT_OF_ORDER if notice.kind in ("maintenance", "failure") else _gated(Gate(notice.kind))


def _gated(gate: Gate) -> Reading:
    return Reading(status=Status.BLOCKED, gate=gate, detail=_GATE_DETAILS[gate])
