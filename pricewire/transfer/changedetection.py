"""Watches and their price history from a changedetection.io backup."""

import json
import posixpath
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

import brotli
from pydantic import BaseModel, ValidationError, model_validator

from pricewire.core.money import is_currency
from pricewire.core.reading import Availability
from pricewire.core.terminal import plain
from pricewire.core.textfile import MAX_BYTES, BadFile
from pricewire.transfer.archive import Archive
from pricewire.transfer.rows import (
    MAX_ROWS,
    HistoryPoint,
    Problem,
    Thresholds,
    WatchList,
    WatchRow,
    checked_url,
    quoted,
)

MAX_HISTORY_POINTS = 1_000_000
_MAX_SNAPSHOT_BYTES = 10_000
_SNAPSHOT = re.compile(rb"\s*In Stock: (True|False|None) - Price: ?(\d{1,15}(?:\.\d{1,20})?|None)?(?:\s*$| - )")
_STOCK = {b"True": Availability.IN_STOCK, b"False": Availability.OUT_OF_STOCK}
_SETTINGS_FILES = ("changedetection.json", "url-watches.json")  # the newer first


class _Stored(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _drop_unset(cls, data: Any) -> Any:
        return (
            {key: value for key, value in data.items() if value not in (None, "")} if isinstance(data, dict) else data
        )


class _Restock(_Stored):
    price_change_min: Decimal | None = None
    price_change_max: Decimal | None = None
    price_change_threshold_percent: Decimal | None = None
    follow_price_changes: bool = True
    in_stock_processing: Any = "in_stock_only"


class _Tag(_Stored):
    title: str | None = None
    notification_urls: list[str] = []
    notification_muted: bool = False
    overrides_watch: bool = False
    restock_settings: _Restock = _Restock()  # where older versions keep the next
    processor_config_restock_diff: _Restock | None = None


class _Watch(_Tag):
    url: str
    page_title: str | None = None
    tags: list[str] | str = []
    tag: str = ""  # names with commas between them, in the oldest versions
    paused: bool = False
    processor: str = "text_json_diff"
    time_between_check: dict[str, float | None] = {}
    time_between_check_use_default: bool = False
    restock: dict[str, Any] = {}


def is_backup(archive: Archive) -> bool:
    return any(posixpath.basename(member) in ("watch.json", *_SETTINGS_FILES) for member in archive.members)


class Backup:
    """Reads every watch that it can. A problem's `part` is the file in the backup that has it."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._found = WatchList()
        self._points = 0
        self._tags: dict[str, _Tag] = {}
        self._defaults = _Tag()

    def read(self) -> WatchList:
        # Each watch by its folder; None stands for the folder's own watch.json.
        watches: dict[str, Any] = self._read_settings()
        watches |= {posixpath.dirname(member): None for member in self._named("watch.json")}
        if len(watches) > MAX_ROWS:
            raise BadFile(f"{self._archive.name}: more than {MAX_ROWS:,} watches")
        for member in self._named("tag.json"):
            try:
                self._tags[posixpath.basename(posixpath.dirname(member))] = _Tag.model_validate(self._json(member))
            except ValueError as error:
                self._report(member, 1, error)
        for folder, stored in watches.items():
            try:
                watch = _Watch.model_validate(self._json(f"{folder}/watch.json") if stored is None else stored)
                self._found.rows.append(self._row(folder, watch))
            except (ValueError, TypeError, OverflowError) as error:
                self._report(folder, 1, error)
        if others := sum(row.thresholds is None for row in self._found.rows):
            self._found.notes.append(f"watches that followed text rather than a price, and bring no history: {others}")
        return self._found

    def _read_settings(self) -> dict[str, Any]:
        """Take in the tags and defaults, and return the watches that older versions keep in the same file."""
        member = next((member for name in _SETTINGS_FILES for member in self._named(name)), None)
        if member is None:
            return {}
        try:
            stored = self._json(member)
            application = stored.get("settings", {}).get("application", {})
            self._defaults = _Tag.model_validate(application)
            self._tags = {key: _Tag.model_validate(tag) for key, tag in (application.get("tags") or {}).items()}
            root = posixpath.dirname(member)
            return {posixpath.join(root, key): watch for key, watch in stored.get("watching", {}).items()}
        except (ValueError, AttributeError) as error:
            self._report(member, 1, error)
            return {}

    def _row(self, folder: str, watch: _Watch) -> WatchRow:
        if "{{" in watch.url or "{%" in watch.url:
            raise ValueError(f"{quoted(watch.url)} is a template, not a URL")
        keys = watch.tags.split(",") if isinstance(watch.tags, str) else watch.tags
        tags = [self._tags.get(key, _Tag(title=key)) for key in keys]
        names = [(tag.title or "").strip() for tag in tags] or [name.strip() for name in watch.tag.split(",")]
        targets = next(
            (level.notification_urls for level in (watch, *tags, self._defaults) if level.notification_urls), []
        )
        interval = timedelta(**{unit: count or 0 for unit, count in watch.time_between_check.items()})
        row = WatchRow(
            line=1,
            part=folder,
            url=checked_url(watch.url.strip().removeprefix("source:")),
            name=plain(watch.title or watch.page_title or "") or None,
            tags=list(dict.fromkeys(filter(None, map(plain, names)))),
            paused=watch.paused,
            interval=interval if interval > timedelta(0) and not watch.time_between_check_use_default else None,
            notification_urls=[] if any(level.notification_muted for level in (watch, *tags)) else targets,
        )
        code = str(watch.restock.get("currency")).upper()
        row.currency = code if is_currency(code) else None
        if watch.processor == "restock_diff":
            limits = self._limits(folder, watch, tags)
            row.target_price = _positive(limits.price_change_min)
            row.thresholds = Thresholds(
                above=_positive(limits.price_change_max),
                change_percent=_positive(limits.price_change_threshold_percent),
                price_changes=limits.follow_price_changes,
                stock_changes=limits.in_stock_processing,
            )
            row.history = self._history(folder, row.currency)
        return row

    def _limits(self, folder: str, watch: _Watch, tags: list[_Tag]) -> _Restock:
        owner = next((tag for tag in tags if tag.overrides_watch), watch)
        if owner is watch and (member := f"{folder}/restock_diff.json") in self._archive.members:
            stored = self._json(member)
            return _Restock.model_validate(stored.get("restock_diff", stored) or {})
        return owner.processor_config_restock_diff or owner.restock_settings

    def _history(self, folder: str, currency: str | None) -> list[HistoryPoint]:
        points: dict[datetime, HistoryPoint] = {}
        indexes = [f"{folder}/{name}" for name in ("history.txt", "history-restock_diff.txt")]
        indexes = [index for index in indexes if index in self._archive.members]
        for index in indexes:
            lines = self._archive.read(index, MAX_BYTES).decode("utf-8-sig", "replace")
            self._points += lines.count("\n")
            if self._points > MAX_HISTORY_POINTS:
                raise BadFile(f"{self._archive.name}: more than {MAX_HISTORY_POINTS:,} points of history")
            for number, line in enumerate(lines.split("\n"), 1):
                try:
                    if line.strip():
                        point = self._point(folder, line.strip(), currency)
                        points[point.at] = point
                except ValueError as error:
                    # Beside the newer index, history.txt may hold the text that the watch followed before.
                    if index == indexes[-1] or isinstance(error, BadFile):
                        self._report(index, number, error)
        return [points[at] for at in sorted(points)]

    def _point(self, folder: str, line: str, currency: str | None) -> HistoryPoint:
        entry = re.fullmatch(r"(\d{1,10})(?:\.\d+)?, *(?:.*[/\\])?(.+?)(?:\.br)?", line[:4096])
        if not entry:
            raise ValueError(f"{quoted(line)} is not a time and a file name")
        snapshot = _SNAPSHOT.match(self._snapshot(f"{folder}/{entry[2]}"))
        if not snapshot:
            raise ValueError(f"the snapshot {quoted(entry[2])} is not a stock and a price")
        price = _positive(Decimal(snapshot[2].decode())) if snapshot[2] not in (None, b"None") else None
        at = datetime.fromtimestamp(int(entry[1]), UTC)
        return HistoryPoint(at=at, price=price, currency=price and currency, availability=_STOCK.get(snapshot[1]))

    def _snapshot(self, member: str) -> bytes:
        if member in self._archive.members:
            return self._archive.read(member, _MAX_SNAPSHOT_BYTES)
        if f"{member}.br" not in self._archive.members:
            raise ValueError(f"the snapshot {quoted(posixpath.basename(member))} is missing")
        packed, decompressor = self._archive.read(f"{member}.br", _MAX_SNAPSHOT_BYTES), brotli.Decompressor()
        try:
            content: bytes = decompressor.process(packed, output_buffer_limit=_MAX_SNAPSHOT_BYTES)
        except brotli.error:
            content = b""
        self._archive.spend(len(content))
        if not content or not decompressor.is_finished():
            raise ValueError(f"the snapshot {quoted(posixpath.basename(member))} is damaged or too large")
        return content

    def _named(self, name: str) -> list[str]:
        return [member for member in self._archive.members if posixpath.basename(member) == name]

    def _json(self, member: str) -> dict[str, Any]:
        content = self._archive.read(member, MAX_BYTES) if member in self._archive.members else b""
        try:
            stored = json.loads(content, parse_float=Decimal)
        except (ValueError, RecursionError):
            stored = None
        if not isinstance(stored, dict):
            raise ValueError(f"{posixpath.basename(member)} is not a JSON object")
        return stored

    def _report(self, part: str, line: int, error: Exception) -> None:
        if isinstance(error, BadFile):
            raise error
        cause = str(error)
        if isinstance(error, ValidationError):  # its own text shows the values, and some are secrets
            cause = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:3])
        self._found.problems.append(Problem(line=line, part=part, cause=cause))


def _positive(amount: Decimal | None) -> Decimal | None:
    """Zero stands for "none" there."""
    return amount if amount and 0 < amount < 10**15 else None
