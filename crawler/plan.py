"""What a person asks of a crawl."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints, model_validator

from pricewire.core.clock import DAY, HOUR
from pricewire.core.messages.base import CanonicalUrl, FrozenModel
from pricewire.core.urls import shop_name

# The lists travel with every page that is lent.
MAX_WORD_CHARACTERS = 100_000


class CrawlMode(StrEnum):
    BATCH = "batch"
    INCREMENTAL = "incremental"
    FOCUSED = "focused"


def _host(text: str) -> str:
    return f"*.{shop_name(text[2:])}" if text.startswith("*.") else shop_name(text)


Host = Annotated[str, AfterValidator(_host)]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\n\x00]*$")]


class CrawlPlan(FrozenModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    seeds: tuple[CanonicalUrl, ...] = Field(min_length=1, max_length=100_000)
    mode: CrawlMode = CrawlMode.BATCH

    max_pages: int | None = Field(None, ge=1, lt=2**62, description="Redirects, sitemaps and revisits do not count.")
    max_depth: int | None = Field(None, ge=0, lt=2**31, description="Most links between a seed and a page.")
    max_seconds: float | None = Field(None, gt=0, description="Time spent paused or not running does not count.")

    hosts: tuple[Host, ...] = Field((), description="Beside the seeds' own; `*.example.com` takes in subdomains.")
    prefixes: tuple[CanonicalUrl, ...] = Field((), description="Follow only links that start with one of these.")
    include: tuple[Phrase, ...] = Field((), max_length=100, description="Follow only links that fit such a pattern.")
    exclude: tuple[Phrase, ...] = Field((), max_length=100, description="Follow no link that fits such a pattern.")
    sitemaps: bool = True
    trap_limit: int = Field(100, ge=0, lt=2**31, description="Pages allowed to each suspected trap; 0 for no limit.")
    render: bool | None = Field(None, description="Always or never use the browser; by default, where it matters.")

    track: bool = Field(False, description="Track every product that is found.")
    variants: bool = Field(True, description="Make an offer of each variant that has an address of its own.")
    listing: bool = Field(False, description="The seeds are lists: visit their further pages and items, and no more.")
    keywords: tuple[Phrase, ...] = Field((), description="What a focused crawl seeks; without any, product pages.")
    block_words: tuple[Phrase, ...] = Field((), description="A page with one of these is left out, with its links.")
    flag_words: tuple[Phrase, ...] = Field((), description="A page with one of these is marked.")
    revisit_seconds: float = Field(HOUR, ge=0.1, le=365 * DAY, description="Least time between visits to a page.")

    repeat_seconds: float | None = Field(None, ge=HOUR, description="Start again so long after it has ended.")

    exact: bool = Field(False, description="Confirm each hit of the Bloom filter against the store.")
    expected_urls: int = Field(1_000_000, ge=1, le=10**9, description="The Bloom filter's first capacity.")
    error_rate: float = Field(1e-4, ge=1e-12, lt=1, description="The Bloom filter's share of false hits.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.keywords and self.mode != CrawlMode.FOCUSED:
            raise ValueError("keywords are for a focused crawl")
        if sum(len(word) + 1 for word in (*self.keywords, *self.block_words, *self.flag_words)) > MAX_WORD_CHARACTERS:
            raise ValueError(f"the word lists are longer than {MAX_WORD_CHARACTERS:,} characters in all")
        return self

    @property
    def deepest(self) -> int | None:
        return 1 if self.listing else self.max_depth
