"""The controls with which a visitor chooses a variant: drop-down lists, radio buttons, and rows of buttons or links."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl

from selectolax.lexbor import LexborNode

from pricewire.core.reading import Availability
from pricewire.core.same_offer import names_variant
from pricewire.extract.candidates.attributes import attribute_offer
from pricewire.extract.candidates.labelling import label_amounts
from pricewire.extract.candidates.labels import Label
from pricewire.extract.candidates.products import Offer, Option
from pricewire.extract.explanation import Source
from pricewire.extract.parse.amounts import ShownAmount, find_amounts, shows_money
from pricewire.extract.parse.boxes import Box
from pricewire.extract.parse.document import split_url, squeeze
from pricewire.extract.parse.layout import Layout
from pricewire.extract.parse.page import Page, text_in
from pricewire.extract.vocabulary import table, vocabulary

_NO_VARIANT = re.compile(
    r"qty|quantit|menge|anzahl|cantidad|country|currency|lang|locale|sort|order|rating|score|search|categor|region|state"
    r"|store|ship|deliver|payment|plan|purchase|frequency|subscri|warrant|gift|review",
    re.I,
)
_NAMING_ATTRIBUTES = ("size", "color", "colour", "variant", "variant-id", "sku")
_VALUE_ATTRIBUTES = ("data-value", "data-option-value", "value")
_BUTTONS = ",".join(f"[data-{name}]" for name in (*_NAMING_ATTRIBUTES, "value", "option-value"))
_CHOSEN_FLAGS = ("aria-checked", "aria-pressed", "aria-selected", "aria-current")
_PLAIN_LABELS = frozenset({Label.PRICE, Label.CURRENT, Label.REGULAR, Label.GROSS, Label.TAX, Label.PIECE})
_SOLD_OUT_PHRASES = frozenset({"out_of_stock", "unavailable", "notify", "discontinued"})
_AFTER_NAME = re.compile(r"[\s(\[:,|–—+-]+$")
_MAX_CONTROLS, _MAX_CHOICES = 8, 100
_FARTHEST = 150


@dataclass(frozen=True)
class VariantChoice:
    """One entry of a control."""

    value: str
    label: str
    is_chosen: bool
    is_sold_out: bool
    node: LexborNode
    """The element that holds its words."""
    price: Offer | None = None
    url: str | None = None


@dataclass(frozen=True)
class VariantControl:
    name: str
    """What the form or the URL calls it. Empty if nothing does."""
    choices: tuple[VariantChoice, ...]
    asks_to_choose: bool = False
    """It shows a line such as "Choose a size"."""

    @property
    def chosen(self) -> VariantChoice | None:
        return next((choice for choice in self.choices if choice.is_chosen), None)

    def offers(self) -> tuple[Offer, ...]:
        """Its choices as variants, with a price where they state one."""
        flags_stock = any(choice.is_sold_out for choice in self.choices)
        in_stock = Availability.IN_STOCK if flags_stock else None
        return tuple(
            replace(
                choice.price or Offer(Source.TEXT, ""),
                availability=Availability.OUT_OF_STOCK if choice.is_sold_out else in_stock,
                name=choice.label,
                url=choice.url,
                options=(Option(self.name or "variant", choice.value, choice.label),),
            )
            for choice in self.choices
        )


def find_controls(layout: Layout, parameters: set[str]) -> list[VariantControl]:
    """The controls that stand with the page's product. `parameters` are the names in the page's URL."""
    found = (*_lists(layout), *_radio_groups(layout), *_button_rows(layout, parameters))
    return [_with_prices(layout.page, control) for control in found if control.choices][:_MAX_CONTROLS]


def _is_near_product(layout: Layout, node: LexborNode) -> bool:
    run = layout.page.run_of(node)
    if run is None or (layout.title_box and layout.remoteness(run) > _FARTHEST):
        return False
    box = layout.page.box_of(node)
    return "prose" not in layout.context(box) and not layout.is_elsewhere(box.parent or box, run)


def _lists(layout: Layout) -> Iterator[VariantControl]:
    for select in layout.page.document.tree.tags("select")[: 2 * _MAX_CONTROLS]:
        name = select.attrs.get("name") or select.attrs.get("id") or ""
        if _is_other_control(name) or not _is_near_product(layout, select):
            continue
        options = select.css("option")[:_MAX_CHOICES]
        real = [option for index, option in enumerate(options) if not _is_placeholder(option, index)]
        choices = tuple(_choice(layout.page, option, option, option.attrs.get("value")) for option in real)
        yield VariantControl(
            name, choices, len(real) < len(options) and not any(choice.is_chosen for choice in choices)
        )


def _is_other_control(name: str) -> bool:
    return not name.startswith("attribute_") and _NO_VARIANT.search(name) is not None


def _is_placeholder(option: LexborNode, index: int) -> bool:
    if "value" in option.attrs and not option.attrs.get("value"):
        return True
    return index == 0 and "choose" in vocabulary("buy_box").kinds(option.text()[:80])


def _radio_groups(layout: Layout) -> Iterator[VariantControl]:
    page = layout.page
    groups: dict[str, list[LexborNode]] = defaultdict(list)
    for node in page.document.inputs[:300]:
        if node.attrs.get("type") == "radio":
            groups[node.attrs.get("name") or ""].append(node)
    for name, radios in groups.items():
        if not _is_other_control(name) and _is_near_product(layout, radios[0]):
            choices = (
                _choice(page, node, _label_of(page, node), node.attrs.get("value")) for node in radios[:_MAX_CHOICES]
            )
            yield VariantControl(name, tuple(choices))


def _label_of(page: Page, radio: LexborNode) -> LexborNode:
    if label := next((box.node for box in page.box_of(radio).lineage(3) if box.tag == "label"), None):
        return label
    sibling = radio.next
    while sibling is not None and not sibling.is_element_node:
        sibling = sibling.next
    return sibling if sibling is not None and sibling.tag == "label" else radio


def _button_rows(layout: Layout, parameters: set[str]) -> Iterator[VariantControl]:
    """Buttons and links say their variant in an attribute, in their address, or only in words under a named row."""
    page = layout.page
    rows: dict[tuple[str, Box], list[VariantChoice]] = defaultdict(list)
    named_rows = [
        f'[class*="{name}" i] :is(button, li)'
        for name in sorted(parameters)[:4]
        if name.isascii() and name.isalpha() and len(name) > 3
    ]
    selector = ",".join([_BUTTONS, 'a[href^="?"]', *named_rows])
    for node in page.document.tree.css(f":is({selector}):not(option, input, select, form)")[: 2 * _MAX_CHOICES]:
        box = page.box_of(node)
        name, value = _parameter(box, parameters)
        row = next((outer for outer in box.lineage(4)[1:] if outer.tag not in ("li", "label", "span")), None)
        if (
            name
            and value
            and row
            and not _is_other_control(name)
            and (box.tag == "button" or not node.css_first("button"))
        ):
            link = node.attrs.get("href") if box.tag == "a" and "?" in (node.attrs.get("href") or "") else None
            rows[name, row].append(replace(_choice(page, node, node, value), url=link))
    for (name, _), choices in rows.items():
        if len({choice.value for choice in choices}) > 1 and _is_near_product(layout, choices[0].node):
            yield VariantControl(name, tuple(choices))


def _parameter(box: Box, parameters: set[str]) -> tuple[str, str]:
    """The name and the value that a button stands for. Either is empty if it is unknown."""
    attributes = box.node.attributes
    for name in _NAMING_ATTRIBUTES:
        if value := attributes.get(f"data-{name}"):
            return name, value
    if pairs := parse_qsl(split_url(attributes.get("href") or "").query):
        return pairs[-1] if "option" in box.marks_nearby(3) or names_variant(pairs[-1][0]) else ("", "")
    value = next(filter(None, map(attributes.get, _VALUE_ATTRIBUTES)), None) or squeeze(box.node.text()[:80])
    around = " ".join(str(text) for outer in box.lineage(4) for text in outer.node.attributes.values()).lower()
    return next((name for name in sorted(parameters) if len(name) > 3 and name in around), ""), value


def _choice(page: Page, control: LexborNode, holder: LexborNode, value: str | None) -> VariantChoice:
    attributes, text = control.attributes, squeeze(holder.text(separator=" ")[:200])
    marks = page.box_of(control).marks | page.box_of(holder).marks
    if (parent := page.box_of(holder).parent) and parent.tag == "li":
        marks |= parent.marks
    is_field = control.tag in ("option", "input")
    flagged = any(attributes.get(flag) in ("true", "page") for flag in _CHOSEN_FLAGS)
    is_chosen = (
        "checked" in attributes or "selected" in attributes or (not is_field and (flagged or "selected" in marks))
    )
    stock = [phrase for phrase in vocabulary("phrases").find(text.lower()) if phrase.kind in _SOLD_OUT_PHRASES]
    label = _AFTER_NAME.sub("", text[: stock[0].start]) if stock else text
    is_sold_out = (
        bool(stock)
        # The button of the variant that is on show is often disabled for that reason alone.
        or ("disabled" in marks and (is_field or not is_chosen))
        or not marks.isdisjoint(("sold_out", "struck"))
        or "false" in (attributes.get("data-available"), attributes.get("data-in-stock"))
        or attributes.get("data-stock") == "0"
    )
    return VariantChoice(value or label, label or value or "", is_chosen, is_sold_out, holder, attribute_offer(control))


def _with_prices(page: Page, control: VariantControl) -> VariantControl:
    """Reads the price in each choice's words. Unless most choices have one, the amounts are surcharges."""
    choices = control.choices
    if _shows_money(page, [choice.node for choice in choices[:3]]):
        choices = tuple(_with_shown_price(page, choice) for choice in choices)
    if any(choice.price is None and not choice.is_sold_out for choice in choices):
        choices = tuple(replace(choice, price=None) for choice in choices)
    return replace(control, choices=choices)


