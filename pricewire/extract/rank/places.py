"""Names the place of each candidate, in ways that hold when the price changes and on the shop's other pages."""

import re
from collections import Counter

from pricewire.extract.explanation import Role
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.boxes import Box
from pricewire.extract.parse.page import Page
from pricewire.extract.rank.ranking import RankedAmount

# Names with digits are made for one product or one build, and the others change with the product's state.
_LASTING_NAME = re.compile(r"[A-Za-z][A-Za-z_-]{0,60}")
_PASSING_NAME = re.compile(
    r"^(?:is|has|js|ng|css|sc)-|active|selected|loaded|visible|stock|on-?sale|^(?:first|last|odd|even)$"
)
_INDEX = re.compile(r"\[\d+\](?=\.)")


def _selector(box: Box) -> str:
    """A short CSS selector that this element matches."""
    steps = []
    for outer in box.lineage(3):
        if outer.depth < 1:
            break
        tag = outer.tag if re.fullmatch(r"[a-z][\w-]*", outer.tag) else "*"
        if _lasts(name := outer.node.attrs.get("id") or ""):
            steps.append(f"{tag}#{name}")
            break
        names = [name for name in (outer.node.attrs.get("class") or "").split() if _lasts(name)]
        name = next((name for name in names if "price" in name.lower()), names[0] if names else "")
        role = outer.node.attrs.get("itemprop") or ""
        steps.append(f"{tag}.{name}" if name else f'{tag}[itemprop="{role}"]' if _lasts(role) else tag)
    return " > ".join(reversed(steps)) or "html"


def _lasts(name: str) -> bool:
    return bool(_LASTING_NAME.fullmatch(name)) and not _PASSING_NAME.search(name)


def _exact_selector(page: Page, box: Box) -> str:
    """A CSS selector whose first match on this page is this element."""
    short = _selector(box)
    first = page.document.tree.css_first(short)
    if first is not None and first.mem_id == box.node.mem_id:
        return short
    steps = []
    for outer in box.lineage(box.depth):
        position, sibling = 1, outer.node.prev
        while sibling is not None:
            position, sibling = position + (sibling.tag == outer.tag), sibling.prev
        steps.append(f"{outer.tag}:nth-of-type({position})" if re.fullmatch(r"[a-z][\w-]*", outer.tag) else "*")
    return " > ".join(reversed(steps))


def where(page: Page, ranked_amount: RankedAmount) -> str:
    """A CSS selector or JSON path that leads to the candidate on this page."""
    location = _location(page, ranked_amount)
    return location if isinstance(location, str) else _exact_selector(page, location)


def _location(page: Page, ranked_amount: RankedAmount) -> Box | str:
    origin = ranked_amount.origin
    return (
        origin.box
        if isinstance(origin, ShownAmount)
        else origin.where
        if origin.node is None
        else page.box_of(origin.node)
    )


def _place(page: Page, ranked_amount: RankedAmount) -> str:
    """The source, whether it is the product's own, and the selector or path."""
    location = _location(page, ranked_amount)
    # A product's position in a graph or list differs from page to page.
    path = _INDEX.sub("[*]", location.partition(", ")[0]) if isinstance(location, str) else _selector(location)
    is_other = ranked_amount.role is Role.OTHER_PRODUCT
    return f"{ranked_amount.source}{'-other' if is_other else ''}:{path}"


def candidate_id(page: Page, ranked_amounts: list[RankedAmount], ranked_amount: RankedAmount) -> str:
    """One candidate's id, at less cost than all."""

    def outline(one: RankedAmount) -> tuple[str, str]:
        return one.source, one.origin.box.tag if isinstance(one.origin, ShownAmount) else ""

    earlier = [
        other
        for other in ranked_amounts
        if other.order <= ranked_amount.order and outline(other) == outline(ranked_amount)
    ]
    return candidate_ids(page, earlier)[ranked_amount]


def candidate_ids(page: Page, ranked_amounts: list[RankedAmount]) -> dict[RankedAmount, str]:
    """Candidates in the same place are numbered in the page's order."""
    counts: Counter[str] = Counter()
    ids = {}
    for ranked_amount in sorted(ranked_amounts, key=lambda ranked_amount: ranked_amount.order):
        name = _place(page, ranked_amount)
        counts[name] += 1
        ids[ranked_amount] = name if counts[name] == 1 else f"{name} ({counts[name]})"
    return ids
