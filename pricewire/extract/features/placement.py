"""Signals from where an amount stands in the page."""

from collections import Counter, defaultdict
from decimal import Decimal
from math import log2

from pricewire.extract.features.standing import CONDITIONAL, is_plain
from pricewire.extract.features.weights import Signals
from pricewire.extract.features.wording import FEW_LETTERS, unknown_words
from pricewire.extract.parse.amounts import Shown
from pricewire.extract.parse.layout import Layout

_BY_CONTEXT = {
    "struck": "struck",
    "hidden": "hidden",
    "written": "written",
    "related": "in_related",
    "list": "in_list",
    "chrome": "in_chrome",
    "aside": "in_sidebar",
    "overlay": "in_overlay",
    "prose": "in_prose",
    "main": "named_main",
    "known_price": "known_place",
}
_SENTENCE = 0.8


def placement(layout: Layout, shown: Shown) -> Signals:
    box, run = shown.box, shown.run
    signals = {_BY_CONTEXT[mark]: 1.0 for mark in layout.context(box) if mark in _BY_CONTEXT}
    facts = {
        "text": True,
        "no_sign": shown.sign is None,
        "no_title": layout.title_box is None,
        "in_title": run in layout.title_runs and len(layout.page.runs[run]) > shown.end - shown.start + 3,
        "in_card": layout.in_card(box),
        "in_related": layout.under_related(box, run),
        "outside_main": layout.is_outside_main(box),
    }
    signals.update((name, 1.0) for name, holds in facts.items() if holds)
    if layout.title_box:
        distance, common = layout.distance(run), box.meet(layout.title_box)
        signals["near_title"] = _closeness(abs(distance), 250)
        signals["before_title"] = float(distance < 0)
        if abs(distance) < 200 and common.depth > 1:
            signals["in_title_block"] = _closeness(len(layout.page.extent(common)), 400)
    if layout.own_buttons:
        signals["near_button"] = _closeness(min(abs(button.run - run) for button in layout.own_buttons), 80)
    return signals


def _closeness(gap: int, reach: int) -> float:
    return max(0.0, 1 - log2(1 + gap / 4) / log2(1 + reach / 4))


def section(layout: Layout, shown: Shown, neighbours: list[Shown]) -> Signals:
    """What stands between the title and an amount may have changed the subject."""
    page, start = layout.page, layout.title_runs.stop
    if layout.title_box and shown.run < layout.title_runs.start:
        is_apart = shown.box.meet(layout.title_box).depth <= 1 and layout.distance(shown.run) < 0
        return {"in_banner": float(is_apart and unknown_words(layout, shown, neighbours) >= FEW_LETTERS)}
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
    return {
        "after_link": float(is_linked),
        "after_heading": float(heading is not None),
        "after_sold_out": float(is_new_subject),
    }


def _runs_saying(layout: Layout, *kinds: str) -> list[int]:
    return [layout.page.run_at(phrase.start) for kind in kinds for phrase in layout.page.phrases.get(kind, [])]


def _names_a_substitute(layout: Layout, shown: Shown, sold_out: int, neighbours: list[Shown]) -> bool:
    """Whether an amount follows "sold out" with a name of its own, which is a link or is offered "instead"."""
    page = layout.page
    if layout.can_buy or unknown_words(layout, shown, neighbours) < FEW_LETTERS // 2:
        return False
    lead = range(max(sold_out + 1, page.line(shown.run).start), shown.run)
    return any(page.document.leads_away(page.box(run).link) for run in lead) or any(
        sold_out <= run <= shown.run for run in _runs_saying(layout, "related")
    )


def choice(layout: Layout, shown: Shown) -> Signals:
    """An amount may be the label of an option, a radio button or a tick box."""
    for box in shown.box.lineage(4):
        if box.tag == "option":
            return {"in_chosen_option" if "selected" in box.marks else "in_option": 1.0}
        runs = layout.page.extent(box)
        if len(runs) > 8 or layout.title_runs.start in runs:
            break
        if control := layout.tick_boxes.get(box):
            if control.get("type") == "checkbox":
                return {"beside_checkbox": 1.0}
            return {"in_chosen_option" if "checked" in control else "in_option": 1.0}
    return {}


def mark_lists(evidence: dict[Shown, Signals]) -> None:
    """Different amounts in the same markup, again and again, are the items of a list."""
    alike: dict[object, list[Shown]] = defaultdict(list)
    for shown in evidence if len(evidence) > 2 else ():
        names = ((box.tag, (box.node.attrs.get("class") or "").partition(" ")[0]) for box in shown.box.lineage(3))
        alike[shown.box.depth, *names].append(shown)
    for items in (items for items in alike.values() if len(items) > 2):
        count = min(len({shown.box.lineage(3)[-1] for shown in items}), len({shown.amount for shown in items}) + 1)
        for shown in items if count > 2 else ():
            evidence[shown]["like_others"] = min(1.0, count / 5)


def mark_order(layout: Layout, evidence: dict[Shown, Signals]) -> None:
    """Signals that need all the others: they count only the amounts that are still in the running."""
    unconditional = [shown for shown, signals in evidence.items() if is_plain(signals) and signals["wordy"] < _SENTENCE]
    for shown, signals in evidence.items():
        if not CONDITIONAL.isdisjoint(signals) and all(abs(other.run - shown.run) > 20 for other in unconditional):
            signals["sole_condition"] = 1.0
    plain = [shown for shown, signals in evidence.items() if is_plain(signals)]
    terse = [
        shown for shown in plain if evidence[shown]["wordy"] < _SENTENCE and not evidence[shown].get("proviso")
    ] or plain
    counts = Counter(shown.amount for shown in plain)
    ranks: dict[Decimal, int] = {}
    for shown in sorted(terse, key=lambda shown: layout.remoteness(shown.run)):
        ranks.setdefault(shown.amount, len(ranks))
    for shown in plain:
        evidence[shown] |= {
            "later_amount": min(1.0, ranks.get(shown.amount, 2) / 4),
            "repeated": float(counts[shown.amount] > 1),
            "only_amount": float(len(ranks) == 1 and shown.amount in ranks),
        }
    if first := next((shown for shown in terse if shown.run >= layout.title_runs.start), None):
        evidence[first]["first_after_title"] = 1.0
    for button in layout.own_buttons[:1]:
        if last := next((shown for shown in reversed(terse) if shown.run <= button.run), None):
            evidence[last]["last_before_button"] = 1.0
