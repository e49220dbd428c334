"""The dates and times in a page's inputs. Once one has passed, the same inputs may show something else."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from email.utils import formatdate, parsedate_to_datetime

from pricewire.core.clock import DAY

CLOCKS_DIFFER = 60
"""Seconds by which a shop's "now" may be ahead of ours."""
_ISO = rb"20\d\d-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?"
_HTTP = rb"[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} 20\d\d \d\d:\d\d:\d\d (?:GMT|[+-]\d{4})"
_EPOCH = rb"[12]\d{9}(?:\d{3}|\.\d+)?(?![0-9A-Za-z])"
MOMENT = re.compile(rb"(?<![0-9A-Za-z])(?:%s|%s|%s)" % (_ISO, _HTTP, _EPOCH))
"""A date with its time, or seconds or milliseconds since 1970."""
_DATE = re.compile(rb"(?<!\d)(20\d\d)[-/](\d\d)[-/](\d\d)(?![\dT])")
_TIME_OF_DAY = re.compile(rb"""(?:["']|&quot;)([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?(?=["'&])""")


def moments_of(text: bytes) -> list[float]:
    """What a match of `MOMENT` may mean. A time without a zone is UTC to some scripts and local to others."""
    try:
        if text[:10].isdigit():
            return [float(text) / (1000 if len(text) == 13 and text.isdigit() else 1)]
        moment = datetime.fromisoformat(text.decode()) if text[:1].isdigit() else parsedate_to_datetime(text.decode())
    except ValueError:
        return []
    return [moment.timestamp()] if moment.tzinfo else _in_both_zones(moment)


def moved_by(text: bytes, seconds: int) -> bytes:
    """A later moment in the same notation."""
    if text[:10].isdigit():
        return b"%d" % (int(text[:10]) + seconds) + text[10:]
    if not text[:1].isdigit():
        return formatdate(moments_of(text)[0] + seconds, usegmt=True).encode()
    later = datetime.fromisoformat(text[:16].decode()) + timedelta(seconds=seconds)
    return later.isoformat(chr(text[10]), "minutes").encode() + text[16:]


def dates_in(content: bytes) -> Iterator[float]:
    """Every moment that is named, and the start and the end of every day."""
    for text in set(MOMENT.findall(content)):
        yield from moments_of(text)
    for year, month, day in set(_DATE.findall(content)):
        for start in moments_of(b"%s-%s-%s 00:00" % (year, month, day)):
            yield from (start, start + DAY)


def times_of_day_in(content: bytes, now: float) -> Iterator[float]:
    """When each quoted time such as "18:00" comes round, from yesterday to tomorrow."""
    today = datetime.fromtimestamp(now, UTC).date()
    for parts in set(_TIME_OF_DAY.findall(content)):
        hour, minute, second = (int(part or 0) for part in parts)
        for moment in _in_both_zones(datetime.combine(today, time(hour, minute, second))):
            yield from (moment - DAY, moment, moment + DAY)


def _in_both_zones(moment: datetime) -> list[float]:
    return [moment.replace(tzinfo=UTC).timestamp(), moment.timestamp()]
