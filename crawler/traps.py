"""Recognising crawler traps: links by which a site makes up pages without end.

In a trap, a page links to more of its own kind: a month to the next month, a filtered list to one filtered further. So
a link is compared with the page that it is on, and links from ordinary pages and sitemaps are never suspect.
"""

import re
from collections import Counter
from dataclasses import dataclass

MAX_DRIFT = 250
"""The longest chain of look-alike pages that yield nothing else. Each link counts 1, or 10 if only its query differs.
"""

_QUERY_STEP = 10
_MAX_SEGMENTS = 40
_MAX_REPEATS = 4
_DEEP = 9
_COPIES = 2

_NUMBER = re.compile(r"-?\d+")
_SHORT_NUMBER = re.compile(r"\d{1,7}")
_YEAR = r"(?<!\d)(?:19|20|21)\d\d"
_DATED = re.compile(
    rf"""{_YEAR}[-/_.](?:w?\d\d?(?:[-/_.]\d\d?)?)(?:/|\.\w+)?(?:[?&]|$)
    |[?&][\w-]{{0,20}}(?:year|month|week|day|date)=-?\d
    |/(?:calendar|kalender|calendrier|calendario|agenda|cal)(?![a-z]).*\d""",
    re.VERBOSE | re.IGNORECASE,
)
_TOKEN = r"(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z0-9]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_TOKEN_FOLDER = re.compile(rf"/(?:{_TOKEN})(?=/.)")
_TOKEN_VALUE = re.compile(rf"{_TOKEN}|\d{{8,}}")
_PAGING = re.compile(r"p|pg|page|paged|page_?(?:no|num|number|index)|start|offset|from|skip|cursor|after|seite")
_NAMING = re.compile(
    r"(?:.*[_-])?id|[a-z]{1,8}id|sku|asin|product|item|article|post|slug|name|title|route|path|controller"
    r"|doc|key|c|cat|category|cpath|q|query|search|page|p"
)
_FILTERING = re.compile(r"f\d*|.*(?:filter|facet|sort|order|colou?r|size|price|brand|tag|min|max).*")


@dataclass(frozen=True, slots=True)
class SuspectedTrap:
    """A link that may lead into a trap. Only a limited number of pages of its family of URLs are fetched."""

    family: str
    most: int | None = None
    """The family's budget, if it is less than the crawl's limit for traps."""


def suspect(page: str, link: str) -> SuspectedTrap | None:
    shop, path, query = _parts(link)
    page_shop, page_path, page_query = _parts(page)
    if shop != page_shop:
        return None
    segments = path.strip("/").split("/")
    section = f"{shop}/{_NUMBER.sub('0', segments[0])}"
    if _DATED.search(f"{path}?{query}") and _DATED.search(f"{page_path}?{page_query}"):
        return SuspectedTrap(f"dates {section}")
    if len(segments) > _MAX_REPEATS and (len(segments) > _MAX_SEGMENTS or _repeats(segments) > _MAX_REPEATS):
        return SuspectedTrap(f"loop {shop}", most=0)
    if growth := _suspect_growth(section, segments, page_path.strip("/").split("/")):
        return growth
    if len(path) > 16 and (bare := _TOKEN_FOLDER.sub("/*", path)) != path and _TOKEN_FOLDER.search(page_path):
        return SuspectedTrap(f"session {shop}{bare}")
    return _suspect_query(shop + path, query, page_query) if query and page_query else None


def drift_step(page: str, link: str) -> int:
    """What a link adds to a run of look-alike pages; 0 if it leaves the run."""
    if _NUMBER.sub("0", page) != _NUMBER.sub("0", link):
        return 0
    changed = set(_parameters(_parts(link)[2])) - set(_parameters(_parts(page)[2]))
    return _QUERY_STEP if any(_PAGING.fullmatch(name) or not _NAMING.fullmatch(name) for name, _ in changed) else 1


def _suspect_growth(section: str, segments: list[str], page_segments: list[str]) -> SuspectedTrap | None:
    folders = page_segments[:-1]
    if len(segments) <= len(page_segments) or segments[: len(folders)] != folders:
        return None
    names = [segment for segment in segments[len(page_segments) :] if not segment.isdigit()]
    # A broken relative link, on a server that answers any path, repeats the same folder names ever deeper.
    if len(segments) > _DEEP or not set(names).isdisjoint(page_segments):
        return SuspectedTrap(f"growth {section}")
    # A filter in the path adds one name to many pages, where a real tree has new names to add.
    return SuspectedTrap(f"growth {section} {names[-1]}") if names and len(folders) > 1 else None


def _suspect_query(place: str, query: str, page_query: str) -> SuspectedTrap | None:
    names, choices = _naming_and_choices(query)
    _, page_choices = _naming_and_choices(page_query)
    if not choices or not page_choices or choices == page_choices:
        return None
    family = f"{place}?{'&'.join(names)}"
    shared = {name for name, _ in page_choices}
    if any(name in shared and _TOKEN_VALUE.fullmatch(value) for name, value in choices):
        return SuspectedTrap(f"session {family}", most=_COPIES)
    # One number under a name that we do not know is most likely an id.
    if len(choices) == 1 and _SHORT_NUMBER.fullmatch(choices[0][1]) and not _FILTERING.fullmatch(choices[0][0]):
        return None
    return SuspectedTrap(f"filters {family}")


def _naming_and_choices(query: str) -> tuple[list[str], list[tuple[str, str]]]:
    """The parameters that say which page it is, and those that are neither that nor its place in a list."""
    names, choices = [], []
    for name, value in _parameters(query):
        if _PAGING.fullmatch(name) and (value.isdigit() or not _NAMING.fullmatch(name)):
            continue
        if _NAMING.fullmatch(name) and not _FILTERING.fullmatch(name):
            names.append(f"{name}={value}")
        else:
            choices.append((name, value))
    return names, choices


def _parameters(query: str) -> list[tuple[str, str]]:
    pairs = (parameter.partition("=") for parameter in query.split("&") if parameter)
    return [(name.lower(), value) for name, _, value in pairs]


def _parts(url: str) -> tuple[str, str, str]:
    _, _, shop, rest = url.split("/", 3)
    path, _, query = rest.partition("?")
    return shop, f"/{path}", query


def _repeats(segments: list[str]) -> int:
    """How often the commonest segment occurs. Numbers repeat in real trees too, so they do not count."""
    return max(Counter(segment for segment in segments if not segment.isdigit()).values(), default=0)
