"""What the URL asks for, and what the page's form has chosen."""

from dataclasses import dataclass
from functools import cached_property

from pricewire.extract.candidates.products import Offer
from pricewire.extract.parse.document import Document, squeeze
from pricewire.extract.parse.layout import Layout
from pricewire.extract.variants.controls import VariantChoice, VariantControl, find_controls, group_members
from pricewire.extract.variants.matching import Parameters, slug, url_parameters
from pricewire.extract.vocabulary import table

_CHOSEN = 'option[selected],[aria-checked="true"],[aria-pressed="true"],[aria-selected="true"]'
_ID_FIELDS = ("id", "variant", "variant_id", "variantId", "variation_id")


@dataclass(frozen=True)
class VariantForm:
    layout: Layout
    asked: Parameters
    """The parameters of the page's URL."""
    asked_values: frozenset[str]
    """The URL's fragment, if that is a bare word."""
    controls: tuple[VariantControl, ...]
    group: tuple[Offer, ...]
    """The members of a grouped product."""

    @cached_property
    def names(self) -> set[str]:
        return {slug(control.name) for control in self.controls}

    @cached_property
    def chosen(self) -> Parameters:
        choices = ((control.name or "variant", control.chosen) for control in self.controls)
        return {slug(name): _spellings(choice) for name, choice in choices if choice}

    @cached_property
    def chosen_values(self) -> set[str]:
        """The values of whatever is selected or ticked on the page, and the variant's id in the buy form."""
        document = self.layout.page.document
        chosen: list[str | None] = []
        for node in document.tree.css(_CHOSEN)[:100]:
            chosen += [node.attrs.get("value"), node.attrs.get("data-value"), squeeze(node.text()[:200])]
        for node in document.inputs:
            attributes = node.attrs
            if "checked" in attributes or (attributes.get("name") in _ID_FIELDS and attributes.get("type") != "radio"):
                chosen.append(attributes.get("value"))
        return {slug(value) for value in chosen if value}

    @property
    def obeys_url(self) -> bool:
        """Whether the form has chosen what the URL asks for."""
        if shared := self.asked.keys() & self.names:
            return all(not set(self.chosen.get(name, ())).isdisjoint(self.asked[name]) for name in shared)
        return any(not self.chosen_values.isdisjoint(values) for values in self.asked.values())

    @property
    def is_open(self) -> bool:
        """Whether some control has no choice, in the form or in the URL."""
        return any(not control.chosen and not self._asked_for(control) for control in self.controls)

    @property
    def asks_to_choose(self) -> bool:
        return any(control.asks_to_choose for control in self.controls)

    @property
    def asks_for_sold_out(self) -> bool:
        return any((choice := self._asked_for(control)) and choice.is_sold_out for control in self.controls)

    @property
    def has_variant_prices_by_script(self) -> bool:
        """WooCommerce always shows the range, and a script adds the chosen variant's price."""
        return any(control.name.startswith("attribute_") for control in self.controls)

    @property
    def says_no_match(self) -> bool:
        layout = self.layout
        selector = ",".join(table("platforms")["no_such_variant"])
        notices = layout.page.document.tree.css(selector) if self.asked and self.obeys_url else []
        return any("hidden" not in layout.context(layout.page.box_of(node)) for node in notices)

    def _asked_for(self, control: VariantControl) -> VariantChoice | None:
        values = self.asked.get(slug(control.name or "variant"), ())
        return next((choice for choice in control.choices if not _spellings(choice).isdisjoint(values)), None)


def read_form(layout: Layout, *, follows_url: bool) -> VariantForm:
    """`follows_url` is false after a rule's steps, which may have chosen another variant than the URL's."""
    document = layout.page.document
    asked = url_parameters(document.url or "") if follows_url else {}
    group = group_members(layout) if _may_be_grouped(document) else ()
    fragment = document.address.fragment if follows_url and "=" not in document.address.fragment else ""
    controls = tuple(find_controls(layout, set(asked)))
    return VariantForm(layout, asked, frozenset([slug(fragment)] if fragment else []), controls, group)


def _may_be_grouped(document: Document) -> bool:
    return b"grouped" in document.html


def _spellings(choice: VariantChoice) -> set[str]:
    return {slug(choice.value), slug(choice.label)}
