"""Publishing fetchers' results, on either bus."""

from collections.abc import Awaitable, Callable, Sequence

from pricewire.bus.topics import RESULTS, TooLarge, Topic
from pricewire.core.messages.leases import Result
from pricewire.core.reading import Reading, Status

_IDENTIFYING = ("token", "sequence", "purpose", "url", "shop", "offer_id", "task_id", "attempt", "trace", "order")


async def publish_results(
    publish: Callable[[Topic[Result], Sequence[Result]], Awaitable[None]], results: Sequence[Result]
) -> None:
    """A result that is too large for the bus is replaced by a failed one that says so, and so still ends its lease."""
    try:
        await publish(RESULTS, results)
    except TooLarge as error:
        await publish(
            RESULTS, [_failed(result, error.causes[result.id]) for result in results if result.id in error.causes]
        )


def _failed(result: Result, cause: str) -> Result:
    reading = Reading(url=result.url, status=Status.ERROR, detail=cause, checked_at=result.reading.checked_at)
    return Result(**{name: getattr(result, name) for name in _IDENTIFYING}, reading=reading)
