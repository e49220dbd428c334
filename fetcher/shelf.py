"""A fetcher's copies of recipes. What it learns serves its other leases at once, before the scheduler has heard."""

import asyncio
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import ValidationError

from pricewire.core.messages.leases import Lease
from pricewire.core.messages.recipes import Lesson, RecipeBrief, shape_of
from pricewire.fetcher.recipes.judge import Judge
from pricewire.fetcher.recipes.model import Recipe

_MOST_STUDIES = 5000
_MOST_TEACHERS = 2
_MOST_BARREN = 4


class Study:
    """One shape of one shop: its recipe, and the renders that are under way to improve it."""

    def __init__(self, shape: str) -> None:
        self.brief = RecipeBrief(shape=shape)
        self.recipe = Recipe()
        self.judge = Judge(self.recipe)
        self.reliance = Lesson(shape=shape)
        """What a result carries that was read by the recipe."""
        self.learning = asyncio.Lock()
        self.teachers = 0
        self.barren = 0
        """Renders in a row that no waiting lease gained by."""
        self.rejections = 0
        """Renders for want of an answer to a replay, since one was last answered."""
        self.browser_refused_until = 0.0
        self._lesson_over = asyncio.Event()

    def adopt(self, brief: RecipeBrief) -> None:
        """Take the scheduler's recipe, unless ours is newer. Of two with one version, the scheduler's has won."""
        ours = self.brief
        if (brief.epoch, brief.version) >= (ours.epoch, ours.version) and brief != ours:
            try:
                recipe = Recipe.model_validate_json(brief.body or "{}")
            except ValidationError:
                recipe = Recipe()  # Another release wrote it.
            self._hold(brief, recipe)

    def improve(self, recipe: Recipe, *, replaces: bool = False) -> Lesson:
        old = self.brief
        body = recipe.model_dump_json(exclude_defaults=True)
        self._hold(RecipeBrief(shape=old.shape, epoch=old.epoch + replaces, version=old.version + 1, body=body), recipe)
        return Lesson(**dict(self.brief), summary=recipe.summary(), audited_at=recipe.audited_at or None)

    @contextmanager
    def teaching(self) -> Iterator[None]:
        self.teachers += 1
        try:
            yield
        finally:
            self.teachers -= 1
            self.barren += 1
            over, self._lesson_over = self._lesson_over, asyncio.Event()
            over.set()

    @property
    def worth_waiting_for(self) -> bool:
        """Whether a lease had better wait for the renders that are under way than join the queue for the browser."""
        return self.teachers >= _MOST_TEACHERS and self.barren < _MOST_BARREN

    async def next_lesson(self, timeout: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._lesson_over.wait(), timeout)

    def _hold(self, brief: RecipeBrief, recipe: Recipe) -> None:
        self.brief, self.recipe, self.judge = brief, recipe, Judge(recipe)
        self.reliance = Lesson(shape=brief.shape, epoch=brief.epoch)


class Shelf:
    def __init__(self) -> None:
        self._studies: OrderedDict[tuple[str, str], Study] = OrderedDict()

    def study(self, lease: Lease) -> Study:
        shape = shape_of(lease.url, lease.rule)
        key = (lease.shop, shape)
        if (study := self._studies.get(key)) is None:
            study = self._studies[key] = Study(shape)
            if len(self._studies) > _MOST_STUDIES:
                self._studies.popitem(last=False)
        self._studies.move_to_end(key)
        if lease.recipe and lease.recipe.shape == shape:
            study.adopt(lease.recipe)
        return study
