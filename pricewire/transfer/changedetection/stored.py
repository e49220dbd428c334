"""The settings of watches and tags, as changedetection.io stores them."""

from decimal import Decimal
from fnmatch import fnmatch
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator


class _Stored(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _drop_unset(cls, data: Any) -> Any:
        return (
            {key: value for key, value in data.items() if value not in (None, "")} if isinstance(data, dict) else data
        )


class Limits(_Stored):
    price_change_min: Decimal | None = None
    price_change_max: Decimal | None = None
    price_change_threshold_percent: Decimal | None = None
    follow_price_changes: bool = True
    in_stock_processing: Any = "in_stock_only"


class Tag(_Stored):
    title: str | None = None
    notification_urls: list[str] = []
    notification_muted: bool = False
    notification_body: str = ""
    notification_title: str = ""
    overrides_watch: bool = False
    url_match_pattern: str = ""
    restock_settings: Limits = Field(default_factory=Limits)  # where older versions keep the next
    processor_config_restock_diff: Limits | None = None

    def matches(self, url: str) -> bool:
        """Whether the tag applies by its pattern: a glob, or else a part of the URL."""
        pattern = self.url_match_pattern.strip().lower()
        return fnmatch(url.lower(), pattern) if set(pattern) & set("*?[") else bool(pattern) and pattern in url.lower()


class Application(Tag):
    all_muted: bool = False
    all_paused: bool = False


class BrowserStep(_Stored):
    operation: str = ""
    selector: str = ""
    optional_value: str = ""


class Watch(Tag):
    model_config = ConfigDict(extra="allow")

    url: str
    page_title: str | None = None
    tags: list[str] | str = []
    tag: str = ""  # names with commas between them, in the oldest versions
    paused: bool = False
    processor: str = "text_json_diff"
    time_between_check: dict[str, float | None] = {}
    time_between_check_use_default: bool = False
    restock: dict[str, Any] = {}
    last_checked: float = 0
    method: str = "GET"
    headers: dict[str, str] = {}
    browser_steps: list[BrowserStep] = []


def positive(amount: Decimal | None) -> Decimal | None:
    """Zero stands for "none" there."""
    return amount if amount and 0 < amount < 10**15 else None
