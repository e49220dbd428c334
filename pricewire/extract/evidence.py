"""Gathers the signals for and against each amount in the text."""

import re
from collections import Counter
from decimal import Decimal
from math import log2

from pricewire.extract.amounts import Shown
from pricewire.extract.boxes import NO_MARKS, Box, Marks
from pricewire.extract.layout import Layout
from pricewire.extract.weights import Signals

_NAMED = {
    "price": "named_price",
    "current": "named_current",
    "former": "named_former",
    "saving": "named_saving",
    "aside_price": "named_aside",
    "net": "named_net",
    "bold": "bold",
    "small": "small",
}
_PLACED = {
    "hidden": "hidden",
    "written": "written",
    "related": "in_related",
    "list": "in_list",
    "chrome": "in_chrome",
    "overlay": "in_overlay",
    "prose": "in_prose",
    "main": "named_main",
    "known_price": "known_place",
}
# Labels that a real price may carry too, where the shop offers no other.
_CONDITIONS = frozenset({"label_net", "label_unit", "label_used"})
ELSEWHERE = frozenset({"in_card", "in_related", "in_chrome", "hidden"})
FORMER = frozenset({"struck", "named_former_beside", "label_former_beside", "before_discount"})
QUALIFIED = (
    _CONDITIONS
    | FORMER
    | {
        f"label_{kind}"
        for kind in "saving instalment member conditional delivery threshold extra bulk range_end total".split()
    }
    | {"beside_checkbox", "difference", "in_title"}
)
_TAX_RATES = [
    Decimal(rate) / 100 + 1 for rate in "5 5.5 6 7 7.7 8 8.1 9 10 12 15 18 19 20 21 22 23 24 25 25.5 27".split()
]
_CENT = Decimal("0.011")
_BESIDE = 8
_HARMLESS = frozenset({"current", "price", "gross", "from", "former"})
_RATE = re.compile(r"(?<![\d.,])(\d\d?)\s?%")


def text_signals(layout: Layout, amounts: list[Shown]) -> dict[Shown, Signals]:
    evidence = {shown: _placement(layout, shown) for shown in amounts}
    _mark_lists(evidence)
    own = [shown for shown, signals in evidence.items() if "in_card" not in signals and "in_related" not in signals]
    for index, shown in enumerate(own):
        neighbours = [other for other in own[max(0, index - 4) : index + 5] if other.amount != shown.amount]
        _add_appearance(layout, shown, neighbours, evidence[shown])
    for index, shown in enumerate(own):
        near = [other for other in own[max(0, index - 3) : index + 4] if abs(other.run - shown.run) <= _BESIDE]
        is_hidden = "hidden" in evidence[shown]
        _compare(
            shown,
            [other for other in near if other.amount != shown.amount and ("hidden" in evidence[other]) <= is_hidden],
            evidence,
        )
    _add_order(layout, evidence)
    return evidence


def _closeness(gap: int, reach: int) -> float:
    return max(0.0, 1 - log2(1 + gap / 4) / log2(1 + reach / 4))


def _placement(layout: Layout, shown: Shown) -> Signals:
    box, run = shown.box, shown.run
    context = layout.context(box)
    signals = {_PLACED[mark]: 1.0 for mark in context if mark in _PLACED}
    signals["text"] = 1.0
    if "struck" in context:
        signals["struck"] = 1.0
    if run in layout.title_runs:
        signals["in_title"] = 1.0
    if shown.sign is None:
        signals["no_sign"] = 1.0
    if layout.in_card(box):
        signals["in_card"] = 1.0
    if layout.under_related(box, run):
        signals["in_related"] = 1.0
    if layout.title_box is None:
        signals["no_title"] = 1.0
    else:
        distance = layout.distance(run)
        signals["near_title"] = _closeness(abs(distance), 250)
        signals["before_title"] = float(distance < 0)
        if abs(distance) < 200:
            common = box.meet(layout.title_box)
            signals["in_title_block"] = _closeness(len(layout.page.extent(common)), 400) if common.depth > 1 else 0
    if layout.own_buttons:
        signals["near_button"] = _closeness(min(abs(button.run - run) for button in layout.own_buttons), 80)
    return signals


