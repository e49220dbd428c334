"""What fetchers note on an offer, so that a revisit can leave out its page, or ask only whether that has changed."""

from email.utils import parsedate_to_datetime
from typing import Any

from pydantic import Field, ValidationError

from pricewire.core.messages.base import Frozen
from pricewire.core.reading import Reading
from pricewire.fetcher.http import Response


class Memo(Frozen):
    shape: str = ""
    epoch: int = -1
    """Of the recipe that it was made for. With another, it is void."""
    at: float = 0
    """When the page was last fetched."""
    facts: dict[str, str | None] = Field(default_factory=dict)
    cookies: dict[str, str] = Field(default_factory=dict)
    about: dict[str, str] = Field(default_factory=dict)
    validators: dict[str, str] = Field(default_factory=dict)
    """The headers of a conditional request."""
    gist: str = ""
    static: Reading | None = None
    """What the page said when it had those validators and that gist."""

    @staticmethod
    def load(noted: dict[str, Any] | None, shape: str, epoch: int) -> "Memo | None":
        if not noted or (noted.get("shape"), noted.get("epoch")) != (shape, epoch):
            return None
        try:
            return Memo.model_validate(noted)
        except ValidationError:
            return None  # Another release wrote it.

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


def validators_of(document: Response) -> dict[str, str]:
    headers = document.headers
    if (tag := headers.get("ETag")) and tag.isascii():
        return {"If-None-Match": tag}
    if modified := headers.get("Last-Modified"):
        try:
            age = parsedate_to_datetime(headers.get("Date", "")) - parsedate_to_datetime(modified)
        except (ValueError, TypeError, OverflowError):
            return {}
        # These dates count whole seconds, so a page that has only just changed may do so again unnoticed.
        if age.total_seconds() > 1:
            return {"If-Modified-Since": modified}
    return {}
