"""Finds what a pin names on a page."""

import re
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from pricewire.core.rules import Pin, Rule
from pricewire.extract.analysis import PageAnalysis
from pricewire.extract.parse.boxes import Marks, name_marks
from pricewire.extract.parse.scripts import embedded_state, json_ld
from pricewire.extract.rank.places import candidate_ids
from pricewire.extract.rank.ranking import RankedAmount

_STRIKING_TAG = re.compile(r"(?:^|[\s>:])(?:del|s|strike)(?![\w-])")
_NAMES = re.compile(r"[\w-]+")


class PinError(Exception):
    """A pin does not fit this page."""


def check_rule(rule: Rule) -> None:
    """Raise ValueError if a selector or JSON path of the rule cannot be parsed."""
    pins = [pin for pin in (rule.price, rule.availability) if pin]
    for css in filter(None, [*(pin.css for pin in pins), *(step.css for step in rule.steps)]):
        try:
            LexborHTMLParser("").css(css)
        except (SelectolaxError, UnicodeError) as error:
            raise ValueError(f"{css!r} is not a CSS selector") from error
    for path in filter(None, (pin.json_path for pin in pins)):
        from pricewire.extract.pins.json_query import compile_path  # late, as few rules have a path

        compile_path(path)


def place_of(pin: Pin) -> str:
    return pin.css or pin.json_path or pin.candidate or ""


def marks_of(pin: Pin) -> Marks:
    """What the names in a pin say of its place, as "old-price" and "sold-out" do."""
    marks = name_marks(" ".join(_NAMES.findall(place_of(pin))))
    return marks | {"struck"} if _STRIKING_TAG.search(place_of(pin)) else marks


def elements(analysis: PageAnalysis, css: str) -> list[LexborNode]:
    """The matches, visible ones first."""
    try:
        nodes = analysis.page.document.tree.css(css)[:50]
    except (SelectolaxError, UnicodeError) as error:
        raise PinError(f"{css!r} is not a CSS selector") from error
    if not nodes:
        raise PinError(f"nothing matches {css}")
    return sorted(nodes, key=lambda node: "hidden" in analysis.layout.context(analysis.page.box_of(node)))


def json_values(analysis: PageAnalysis, path: str) -> list[Any]:
    """The values in the first document that has any. The product's own document is tried first."""
    from pricewire.extract.pins.json_query import compile_path, values_at

    try:
        query = compile_path(path)
    except ValueError as error:
        raise PinError(str(error)) from error
    page = analysis.page.document
    own = [product.document for product in analysis.catalogue.own if product.source in ("json-ld", "state")]
    for document in (*own, *json_ld(page), *embedded_state(page, containing="")):
        if values := values_at(query, document):
            return values
    raise PinError(f"there is nothing at {path}")


def candidate(analysis: PageAnalysis, name: str) -> RankedAmount:
    for ranked_amount, other in candidate_ids(analysis.page, analysis.ranked_amounts).items():
        if other == name:
            return ranked_amount
    raise PinError(f"there is no candidate {name}")
