"""A parsed page: its metadata, its scripts, and its text as a numbered sequence of runs."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate, islice
from urllib.parse import SplitResult, urljoin, urlsplit

from selectolax.lexbor import LexborNode, SelectolaxError

from pricewire.core.money import plain_digits
from pricewire.extract.boxes import Box
from pricewire.extract.markup import parse_html, styled
from pricewire.extract.vocabulary import Phrase, fold, vocabulary

_UNSEEN = ["script", "style", "svg", "template", "iframe", "textarea", "title"]
_MOST_STYLE_RULES = 30
_LONGEST_WALK = 2000


class Page:
    """A run is one text node. Runs are numbered in document order, and nearness is counted in them."""

    def __init__(self, html: bytes, url: str | None, locale: str | None = None) -> None:
        self.html = html
        """In UTF-8."""
        self.locale = locale
        """The locale that a rule asks for."""
        self.is_json = html[:200].lstrip()[:1] in (b"{", b"[") and html[-200:].rstrip()[-1:] in (b"}", b"]")
        self.tree = parse_html(b"" if self.is_json else html)
        self.meta: dict[str, str] = {}
        self.scripts: list[tuple[str, LexborNode]] = []
        self.title = ""
        self.headings: list[LexborNode] = []
        self.inputs: list[LexborNode] = []
        self._boxes: dict[int, Box] = {}
        self._lines: dict[int, range] = {}
        sheets = self._read_elements()
        self.url = url or self.meta.get("canonical") or self.meta.get("og:url")
        self.address = split_url(self.url or "")
        self.language = (locale or self._declared_language()).replace("_", "-").lower()
        self.is_rendered = bool(self.tree.root and "data-pw-rendered" in self.tree.root.attrs)
        self.tree.strip_tags(_UNSEEN)
        self.marked_up = self.tree.css(":is([itemtype],[itemprop],[typeof])")
        self._apply_styles(sheets)
        self._read_text()

    def _read_elements(self) -> list[str]:
        sheets = []
        for node in self.tree.css('meta,script,style,title,h1,input,link[rel="canonical"]'):
            match node.tag:
                case "meta":
                    attributes = node.attributes
                    name = attributes.get("property") or attributes.get("name") or attributes.get("http-equiv")
                    if name and (content := attributes.get("content")):
                        self.meta.setdefault(name.lower(), content.strip())
                case "script":
                    self.scripts.append((node.text(), node))
                case "style":
                    sheets.append(node.text())
                case "title":
                    self.title = self.title or squeeze(node.text())
                case "h1":
                    self.headings.append(node)
                case "input":
                    self.inputs.append(node)
                case _:
                    self.meta.setdefault("canonical", node.attrs.get("href") or "")
        return sheets

    def _declared_language(self) -> str:
        root = self.tree.root.attributes if self.tree.root else {}
        given = (root.get("lang"), root.get("xml:lang"), self.meta.get("og:locale"), self.meta.get("content-language"))
        names = [name.strip() for name in given if name]
        return next((name for name in names if len(name) > 2 and name[:2] == names[0][:2]), names[0] if names else "")

    def _apply_styles(self, sheets: list[str]) -> None:
        for selector, mark in islice((rule for sheet in sheets for rule in styled(sheet)), _MOST_STYLE_RULES):
            try:
                nodes = self.tree.css(selector)
            except SelectolaxError:
                continue
            for node in nodes:
                node.attrs[f"data-pw-{mark}"] = ""

    def _read_text(self) -> None:
        body = self.tree.body
        nodes = (
            [node for node in body.traverse(include_text=True, skip_empty=True) if node.is_text_node] if body else []
        )
        # The parser drops NUL from text, so it can stand between the runs while they are cleaned in one go.
        joined = plain_digits("\0".join([node.text_content or "" for node in nodes]))
        texts = squeeze(joined).replace(" \0", "\0").replace("\0 ", "\0").split("\0")
        self._nodes = [node for node, text in zip(nodes, texts, strict=False) if text]
        self.runs = [text for text in texts if text][: len(self._nodes)]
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

    def run_of(self, node: LexborNode) -> int:
        """The first run in an element, or else after it."""
        run = self._nearest_run(node, "first_child", "next")
        return max(0, len(self.runs) - 1) if run is None else run

    def extent(self, box: Box) -> range:
        """The runs in an element."""
        if box.extent is None:
            first, last = (
                self._nearest_run(box.node, "first_child", "next"),
                self._nearest_run(box.node, "last_child", "prev"),
            )
            box.extent = range(0) if first is None or last is None else range(first, last + 1)
        return box.extent

    def _nearest_run(self, start: LexborNode, down: str, along: str) -> int | None:
        numbers = self._run_numbers
        node: LexborNode | None = start
        for _ in range(_LONGEST_WALK):
            if node is None or (run := numbers.get(node.mem_id)) is not None:
                return None if node is None else run
            following = getattr(node, down)
            while following is None and node is not None:
                following = getattr(node, along)
                node = node.parent if following is None else node
            node = following
        return None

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

    def absolute(self, link: str) -> str | None:
        """A link of this page as a web address. Other schemes, such as javascript:, give None."""
        try:
            url = urljoin(self.url or "", link.strip())
        except ValueError:
            return None
        return url if url.lower().startswith(("http://", "https://")) else None

    def leads_away(self, link: str | None) -> bool:
        """Whether a link goes to another page, and not to a part or variant of this one."""
        if not link or link.startswith(("#", "?", "javascript:", "mailto:", "tel:")):
            return False
        path = link.partition("#")[0].partition("?")[0].rstrip("/")
        own = self.address.path.rstrip("/")
        if not own or not path.endswith(own):
            return True
        return "." in own[-6:] and "?" in link and link.partition("?")[2].partition("#")[0] != self.address.query


def split_url(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:
        return urlsplit("")


def squeeze(text: str) -> str:
    return " ".join(text.split())
