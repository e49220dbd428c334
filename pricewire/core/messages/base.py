import os
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from pricewire.core.money import currency_code
from pricewire.core.share_text import shared_url

Currency = Annotated[str, AfterValidator(currency_code)]
CanonicalUrl = Annotated[str, AfterValidator(shared_url)]
"""Accepts any spelling of a URL, or share text that contains one, and holds the canonical URL."""


def new_id() -> str:
    return os.urandom(12).hex()


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class Message(FrozenModel):
    """A message on the bus. Fields may be added within a version, so consumers ignore those they do not know."""

    id: str = Field(default_factory=new_id)
    version: Literal[1] = 1
    trace: str | None = None
    """An id that is logged at every step from a view to the alert that it causes."""

    @property
    def key(self) -> str:
        """Messages with one key keep their order."""
        offer_id = getattr(self, "offer_id", None)
        return "" if offer_id is None else str(offer_id)
