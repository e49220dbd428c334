"""A page's text as a numbered sequence of runs, and the elements that they are in."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, islice, takewhile

from selectolax.lexbor import LexborNode

from pricewire.core.money import plain_digits
from pricewire.extract.parse.boxes import Box
from pricewire.extract.parse.document import Document, squeeze
from pricewire.extract.vocabulary import Phrase, fold, vocabulary

SMALL_PAGE = 10_000
_FEW_RUNS = 15
_MAX_WALK_LENGTH = 2000
_MAX_BUY_BOX_LENGTH, _MARGIN = 120, 10


class Page:
    """A run is one text node. Runs are numbered in document order, and nearness is counted in them."""

    def __init__(self, document: Document, nodes: list[LexborNode]) -> None:
        """`nodes` are all the document's text nodes, or a stretch of them."""
        self.document = document
        self._boxes: dict[int, Box] = {}
        self._lines: dict[int, range] = {}
        # The parser drops NUL from text, so it can stand between the runs while they are cleaned in one go.
        joined = plain_digits("\0".join([node.text_content or "" for node in nodes]))
        texts = squeeze(joined).replace(" \0", "\0").replace("\0 ", "\0").split("\0")
        self._nodes = [node for node, text in zip(nodes, texts, strict=False) if text]
        self.runs = [text for text in texts if text][: len(self._nodes)]
        self._blank = {node.mem_id for node, text in zip(nodes, texts, strict=False) if not text}
        self._run_boxes: list[Box | None] = [None] * len(self.runs)
        self.starts = [0, *accumulate([len(run) + 1 for run in self.runs])]
        self.text = "\n".join(self.runs)
        self.words = fold(self.text).replace("\n", " ")
        """The text, offset for offset, in the form that vocabularies search."""

    @cached_property
    def phrases(self) -> dict[str, list[Phrase]]:
        """The phrases of data/phrases.toml in the text, by kind."""
        found: dict[str, list[Phrase]] = {}
        for phrase in vocabulary("phrases").find(self.words):
            found.setdefault(phrase.kind, []).append(phrase)
        return found

    @cached_property
    def is_tiny(self) -> bool:
        """Whether the whole page is a few lines, so that there is little to mistake for the product."""
        return len(self.runs) <= _FEW_RUNS and len(self.document.html) <= SMALL_PAGE

    def run_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def box(self, run: int) -> Box:
        """The element that a run is in."""
        box = self._run_boxes[run]
        if box is None:
            node = self._nodes[run]
            box = self._run_boxes[run] = self.box_of(node.parent or node)
        return box

    def box_of(self, node: LexborNode) -> Box:
        box = self._boxes.get(node.mem_id)
        if box:
            return box
        missing = []
        parent = node.parent
        while parent is not None and (box := self._boxes.get(parent.mem_id)) is None and parent.is_element_node:
            missing.append(parent)
            parent = parent.parent
        for ancestor in reversed(missing):
            box = self._boxes[ancestor.mem_id] = Box(ancestor, box)
        box = self._boxes[node.mem_id] = Box(node, box)
        return box

    @cached_property
    def _run_numbers(self) -> dict[int, int]:
        return {node.mem_id: run for run, node in enumerate(self._nodes)}

    @cached_property
    def _edges(self) -> tuple[set[Box], set[Box]]:
        """The elements that hold the first run and the last. They may hold more that this page leaves out."""
        if not self.runs:
            return set(), set()
        return set(self.box(0).lineage(_MAX_WALK_LENGTH)), set(self.box(len(self.runs) - 1).lineage(_MAX_WALK_LENGTH))

    def run_of(self, node: LexborNode) -> int | None:
        """The first run in an element, or else after it. None if that text is not among this page's."""
        return self._nearest_run(node, "first_child", "next")

    def extent(self, box: Box) -> range:
        """The runs in an element."""
        if box.extent is None:
            first = 0 if box in self._edges[0] else self.run_of(box.node)
            last = len(self.runs) - 1 if box in self._edges[1] else self._nearest_run(box.node, "last_child", "prev")
            box.extent = range(0) if first is None or last is None else range(first, last + 1)
        return box.extent

    def _nearest_run(self, start: LexborNode, down: str, along: str) -> int | None:
        for node in _walk(start, down, along):
            if node.is_text_node and not node.is_empty_text_node and node.mem_id not in self._blank:
                return self._run_numbers.get(node.mem_id)
        return len(self.runs) - 1 if along == "next" and self.runs else None

    def length(self, runs: range) -> int:
        return self.starts[runs.stop] - self.starts[runs.start]

    def line(self, run: int) -> range:
        """The runs, up to a dozen each way, that flow with this one."""
        if run not in self._lines:
            first = last = run
            while first > max(0, run - 12) and self._continues(first):
                first -= 1
            while last + 1 < min(len(self.runs), run + 12) and self._continues(last + 1):
                last += 1
            self._lines[run] = range(first, last + 1)
        return self._lines[run]

    def _continues(self, run: int) -> bool:
        """Whether a run is on the same line as the one before."""
        if self.box(run).block is not self.box(run - 1).block:
            return False
        node: LexborNode | None = self._nodes[run]
        for _ in range(6):
            if node is None or node.tag == "br":
                return node is None
            previous = node.prev
            if previous is not None and previous.tag != "br" and not previous.is_empty_text_node:
                break
            node = previous or node.parent
        return True


def all_text(document: Document) -> list[LexborNode]:
    return text_in(document.tree.body) if document.tree.body else []


def text_in(element: LexborNode) -> list[LexborNode]:
    return [node for node in element.traverse(include_text=True, skip_empty=True) if node.is_text_node]


def buy_box_text(heading: LexborNode) -> list[LexborNode]:
    """The text from just before a heading to just after the next buy button or "sold out", if one follows soon."""

    def beyond(down: str, along: str) -> Iterator[LexborNode]:
        nodes = _walk(heading, down, along, enter=False)
        return (node for node in nodes if node.is_text_node and not node.is_empty_text_node)

    nodes, later = text_in(heading), beyond("first_child", "next")
    for _ in range(_MAX_BUY_BOX_LENGTH // _MARGIN):
        nodes += (piece := list(islice(later, _MARGIN)))
        kinds = vocabulary("phrases").kinds(" ".join([(node.text_content or "").strip()[:40] for node in piece]))
        if "buy" in kinds or "out_of_stock" in kinds:
            earlier = list(islice(beyond("last_child", "prev"), _MARGIN))
            notes = takewhile(lambda node: len((node.text_content or "").strip()) < 200, islice(later, _MARGIN))
            return [*reversed(earlier), *nodes, *notes]
    return []


def _walk(start: LexborNode, down: str, along: str, *, enter: bool = True) -> Iterator[LexborNode]:
    """The nodes from this one on, forwards or backwards, for a limited way."""
    node: LexborNode | None = start
    following = getattr(start, down) if enter else None
    for _ in range(_MAX_WALK_LENGTH):
        while following is None and node is not None:
            following = getattr(node, along)
            node = node.parent if following is None else node
        if following is None:
            return
        yield following
        node, following = following, getattr(following, down)
