"""Prices that stand only in an attribute such as `data-price`, for a script to show."""

from decimal import Decimal

from selectolax.lexbor import LexborNode

from pricewire.core.money import minor_digits
from pricewire.extract.candidates.products import Offer, as_amounts, from_minor_units
from pricewire.extract.explanation import Source
from pricewire.extract.fields.currencies import as_code
from pricewire.extract.parse.boxes import Box
from pricewire.extract.parse.layout import Layout
from pricewire.extract.vocabulary import vocabulary

# In order of preference.
_NAMES = (
    *("data-final-price", "data-sale-price", "data-current-price", "data-price-amount", "data-product-price"),
    *("data-price-value", "data-price", "data-price-cents"),
)
_SELECTOR = f":is({','.join(f'[{name}]' for name in _NAMES)})"
_CURRENCY_NAMES = ("data-currency", "data-currency-code", "data-price-currency")
_OTHER_MARKS = frozenset({"aside_price", "former", "saving", "struck", "net", "option"})
_MAX_ELEMENTS = 30
_FARTHEST = 40
MIN_CENTS = 1000
"""With nothing else to go by, a smaller whole number is taken as whole units, and a larger one is in doubt."""


def attribute_offer(node: LexborNode, currency: str | None = None) -> Offer | None:
    """The price in an element's own attributes."""
    attributes = node.attributes
    currency = as_code(next(filter(None, map(attributes.get, _CURRENCY_NAMES)), None)) or currency
    for name in _NAMES:
        value = (attributes.get(name) or "").strip()
        if amounts := as_amounts(value, currency):
            is_whole = value.isdigit()
            if is_whole and name.endswith("cents"):
                amounts, is_whole = (from_minor_units(amounts[0], currency),), False
            elif is_whole:
                amounts = (amounts[0], amounts[0] / Decimal(100))
            return Offer(
                Source.ATTRIBUTE,
                f"[{name}]",
                amounts,
                currency or as_code(value.strip("0123456789., ")),
                node=node,
                may_count_cents=is_whole and amounts[0] >= MIN_CENTS and minor_digits(currency) > 0,
            )
    return None


def attribute_offers(layout: Layout) -> list[Offer]:
    """The prices in attributes of the elements that stand with the product's name, or hold it."""
    page = layout.page
    boxes = map(page.box_of, page.document.tree.css(_SELECTOR)[:_MAX_ELEMENTS] if layout.title_box else ())
    offers = (attribute_offer(box.node, _currency_around(box)) for box in boxes if _is_of_product(layout, box))
    return [offer for offer in offers if offer]


def _currency_around(box: Box) -> str | None:
    values = (outer.node.attrs.get(name) for outer in box.lineage(box.depth + 1) for name in _CURRENCY_NAMES)
    return as_code(next(filter(None, values), None))


def _is_of_product(layout: Layout, box: Box) -> bool:
    if layout.title_box and layout.title_box.within(box):
        return True
    run = layout.page.run_of(box.node)
    if run is None or layout.remoteness(run) > _FARTHEST or layout.is_elsewhere(box, run):
        return False
    if box.node.attrs.get("type") in ("checkbox", "radio") or not _OTHER_MARKS.isdisjoint(box.marks_nearby(2)):
        return False
    # An amount that the element shows is read from the text, and words such as "Gift wrap" make it something else's.
    text = box.node.text(separator=" ")[:200]
    is_buy_button = any(button.box is box for button in layout.own_buttons)
    return is_buy_button or not (any(map(str.isdigit, text)) or vocabulary("labels").kinds(text) - {"price", "current"})
