"""What fetchers remember: an entry for each offer, and a recipe for each shape. The scheduler stores both."""

import asyncio
import time
from collections import OrderedDict, deque
from functools import lru_cache

from pydantic import ValidationError

from pricewire.core.messages.base import FrozenModel
from pricewire.core.messages.leases import Lease
from pricewire.core.messages.recipes import RecipeUpdate, StoredRecipe, shape_of
from pricewire.fetcher.recipes.lifecycle import Recipe
from pricewire.fetcher.recipes.program import ReplayProgram

_MAX_SHAPES = 5000
_MAX_PAGES = 50_000
_BUSY_CHECKS, _BUSY_SECONDS = 100, 10
PAGE_LIFE = 60
"""The most seconds for which a busy shop's page is taken to be unchanged."""


class FetchCacheEntry(FrozenModel):
    """What fetchers remember of one offer between its checks."""

    program: ReplayProgram | None = None
    failures: int = 0
    """How many renders in a row gave no program, or showed that the program missed for no reason."""
    retry_at: float = 0
    """After several failures, nothing is learned before then."""
    tokens: tuple[int, ...] = ()

    @staticmethod
    def of(lease: Lease) -> "FetchCacheEntry":
        return _parse_entry(lease.cache_entry or "{}")

    def serialized(self) -> str:
        """For `Result.cache_entry`. An entry with nothing in it gives the empty string."""
        return self.model_dump_json(exclude_defaults=True).removeprefix("{}")


@lru_cache(maxsize=2000)
def _parse_entry(text: str) -> FetchCacheEntry:
    try:
        return FetchCacheEntry.model_validate_json(text)
    except ValidationError:
        return FetchCacheEntry()  # Another release wrote it.


class RecipeState:
    """This fetcher's copy of the recipe for one URL shape.

    An update applies here at once, before the scheduler has it.
    """

    def __init__(self, shape: str) -> None:
        self.stored = StoredRecipe(shape=shape)
        self.recipe = Recipe()
        self.learning = asyncio.Lock()
        self.unaudited = 0
        """The checks that programs have answered since the last audit."""
        self.browser_refused_at: float | None = None
        self._checks: deque[float] = deque(maxlen=_BUSY_CHECKS)
        self._pages_seen: dict[str, float] = {}
        self._page_changed_at = -float(PAGE_LIFE)

    def adopt(self, stored: StoredRecipe) -> None:
        """Take the scheduler's recipe, unless ours is newer. Of two with one version, the scheduler's has won."""
        if (stored.epoch, stored.version) >= (self.stored.epoch, self.stored.version) and stored != self.stored:
            self.stored = stored
            try:
                self.recipe = Recipe.model_validate_json(stored.body or "{}")
            except ValidationError:
                self.recipe = Recipe()  # Another release wrote it.

    def replace(self, recipe: Recipe, *, voids_programs: bool = False) -> RecipeUpdate:
        old, body = self.stored, recipe.model_dump_json(exclude_defaults=True)
        self.recipe = recipe
        self.stored = StoredRecipe(
            shape=old.shape, epoch=old.epoch + voids_programs, version=old.version + 1, body=body
        )
        return RecipeUpdate(**dict(self.stored), summary=recipe.summary, audited_at=recipe.audited_at or None)

    def may_skip_page(self, url: str) -> bool:
        """Counts a check. True if the shape is busy, this page was fetched just now, and no page has changed lately."""
        now = time.monotonic()
        self._checks.append(now)
        is_busy = len(self._checks) == _BUSY_CHECKS and now - self._checks[0] < _BUSY_SECONDS
        return is_busy and self._page_changed_at < now - PAGE_LIFE < self._pages_seen.get(url, -PAGE_LIFE)

    def note_page(self, url: str, *, has_changed: bool) -> None:
        if has_changed:
            self._page_changed_at = time.monotonic()
        if len(self._pages_seen) >= _MAX_PAGES:
            self._pages_seen.clear()
        self._pages_seen[url] = time.monotonic()


class RecipeCache:
    def __init__(self) -> None:
        self._states: OrderedDict[tuple[str, str], RecipeState] = OrderedDict()

    def state(self, lease: Lease) -> RecipeState:
        shape = shape_of(lease.url, lease.rule)
        key = (lease.shop, shape)
        if (state := self._states.get(key)) is None:
            state = self._states[key] = RecipeState(shape)
            if len(self._states) > _MAX_SHAPES:
                self._states.popitem(last=False)
        self._states.move_to_end(key)
        if lease.recipe and lease.recipe.shape == shape:
            state.adopt(lease.recipe)
        return state
