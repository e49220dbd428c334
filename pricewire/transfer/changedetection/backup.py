"""Watches and their price history from a changedetection.io backup."""

import json
import posixpath
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

import brotli
from pydantic import ValidationError

from pricewire.core.money import is_currency
from pricewire.core.reading import Availability
from pricewire.core.textfile import MAX_BYTES, BadFile
from pricewire.runtime.terminal import terminal_safe
from pricewire.transfer.archive import BoundedZip
from pricewire.transfer.changedetection import counterparts
from pricewire.transfer.changedetection.stored import Application, Limits, Tag, Watch, positive
from pricewire.transfer.rows import (
    MAX_ROWS,
    HistoryPoint,
    ImportProblem,
    Thresholds,
    WatchList,
    WatchRow,
    checked_url,
    quoted,
)

MAX_HISTORY_POINTS = 1_000_000
_MAX_SNAPSHOT_BYTES = 10_000
_MAX_URLS_NAMED = 5
_SNAPSHOT = re.compile(rb"\s*In Stock: (True|False|None) - Price: ?(\d{1,15}(?:\.\d{1,20})?|None)?(?:\s*$| - )")
_STOCK = {b"True": Availability.IN_STOCK, b"False": Availability.OUT_OF_STOCK}
_SETTINGS_FILES = ("changedetection.json", "url-watches.json")  # the newer first


def is_backup(archive: BoundedZip) -> bool:
    return any(posixpath.basename(member) in ("watch.json", *_SETTINGS_FILES) for member in archive.members)


