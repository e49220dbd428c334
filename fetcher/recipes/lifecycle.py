"""A recipe, which is what has been learned of one URL shape at one shop, and the stages that it goes through."""

from enum import Enum, StrEnum, auto

from pricewire.core.messages.base import Frozen
from pricewire.core.messages.recipes import RecipeSummary
from pricewire.core.reading import Via
from pricewire.fetcher.recipes.template import Slot

MAX_FAILURES = 3


class Stage(StrEnum):
    UNPROVED = "unproved"
    """The next render is followed by a second fetch, to find the noise and to try the replay."""
    PROVED = "proved"
    SUSPENDED = "suspended"
    """Learning has failed several times in a row, and is not tried for a while."""
    BROWSER_ONLY = "browser only"
    """The shop refuses plain requests, so none is sent for a while."""


class Event(Enum):
    PROVED = auto()
    FAILED = auto()
    REFUTED = auto()
    """A render disagreed with a program."""
    REFUSED = auto()
    """The shop refused a plain request, and answered the browser."""


class Hint(Frozen):
    """Where noise was seen on one page, and so may be on the others. Each offer's experiments must still prove it."""

    before: str
    after: str
    slot: Slot


class Findings(Frozen):
    """What the experiments on one offer found, which other offers of its shape can start from."""

    noise: tuple[Hint, ...] = ()
    stock_key: str | None = None
    disproved: frozenset[str] = frozenset()
    """The names of the hypotheses that failed."""
    page_decides: bool = True
    needs_scripts: bool = False
    """The page reads otherwise before its scripts have run."""
    price_endpoints: tuple[str, ...] = ()


class Recipe(Frozen):
    stage: Stage = Stage.UNPROVED
    since: float = 0
    failures: int = 0
    audited_at: float = 0
    """When a program was first proved, or last compared with a render."""
    findings: Findings = Findings()
    summary: RecipeSummary = RecipeSummary(rung=Via.BROWSER)

    def stage_at(self, now: float, pause: float) -> Stage:
        is_over = self.stage in (Stage.SUSPENDED, Stage.BROWSER_ONLY) and not 0 <= now - self.since < pause
        return Stage.UNPROVED if is_over else self.stage


def advance(recipe: Recipe, event: Event, now: float) -> Recipe:
    """The recipe after an event. Nothing else changes its stage."""
    failures = 0 if event is Event.PROVED else recipe.failures + 1
    if event is Event.PROVED:
        stage = Stage.PROVED
    elif event is Event.REFUSED:
        stage = Stage.BROWSER_ONLY
    elif failures >= MAX_FAILURES or event is Event.REFUTED:
        stage = Stage.SUSPENDED
    else:
        stage = Stage.PROVED if recipe.stage is Stage.PROVED else Stage.UNPROVED
    audited_at = now if event is Event.REFUTED or not recipe.audited_at else recipe.audited_at
    return recipe.model_copy(update={"stage": stage, "since": now, "failures": failures, "audited_at": audited_at})
