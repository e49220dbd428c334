"""Fetches what the scheduler lends: by replaying a learned request, by plain HTTP, or in a browser."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pricewire.fetcher.service import Fetcher

__all__ = ["Fetcher"]


def __getattr__(name: str) -> Any:
    # Late, so that finding a browser needs nothing but the standard library.
    if name == "Fetcher":
        from pricewire.fetcher.service import Fetcher

        return Fetcher
    raise AttributeError(name)
