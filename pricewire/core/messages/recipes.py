"""What a lease says of how its shop can be read, and what its result has learned."""

from pricewire.core.messages.base import Frozen


class RecipeBrief(Frozen):
    version: int


class Lesson(Frozen):
    version: int
