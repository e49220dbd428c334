"""One source of one shop: what is known of it, and whether it is worth asking. No I/O."""

from collections import deque
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from pricewire.core.clock import DAY, MINUTE, age
from pricewire.core.messages.bulk import BulkOrder, BulkReport, SourceHint, SourceKind

MIN_OFFERS_TO_ASK = 3
"""A request is sent only if so many of its offers are at least halfway to their next check."""
WEEK = 7 * DAY
_MIN_OFFERS_TO_TRY = {SourceKind.FEED: 3, SourceKind.LISTING: 12, SourceKind.UCP_PROFILE: 20}
_BATCH_SIZES = (100, 50, 20, 10, 5)
_MAX_FRUITLESS_LISTINGS = 4


class SourceRecord(BaseModel):
    """The part of a source that is stored."""

    hint: SourceHint
    has_answered: bool = False
    form: int = 0
    batch_size: int = _BATCH_SIZES[0]
    parts: dict[str, int] = Field(default_factory=dict)
    """How many entries each part had."""
    is_complete: bool = False
    """The last search reached the end of every list."""
    searched_at: float | None = None
    search_cost: int = 0
    leftover: int = 0
    """How many offers the last search did not find."""
    failures: int = 0
    disagreements: int = 0
    rest: tuple[float, float] = (0, 0)
    """From when, and for how many seconds, it is not asked."""
    reason: str | None = None

    def is_resting(self, now: float) -> bool:
        return age(self.rest[0], now) < self.rest[1]


@dataclass
class PartSearch:
    """A walk through a source's parts, to find which part has which offer. Each offer found pays for more of it."""

    frontier: deque[str]
    seen: set[str]
    budget: float
    requests: int = 0
    fruitless: int = 0


@dataclass(eq=False)
class BulkSource:
    record: SourceRecord
    search: PartSearch | None = None
    pending: dict[str, None] = field(default_factory=dict)
    """Parts or ids to ask for soon, whether or not their offers are due."""
    unaudited: set[int] = field(default_factory=set)
    """The offers that it has answered since its last audit."""
    audited_at: float = 0.0

    @property
    def name(self) -> str:
        return self.record.hint.name

    @property
    def kind(self) -> SourceKind:
        return self.record.hint.kind

    @property
    def takes_ids(self) -> bool:
        return bool(self.record.hint.forms)

    @property
    def min_offers(self) -> int:
        if not self.record.has_answered:
            return _MIN_OFFERS_TO_TRY.get(self.kind, 8)
        # A feed is one request, but a large one.
        return max(MIN_OFFERS_TO_ASK, sum(self.record.parts.values()) // 500 if self.kind is SourceKind.FEED else 0)

    def order(self, places: list[str]) -> BulkOrder:
        if self.takes_ids:
            form = self.record.hint.forms[self.record.form]
            return BulkOrder(source=self.name, kind=self.kind, form=form, keys=tuple(places[: self.record.batch_size]))
        return BulkOrder(source=self.name, kind=self.kind, part=places[0])

    def offers_for_search(self, now: float) -> int:
        """How many offers must lack a source before this one is searched."""
        record = self.record
        if record.searched_at is None or age(record.searched_at, now) > WEEK:
            return max(self.min_offers, 2 * record.search_cost)
        return max(self.min_offers, 2 * (record.leftover + record.search_cost))

    def begin_search(self, offers: int) -> None:
        parts = self.record.hint.parts
        self.search = PartSearch(deque(parts), set(parts), budget=max(1, offers / 4))

    def continue_search(self, part: str, report: BulkReport, found: int) -> bool:
        """Note a part's outcome. False if the search is over."""
        search = self.search
        assert search is not None
        if part in search.frontier:
            search.frontier.remove(part)
        search.requests += 1
        search.budget += found / 2
        search.fruitless = 0 if found else search.fruitless + 1
        following, others = (
            [url for url in urls if url not in search.seen] for urls in (report.next_parts, report.other_parts)
        )
        search.seen.update(following, others)
        if found or self.kind is not SourceKind.LISTING:
            search.frontier.extendleft(reversed(following))
        else:
            others += following
        search.frontier.extend(others)
        # A shop has many pages that are no lists, so its first fruitless ones end the search sooner than later ones.
        patience = _MAX_FRUITLESS_LISTINGS + (search.requests - search.fruitless) // 4
        is_lost = self.kind is SourceKind.LISTING and search.fruitless >= patience
        return bool(search.frontier) and search.requests < search.budget and not is_lost

    def end_search(self, leftover: int, now: float) -> None:
        record, search = self.record, self.search
        record.searched_at, record.leftover = now, leftover
        record.search_cost = search.requests if search else 0
        record.is_complete = search is not None and not search.frontier
        self.search = None

    def learn_batch_size(self, asked: int, answered: int, *, was_refused: bool) -> bool:
        """After a reply that left out the last of the ids. False if there is no other way to ask."""
        record = self.record
        if answered > 1:
            record.batch_size = answered
        elif was_refused and (smaller := next((size for size in _BATCH_SIZES if size < asked), None)):
            record.batch_size = smaller
        elif record.form + 1 < len(record.hint.forms) and not record.has_answered:
            record.form, record.batch_size = record.form + 1, _BATCH_SIZES[0]
        else:
            return False
        return True

    def pause(self, reason: str, now: float) -> None:
        """After a failure that may pass."""
        self.record.failures += 1
        self.record.rest, self.record.reason = (now, min(MINUTE * 4.0 ** min(self.record.failures - 1, 9), DAY)), reason

    def give_up(self, reason: str, seconds: float, now: float) -> None:
        """Forget all that was learned, and rest. The caller deletes its entries."""
        old = self.record
        self.record = SourceRecord(hint=old.hint, disagreements=old.disagreements, rest=(now, seconds), reason=reason)
        self.search, self.pending, self.unaudited = None, {}, set()