def _shape(box: Box) -> tuple[object, ...]:
    return (
        box.depth,
        *((outer.tag, (outer.attributes.get("class") or "").partition(" ")[0]) for outer in box.lineage(3)),
    )


def _mark_lists(evidence: dict[Shown, Signals]) -> None:
    shapes = {shown: _shape(shown.box) for shown in evidence}
    places: dict[object, set[object]] = {}
    values: dict[object, set[Decimal]] = {}
    for shown, shape in shapes.items():
        places.setdefault(shape, set()).add(shown.box.lineage(3)[-1])
        values.setdefault(shape, set()).add(shown.amount)
    for shown, shape in shapes.items():
        if (count := min(len(places[shape]), len(values[shape]) + 1)) > 2:
            evidence[shown]["like_others"] = min(1.0, count / 5)


def _own_marks(layout: Layout, shown: Shown, neighbours: list[Shown]) -> Marks:
    """The marks of the small elements that hold this amount and no other."""
    shared = max((shown.box.meet(other.box).depth for other in neighbours), default=-1)
    marks = NO_MARKS
    for box in shown.box.lineage(4):
        if box is not shown.box and (box.depth <= shared or len(layout.page.extent(box)) > 10):
            return marks | (box.marks & {"price"})
        marks |= box.marks
    return marks


def _add_appearance(layout: Layout, shown: Shown, neighbours: list[Shown], signals: Signals) -> None:
    page = layout.page
    marks = _own_marks(layout, shown, neighbours)
    signals.update({_NAMED[mark]: 1.0 for mark in marks if mark in _NAMED})
    signals.update({f"label_{label}": 1.0 for label in shown.labels})
    lower = [other for other in neighbours if other.amount < shown.amount and abs(other.run - shown.run) <= _BESIDE]
    if any(
        (other.amount * 10 > shown.amount or "current" in other.box.marks)
        and "hidden" not in layout.context(other.box)
        and other.labels <= _HARMLESS
        for other in lower
    ):
        if "regular" in marks:
            signals["named_regular"] = 1.0
        if "former" in marks:
            signals["named_former_beside"] = 1.0
        if "former" in shown.labels:
            signals["label_former_beside"] = 1.0
    if any(_is_discount(layout, shown, other) for other in lower):
        signals["before_discount"] = 1.0
    line = page.line(shown.run)
    start, end = page.starts[line.start], page.starts[line.stop]
    if shown.end - shown.start + 3 > len(page.runs[shown.run]) and "price" in marks and len(line) > 4:
        start, end = max(start, shown.start - 20), min(end, shown.end + 12)  # A row of separate labels is no sentence.
    around = (
        f"{page.words[max(start, shown.start - 80) : shown.start]} {page.words[shown.end : min(end, shown.end + 80)]}"
    )
    # A character of Chinese, Japanese or Korean says about as much as three letters, and takes three bytes.
    signals["wordy"] = min(1.0, max(0, len("".join(filter(str.isalpha, around)).encode()) - 10) / 50)
    _add_choice(layout, shown, signals)
    _add_section(layout, shown, signals)


def _add_section(layout: Layout, shown: Shown, signals: Signals) -> None:
    """What stands between the title and an amount may have changed the subject."""
    page, start = layout.page, layout.title_runs.stop
    if not start < shown.run < start + 40:
        return
    if (
        page.leads_away(page.box(shown.run - 1).link)
        and page.box(shown.run - 1).meet(shown.box).depth >= shown.box.depth - 1
    ):
        signals["after_link"] = 1.0
    # A heading just below the title is its subtitle.
    for run in range(max(start + 1, shown.run - 12), shown.run):
        if (
            "heading" in page.box(run).marks
            and not shown.box.within(page.box(run))
            and not any(map(str.isdigit, page.runs[run]))
        ):
            signals["after_heading"] = 1.0
            sold_out = (
                page.run_at(phrase.start)
                for kind in ("out_of_stock", "discontinued")
                for phrase in page.phrases.get(kind, [])
            )
            signals["after_sold_out"] = float(any(start <= other < run for other in sold_out))


def _is_discount(layout: Layout, higher: Shown, lower: Shown) -> bool:
    """Whether a percentage beside two amounts is the cut from one to the other."""
    if not lower.labels <= _HARMLESS or "hidden" in layout.context(lower.box):
        return False
    start, end = min(higher.start, lower.start), max(higher.end, lower.end)
    cut = 100 * (1 - lower.amount / higher.amount)
    return any(abs(cut - int(rate)) < 1 for rate in _RATE.findall(layout.page.text, max(0, start - 40), end + 40))


