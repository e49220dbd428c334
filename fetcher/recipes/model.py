"""A recipe: the calls to make, and samples of what renders showed for their replies."""

import zlib
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import Field

from pricewire.core.messages.base import Frozen
from pricewire.core.messages.recipes import RecipeSummary
from pricewire.core.reading import Amount, Availability, Via
from pricewire.fetcher.recipes.calls import Call
from pricewire.fetcher.recipes.marks import INLINE
from pricewire.fetcher.recipes.names import Role, role_of
from pricewire.fetcher.recipes.picking import BY_POSITION
from pricewire.fetcher.recipes.views import View

PAGE = "page"
"""The root of the static page's own fields in a view. Those of replies are `$0`, `$1` and so on."""
ABOUT = ("title", "gtin", "sku", "brand", "mpn", "image", "seller", "delivery_cost")
"""What a reading says of the product beside its price and stock."""


class Place(NamedTuple):
    path: str
    scale: int


class Sample(Frozen):
    """What one render showed, beside the fields that might have caused it."""

    view: View
    price: Amount | None
    currency: str | None
    availability: Availability | None
    fits: frozenset[Place]
    """Every field that equals the price."""
    list_fits: frozenset[Place] = frozenset()


class Recipe(Frozen):
    calls: tuple[Call, ...] = ()
    page_fields: tuple[str, ...] = ()
    """What the static page has a say in: `price`, `availability`. With any, every check fetches it."""
    samples: tuple[Sample, ...] = ()
    echoes: frozenset[tuple[str, str]] = frozenset()
    """Paths of fields that repeat a fact, and so show which product a reply is about."""
    about: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    outline_suffices: bool = True
    """A page's heading and markup have said all that the whole page says of the product."""
    marks: frozenset[str] = frozenset()

    extremes: tuple[Amount, ...] = ()
    """The lowest and the highest price that renders have shown."""

    renders: int = 0
    offers: tuple[int, ...] = ()
    """Digests of the URLs that were rendered."""
    verified: bool = False
    """Our own requests have been seen to get what the browser's got."""
    audited_at: float = 0

    liars: tuple[frozenset[str], ...] = ()
    """The marks of static pages whose scripts overruled them of late."""
    setbacks: int = 0
    """How many recipes before it were refuted of late. Each calls for more proof."""
    setback_at: float = 0
    strikes: int = 0
    """Renders in a row that gave nothing to replay."""
    rests_until: float = 0
    """Until then the shape is rendered, and no effort goes into learning it."""
    refuses_http: bool = False
    reason: str | None = None

    def changed(self, **changes: Any) -> "Recipe":
        # Unlike `model_copy`, this leaves behind what was worked out from the old values.
        return Recipe.model_construct(**{name: getattr(self, name) for name in Recipe.model_fields} | changes)

    @cached_property
    def focus(self) -> tuple[str, ...]:
        return tuple(sorted({place.path for sample in self.samples for place in sample.fits}))

    @cached_property
    def facts(self) -> frozenset[str]:
        return frozenset(source.fact for call in self.calls for source in call.sources)

    @cached_property
    def proven(self) -> bool:
        """For any offer of the shape."""
        by_position = any(
            all(selector.kind in BY_POSITION for selector in rivals)
            for call in self.calls
            for rivals in call.picks.values()
        )
        return self.sound and len(self.offers) >= 2 + by_position + self._caution

    @cached_property
    def follows_choice(self) -> bool:
        """Only the page says which variant it shows, and it may say another next time."""
        kinds = ({selector.kind for selector in rivals} for call in self.calls for rivals in call.picks.values())
        undecided = any("choice" in each and each.isdisjoint(("key", "reference", "flag")) for each in kinds)
        return undecided and any(fact.startswith("page:") for fact in self.facts)

    def trusted_for(self, url: str) -> bool:
        return self.proven or (self.sound and digest(url) in self.offers)

    @cached_property
    def sound(self) -> bool:
        """Whether it can be trusted at least for the offers that were rendered."""
        prices = {sample.price for sample in self.samples if sample.fits and sample.price}
        # A round number under a name that says nothing may be anything, until it has moved with the price.
        told_apart = (
            len(prices) > 1
            or any(price % 1 for price in prices)
            or any(role_of(path) is Role.PRICE for path in self.focus)
        )
        identifies = len(self.offers) == 1 or all(call.identifies for call in self.calls)
        return self.verified and self.renders >= 2 + self._caution and told_apart and identifies

    @property
    def _caution(self) -> int:
        """One refutation is a shop that has changed. More are pages that look alike and are not."""
        return 0 if self.setbacks < 2 else 2 ** min(self.setbacks - 1, 6)

    def knows(self, marks: set[str]) -> bool:
        """Whether renders have seen pages built like this one."""
        return all(mark in self.marks or (mark.startswith(INLINE) and INLINE in self.marks) for mark in marks)

    def summary(self) -> RecipeSummary:
        latest = next((sample.fits for sample in reversed(self.samples) if sample.fits), frozenset[Place]())
        rivals = latest.intersection(*(sample.fits for sample in self.samples if sample.fits)) or latest
        return RecipeSummary(
            rung=Via.BROWSER if not self.sound else Via.REPLAY if self.calls else Via.HTTP,
            proven=self.proven,
            requests=tuple(call.describe() for call in self.calls),
            price=tuple(path if scale == 1 else f"{path} / {scale}" for path, scale in sorted(rivals)),
            renders=self.renders,
            reason=None if self.sound else self.reason or "it needs more renders to be proven",
        )


def digest(url: str) -> int:
    return zlib.crc32(url.encode())
