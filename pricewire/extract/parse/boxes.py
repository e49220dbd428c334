"""Elements, and what their tags, names and styles say of them."""

import re
from functools import cache, lru_cache

from selectolax.lexbor import LexborNode

from pricewire.extract.vocabulary import table, vocabulary, words

Marks = frozenset[str]
"""Kinds from data/names.toml, and "hidden", "bold", "heading", "known_price", "known_title", "chosen_variant"."""

NO_MARKS: Marks = frozenset()
INLINE = frozenset(
    words(
        "a abbr b bdi bdo big cite code data del em font i ins label mark nobr output s small span strike strong sub "
        "sup time u var"
    )
)
_TAG_MARKS = {
    tag: frozenset(marks.split())
    for marks, tags in {
        "struck": "del s strike",
        "current": "ins big",
        "bold": "b strong",
        "bold heading": "h1 h2 h3 h4 h5 h6",
        "small": "small sub",
        "cents": "sup",
        "chrome": "header footer nav",
        "aside": "aside",
        "overlay": "dialog",
        "hidden": "noscript",
        "option": "option select",
        "button": "button",
    }.items()
    for tag in tags.split()
}
_FLAG_MARKS = {
    "hidden": "hidden",
    "data-pw-hidden": "hidden",
    "data-pw-struck": "struck",
    "data-pw-written": "written",
    "disabled": "disabled",
    "selected": "selected",
}
_NAMING = frozenset(
    words("class id itemprop data-testid data-test data-test-id data-qa data-automation-id data-price-type data-hook")
)
_HIDING = frozenset(words("hidden hide d-none is-hidden u-hidden ng-hide aok-hidden a-hidden display-none invisible"))
_SHOWN_ON_WIDE_SCREENS = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|inline|grid|table)")
_WORD = re.compile(r"[A-Z]*[a-z0-9]+|[A-Z]+")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_FONT_SIZE = re.compile(r"font-size\s*:\s*(\d{1,3}(?:\.\d+)?)(px|pt|r?em)")


class Box:
    """An element. Boxes are made on demand, so most of a page's elements never get one."""

    __slots__ = ("_marks", "block", "context", "depth", "extent", "link", "node", "parent", "tag")

    def __init__(self, node: LexborNode, parent: "Box | None") -> None:
        self.node = node
        self.parent = parent
        self.tag = tag = node.tag or ""
        self.depth: int = parent.depth + 1 if parent else 0
        self.block: tuple[str, int] = parent.block if parent and tag in INLINE else (tag, node.mem_id)
        """The tag and id of the nearest element that starts a line. Holding that element itself would make a reference
        cycle.
        """
        self.link: str | None = node.attrs.get("href") if tag == "a" else parent.link if parent else None
        self.extent: range | None = None
        self.context: Marks | None = None
        self._marks: Marks | None = None

    @property
    def marks(self) -> Marks:
        if self._marks is None:
            self._marks = _element_marks(self.tag, self.node.attributes)
        return self._marks

    def within(self, other: "Box") -> bool:
        box = self
        while box.depth > other.depth and box.parent:
            box = box.parent
        return box is other

    def meet(self, other: "Box") -> "Box":
        """The smallest element that holds both."""
        one = self
        while one is not other:
            if one.depth < other.depth:
                one, other = other, one
            if one.parent is None:
                break
            one = one.parent
        return one

    def lineage(self, limit: int) -> list["Box"]:
        """This box and its ancestors, innermost first."""
        boxes = [self]
        while len(boxes) < limit and (parent := boxes[-1].parent):
            boxes.append(parent)
        return boxes

    def marks_nearby(self, levels: int) -> Marks:
        marks, box = self.marks, self.parent
        while box and (levels := levels - 1) > 0:
            marks, box = marks | box.marks, box.parent
        return marks


def _element_marks(tag: str, attributes: dict[str, str | None]) -> Marks:
    marks = _TAG_MARKS.get(tag) or (name_marks(tag) if "-" in tag else NO_MARKS)
    for name, value in attributes.items():
        if name in _NAMING:
            if value and (named := name_marks(value)):
                marks = marks | named if marks else named
        elif name in _FLAG_MARKS:
            marks |= {_FLAG_MARKS[name]}
        elif name == "style" and value:
            marks |= _style_marks(value)
        elif name == "aria-disabled" and value == "true":
            marks |= {"disabled"}
    return marks


def name_marks(names: str) -> Marks:
    return _short_names_marks(names[:300])


@lru_cache(maxsize=10_000)
def _short_names_marks(names: str) -> Marks:
    marks = NO_MARKS.union(*map(_one_name_marks, names.split()))
    return marks - {"hidden"} if "hidden" in marks and _SHOWN_ON_WIDE_SCREENS.search(names) else marks


@lru_cache(maxsize=10_000)
def _one_name_marks(name: str) -> Marks:
    if name in _exact_names():
        return _exact_names()[name]
    if ":" in name:
        return NO_MARKS  # A utility class for some state or screen, as in "disabled:opacity-50".
    marks = vocabulary("names").every_kind(" ".join(_WORD.findall(name)).lower())
    # A class such as "has-sidebar" does not make its element a sidebar.
    return marks - {"related", "aside", "prose"} if name.startswith(("has-", "with-", "no-")) else marks


@cache
def _exact_names() -> dict[str, Marks]:
    names = dict.fromkeys([*_HIDING, *table("platforms")["hidden"]], frozenset({"hidden"}))
    for role in ("price", "title"):
        names |= dict.fromkeys(table("platforms")[role], frozenset({role, f"known_{role}"}))
    return names | dict.fromkeys(table("platforms")["chosen_variant"], frozenset({"chosen_variant"}))


def _style_marks(style: str) -> Marks:
    marks = set()
    if _HIDING_STYLE.search(style):
        marks.add("hidden")
    if "line-through" in style:
        marks.add("struck")
    if (size := _FONT_SIZE.search(style)) and float(size[1]) >= {"px": 18, "pt": 14}.get(size[2], 1.2):
        marks.add("current")
    return frozenset(marks)
