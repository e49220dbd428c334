"""A lease gives one fetcher the job of fetching one URL. A result is the fetcher's answer."""

from enum import StrEnum
from typing import Any

from pydantic import Field

from pricewire.core.messages.base import FrozenModel, Message
from pricewire.core.messages.bulk import BulkOrder, BulkReport, FoundSource
from pricewire.core.messages.crawl import CrawlFindings, CrawlOrder
from pricewire.core.messages.recipes import RecipeUpdate, StoredRecipe
from pricewire.core.reading import Amount, Availability, Reading
from pricewire.core.rules import Rule

RETRIES = 3
# If a shop asks for a longer wait than this, the check is reported as failed although it will be retried.
_MAX_QUIET_WAIT = 5.0


class LeasePurpose(StrEnum):
    """Why a lease was made: to store an offer's price, to crawl a page, or to answer one caller."""

    PRICE = "price"
    CRAWL = "crawl"
    BULK = "bulk"
    """One request to a source, for many offers."""
    ONE_OFF = "check"
    """A reading for one caller, which is not stored."""


class FailureKind(StrEnum):
    """Why a fetch failed, for failures that are temporary and are therefore retried."""

    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    THROTTLED = "throttled"
    SERVER = "server"
    BROWSER = "browser"
    """Our browser crashed or hung. The shop is not to blame."""


class Robots(FrozenModel):
    text: str = ""
    """The rules of robots.txt that apply to our user agent. Empty allows everything."""
    crawl_delay: float | None = None
    sitemaps: tuple[str, ...] = ()


class Permit(FrozenModel):
    """Permission to send one request to a shop."""

    robots: Robots | None
    """None if the shop's robots.txt is not known yet. The fetcher must then use this permit to fetch and report it."""
    paced: bool
    """If true, the shop's next permit is held back until the fetcher reports that this request was sent."""


class BotIdentity(FrozenModel):
    """What requests are signed as, and with."""

    agent: str
    secret: str = Field(repr=False)


class LastReading(FrozenModel):
    """The offer's last successful reading, which the fetcher compares a new one with."""

    price: Amount | None = None
    currency: str | None = None
    availability: Availability | None = None
    title: str | None = None
    gtin: str | None = None
    sku: str | None = None


class _Fetch(FrozenModel):
    token: str
    sequence: int
    """Grows with every lease, across restarts and leaders, and so orders an offer's results."""
    purpose: LeasePurpose
    url: str
    shop: str
    offer_id: int | None = None
    task_id: int | None = None
    attempt: int = 0
    """How many tries of this check have failed before."""
    fresh_after: float | None = None
    """The `fresh_after` of the request for a check that this lease serves. Its result satisfies that request, even if
    the clock has been set meanwhile.
    """
    cache_entry: str | None = None
    """What fetchers remember of this offer, such as its program. The scheduler stores it without parsing it.

    In a result, None keeps the stored entry, and the empty string deletes it.
    """


class Lease(_Fetch):
    """A fetcher's job: one URL, with all that is needed to fetch and read it."""

    lent_at: float
    """By the scheduler's clock. A fetcher dates its fetch by adding the time that has passed since it got the lease."""
    permit: Permit
    """For the first request."""
    trace: str | None = None
    urgent: bool = False
    """A person is waiting."""
    render: bool = False
    """Use the browser, whatever has been learned."""
    explain: bool = False
    rule: Rule | None = None
    recipe: StoredRecipe | None = None
    last: LastReading | None = None
    crawl: CrawlOrder | None = None
    bulk: BulkOrder | None = None
    find_sources: bool = False
    """Say which bulk sources the page points to."""
    identity: BotIdentity | None = None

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
    """A fetcher's answer to a lease."""

    reading: Reading
    """Its `checked_at` is always set."""
    failure: FailureKind | None = None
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
    """True for a result that the scheduler made up, after several fetchers in a row died or hung on this page."""
    search_template: str | None = None
    """The shop's search URL, with `{query}` in it, if the page declared one."""
    order: CrawlOrder | None = None
    findings: CrawlFindings | None = None
    sources: tuple[FoundSource, ...] | None = None
    """None if they were not looked for."""
    bulk: BulkReport | None = None

    @property
    def key(self) -> str:
        return self.url if self.offer_id is None else str(self.offer_id)

    @property
    def will_retry(self) -> bool:
        return self.failure is not None and self.attempt < RETRIES

    @property
    def ends_check(self) -> bool:
        """False for a temporary failure that will be retried soon, which is not yet stored as a failed check."""
        return not self.will_retry or (self.retry_after or 0) > _MAX_QUIET_WAIT

    @property
    def started_at(self) -> float:
        if self.reading.checked_at is None:
            raise ValueError("the result does not say when its fetch started")
        return self.reading.checked_at.timestamp()
