"""A page's own request for its price as a source: the step of its program, asked for several ids at once."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from pricewire.core.clock import DAY
from pricewire.core.messages.base import FrozenModel
from pricewire.core.messages.bulk import BulkEntry, FoundSource, SourceHint, SourceKind
from pricewire.fetcher.bulk.reply import BulkReply, UnusableReply, digest_of_fields, json_of
from pricewire.fetcher.http.client import Request, Response
from pricewire.fetcher.recipes.inputs import RenderRecording, content_of
from pricewire.fetcher.recipes.notation import PriceNotation
from pricewire.fetcher.recipes.program import PLACEHOLDER, ProgramStep, ReplayProgram, endpoint_of
from pricewire.fetcher.recipes.template import InputTemplate, SlotKind
from pricewire.fetcher.recipes.times import MOMENT, moments_of

Path = tuple[str | int, ...]
_IDS, _ID = "⟦ids⟧", "⟦id⟧"
_PLAIN_ID = re.compile(r"[\w.:/=-]{1,100}", re.ASCII)
_MAX_DEPTH = 8


class IdListForm(FrozenModel):
    """A request with a place for a list of ids, and where its reply has each id's entry."""

    step: ProgramStep
    item: str
    """How each id is written in the list."""
    separator: str
    list_path: Path
    id_path: Path | None
    """Within an entry. None if the ids are the keys of a map."""
    price_path: Path
    notation: PriceNotation

    def request(self, keys: Sequence[str], now: float) -> Request:
        def filled(text: str, written: Sequence[str]) -> str:
            return text.replace(_IDS, self.separator.join(self.item.replace(_ID, key) for key in written))

        url = filled(self.step.url, [quote(key, safe="") for key in keys])
        body = self.step.body and filled(self.step.body, keys)
        return self.step.model_copy(update={"url": url, "body": body}).request([], now)

    def read(self, response: Response, now: float) -> BulkReply:
        listed = _at(json_of(response.body), self.list_path)
        entries = []
        for key, record in listed.items() if self.id_path is None else (("", record) for record in listed):
            with suppress(LookupError, TypeError):
                entries.append(self.entry(key or str(_at(record, self.id_path or ())), record, now))
        return BulkReply(entries)

    def entry(self, key: str, record: Any, now: float) -> BulkEntry:
        """Any field of the record may be what decides the page's price or stock, so all are in the digest."""
        price = _amount(_at(record, self.price_path), self.notation)
        fields = [(path, value) for path, value in _leaves(record) if not _is_present_time(value, now)]
        return BulkEntry(key=key, prices=(price,) if price else (), digest=digest_of_fields(fields), is_exact=False)


def own_request_source(program: ReplayProgram, recording: RenderRecording) -> FoundSource | None:
    """The step that was proved to hold price and stock, if its reply is a list whose entry names what was asked for."""
    for step in program.steps[1:]:
        notation = next((slot.notation for slot in step.template.slots if slot.notation), None)
        has_stock = step.has(SlotKind.STOCK) or program.reading.availability is None
        if notation and has_stock and not _needs_session(step):
            for response in (exchange.response for exchange in recording.exchanges if exchange.response):
                if step.template.match(content_of(response, program.headers_read)) is not None:
                    with suppress(UnusableReply):
                        return _as_source(step, json_of(response.body), notation, recording)
    return None


def _needs_session(step: ProgramStep) -> bool:
    text = "\n".join([step.url, step.body or "", *step.headers.values()])
    return any(kind not in ("time", "random") for kind, _ in PLACEHOLDER.findall(text))


def _as_source(
    step: ProgramStep, reply: Any, notation: PriceNotation, recording: RenderRecording
) -> FoundSource | None:
    headers = {name: value for name, value in step.headers.items() if name != "referer"}
    bare = ProgramStep(
        url=step.url, method=step.method, headers=headers, body=step.body, template=InputTemplate(digest="")
    )
    priced = [path for path, value in _leaves(reply) if _amount(value, notation) == recording.reading.price]
    for path, depth in ((one, level) for one in priced for level in reversed(range(len(one)))):
        record = _at(reply, path[: depth + 1])
        for id_path, key in _possible_ids(path[depth], record):
            where = {"list_path": path[:depth], "id_path": id_path, "price_path": path[depth + 1 :]}
            forms = [
                IdListForm(step=asking, item=item, separator=separator, notation=notation, **where)
                for asking, item, separator in _ways_to_list(bare, key)
            ]
            if forms:
                variety = digest_of_fields(forms[0].step.url, forms[0].step.body)[:4]
                name = f"{step.method} {endpoint_of(step.url, recording.url)} {variety}"
                written = tuple(form.model_dump_json() for form in forms)
                hint = SourceHint(kind=SourceKind.OWN_REQUEST, name=name, forms=written)
                return FoundSource(hint=hint, entry=forms[0].entry(key, record, recording.started_at))
    return None


def _possible_ids(place: str | int, record: Any) -> list[tuple[Path | None, str]]:
    """The key of a map's entry, or the fields of a list's. The longest come first, since "1" may be a quantity."""
    found: list[tuple[Path | None, str]] = [(None, place)] if isinstance(place, str) else []
    if isinstance(place, int) and isinstance(record, dict):
        fields = [(path, str(value)) for path, value in _leaves(record) if type(value) in (str, int) and len(path) < 3]
        found += sorted(
            fields, key=lambda field: (not re.search(r"id|sku|code", str(field[0][-1]), re.I), -len(field[1]))
        )
    return [(path, key) for path, key in found if _PLAIN_ID.fullmatch(key)]


def _ways_to_list(step: ProgramStep, key: str) -> Iterator[tuple[ProgramStep, str, str]]:
    """The request with a list in place of the id, with the list's item and separator."""
    for field, text, written in (("url", step.url, quote(key, safe="")), ("body", step.body or "", key)):
        one = re.escape(written)
        patterns = (
            (rf'(?<=\[)\s*(?:\\?")?{one}(?:\\?")?\s*(?=\])', ","),  # ["A"], also within a GraphQL document
            (rf'(?<=\[)\s*\{{[^][{{}}]*?[":\s]{one}[",\s][^][{{}}]*\}}\s*(?=\])', ","),  # [{"id": "A", "quantity": 1}]
            (rf"(?<=%5B)(?:%22)?{one}(?:%22)?(?=%5D)", "%2C"),
            (rf"(?<==){one}(?=&|$)|(?<=/){one}(?=\.json|/|\?|$)", ","),
            (rf"(?:(?<=[?&])|^)[^?&=]+={one}(?=&|$)", "&"),
        )
        for pattern, separator in patterns:
            if places := list(re.finditer(pattern, text)):
                listed = text[: places[-1].start()] + _IDS + text[places[-1].end() :]
                item = re.sub(rf"(?:(?<![\w.-])|(?<=%22)){one}(?![\w.-])", _ID, places[-1][0], count=1)
                yield step.model_copy(update={field: listed}), item, separator


def _at(value: Any, path: Path) -> Any:
    for step in path:
        value = value[step]
    return value


def _leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list) and len(path) < _MAX_DEPTH:
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(child, (*path, step))
    else:
        yield path, value


def _amount(value: object, notation: PriceNotation) -> Decimal | None:
    written = notation.pattern.search(str(value).encode()) if type(value) in (str, int, float) else None
    return notation.read(written[0]) if written else None


def _is_present_time(value: object, now: float) -> bool:
    text = str(value).encode()
    return MOMENT.fullmatch(text) is not None and any(now - DAY < moment < now + 60 for moment in moments_of(text))
