"""A recipe, which is what has been learned of one URL shape at one shop, and the stages that it goes through."""

from enum import Enum, StrEnum, auto

from pricewire.core.messages.base import FrozenModel
from pricewire.core.messages.recipes import RecipeSummary
from pricewire.core.reading import Via
from pricewire.fetcher.recipes.template import Slot

MAX_FAILURES = 3


class RecipeStage(StrEnum):
    UNPROVED = "unproved"
    """The next render is followed by a second fetch, to find the noise and to try the replay."""
    PROVED = "proved"
    SUSPENDED = "suspended"
    """Learning has failed several times in a row, and is not tried for a while."""
    BROWSER_ONLY = "browser only"
    """The shop refuses plain requests, so none is sent for a while."""


class RecipeEvent(Enum):
    PROVED = auto()
    FAILED = auto()
    REFUTED = auto()
    """A render disagreed with a program."""
    REFUSED = auto()
    """The shop refused a plain request, and answered the browser."""


class NoiseHint(FrozenModel):
    """Where noise was seen on one page, and so may be on the others. Each offer's experiments must still prove it."""

    before: str
    after: str
    slot: Slot


class ShapeFindings(FrozenModel):
    """What the experiments on one offer found, which other offers of its shape can start from."""

    noise: tuple[NoiseHint, ...] = ()
    stock_key: str | None = None
    disproved: frozenset[str] = frozenset()
    """The names of the hypotheses that failed."""
    page_decides: bool = True
    needs_scripts: bool = False
    """The page reads otherwise before its scripts have run."""
    price_endpoints: tuple[str, ...] = ()


class Recipe(FrozenModel):
    stage: RecipeStage = RecipeStage.UNPROVED
    since: float = 0
    failures: int = 0
    audited_at: float = 0
    """When a program was first proved, or last compared with a render."""
    findings: ShapeFindings = ShapeFindings()
    summary: RecipeSummary = RecipeSummary(rung=Via.BROWSER)

    def stage_at(self, now: float, pause: float) -> RecipeStage:
        is_over = self.stage in (RecipeStage.SUSPENDED, RecipeStage.BROWSER_ONLY) and not 0 <= now - self.since < pause
        return RecipeStage.UNPROVED if is_over else self.stage


def advance(recipe: Recipe, event: RecipeEvent, now: float) -> Recipe:
    """The recipe after an event. Nothing else changes its stage."""
    failures = 0 if event is RecipeEvent.PROVED else recipe.failures + 1
    if event is RecipeEvent.PROVED:
        stage = RecipeStage.PROVED
    elif event is RecipeEvent.REFUSED:
        stage = RecipeStage.BROWSER_ONLY
    elif failures >= MAX_FAILURES or event is RecipeEvent.REFUTED:
        stage = RecipeStage.SUSPENDED
    else:
        stage = RecipeStage.PROVED if recipe.stage is RecipeStage.PROVED else RecipeStage.UNPROVED
    audited_at = now if event is RecipeEvent.REFUTED or not recipe.audited_at else recipe.audited_at
    return recipe.model_copy(update={"stage": stage, "since": now, "failures": failures, "audited_at": audited_at})
