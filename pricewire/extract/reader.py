"""From a page to a reading."""

import json
import re

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from pricewire.core.money import parse_amount
from pricewire.core.reading import Availability, Reading, Status
from pricewire.core.rules import Rule
from pricewire.extract.decoding import decode_page
from pricewire.extract.explanation import Candidate, Explanation, Source

_SIGNS = {"$": "USD", "€": "EUR", "£": "GBP"}
_PRICE = re.compile(r"([$€£]) ?\d[\d.,]*|\d[\d.,]*\s?([$€£])")


def check_rule(rule: Rule) -> None:
    """Raise ValueError if a selector of the rule cannot be parsed."""
    for css in (pin.css for pin in (rule.price, rule.availability) if pin and pin.css):
        try:
            LexborHTMLParser("").css(css)
        except SelectolaxError as error:
            raise ValueError(f"{css!r} is not a CSS selector") from error


def read_page(
    html: bytes | str, url: str | None = None, *, content_type: str | None = None, rule: Rule | None = None
) -> Reading:
    return explain_page(html, url, content_type=content_type, rule=rule).reading


def explain_page(
    html: bytes | str, url: str | None = None, *, content_type: str | None = None, rule: Rule | None = None
) -> Explanation:
    tree = LexborHTMLParser(decode_page(html, content_type))
    found = []
    for script in tree.css('script[type="application/ld+json"]'):
        try:
            offer = json.loads(script.text())["offers"]
            found.append(
                (parse_amount(str(offer["price"])), offer.get("priceCurrency"), Source.JSON_LD, "$.offers.price")
            )
        except (ValueError, KeyError, TypeError):
            continue
    pinned = rule.price.css if rule and rule.price else None
    for node in tree.css(pinned or "[class*=price], [id*=price]"):
        if match := _PRICE.search(node.text()):
            found.insert(
                0 if pinned else len(found),
                (parse_amount(match[0]), _SIGNS[match[1] or match[2]], Source.TEXT, pinned or ".price"),
            )
    candidates = tuple(
        Candidate(
            id=f"{source}:{where}",
            amount=amount,
            currency=currency,
            source=source,
            where=where,
            score=1 / (rank + 1),
            chosen=not rank,
            reasons=("in page order",),
        )
        for rank, (amount, currency, source, where) in enumerate(entry for entry in found if entry[0])
    )
    heading = tree.css_first("h1")
    title = heading.text(strip=True) if heading else None
    if not candidates:
        return Explanation(reading=Reading(url=url, status=Status.NO_PRICE, title=title, detail="no price is shown"))
    best = candidates[0]
    sold_out = re.search("(?i)out ?of ?stock|sold out", tree.html or "")
    stock = Availability.OUT_OF_STOCK if sold_out else Availability.IN_STOCK
    reading = Reading(
        url=url,
        status=Status.OK,
        price=best.amount,
        currency=best.currency,
        availability=stock,
        title=title,
        evidence=best.id,
    )
    return Explanation(reading=reading, candidates=candidates)
