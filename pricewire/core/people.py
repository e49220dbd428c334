"""Who reads, and who acts. Prices are public, but who looks at or watches an offer is private."""

from typing import NamedTuple

ADMIN_ID = "admin"
"""The person that the admin key belongs to."""


class Viewer(NamedTuple):
    person: str
    sees_all: bool
    """True for admins and comparison sites. Others see the offers that they named, and those that crawls found."""


class Actor(NamedTuple):
    """Someone who sends events or decides products."""

    person: str
    is_admin: bool
    """Only an admin's merges, splits and `also` lists hold for everyone."""
    is_trusted: bool


ADMIN_ACTOR = Actor(ADMIN_ID, is_admin=True, is_trusted=True)
ADMIN_VIEWER = Viewer(ADMIN_ID, sees_all=True)


def fold_tag(tag: str) -> str:
    """The form in which tags are compared."""
    return " ".join(tag.casefold().split())
