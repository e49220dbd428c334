"""An observer that appends each price change to a CSV file."""

import csv
import os
from pathlib import Path

from pricewire.observers import PriceEvent


class PriceLog:
    def __init__(self) -> None:
        self.path = Path(os.environ.get("PRICE_LOG", "prices.csv"))

    def on_event(self, event: PriceEvent) -> None:
        if event.type == "price.changed":
            with self.path.open("a", newline="", encoding="utf-8") as file:
                csv.writer(file).writerow([event.id, event.url, event.previous_price, event.price, event.currency])
