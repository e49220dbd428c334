"""A typed, synchronous client for Pricewire's HTTP API.

Failures are raised as `pricewire.core.errors`: `BadInput`, `NotFound`, `Overloaded`, `Unavailable`, and `SettingsError`
for a key that is refused. All are a `PricewireError`.
"""

import json
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, TypedDict, Unpack

from pydantic import ConfigDict

from pricewire.core.alerts import Alert, CreatedAlert, Deliveries, Delivery, Notification, Notifications
from pricewire.core.errors import Overloaded, PricewireError, Unavailable
from pricewire.core.messages.base import FrozenModel
from pricewire.core.messages.prices import PriceEvent
from pricewire.core.offers import HistoryPoint, OfferReading
from pricewire.core.reading import Amount
from pricewire.core.settings import load_settings
from pricewire.net.api_client import ApiClient
from pricewire.runtime.home import server_address, stored_key

__all__ = ["Client", "Comparison", "FeedGap", "ShopOffer", "Status"]

_EVENTS_AT_ONCE = 1000
# The server sends something at least every ten seconds.
_FEED_SILENCE = 45


class FeedGap(PricewireError):
    """The events after the position that was asked for are no longer kept."""

    def __init__(self, resume_after: int) -> None:
        super().__init__(f"some events are no longer kept; the feed can go on after {resume_after}")
        self.resume_after = resume_after


class ShopOffer(OfferReading):
    """An offer in a comparison. Its other fields, such as `usual_30d`, are in `model_extra`."""

    model_config = ConfigDict(extra="allow")
    comparable_price: Amount | None = None


class Comparison(FrozenModel):
    currency: str | None
    cheapest: ShopOffer | None
    spread: Amount | None
    saving: Amount | None
    offers: list[ShopOffer]


class Status(FrozenModel):
    offers: int
    priced: int
    queued: int
    leased: int
    fetches: int


class AlertOptions(TypedDict, total=False):
    below: Decimal | str
    drop_by: Decimal | str
    drop_percent: Decimal | str | int
    lowest_in_days: int
    back_in_stock: bool
    any_change: bool
    rise: bool
    currency: str | None
    notify: Sequence[str]
    cooldown: float
    digest: bool
    name: str | None


class Client:
    """Without arguments it finds the server and the key as the command line does. Threads may share one."""

    def __init__(self, server: str | None = None, key: str | None = None) -> None:
        if server is None or key is None:
            settings = load_settings()
            # The data folder's admin key goes to no server that the settings do not name.
            own_key = stored_key(settings) if server is None or settings.api_key else None
            server, key = server or server_address(settings), key or own_key or ""
        self._api = ApiClient(server.rstrip("/"), key)

    def browse(self, *urls: str, max_age: float | None = None) -> None:
        """Say that these pages are being looked at, so that their prices are refreshed."""
        self.send_events({"type": "browse", "url": url, "max_age": max_age} for url in urls)

    def send_events(self, events: Iterable[dict[str, Any]]) -> None:
        """Send browse and search events, as `POST /v1/events` takes them, a thousand at a time."""
        listed = list(events)
        for start in range(0, len(listed), _EVENTS_AT_ONCE):
            self._api.call("POST", "/v1/events", listed[start : start + _EVENTS_AT_ONCE])

    def price(self, url: str, *, max_age: float | None = None, wait: float = 30) -> OfferReading:
        """The offer's reading, fetched first if need be. Its `status` is None if no check ends within `wait`."""
        return OfferReading.model_validate(self._api.get("/v1/price", url=url, max_age=max_age, wait=wait))

    def history(self, url: str) -> list[HistoryPoint]:
        return [HistoryPoint.model_validate(point) for point in self._api.get("/v1/history", url=url)["points"]]

    def remove(self, *urls: str) -> None:
        """Take offers off your list. An admin's call deletes them, with their history."""
        self._api.call("POST", "/v1/offers/remove", {"urls": urls})

    def undo(self, *urls: str) -> list[str]:
        """Bring back these offers, or those that were removed last. Returns their URLs."""
        return list(self._api.call("POST", "/v1/offers/undo", {"urls": urls})["urls"])

    def compare(self, url: str) -> Comparison:
        return Comparison.model_validate(self._api.get("/v1/compare", url=url))

    def search(self, query: str) -> list[OfferReading]:
        return [OfferReading.model_validate(offer) for offer in self._api.get("/v1/search", q=query)["offers"]]

    def status(self) -> Status:
        return Status.model_validate(self._api.get("/v1/status"))

    def create_alert(
        self,
        url: str | None = None,
        *,
        any_shop: bool = False,
        tag: str | None = None,
        shop: str | None = None,
        **options: Unpack[AlertOptions],
    ) -> CreatedAlert:
        body = {"url": url, "any_shop": any_shop, "tag": tag, "shop": shop, **options}
        return CreatedAlert.model_validate(self._api.call("POST", "/v1/alerts", body))

    def alerts(self, url: str | None = None) -> list[Alert]:
        found: list[Alert] = []
        while page := self._api.get("/v1/alerts", url=url, after=found[-1].id if found else 0)["alerts"]:
            found += map(Alert.model_validate, page)
        return found

    def change_alert(self, alert_id: int, *, paused: bool | None = None, **options: Unpack[AlertOptions]) -> Alert:
        return Alert.model_validate(self._api.call("PATCH", f"/v1/alerts/{alert_id}", {"paused": paused, **options}))

    def test_alert(self, alert_id: int) -> list[Delivery]:
        return Deliveries.model_validate(self._api.call("POST", f"/v1/alerts/{alert_id}/test")).deliveries

    def delete_alert(self, alert_id: int) -> None:
        self._api.call("DELETE", f"/v1/alerts/{alert_id}")

    def notifications(self, *, after: int | None = None, wait: float = 0) -> list[Notification]:
        return Notifications.model_validate(self._api.get("/v1/notifications", after=after, wait=wait)).notifications

    def feed(
        self, *, after: int | None = None, shops: Sequence[str] = (), types: Sequence[str] = ()
    ) -> Generator[tuple[int, PriceEvent], None, None]:
        """Each price event with its position, without end. Once it has been connected, it outlasts outages."""
        connected = False
        while True:
            try:
                for fields in self._feed_blocks(after=after, shop=shops, type=types):
                    connected = True
                    if fields.get("event") == "gap":
                        raise FeedGap(json.loads(fields["data"])["resumed_after"])
                    after = int(fields["id"])
                    if "data" in fields:
                        yield after, PriceEvent.model_validate_json(fields["data"])
            except (Unavailable, Overloaded):
                if not connected:
                    raise
            time.sleep(1)

    def _feed_blocks(self, **query: Any) -> Iterator[dict[str, str]]:
        with self._api.open("GET", "/v1/feed", timeout=_FEED_SILENCE, **query) as stream:
            fields: dict[str, str] = {}
            for line in stream:
                name, _, value = line.decode().rstrip("\n").partition(": ")
                if name:
                    fields[name] = value
                elif fields:
                    yield fields
                    fields = {}
