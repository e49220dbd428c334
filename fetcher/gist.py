"""The gist of a static page: a digest that ignores what differs on every visit and says nothing of the offer.

Few shops send validators, since tokens, counters and recommendations make each answer new. A page whose gist is
the same as last time says the same, and need not be read again. Any other change gives another gist.
"""

import hashlib
import re
from decimal import Decimal

_ASIDE_WORDS = (b"related", b"recommend", b"upsell", b"cross-sell", b"recently-viewed")
_ASIDE_TAG = re.compile(rb"<(section|aside|div|ul)\s[^<>]*?\b(?:class|id)=[\"'][^<>\"']*\Z")
_TOKEN = re.compile(rb'"(?<!class=")(?=[\w+/=-]{20,200}")(?:[A-Za-z_+/=-]*\d){3}[\w+/=-]*"')
_COUNTER = re.compile(rb">([1-9]\d{0,3})(?= [a-z]{4})")  # "12 people are looking", but not "0 left"
_CLOCK = re.compile(rb": ?1\d{9}(?:\d{3})?(?=[,}])")
_MODIFIERS = (b"has-", b"with-", b"no-", b"--")  # `has-upsell` is the buy box itself
_MOST_ASIDES = 20
_LONGEST_TAG = 1000


class Gist:
    def __init__(self, page: bytes) -> None:
        self._asides: list[bytes] = []
        self._own = _TOKEN.sub(b'""', self._without_asides(page))
        self._masked = _CLOCK.sub(b":", _COUNTER.sub(b">", self._own))
        self.digest = hashlib.sha1(self._masked, usedforsecurity=False).hexdigest()[:20]

    def covers(self, price: Decimal) -> bool:
        """Whether a change of this price would show: it stands in what is kept, and in nothing that is left out."""
        whole, _, cents = f"{price:f}".encode().partition(b".")
        end = rb"\D{1,40}" + cents.rstrip(b"0") if cents.strip(b"0") else rb"(?!\d)"
        written = re.compile(whole[-3:] + end)
        like_a_counter = not cents.strip(b"0") and {whole, whole[-3:]} & set(_COUNTER.findall(self._own))
        if like_a_counter or any(map(written.search, self._asides)):
            return False
        return 0 < len(written.findall(self._own)) <= len(written.findall(self._masked))

    def _without_asides(self, page: bytes) -> bytes:
        for word in _ASIDE_WORDS:
            position = 0
            while len(self._asides) < _MOST_ASIDES and (position := page.find(word, position + 1)) > 0:
                start = page.rfind(b"<", max(position - _LONGEST_TAG, 0), position)
                if start < 0 or (tag := _ASIDE_TAG.match(page, start, position)) is None:
                    continue
                end = _end_of(page, tag[1], position)
                if end and not page.endswith(_MODIFIERS, 0, position) and _lists_others(page[start:end]):
                    self._asides.append(page[start:end])
                    page, position = page[:start] + page[end:], start
                else:
                    self._asides.append(b"")
        return page


def _lists_others(block: bytes) -> bool:
    """It has links, and neither the page's heading nor its own offer's markup."""
    has_own_markup = b"itemprop" in block and b"itemtype" not in block
    return b"<a " in block and b"<h1" not in block and not has_own_markup


def _end_of(page: bytes, name: bytes, position: int) -> int | None:
    depth = 1
    for tag in re.compile(rb"<(/?)" + name + rb"\b").finditer(page, position):
        depth += -1 if tag[1] else 1
        if not depth:
            return tag.start()
    return None
