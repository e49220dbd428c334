"""The bus's topics and signals. A topic stores its messages; a signal only says that the database has changed."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from pricewire.core.errors import BadInput
from pricewire.core.messages.base import Message
from pricewire.core.messages.commands import Command
from pricewire.core.messages.dead_letters import DeadLetterCopy
from pricewire.core.messages.leases import Result
from pricewire.core.messages.notices import Notice
from pricewire.core.messages.prices import PriceEvent

M = TypeVar("M", bound=Message)
Payload = TypeVar("Payload")


class TooLarge(BadInput):
    """Some messages were refused for their size. The others were published."""

    def __init__(self, causes: Mapping[str, str]) -> None:
        super().__init__(next(iter(causes.values())))
        self.causes = causes
        """By the id of each refused message."""


class Topic(Generic[M]):
    def __init__(self, name: str, message_type: Any, *, replayable: bool = False) -> None:
        self.name = name
        self.adapter: TypeAdapter[M] = TypeAdapter(message_type)
        # A replayable topic is public. Its messages are kept for the whole retention time, and include their null
        # fields.
        self.replayable = replayable

    def encode(self, message: M) -> bytes:
        return message.__pydantic_serializer__.to_json(message, exclude_none=not self.replayable)

    def decode(self, body: bytes) -> M:
        return self.adapter.validate_json(body)


class WakeUpSignal(Generic[Payload]):
    """A wake-up call to every process, which may be lost. Its payload is plain JSON data."""

    def __init__(self, name: str) -> None:
        self.name = name


RESULTS: Topic[Result] = Topic("pricewire.results", Result)
COMMANDS: Topic[Command] = Topic("pricewire.commands", Command)
NOTICES: Topic[Notice] = Topic("pricewire.notices", Notice)
PRICE_EVENTS: Topic[PriceEvent] = Topic("pricewire.price-events", PriceEvent, replayable=True)
TOPICS: Mapping[str, Topic[Any]] = {topic.name: topic for topic in (RESULTS, COMMANDS, NOTICES, PRICE_EVENTS)}
DEAD_LETTERS: Topic[DeadLetterCopy] = Topic("pricewire.dead-letters", DeadLetterCopy)
"""In Kafka only."""

CHECKED: WakeUpSignal[list[int]] = WakeUpSignal("checked")
"""The ids of offers whose check has just been stored."""
QUEUED: WakeUpSignal[list[tuple[str, int, float]]] = WakeUpSignal("queued")
"""Shop, lane and due time of new work."""
SHOP_CHANGED: WakeUpSignal[str] = WakeUpSignal("shop-changed")
CLOCK_SET: WakeUpSignal[int] = WakeUpSignal("clock-set")
"""A scheduler has seen its clock jump. The payload is the epoch that began when the clock last went back."""
RETRY_ASKED: WakeUpSignal[str] = WakeUpSignal("retry-asked")
"""The consumer whose dead letters are to be tried again."""
REWOUND: WakeUpSignal[str] = WakeUpSignal("rewound")
"""The consumer that has a new group in Kafka."""
