"""A parsed page, apart from its text: its address, metadata and scripts."""

from itertools import islice
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urljoin, urlsplit

from selectolax.lexbor import LexborNode

from pricewire.extract.parse.markup import parse_html, styled

_UNSEEN = frozenset({"script", "style", "svg", "iframe", "textarea", "title"})
_MAX_STYLE_RULES = 30
_MAX_FRAMES = 10


class Script(NamedTuple):
    type: str
    node: LexborNode


class Document:
    def __init__(self, html: bytes, url: str | None, locale: str | None = None) -> None:
        self.html = html
        """In UTF-8."""
        self.locale = locale
        """The locale that a rule asks for."""
        self.is_json = html[:200].lstrip()[:1] in (b"{", b"[") and html[-200:].rstrip()[-1:] in (b"}", b"]")
        self.tree = parse_html(b"" if self.is_json else html)
        self._inline_frames()
        self.meta: dict[str, str] = {}
        self.scripts: list[Script] = []
        self.title = ""
        self.headings: list[LexborNode] = []
        self.inputs: list[LexborNode] = []
        sheets = self._read_elements()
        self.url = url or self.meta.get("canonical") or self.meta.get("og:url")
        self.address = split_url(self.url or "")
        self._canonical_path = split_url(self.meta.get("canonical", "")).path.rstrip("/") or "?"
        self.language = (locale or self._declared_language()).replace("_", "-").lower()
        self.is_rendered = bool(self.tree.root and "data-pw-rendered" in self.tree.root.attrs)
        self._apply_styles(sheets)

    def _inline_frames(self) -> None:
        """Put each frame's content in its place, where the page holds it or a render has added it."""
        frames = self.tree.css("iframe:is([srcdoc], [data-pw-frame])") if b"iframe" in self.html else []
        for frame in frames[:_MAX_FRAMES]:
            inner = parse_html((frame.attrs.get("data-pw-frame") or frame.attrs.get("srcdoc") or "").encode())
            holder = parse_html(b"<div></div>").css("div")[0]
            for name in ("class", "id", "style", "hidden", "data-pw-hidden"):
                if name in frame.attrs:
                    holder.attrs[name] = frame.attrs.get(name) or ""
            for node in [
                *inner.css("head script, head style"),
                *(inner.body.iter(include_text=True) if inner.body else ()),
            ]:
                holder.insert_child(node)
            frame.replace_with(holder)

    def _read_elements(self) -> list[str]:
        """Note the elements that matter later, and take those whose text is not shown out of the tree."""
        sheets = []
        for node in self.tree.css("meta,script,style,title,h1,input,link,svg,iframe,textarea"):
            match tag := node.tag:
                case "meta":
                    attributes = node.attributes
                    name = attributes.get("property") or attributes.get("name") or attributes.get("http-equiv")
                    if name and (content := attributes.get("content")):
                        self.meta.setdefault(name.lower(), content.strip())
                case "script":
                    self.scripts.append(Script((node.attrs.get("type") or "").lower(), node))
                case "style":
                    sheets.append(node.text())
                case "title":
                    self.title = self.title or squeeze(node.text())
                case "h1":
                    self.headings.append(node)
                case "input":
                    self.inputs.append(node)
                case "link" if node.attrs.get("rel") == "canonical":
                    self.meta.setdefault("canonical", node.attrs.get("href") or "")
            if tag in _UNSEEN:
                node.decompose(recursive=False)
        return sheets

    def _declared_language(self) -> str:
        root = self.tree.root.attributes if self.tree.root else {}
        given = (root.get("lang"), root.get("xml:lang"), self.meta.get("og:locale"), self.meta.get("content-language"))
        names = [name.strip() for name in given if name]
        return next((name for name in names if len(name) > 2 and name[:2] == names[0][:2]), names[0] if names else "")

    def _apply_styles(self, sheets: list[str]) -> None:
        rules = list(islice((rule for sheet in sheets for rule in styled(sheet)), _MAX_STYLE_RULES))
        for mark in {mark for _, mark in rules}:
            for node in self.tree.css(",".join({selector for selector, other in rules if other == mark})):
                node.attrs[f"data-pw-{mark}"] = ""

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
        if path.lower().endswith((".jpg", ".jpeg", ".png", ".webp", ".gif")) or (
            "?" not in link and path.endswith(self._canonical_path)
        ):
            return False
        own = self.address.path.rstrip("/")
        if not own or not path.endswith(own):
            return True
        return "." in own[-6:] and "?" in link and link.partition("?")[2].partition("#")[0] != self.address.query


def split_url(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:
        return urlsplit("")


def last_segment(url: str) -> str:
    return unquote(split_url(url).path).rstrip("/").rpartition("/")[2].lower()


def squeeze(text: str) -> str:
    return " ".join(text.split())
