"""A lease is a fetch lent to one fetcher; a result is what it brings back."""

from enum import StrEnum
from typing import Any

from pricewire.core.messages.base import Frozen, Message
from pricewire.core.messages.crawl import CrawlFindings, CrawlOrder
from pricewire.core.messages.recipes import RecipeBrief, RecipeUpdate
from pricewire.core.reading import Amount, Availability, Reading
from pricewire.core.rules import Rule

RETRIES = 3
# A shop that asks for a longer wait than this has failed the check, although we will try again.
_LONGEST_QUIET_WAIT = 5.0


class Purpose(StrEnum):
    PRICE = "price"
    CRAWL = "crawl"
    CHECK = "check"
    """A reading for one caller, which is not stored."""


class Failure(StrEnum):
    """A fault that may pass, so the fetch is retried."""

    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    THROTTLED = "throttled"
    SERVER = "server"
    BROWSER = "browser"
    """Our fault rather than the shop's."""


class Robots(Frozen):
    text: str = ""
    """The part of robots.txt that speaks to us; empty allows everything."""
    crawl_delay: float | None = None
    sitemaps: tuple[str, ...] = ()


class Permit(Frozen):
    """Leave to send one request to a shop."""

    robots: Robots | None
    """None while unknown: spend the permit on robots.txt, and report it."""
    paced: bool
    """The shop's next permit waits for word that this request has been sent."""


class LastReading(Frozen):
    price: Amount | None = None
    currency: str | None = None
    availability: Availability | None = None
    title: str | None = None
    gtin: str | None = None
    sku: str | None = None


class _Fetch(Frozen):
    token: str
    sequence: int
    """Grows with every lease, across restarts and leaders, and so orders an offer's results."""
    purpose: Purpose
    url: str
    shop: str
    offer_id: int | None = None
    task_id: int | None = None
    attempt: int = 0
    """How many tries of this check have failed before."""
    fresh_after: float | None = None
    """The offer's open request for a check when this was lent. The result answers it, whatever the clocks say."""
    cache_entry: str | None = None
    """What fetchers remember of this offer, such as its program. The scheduler stores it without parsing it.

    In a result, None keeps the stored entry, and the empty string deletes it.
    """


class Lease(_Fetch):
    lent_at: float
    """By the scheduler's clock. Add the time waited since, and it is the fetch's start."""
    permit: Permit
    """For the first request."""
    trace: str | None = None
    urgent: bool = False
    """A person is waiting."""
    render: bool = False
    """Use the browser, whatever has been learned."""
    explain: bool = False
    rule: Rule | None = None
    recipe: RecipeBrief | None = None
    last: LastReading | None = None
    crawl: CrawlOrder | None = None

    def answer(self, reading: Reading, **findings: Any) -> "Result":
        return Result(
            token=self.token,
            sequence=self.sequence,
            purpose=self.purpose,
            url=self.url,
            shop=self.shop,
            offer_id=self.offer_id,
            task_id=self.task_id,
            attempt=self.attempt,
            fresh_after=self.fresh_after,
            trace=self.trace,
            order=self.crawl,
            reading=reading,
            **findings,
        )


class Result(Message, _Fetch):
    reading: Reading
    """Its `checked_at` is always set."""
    failure: Failure | None = None
    retry_after: float | None = None
    latency: float | None = None
    """Seconds that the shop took to start its answer."""
    moved_to: str | None = None
    """The canonical URL that permanent redirects led to, if it shows the same product."""
    canonical: str | None = None
    """Where the page says that it really lives. The offer moves there if that page gives the same reading."""
    recipe_update: RecipeUpdate | None = None
    explanation: dict[str, Any] | None = None
    set_aside: bool = False
    """Made by the scheduler, for a page whose fetchers keep falling silent."""
    search_template: str | None = None
    """The shop's search URL, with `{query}` in it, if the page declared one."""
    order: CrawlOrder | None = None
    findings: CrawlFindings | None = None

    @property
    def key(self) -> str:
        return self.url if self.offer_id is None else str(self.offer_id)

    @property
    def will_retry(self) -> bool:
        return self.failure is not None and self.attempt < RETRIES

    @property
    def ends_check(self) -> bool:
        """A stumble that a quick retry may mend is not yet a failed check."""
        return not self.will_retry or (self.retry_after or 0) > _LONGEST_QUIET_WAIT

    @property
    def started_at(self) -> float:
        if self.reading.checked_at is None:
            raise ValueError("the result does not say when its fetch started")
        return self.reading.checked_at.timestamp()
