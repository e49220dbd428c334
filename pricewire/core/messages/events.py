"""Browse and search events: what shoppers are looking at."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from pricewire.core.messages.base import CanonicalUrl, FrozenModel

MaxAge = Annotated[float, Field(ge=0, allow_inf_nan=False, description="A check this many seconds old will do.")]
Query = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\x00]*$")]
Urls = Annotated[tuple[CanonicalUrl, ...], BeforeValidator(lambda urls: () if urls is None else urls)]


class BrowseEvent(FrozenModel):
    type: Literal["browse"]
    url: CanonicalUrl
    also: Urls = Field((), max_length=100, description="The same product at other shops.")
    max_age: MaxAge | None = None


class SearchEvent(FrozenModel):
    type: Literal["search"]
    query: Query
    urls: Urls = Field((), max_length=200, description="The results, best first.")
    max_age: MaxAge | None = None


Event = Annotated[BrowseEvent | SearchEvent, Field(discriminator="type")]