def _add_choice(layout: Layout, shown: Shown, signals: Signals) -> None:
    """An amount may be the label of an option, a radio button or a tick box."""
    for box in shown.box.lineage(4):
        if box.tag == "option":
            signals["in_chosen_option" if "selected" in box.marks else "in_option"] = 1.0
            return
        if len(layout.page.extent(box)) > 8 or layout.title_runs.start in (box.extent or ()):
            return
        if control := layout.tick_boxes.get(box):
            unticked = "beside_checkbox" if control.get("type") == "checkbox" else "in_option"
            signals["in_chosen_option" if "checked" in control and unticked == "in_option" else unticked] = 1.0
            return


def _compare(shown: Shown, near: list[Shown], evidence: dict[Shown, Signals]) -> None:
    """Arithmetic tells savings, pre-tax prices and instalments in any language."""
    signals, amount = evidence[shown], shown.amount
    for other in near:
        is_unqualified = QUALIFIED.isdisjoint(evidence[other])
        rest = [third for third in near if third.amount == abs(other.amount - amount) and third is not other]
        if other.amount < amount:
            if _adds_tax(other.amount, amount) or any(_adds_tax(third.amount, amount) for third in rest):
                continue
            if rest and is_unqualified:
                signals["sum_of_others"] = 1.0
            if amount < other.amount * 4 and abs(other.run - shown.run) <= 3 and is_unqualified:
                signals["higher_of_pair"] = 1.0
            continue
        if any(third.amount > amount and "label_saving" not in evidence[third] for third in rest):
            signals["difference"] = 1.0
        if not FORMER.isdisjoint(evidence[other]):
            signals["beside_struck"] = float(other.amount < amount * 10)
        elif other.amount > amount * 4 and is_unqualified:
            signals["much_lower"] = 1.0
        elif _adds_tax(amount, other.amount):
            signals["net_of_neighbour"] = 1.0
    if not QUALIFIED.isdisjoint(signals):
        signals.pop("beside_struck", None)


def _adds_tax(net: Decimal, gross: Decimal) -> bool:
    return gross < net * _TAX_RATES[-1] + 1 and any(abs(net * rate - gross) <= _CENT for rate in _TAX_RATES)


def is_plain(signals: Signals) -> bool:
    """Whether an amount is shown with the product, and nothing says that it is not the price."""
    if not ELSEWHERE.isdisjoint(signals):
        return False
    return QUALIFIED.isdisjoint(signals) or (
        "sole_condition" in signals and QUALIFIED.intersection(signals) <= _CONDITIONS
    )


def _add_order(layout: Layout, evidence: dict[Shown, Signals]) -> None:
    unconditional = [shown for shown, signals in evidence.items() if is_plain(signals) and signals["wordy"] < 0.8]
    for shown, signals in evidence.items():
        if not _CONDITIONS.isdisjoint(signals) and not any(abs(other.run - shown.run) <= 20 for other in unconditional):
            signals["sole_condition"] = 1.0
    plain = [shown for shown, signals in evidence.items() if is_plain(signals)]
    terse = [shown for shown in plain if evidence[shown]["wordy"] < 0.8] or plain
    counts = Counter(shown.amount for shown in plain)
    ranks = {
        amount: rank
        for rank, amount in enumerate(
            dict.fromkeys(shown.amount for shown in sorted(terse, key=lambda shown: layout.remoteness(shown.run)))
        )
    }
    for shown in plain:
        signals = evidence[shown]
        signals["later_amount"] = min(1.0, ranks.get(shown.amount, 2) / 4)
        signals["repeated"] = float(counts[shown.amount] > 1)
        signals["only_amount"] = float(len(ranks) == 1 and shown.amount in ranks)
    if first := next((shown for shown in terse if shown.run >= layout.title_runs.start), None):
        evidence[first]["first_after_title"] = 1.0
    for button in layout.own_buttons[:1]:
        if last := next((shown for shown in reversed(terse) if shown.run <= button.run), None):
            evidence[last]["last_before_button"] = 1.0
