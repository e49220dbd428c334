"""The copy of a dead letter that goes to Kafka, for an operator's own tools."""

from typing import Literal

from pydantic import AwareDatetime, Field

from pricewire.core.messages.base import Message


class DeadLetterCopy(Message):
    """A message that a consumer could not handle, and skipped."""

    type: Literal["dead_letter"] = "dead_letter"
    consumer: str
    topic: str
    at: AwareDatetime
    cause: str
    body: str = Field(description="The message's first megabyte.", json_schema_extra={"contentEncoding": "base64"})

    @property
    def key(self) -> str:
        return self.consumer
