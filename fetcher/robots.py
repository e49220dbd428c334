"""robots.txt as RFC 9309 reads it. Protego matches the paths; the groups are chosen here, where it is too lenient."""

import math
import re
from functools import lru_cache

from protego import Protego

from pricewire.core.messages.leases import Robots

PRODUCT_TOKEN = "Pricewire"
SIZE_LIMIT = 512 * 1024

_MOST_SITEMAPS = 200
_LINE_END = re.compile(r"\r\n?|\n")
_RECORD = re.compile(
    r"\s*(user[- ]?agent|allow|dis+al+[oa]w|crawl[- ]delay|site-?map)(?:\s*:|\s)\s*([^#]*)", re.IGNORECASE
)
_TOKEN = re.compile(r"\*(?!\S)|[A-Za-z_-]*")


def parse_robots(body: bytes, token: str = PRODUCT_TOKEN) -> Robots:
    """Keep of a file what speaks to us: the groups that name our token or, if none does, those for everyone."""
    if len(body) > SIZE_LIMIT:
        # Half a rule would forbid, or allow, more than the whole.
        body = body[: max(body.rfind(b"\n", 0, SIZE_LIMIT), body.rfind(b"\r", 0, SIZE_LIMIT), 0)]
    groups: dict[str, list[tuple[str, str]]] = {}
    sitemaps: list[str] = []
    agents: set[str] = set()
    has_rules = has_delay = False
    for line in _LINE_END.split(body.decode("utf-8", "replace").replace("\0", "").lstrip("\ufeff\ufffd")):
        # The RFC lets no other record end a group, but whoever leaves a blank line after a Crawl-delay means it to.
        has_rules = has_rules or (has_delay and not line.strip())
        if (record := _RECORD.match(line)) is None:
            continue
        field, value = record[1].lower(), record[2].strip()
        if field.startswith("site"):
            sitemaps.append(value)
        elif field.startswith("user"):
            has_delay = False
            if has_rules:
                agents, has_rules = set(), False
            if (agent := _TOKEN.findall(value)[0].lower()) in ("*", token.lower()):
                agents.add(agent)
                groups.setdefault(agent, [])
        else:
            has_delay = field.startswith("crawl")
            has_rules = has_rules or not has_delay
            for agent in agents:
                groups[agent].append((field, value))
    records = groups.get(token.lower(), groups.get("*", []))
    delays = [_seconds(value) for field, value in records if field.startswith("crawl")]
    rules = dict.fromkeys(
        f"{'Allow' if field == 'allow' else 'Disallow'}: {value}"
        for field, value in records
        if value and not field.startswith("crawl")
    )
    return Robots(
        text="\n".join(rules),
        crawl_delay=max(delays, default=0) or None,
        sitemaps=tuple(filter(None, dict.fromkeys(sitemaps)))[:_MOST_SITEMAPS],
    )


def allows(robots: Robots, url: str) -> bool:
    return not robots.text or _matcher(robots.text).can_fetch(url, PRODUCT_TOKEN)


@lru_cache(maxsize=2048)
def _matcher(rules: str) -> Protego:
    return Protego.parse(f"User-agent: *\n{rules}")


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        return 0
    return max(seconds, 0) if math.isfinite(seconds) else 0