def _shows_money(page: Page, nodes: list[LexborNode]) -> bool:
    text = Page(page.document, [text for node in nodes for text in text_in(node)])
    return shows_money(text, range(len(text.runs)))


def _with_shown_price(page: Page, choice: VariantChoice) -> VariantChoice:
    text = Page(page.document, text_in(choice.node))
    amounts = find_amounts(text, range(len(text.runs)), 4, range(0))
    if not amounts:
        return choice
    name = _AFTER_NAME.sub("", squeeze(text.text[: amounts[0].start]))
    label = name if name and len(name) < len(choice.label) else choice.label
    price = _plain_price(text, amounts)
    return replace(
        choice,
        label=label,
        value=label if choice.value == choice.label else choice.value,
        price=Offer(Source.TEXT, "", (price.amount,), node=choice.node) if price else None,
    )


def _plain_price(text: Page, amounts: list[ShownAmount]) -> ShownAmount | None:
    """The first amount that is neither struck out nor labelled as something else. "Pack of 6" is a variant's name."""
    labels = label_amounts(text, amounts, range(0))
    plain = (shown for shown in amounts if labels[shown] <= _PLAIN_LABELS | {Label.BULK})
    return next((shown for shown in plain if shown.box.marks_nearby(4).isdisjoint(("struck", "former"))), None)


def group_members(layout: Layout) -> tuple[Offer, ...]:
    """The rows of a grouped product, each of which has its own price and is bought by itself."""
    page = layout.page
    members = []
    for row in page.document.tree.css(",".join(table("platforms")["group_rows"]))[:_MAX_CHOICES]:
        text = Page(page.document, text_in(row))
        price = _plain_price(text, find_amounts(text, range(len(text.runs)), 4, range(0)))
        named = row.css_first('[class*="__label"], .product-item-name') or row
        link = named.css_first("a[href]")
        is_sold_out = "sold_out" in page.box_of(row).marks or not _SOLD_OUT_PHRASES.isdisjoint(text.phrases)
        if price:
            members.append(
                Offer(
                    Source.TEXT,
                    "",
                    (price.amount,),
                    availability=Availability.OUT_OF_STOCK if is_sold_out else Availability.IN_STOCK,
                    name=squeeze(named.text()[:200]),
                    url=link.attrs.get("href") if link else None,
                    node=price.box.node,
                )
            )
    return tuple(members)
