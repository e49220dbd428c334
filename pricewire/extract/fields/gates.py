"""Recognises what a shop shows in place of a product for the time being: gates, waiting rooms and outages.

These functions are for pages that offer nothing. A gate that only covers a product's page is no obstacle to reading it.
"""

import re
from collections import Counter
from typing import NamedTuple

from pricewire.core.reading import Gate
from pricewire.extract.parse.document import Document, split_url, squeeze
from pricewire.extract.parse.layout import Layout
from pricewire.extract.vocabulary import Phrase, fold, vocabulary

# In characters of text. A country picker may list all the world.
_BRIEF, _SHORT, _LONGEST = 700, 4000, 12_000
_MAX_RUNS = 1000
_WORD = re.compile(r"\w{4,}")
_TITLE_PARTS = re.compile(r"\s[|–—·:-]\s")
_AGE = re.compile(r"(?<![\d.,])(?:18|19|20|21)(?![\d%]|[.,:]\d)")
_COUNTRY_CHOICE = re.compile(r"(?i)[?&](?:country|region|market|locale|store|ship_?to)\w*=|^/[a-z]{2}[-_][a-z]{2}\b")
_QUEUE_SOURCE = re.compile(rb"(?i)queueViewModel|queue-it_log|waitingrooms-text|wait\.crowdhandler\.com/\w+\.js")
_QUEUE_HOST = re.compile(r"\.queue-it\.net$|^(?:queue|wait|waitingroom|waiting-room)\.")


class GateNotice(NamedTuple):
    kind: str
    """A kind in data/gates.toml."""
    is_headline: bool


def notice_of(layout: Layout) -> GateNotice | None:
    """What the page is about, by its headline or, if it is brief, by its text."""
    page = layout.page
    if len(page.text) > _LONGEST or len(page.runs) > _MAX_RUNS:
        return None
    own = [run for run in range(len(page.runs)) if _speaks_for_page(layout, run)]
    text = fold(" ".join(page.runs[run] for run in own if not page.box(run).link))
    headings = [page.runs[run] for run in own if "heading" in page.box(run).marks_nearby(2)][:2]
    is_shell = _may_yet_render(page.document)
    titles = _TITLE_PARTS.split(page.document.title) if text or not is_shell else []
    if any(_is_products_name(line, page.document) for line in [*headings[:1], *titles[:1]]):
        return None
    in_headline = Counter(kind for line in [*headings, *titles] for kind in _kinds_in_headline(line))
    found = [phrase for phrase in vocabulary("gates").find(text) if phrase.side != "alone"]
    in_text = Counter({text[phrase.start : phrase.end]: phrase.kind for phrase in found}.values())
    if is_shell:
        del in_headline["failure"], in_text["failure"]
    if in_headline:
        kind = max(in_headline, key=lambda kind: in_headline[kind] + in_text[kind])
        return GateNotice(kind, is_headline=True) if len(text) <= _SHORT or kind == Gate.COUNTRY else None
    for kind, count in in_text.most_common(1) if not _speaks_of_stock(text, found) else ():
        # One phrase may be said in passing, unless it is nearly all that the page says.
        if len(text) <= (2 * _BRIEF if count > 1 else 0 if is_shell and not headings else _BRIEF):
            return GateNotice(kind, is_headline=False)
    return None


def _speaks_of_stock(text: str, notices: list[Phrase]) -> bool:
    """True for "Sold out due to high demand", and not for "The shop is temporarily unavailable"."""
    return any(
        phrase.kind in ("in_stock", "out_of_stock", "discontinued", "on_request")
        and all(phrase.end <= notice.start or notice.end <= phrase.start for notice in notices)
        for phrase in vocabulary("phrases").find(text)
    )


def _kinds_in_headline(line: str) -> set[str]:
    phrases = vocabulary("gates").find(fold(line))
    return {kind for start, end, kind, side in phrases if side != "alone" or end - start >= len(line.strip(" .!…"))}


def _is_products_name(line: str, document: Document) -> bool:
    """Whether a headline has a gate's phrase and is spelt out in the address, as "Waiting room chair" would be."""
    text = fold(line)
    phrases = vocabulary("gates").find(text)
    rest = _WORD.findall(f"{text[: phrases[0].start]} {text[phrases[-1].end :]}") if phrases else []
    return bool(rest) and 2 * sum(word in document.address.path.lower() for word in rest) >= len(rest)


def _speaks_for_page(layout: Layout, run: int) -> bool:
    """Whether a text describes the whole page. A menu does not, nor a dialog over a page that scripts may yet fill."""
    document, box = layout.page.document, layout.page.box(run)
    context = layout.context(box)
    if "hidden" in context or ("chrome" in context and box.tag != "h1"):
        return False
    return not _may_yet_render(document) or not any("overlay" in outer.marks for outer in box.lineage(box.depth - 1))


def _may_yet_render(document: Document) -> bool:
    return not document.is_rendered and any("json" not in script.type for script in document.scripts)


def gate_by_form(layout: Layout) -> Gate | None:
    """The kind of gate that a page's form and links show it to be, in whatever language."""
    page, document = layout.page, layout.page.document
    if len(page.text) > _SHORT:
        return None
    if _QUEUE_SOURCE.search(document.html) or _QUEUE_HOST.search(document.address.hostname or ""):
        return Gate.WAITING_ROOM
    if len(page.text) > _BRIEF or not page.runs:
        return None
    question = next((run for run, text in enumerate(page.runs) if _is_age_question(text)), None)
    answers = [node for node in document.tree.css("button, a, input[type=submit]") if len(squeeze(node.text())) < 30]
    if question is not None and answers and _speaks_for_page(layout, question):
        return Gate.AGE
    if not _may_yet_render(document) and _links_to_own_versions(document) > 1:
        return Gate.COUNTRY
    # A page that reloads itself is waiting for something.
    return Gate.WAITING_ROOM if re.fullmatch(r"[1-9]\d?", document.meta.get("refresh", "")) else None


def _is_age_question(text: str) -> bool:
    return len(text) < 100 and text.endswith(("?", "？", "؟")) and _AGE.search(text) is not None


def _links_to_own_versions(document: Document) -> int:
    """How many links lead to this same page for some country, if the page has few other links."""
    links = [node.attrs.get("href") or "" for node in document.tree.css("a[href]")]
    path = document.address.path.rstrip("/") or "?"
    versions = [link for link in links if _COUNTRY_CHOICE.search(link) and split_url(link).path.endswith(path)]
    return len(versions) if len(versions) >= len(links) - 2 else 0
