"""Tells the product's own part of a page from menus, carousels and lists."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from pricewire.extract.parse.amounts import shows_money
from pricewire.extract.parse.boxes import NO_MARKS, Box, Marks, name_marks
from pricewire.extract.parse.page import Page
from pricewire.extract.parse.title import find_titles, head_names
from pricewire.extract.vocabulary import letters, vocabulary

_BUYING_NAME = re.compile("cart|bag|basket|buy", re.I)
_MAKER_LINK = re.compile(
    r"/(?:brands?|vendors?|manufacturers?|marken?|marques?|marcas?|sellers?|designers?)\b[/?]?[^/]*/?$"
)
_MAX_CARD_LENGTH = 450
_FAR_FROM_PRODUCT = frozenset({"related", "chrome"})


class Button(NamedTuple):
    box: Box
    run: int
    disabled: bool


class Layout:
    def __init__(self, page: Page, declared_names: list[str]) -> None:
        self.page = page
        self.names = head_names(page)
        self.titles = find_titles(page, self.names + declared_names)
        self.title_box = self.titles[0][0] if self.titles else None
        self.title_runs = self.titles[0][1] if self.titles else range(0)
        self.title = " ".join(page.runs[run] for run in self.title_runs[:12] if not self._is_aside(run)) or None
        self.names += filter(None, [self.title])
        self._spine = set(self.title_box.lineage(10**6)) if self.title_box else set()
        self._main = next((box for box in self._spine if box.tag == "main"), None)
        self._cards: dict[Box, bool] = {}

    def _is_aside(self, run: int) -> bool:
        box = self.page.box(run)
        return box is not self.title_box and run != self.title_runs[-1] and "hidden" in box.marks

    def context(self, box: Box) -> Marks:
        """The marks of an element and of its ancestors. Ancestors that also hold the title are left out, as they say
        nothing.
        """
        chain = []
        outer: Box | None = box
        while outer and outer.context is None and outer.depth > 1 and outer not in self._spine:
            chain.append(outer)
            outer = outer.parent
        marks = (outer and outer.context) or NO_MARKS
        for inner in reversed(chain):
            marks = inner.context = marks | inner.marks if inner.marks else marks
        return marks

    def distance(self, run: int) -> int:
        """Runs from the nearest showing of the title; negative before it."""
        gaps = [run - runs[-1] if run > runs[-1] else min(0, run - runs[0]) for _, runs in self.titles[:3]]
        if len(gaps) == 1:
            return gaps[0]
        return min(gaps, key=lambda gap: gap if gap >= 0 else -3 * gap, default=run)

    def is_elsewhere(self, box: Box, run: int | None) -> bool:
        """Whether something belongs to another product, or to the shop at large."""
        return (
            not self.context(box).isdisjoint(_FAR_FROM_PRODUCT)
            or self.is_outside_main(box)
            or self.in_card(box)
            or (run is not None and self.under_related(box, run))
        )

    def is_outside_main(self, box: Box) -> bool:
        return self._main is not None and not box.within(self._main) and "main" not in self.context(box)

    def heading_among(self, runs: range, apart_from: Box) -> int | None:
        """The first of these runs that is a heading in words, and does not hold the given element."""
        for run in runs:
            box = self.page.box(run)
            if "heading" in box.marks and not apart_from.within(box) and not any(map(str.isdigit, self.page.runs[run])):
                return run
        return None

    def in_card(self, box: Box) -> bool:
        """Whether an element is in a small block that is headed by a link to another page."""
        if self.page.document.leads_away(box.link):
            return True
        passed: list[Box] = []
        found = False
        outer: Box | None = box
        while outer and outer.depth > 1 and outer not in self._spine and len(passed) < 9:
            if outer in self._cards:
                found = self._cards[outer]
                break
            passed.append(outer)
            if runs := self.page.extent(outer):
                if (
                    len(runs) > 40
                    or self.page.length(runs) > _MAX_CARD_LENGTH
                    or any(title.start in runs for _, title in self.titles)
                ):
                    break
                if found := len(runs) > 1 and self._is_card(outer, runs):
                    break
            outer = outer.parent
        self._cards.update(dict.fromkeys(passed, found))
        return found

    def _is_card(self, box: Box, runs: range) -> bool:
        page = self.page
        opening = runs.start + ("heading" in page.box(runs.start).marks and not page.box(runs.start).link)
        for run in runs[:12]:
            inner = page.box(run)
            if inner.link and _MAKER_LINK.search(inner.link):
                opening += run == opening
                continue
            if (
                inner.link
                and len(page.runs[run].encode()) > 5
                and any(map(str.isalpha, page.runs[run]))
                and "button" not in inner.marks_nearby(3)
                and page.document.leads_away(inner.link)
            ):
                is_named = not inner.marks_nearby(2).isdisjoint(("heading", "title"))
                if (
                    is_named
                    or (run == opening and not shows_money(page, range(run, run + 1)))
                    or self._is_pictured(box, inner.link)
                ):
                    return True
        return "list" in self.context(box) and self._is_pictured(box, None)

    def _is_pictured(self, box: Box, link: str | None) -> bool:
        links = (self.page.box_of(image).link for image in box.node.css("a img")[:3])
        return any(other == link if link else self.page.document.leads_away(other) for other in links)

    @cached_property
    def _related_runs(self) -> list[int]:
        page = self.page
        runs = dict.fromkeys(page.run_at(phrase.start) for phrase in page.phrases.get("related", []))
        return [run for run in runs if len(page.runs[run]) < 70 and run not in self.title_runs]

    def _is_heading(self, run: int) -> bool:
        box = self.page.box(run)
        names = (box.node.attrs.get("class") or "").lower()
        is_styled = "heading" in box.marks_nearby(2) or "title" in names or "head" in names
        return is_styled and not box.link

    def under_related(self, box: Box, run: int) -> bool:
        """Whether an element is in the section that a heading such as "You may also like" opens."""
        index = bisect_right(self._related_runs, run)
        heading = next(filter(self._is_heading, reversed(self._related_runs[max(0, index - 4) : index])), None)
        if heading is None or heading < self.title_runs.start <= run:
            return False
        common = self.page.box(heading).meet(box)
        if self.title_box and common not in self._spine:
            return True
        heading_box = self.page.box(heading)
        return self.title_runs.start < heading and heading_box.depth - common.depth <= 1 and run - heading < 60

    def is_own(self, box: Box, run: int) -> bool:
        context = self.context(box)
        # Some shops keep the buy box in a sidebar.
        is_aside = (
            "aside" in context
            and self._main is None
            and not any("aside" in self.context(button.box) for button in self.own_buttons)
        )
        return "hidden" not in context and not is_aside and not self.is_elsewhere(box, run)

    @cached_property
    def buttons(self) -> list[Button]:
        """The buy buttons, of whichever product, nearest to the title first."""
        page = self.page
        found: dict[Box, int] = {}
        phrases = [
            (page.run_at(phrase.start), phrase) for kind in ("buy", "preorder") for phrase in page.phrases.get(kind, [])
        ]
        for run, phrase in sorted(phrases, key=lambda entry: self.remoteness(entry[0]))[:10]:
            spare = len(page.runs[run]) - (phrase.end - phrase.start)
            if spare <= 24 and run not in self.title_runs:
                control = next((box for box in page.box(run).lineage(4) if _is_control(box)), None)
                is_brief = " " not in page.words[phrase.start : phrase.end] and page.words[phrase.start] < "\u0e00"
                if control and not (is_brief and control.tag == "a" and "button" not in control.marks and spare):
                    found.setdefault(control, run)
                elif not is_brief and spare < 4:
                    found.setdefault(page.box(run), run)
        for node in page.document.inputs[:300]:
            attributes = node.attrs
            if (attributes.get("type") or "").lower() in ("submit", "image", "button"):
                label = " ".join(attributes.get(name) or "" for name in ("value", "alt", "title", "name"))
                is_buy = (
                    "buy" in vocabulary("phrases").kinds(label)
                    or "buy" in name_marks(label.replace(" ", "-")) | page.box_of(node).marks
                )
                if is_buy and (place := page.run_of(node)) is not None:
                    found.setdefault(page.box_of(node), place)
        for node in () if found else page.document.tree.tags("button")[:200]:
            # The button may be an icon, or in a language that we lack.
            names = " ".join(filter(None, map(node.attrs.get, ("class", "id", "name"))))
            if _BUYING_NAME.search(names) and "buy" in name_marks(names) and (place := page.run_of(node)) is not None:
                found[page.box_of(node)] = place
        found = found or self._dead_button()
        buttons = [Button(box, run, "disabled" in box.marks) for box, run in found.items()]
        return sorted(buttons, key=lambda button: self.remoteness(button.run))

    def _dead_button(self) -> dict[Box, int]:
        """Whatever it says, a disabled button that closely follows the name and the price is the one to buy with."""
        page, start = self.page, self.title_runs.stop
        for node in page.document.tree.css("button[disabled]")[:10] if self.title_box else ():
            run = page.run_of(node) or 0
            if start < run <= start + 4 and letters(node.text()[:50]) > 3 and shows_money(page, range(start, run)):
                return {page.box_of(node): run}
        return {}

    @cached_property
    def tick_boxes(self) -> dict[Box, dict[str, str | None]]:
        """The attributes of each tick box and radio button, by the elements that hold it."""
        holders = {}
        for node in self.page.document.inputs[:300]:
            if node.attrs.get("type") in ("checkbox", "radio"):
                box = self.page.box_of(node)
                for outer in box.lineage(3)[1:]:
                    holders[outer] = node.attributes
                    if outer.tag == "label":
                        break
        return holders

    def remoteness(self, run: int) -> int:
        distance = self.distance(run)
        return distance if distance >= 0 else -2 * distance

    @cached_property
    def own_buttons(self) -> list[Button]:
        """The buttons that buy the page's product."""
        return list(islice(filter(self._buys_this, self.buttons[:6]), 2))

    @cached_property
    def can_buy(self) -> bool:
        return any(not button.disabled for button in self.own_buttons)

    def _buys_this(self, button: Button) -> bool:
        if self.title_box and self.remoteness(button.run) > 300:
            return False
        # A buy button may well be a link, so only what is around it can make it another product's.
        outer = next((box.parent for box in button.box.lineage(4) if box.tag == "a"), None) or button.box
        context = self.context(button.box)
        if "hidden" in context or "related" in context or self.under_related(button.box, button.run):
            return False
        return not self.is_outside_main(button.box) and not self.in_card(outer)


def _is_control(box: Box) -> bool:
    return box.tag == "a" or not box.marks.isdisjoint(("button", "buy")) or box.node.attrs.get("role") == "button"