class Backup:
    """Reads every watch that it can. A problem's `part` is the file in the backup that has it."""

    def __init__(self, archive: BoundedZip) -> None:
        self._archive = archive
        self._found = WatchList()
        self._points = 0
        self._tags: dict[str, Tag] = {}
        self._defaults = Application()
        self._remarks: defaultdict[str, list[str]] = defaultdict(list)
        """The URLs of the watches that each remark applies to."""

    def read(self) -> WatchList:
        # Each watch by its folder; None stands for the folder's own watch.json.
        watches: dict[str, Any] = self._read_settings()
        watches |= {posixpath.dirname(member): None for member in self._named("watch.json")}
        if len(watches) > MAX_ROWS:
            raise BadFile(f"{self._archive.name}: more than {MAX_ROWS:,} watches")
        for member in self._named("tag.json"):
            try:
                self._tags[posixpath.basename(posixpath.dirname(member))] = Tag.model_validate(self._json(member))
            except ValueError as error:
                self._report(member, 1, error)
        for folder, stored in watches.items():
            try:
                watch = Watch.model_validate(self._json(f"{folder}/watch.json") if stored is None else stored)
                self._found.rows.append(self._row(folder, watch))
            except (ValueError, TypeError, OverflowError) as error:
                self._report(folder, 1, error)
        if others := sum(row.thresholds is None for row in self._found.rows):
            self._found.notes.append(f"watches that followed text rather than a price, and bring no history: {others}")
        for name, effect in (("all_paused", "every offer is paused"), ("all_muted", "no alert will be sent")):
            if getattr(self._defaults, name):
                self._found.notes.append(f"{name} is set in the backup, so {effect}")
        for remark, urls in self._remarks.items():
            listed = ", ".join(urls[:_MAX_URLS_NAMED]) + (
                f" and {len(urls) - _MAX_URLS_NAMED} more" * (len(urls) > _MAX_URLS_NAMED)
            )
            self._found.notes.append(terminal_safe(f"{remark}: {listed}"))
        return self._found

    def _read_settings(self) -> dict[str, Any]:
        """Take in the tags and defaults, and return the watches that older versions keep in the same file."""
        member = next((member for name in _SETTINGS_FILES for member in self._named(name)), None)
        if member is None:
            return {}
        try:
            stored = self._json(member)
            application = stored.get("settings", {}).get("application", {})
            self._defaults = Application.model_validate(application)
            self._tags = {key: Tag.model_validate(tag) for key, tag in (application.get("tags") or {}).items()}
            root = posixpath.dirname(member)
            return {posixpath.join(root, key): watch for key, watch in stored.get("watching", {}).items()}
        except (ValueError, AttributeError) as error:
            self._report(member, 1, error)
            return {}

    def _row(self, folder: str, watch: Watch) -> WatchRow:
        if "{{" in watch.url or "{%" in watch.url:
            raise ValueError(f"{quoted(watch.url)} is a template, not a URL")
        keys = watch.tags.split(",") if isinstance(watch.tags, str) else watch.tags
        assigned = [self._tags.get(key, Tag(title=key)) for key in keys]
        tags = [*assigned, *(tag for key, tag in self._tags.items() if key not in keys and tag.matches(watch.url))]
        names = [(tag.title or "").strip() for tag in tags] or [name.strip() for name in watch.tag.split(",")]
        interval = timedelta(**{unit: count or 0 for unit, count in watch.time_between_check.items()})
        remarks = list(counterparts.remarks_on_watch(watch))
        row = WatchRow(
            line=1,
            part=folder,
            url=checked_url(watch.url.strip().removeprefix("source:")),
            name=terminal_safe(watch.title or watch.page_title or "") or None,
            tags=list(dict.fromkeys(filter(None, map(terminal_safe, names)))),
            paused=watch.paused or self._defaults.all_paused,
            muted=watch.notification_muted or self._defaults.all_muted,
            interval=interval if interval > timedelta(0) and not watch.time_between_check_use_default else None,
            rule=counterparts.rule(self._headers(folder, watch, names), watch.browser_steps, remarks),
        )
        if not row.muted:
            # A muted tag only withholds its own URLs.
            levels = (watch, *(tag for tag in tags if not tag.notification_muted), self._defaults)
            urls = next((level.notification_urls for level in levels if level.notification_urls), [])
            tokens = {"watch_url": row.url, "watch_title": row.name or row.url, "watch_tag": ", ".join(row.tags)}
            tokens["watch_uuid"] = posixpath.basename(folder)
            row.notification_urls = list(counterparts.targets(urls, tokens, remarks))
        code = str(watch.restock.get("currency")).upper()
        row.currency = code if is_currency(code) else None
        if watch.processor == "restock_diff":
            limits = self._limits(folder, watch, assigned)
            remarks += counterparts.remarks_on_limits(limits)
            row.target_price = positive(limits.price_change_min) if limits.follow_price_changes else None
            row.thresholds = Thresholds(
                above=positive(limits.price_change_max),
                change_percent=positive(limits.price_change_threshold_percent),
                price_changes=limits.follow_price_changes,
                stock_changes=limits.in_stock_processing,
            )
            row.history = _with_current(self._history(folder, row.currency), watch, row.currency)
        for remark in dict.fromkeys(remarks):
            self._remarks[remark].append(row.url)
        return row

    def _headers(self, folder: str, watch: Watch, tags: list[str]) -> dict[str, str]:
        """The watch's own headers, and those of the text files for all watches, for this one and for its tags."""
        root, headers = posixpath.dirname(folder), dict(watch.headers)
        of_tags = (f"headers-{re.sub(r'[^a-z0-9]', '', name.lower())}.txt" for name in tags)
        for member in (
            posixpath.join(root, "headers.txt"),
            f"{folder}/headers.txt",
            *(posixpath.join(root, name) for name in of_tags),
        ):
            lines = (
                self._archive.read(member, MAX_BYTES).decode("utf-8-sig", "replace").splitlines()
                if member in self._archive.members
                else []
            )
            pairs = (line.partition(":") for line in lines if ":" in line and not line.startswith("#"))
            headers |= {name.strip(): value.strip() for name, _, value in pairs}
        return headers

    def _limits(self, folder: str, watch: Watch, tags: list[Tag]) -> Limits:
        owner = next((tag for tag in tags if tag.overrides_watch), watch)
        if owner is watch and (member := f"{folder}/restock_diff.json") in self._archive.members:
            stored = self._json(member)
            return Limits.model_validate(stored.get("restock_diff", stored) or {})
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
        price = positive(Decimal(snapshot[2].decode())) if snapshot[2] not in (None, b"None") else None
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
        self._found.problems.append(ImportProblem(line=line, part=part, cause=cause))


def _with_current(history: list[HistoryPoint], watch: Watch, currency: str | None) -> list[HistoryPoint]:
    """A snapshot is saved only for a change that passes the watch's limits, so the last one may be long outdated."""
    given, stock = watch.restock.get("price"), watch.restock.get("in_stock")
    price = positive(Decimal(str(given))) if re.fullmatch(r"\d{1,15}(?:\.\d{1,20})?", str(given)) else None
    if price is None or not watch.last_checked:
        return history
    at = datetime.fromtimestamp(int(watch.last_checked), UTC)
    current = HistoryPoint(at=at, price=price, currency=currency, availability=_STOCK.get(str(stock).encode()))
    for last in history[-1:]:
        if (last.price, last.availability) == (current.price, current.availability):
            return history
        current.at = max(at, last.at + timedelta(seconds=1))
    return [*history, current]
