"""The heavy work on a page. `serve` does it for a parent process, until its standard input closes."""

import pickle
import re
import sys
from typing import NamedTuple

from pricewire.core.reading import Reading
from pricewire.core.rules import Rule
from pricewire.extract import decode_page, read_page
from pricewire.fetcher.gist import Gist
from pricewire.fetcher.recipes.marks import marks_of

LENGTH_BYTES = 4

_OUTLINE = re.compile(
    r"<(?:(?:html|meta)\s[^<>]*>|title>[^<]*</title>|h1\b(?s:.{0,1000}?)</h1>|script\s[^<>]*ld\+json[^<>]*>[^<]*</script>)"
)


class Job(NamedTuple):
    page: bytes | str
    url: str
    rule: Rule | None
    content_type: str | None = None
    with_marks: bool = False
    gist: str | None = None
    """Asks for the page's gist, and for nothing more if it is this one."""
    outline: bool = False
    """Read only the page's heading and what it declares, which is many times cheaper."""


class Findings(NamedTuple):
    reading: Reading | None
    """None if the gist is the one that was known."""
    marks: frozenset[str] = frozenset()
    gist: str = ""


def examine(job: Job) -> Findings:
    gist = Gist(job.page) if job.gist is not None and isinstance(job.page, bytes) else None
    if gist and gist.digest == job.gist:
        return Findings(None)
    text = decode_page(job.page, job.content_type)
    reading = read_page("".join(_OUTLINE.findall(text)) if job.outline else text, job.url, rule=job.rule)
    marks = frozenset(marks_of(text, job.url) if job.with_marks else ())
    return Findings(reading, marks, gist.digest if gist and reading.price and gist.covers(reading.price) else "")


def framed(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(LENGTH_BYTES) + body


def serve() -> None:
    jobs, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    read_page("<h1>A kettle</h1><p>$9.99</p>")  # The first page loads the word tables.
    answers.write(framed("ready"))
    answers.flush()
    while length := int.from_bytes(jobs.read(LENGTH_BYTES)):
        try:
            answers.write(framed(examine(pickle.loads(jobs.read(length)))))
            answers.flush()
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            return  # The parent has gone.
