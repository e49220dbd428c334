"""robots.txt as RFC 9309 defines it, with its `Crawl-delay` and `Sitemap` lines."""

import math
import re
import string
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote, unquote, unquote_to_bytes

from pricewire.core.messages.leases import Robots

PRODUCT_TOKEN = "Pricewire"
SIZE_LIMIT = 512 * 1024

_MAX_SITEMAPS = 200
# The RFC allows leniency, so common misspellings and a missing colon are accepted.
_RECORD = re.compile(
    rb"\s*(?:(?P<agent>user[- ]?agent)|(?P<Allow>allow)|(?P<Disallow>dis+al+[oa]w)|(?P<delay>crawl[- ]delay)"
    rb"|(?P<sitemap>site-?map))(?:\s*:|\s)",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"\*(?!\S)|[A-Za-z_-]*")
_PATH_AND_QUERY = re.compile(r"[^/]*//[^/?#]*([^#]*)")
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
# RFC 3986's unreserved characters, and the two that a rule has to escape to mean them literally.
_SAME_WHEN_ESCAPED = frozenset(string.ascii_letters + string.digits + "-._~" + "*$")
_ALWAYS_VERBATIM = ":/?[]@!$&'()*+,;=%"
# These delimit nothing in a query, so `?to=https://a` and `?to=https%3A%2F%2Fa` are one (the RFC's figure 4).
_ESCAPED_QUERY_DATA = re.compile("%3A|%2F|%3F|%40|%2C|%5B|%5D|%27|%28|%29|%21")


def parse_robots(body: bytes, token: str = PRODUCT_TOKEN) -> Robots:
    """What a file says to us: the groups that name our token or, if none does, those for everyone."""
    rules: dict[str, list[str]] = {}
    delays: dict[str, list[float]] = defaultdict(list)
    sitemaps: list[str] = []
    group: set[str] = set()
    # A delay never ends a group, but it is meant only for the agents that are named just above it.
    just_named: set[str] = set()
    group_has_rules, previous = False, ""
    for field, value in _records(body):
        text = value.decode("utf-8", "replace")
        if field == "sitemap":
            sitemaps.append(text)
            continue
        if field == "agent":
            if group_has_rules:
                group, group_has_rules = set(), False
            if previous != "agent":
                just_named = set()
            if (agent := _TOKEN.findall(text)[0].lower()) in ("*", token.lower()):
                group.add(agent)
                just_named.add(agent)
                rules.setdefault(agent, [])
        elif field == "delay":
            for agent in just_named:
                delays[agent].append(_seconds(text))
        else:
            group_has_rules = True
            for agent in group if value else ():
                rules[agent].append(f"{field}: {quote(value, _ALWAYS_VERBATIM)}")
        previous = field
    ours = token.lower() if token.lower() in rules else "*"
    return Robots(
        text="\n".join(dict.fromkeys(rules.get(ours, ()))),
        crawl_delay=max(delays[ours], default=0) or None,
        sitemaps=tuple(filter(None, dict.fromkeys(sitemaps)))[:_MAX_SITEMAPS],
    )


def allows(robots: Robots, url: str) -> bool:
    """The longest rule that matches decides, and `Allow` wins a tie."""
    if not robots.text:
        return True
    path = _normalize("/" + _PATH_AND_QUERY.findall(url)[0].removeprefix("/"))
    if path == "/robots.txt":
        return True
    respelled = _with_plain_query(path)
    for rule in _rules_by_precedence(robots.text):
        if rule.pattern.matches(path) or ("?" in path and rule.respelled.matches(respelled)):
            return rule.allows
    return True


@dataclass(frozen=True)
class _Pattern:
    pieces: tuple[str, ...]
    """The literal text between wildcards."""
    anchored: bool

    @classmethod
    def parse(cls, text: str) -> "_Pattern":
        return cls(tuple(map(_normalize, text.removesuffix("$").split("*"))), text.endswith("$"))

    def matches(self, path: str) -> bool:
        # Not a regular expression, which a rule with many wildcards would keep backtracking.
        if not path.startswith(self.pieces[0]):
            return False
        end = len(self.pieces[0])
        for piece in self.pieces[1:]:
            if (start := path.find(piece, end)) < 0:
                return False
            end = start + len(piece)
        return not self.anchored or end == len(path) or (len(self.pieces) > 1 and path.endswith(self.pieces[-1]))


@dataclass(frozen=True)
class _Rule:
    octets: int
    """The pattern's length, with an escape counted as the one octet that it stands for."""
    allows: bool
    pattern: _Pattern
    respelled: _Pattern


@lru_cache(maxsize=2048)
def _rules_by_precedence(text: str) -> list[_Rule]:
    rules = []
    for line in text.split("\n"):
        field, _, value = line.partition(": ")
        pattern, respelled = _Pattern.parse(value), _Pattern.parse(_with_plain_query(value))
        rules.append(_Rule(len(unquote_to_bytes(value)), field == "Allow", pattern, respelled))
    return sorted(rules, key=lambda rule: (rule.octets, rule.allows), reverse=True)


def _records(body: bytes) -> Iterator[tuple[str, bytes]]:
    """The kind (a group name of `_RECORD`) and value of each line that we understand."""
    if len(body) > SIZE_LIMIT:
        # Half a rule would forbid, or allow, more than the whole.
        body = body[: max(body.rfind(b"\n", 0, SIZE_LIMIT), body.rfind(b"\r", 0, SIZE_LIMIT), 0)]
    # Without byte order marks and zero bytes, the ASCII in a UTF-16 file reads too.
    for line in body.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff").splitlines():
        if record := _RECORD.match(line):
            yield str(record.lastgroup), line[record.end() :].partition(b"#")[0].strip()


def _normalize(text: str) -> str:
    """One spelling for the forms of a path that the RFC takes as equal."""

    def normal(escape: re.Match[str]) -> str:
        character = chr(int(escape[0][1:], 16))
        return character if character in _SAME_WHEN_ESCAPED else escape[0].upper()

    return _ESCAPE.sub(normal, quote(text, _ALWAYS_VERBATIM, errors="replace"))


def _with_plain_query(text: str) -> str:
    path, mark, query = text.partition("?")
    return path + mark + _ESCAPED_QUERY_DATA.sub(lambda escape: unquote(escape[0]), query)


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        return 0
    return max(seconds, 0) if math.isfinite(seconds) else 0
