"""Recipes as they travel between the scheduler and the fetchers.

A recipe is what fetchers have learned about the pages of one URL shape at one shop. The scheduler stores its `body` and
sends it with leases, but never parses it.
"""

import hashlib
import re

from pricewire.core.messages.base import FrozenModel
from pricewire.core.reading import Via
from pricewire.core.rules import Rule

_SECTION = re.compile(r"[A-Za-z]{1,20}|[a-z]{2}[-_][A-Za-z]{2}")
_EXTENSION = re.compile(r"\.[a-z]{3,4}$")
_MAX_SHAPE_LENGTH = 300


class RecipeSummary(FrozenModel):
    """A recipe in words for an operator. It holds no token or cookie. `rung` is the tier that reads its pages now."""

    rung: Via
    proven: bool = False
    """Experiments have proved a program for an offer of this shape."""
    requests: tuple[str, ...] = ()
    price: tuple[str, ...] = ()
    """The inputs that hold the price."""
    proved: tuple[str, ...] = ()
    """What the latest experiments showed."""
    renders: int = 0
    render_causes: tuple[str, ...] = ()
    """Why the last renders were needed, the latest first."""
    reason: str | None = None
    """Why the latest render gave no program."""


class StoredRecipe(FrozenModel):
    """One version of a recipe, with its body serialized."""

    shape: str
    epoch: int = 0
    """Grows when a recipe is found to be wrong or is deleted. Any version of a later epoch replaces an earlier epoch's.
    """
    version: int = 0
    body: str | None = None


class RecipeUpdate(StoredRecipe):
    """A newer recipe, which a result brings back."""

    summary: RecipeSummary | None = None
    audited_at: float | None = None


def shape_of(url: str, rule: Rule | None = None) -> str:
    """What the canonical URLs of pages that are built alike have in common: `/products/*?variant`."""
    address, _, fragment = url.partition("#")
    path, _, query = address.partition("?")
    shape = "/" + _path_shape(path.split("/")[3:]) + _query_shape(query)
    if fragment:
        route, _, query = fragment.partition("?") if "/" in fragment or "=" not in fragment else ("", "", fragment)
        shape += "#" + _path_shape(route.split("/")) + _query_shape(query)
    if rule is None:
        return shape[:_MAX_SHAPE_LENGTH]
    digest = hashlib.sha256(rule.model_dump_json(exclude_defaults=True).encode()).hexdigest()
    return f"{shape[:_MAX_SHAPE_LENGTH]} rule {digest[:8]}"


def is_section(segment: str, depth: int) -> bool:
    """Whether a segment before a path's last names a part of the shop or a locale, rather than a product."""
    return depth < 2 and _SECTION.fullmatch(segment) is not None


def _path_shape(segments: list[str]) -> str:
    *sections, name = [segment for segment in segments if segment] or [""]
    extension = _EXTENSION.search(name)
    kept = [section if is_section(section, depth) else "*" for depth, section in enumerate(sections)]
    return "/".join([*kept, name and f"*{extension[0] if extension else ''}"])


def _query_shape(query: str) -> str:
    names = (pair.partition("=")[0] if "=" in pair else "*" for pair in query.split("&"))
    return "?" + "&".join(dict.fromkeys(names)) if query else ""
