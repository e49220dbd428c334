"""Finds the product's name in the text. It is the landmark from which everything else is measured."""

import re
from functools import lru_cache

from pricewire.extract.parse.amounts import shows_money
from pricewire.extract.parse.boxes import NO_MARKS, Box
from pricewire.extract.parse.page import Page
from pricewire.extract.vocabulary import fold

_TOKEN = re.compile(r"[\u0e00-\ud7ff]|[^\W_\u0e00-\ud7ff]+")
_SEPARATOR = re.compile(r" [|–—·•»:-]+ |[|｜_]|: ")


@lru_cache(maxsize=256)
def _tokens(text: str) -> frozenset[str]:
    return frozenset(_TOKEN.findall(fold(text[:300])))


def likeness(one: str, other: str) -> float:
    """From 0 to 1. A name that is wholly within the other scores at least a half."""
    left, right = _tokens(one), _tokens(other)
    shared = len(left & right)
    return (shared / min(len(left), len(right)) + shared / max(len(left), len(right))) / 2 if shared else 0.0


def head_names(page: Page) -> list[str]:
    """The names in the page's head, each whole and without the shop's name."""
    titles = [title[:300] for title in (page.document.meta.get("og:title"), page.document.title) if title]
    shop = {page.document.meta.get("og:site_name", "").lower(), page.document.address.netloc.removeprefix("www.")}
    names = []
    for title in titles:
        parts = [part for part in _SEPARATOR.split(title) if part.strip().lower() not in shop] or [title]
        names += [title, parts[0] if 2 * len(parts[0]) >= max(map(len, parts)) else max(parts, key=len)]
    return list(dict.fromkeys(names))


def find_titles(page: Page, names: list[str]) -> list[tuple[Box, range]]:
    """The elements that show the product's name, best first."""
    if len(page.document.headings) == 1 and (sure := _plain_heading(page, names)):
        return [sure]
    known = fold("\n".join(names))
    shortest = max(4, min(map(len, names), default=0) * 2 // 3)
    runs = [run for run, text in enumerate(page.runs) if shortest <= len(text) <= len(known) and text.lower() in known]
    runs.sort(key=lambda run: -len(page.runs[run]))
    for name in () if runs else names:
        if len(name) > 11 and (offset := page.words.find(fold(name))) >= 0:
            runs.insert(0, page.run_at(offset))
    places = {_heading_of(page.box(run)): run for run in reversed(runs[:8])}
    for node in page.document.headings[:12] if page.runs else ():
        box, first = page.box_of(node), page.run_of(node)
        if first is not None and page.box(first).within(box):
            places[box] = first
    scored = []
    for box, run in places.items():
        extent = page.extent(box) if "heading" in box.marks else range(run, run + 1)
        text = " ".join(page.runs[extent.start : extent.stop][:8])
        alike = max((likeness(text, name) for name in names), default=0.0)
        scored.append(
            (_score(page, box, run, alike, len(places) > 1), alike > 0.7 and "heading" in box.marks, box, extent)
        )
    scored.sort(key=lambda entry: (-entry[0], entry[3].start))
    # Layouts for several screens repeat the heading, and the price may stand by any of them.
    echoes = [(box, extent) for score, is_echo, box, extent in scored[1:] if is_echo and score > 3]
    return [scored[0][2:], *echoes] if scored and scored[0][0] > 1.2 else []


def _plain_heading(page: Page, names: list[str]) -> tuple[Box, range] | None:
    """Most pages have one main heading, which gives the name and has the price below it."""
    box = page.box_of(page.document.headings[0])
    runs = page.extent(box)
    text = " ".join(page.runs[run] for run in runs[:8])
    if any(likeness(text, name) > 0.7 for name in names) and "hidden" not in box.marks_nearby(6):
        return (box, runs) if shows_money(page, range(runs.stop, runs.stop + 15)) else None
    return None


def _heading_of(box: Box) -> Box:
    return next((outer for outer in box.lineage(3) if "heading" in outer.marks), box)


def _score(page: Page, box: Box, run: int, alike: float, has_rivals: bool) -> float:
    near = box.marks_nearby(2)
    around = NO_MARKS.union(*(outer.marks for outer in box.lineage(6) if outer.depth > 1 and outer.tag != "header"))
    return (
        3 * alike
        + (1.6 if box.tag == "h1" else 0.7 if "heading" in box.marks else 0)
        + 0.5 * ("title" in near)
        + 2 * ("known_title" in near or "known_title" in page.box(run).marks)
        + (
            0.7
            if not has_rivals or shows_money(page, range(run - 4, run + 12))
            else 0.4 * shows_money(page, range(run + 12, run + 40))
        )
        - 1.5 * ("trail" in around)
        - 1.2 * ("hidden" in around)
        - 0.7 * (not around.isdisjoint(("chrome", "overlay", "related", "prose")))
        - 0.8 * page.document.leads_away(page.box(run).link)
    )
