"""Features from where an amount stands in the page."""

from collections import defaultdict
from collections.abc import Iterator
from math import log2

from pricewire.extract.features.feature import Feature, Features, FeatureUpdate, present
from pricewire.extract.features.wording import FEW_LETTERS, unknown_words
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.layout import Layout

_BY_CONTEXT = {
    "struck": Feature.STRUCK,
    "hidden": Feature.HIDDEN,
    "written": Feature.WRITTEN,
    "related": Feature.IN_RELATED,
    "list": Feature.IN_LIST,
    "chrome": Feature.IN_CHROME,
    "aside": Feature.IN_SIDEBAR,
    "overlay": Feature.IN_OVERLAY,
    "prose": Feature.IN_PROSE,
    "main": Feature.NAMED_MAIN,
    "known_price": Feature.KNOWN_PLACE,
}


def placement(layout: Layout, shown: ShownAmount) -> Features:
    box, run = shown.box, shown.run
    features: dict[Feature, float] = {
        Feature.TEXT: True,
        Feature.FREE: not shown.amount,
        Feature.NO_SIGN: shown.sign is None and shown.amount > 0,
        Feature.NO_TITLE: layout.title_box is None,
        Feature.IN_TITLE: run in layout.title_runs and len(layout.page.runs[run]) > shown.end - shown.start + 3,
        Feature.IN_CARD: layout.in_card(box),
        Feature.IN_RELATED: layout.under_related(box, run),
        Feature.OUTSIDE_MAIN: layout.is_outside_main(box),
    }
    features |= {_BY_CONTEXT[mark]: 1.0 for mark in layout.context(box) if mark in _BY_CONTEXT}
    if layout.title_box:
        distance, common = layout.distance(run), box.meet(layout.title_box)
        features[Feature.NEAR_TITLE] = _closeness(abs(distance), 250)
        features[Feature.BEFORE_TITLE] = distance < 0
        if abs(distance) < 200 and common.depth > 1:
            features[Feature.IN_TITLE_BLOCK] = _closeness(len(layout.page.extent(common)), 400)
    if layout.own_buttons:
        features[Feature.NEAR_BUTTON] = _closeness(min(abs(button.run - run) for button in layout.own_buttons), 80)
    return present(features)


def _closeness(gap: int, reach: int) -> float:
    return max(0.0, 1 - log2(1 + gap / 4) / log2(1 + reach / 4))


def section(layout: Layout, shown: ShownAmount, neighbours: list[ShownAmount]) -> Features:
    """What stands between the title and an amount may have changed the subject."""
    page, start = layout.page, layout.title_runs.stop
    if layout.title_box and shown.run < layout.title_runs.start:
        is_apart = shown.box.meet(layout.title_box).depth <= 1 and layout.distance(shown.run) < 0
        return present({Feature.IN_BANNER: is_apart and unknown_words(layout, shown, neighbours) >= FEW_LETTERS})
    if not start < shown.run < start + 40:
        return {}
    previous = page.box(shown.run - 1)
    is_linked = page.document.leads_away(previous.link) and previous.meet(shown.box).depth >= shown.box.depth - 1
    # A heading just below the title is its subtitle.
    heading = layout.heading_among(range(max(start + 1, shown.run - 12), shown.run), shown.box)
    said = (run for run in _runs_saying(layout, "out_of_stock", "discontinued") if start <= run < shown.run)
    sold_out = min(said, default=None)
    is_new_subject = sold_out is not None and (
        (heading is not None and sold_out < heading) or _names_a_substitute(layout, shown, sold_out, neighbours)
    )
    return present(
        {
            Feature.AFTER_LINK: is_linked,
            Feature.AFTER_HEADING: heading is not None,
            Feature.AFTER_SOLD_OUT: is_new_subject,
        }
    )


def _runs_saying(layout: Layout, *kinds: str) -> list[int]:
    return [layout.page.run_at(phrase.start) for kind in kinds for phrase in layout.page.phrases.get(kind, [])]


def _names_a_substitute(layout: Layout, shown: ShownAmount, sold_out: int, neighbours: list[ShownAmount]) -> bool:
    """Whether an amount follows "sold out" with a name of its own, which is a link or is offered "instead"."""
    page = layout.page
    if layout.can_buy or unknown_words(layout, shown, neighbours) < FEW_LETTERS // 2:
        return False
    lead = range(max(sold_out + 1, page.line(shown.run).start), shown.run)
    return any(page.document.leads_away(page.box(run).link) for run in lead) or any(
        sold_out <= run <= shown.run for run in _runs_saying(layout, "related")
    )


def choice(layout: Layout, shown: ShownAmount) -> Features:
    """An amount may be the label of an option, a radio button or a tick box."""
    for box in shown.box.lineage(4):
        if box.tag == "option":
            return {Feature.IN_CHOSEN_OPTION if "selected" in box.marks else Feature.IN_OPTION: 1.0}
        runs = layout.page.extent(box)
        if len(runs) > 8 or layout.title_runs.start in runs:
            break
        if control := layout.tick_boxes.get(box):
            if control.get("type") == "checkbox":
                return {Feature.BESIDE_CHECKBOX: 1.0}
            return {Feature.IN_CHOSEN_OPTION if "checked" in control else Feature.IN_OPTION: 1.0}
    return {}


def repeated_markup(amounts: list[ShownAmount]) -> Iterator[FeatureUpdate]:
    """Different amounts in the same markup, again and again, are the items of a list."""
    alike: dict[object, list[ShownAmount]] = defaultdict(list)
    for shown in amounts if len(amounts) > 2 else ():
        names = ((box.tag, (box.node.attrs.get("class") or "").partition(" ")[0]) for box in shown.box.lineage(3))
        alike[shown.box.depth, *names].append(shown)
    for items in (items for items in alike.values() if len(items) > 2):
        count = min(len({shown.box.lineage(3)[-1] for shown in items}), len({shown.amount for shown in items}) + 1)
        if count > 2:
            yield from (FeatureUpdate(shown, Feature.IN_REPEATED_MARKUP, min(1.0, count / 5)) for shown in items)
