"""Gets JSON out of a page: JSON-LD, however broken, and the state that frameworks leave in scripts."""

import html
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import chompjs
import orjson

from pricewire.extract.parse.document import Document
from pricewire.extract.vocabulary import table

_DECODER = json.JSONDecoder(strict=False)
_COMMENT_WRAPPER = re.compile(r"/\*\s*(?:<!\[CDATA\[|\]\]>)\s*\*/|(?://\s*)?(?:<!\[CDATA\[|\]\]>|<!--|-->)")
_OPENING = re.compile(r"[{\[]")
_LITERAL = re.compile(r"""[=(,:]\s{0,20}(?=\[?\s{0,40}\{\s{0,80}["']?[\w$@-]{1,60}["']?\s?:)|JSON\.parse\((?=["'])""")
_STRING = re.compile(r""""((?:[^"\\]++|\\.)*+)"|'((?:[^'\\]++|\\.)*+)'""")
_FLIGHT_ROW = re.compile(r"^\w{1,8}:(?=[\[{])", re.M)
_NUXT_CALL = re.compile(r"__NUXT__\s?=\s?\(function\(([\w$,]*)\)\{")
_MAX_ATTEMPTS = 60
_MAX_LOOSE_LENGTH = 300_000


def json_ld(page: Document) -> list[Any]:
    if page.is_json and b"schema.org" in page.html:
        return _leniently(page.html.decode("utf-8", "replace"))
    return [document for kind, node in page.scripts if "ld+json" in kind for document in _leniently(node.text())]


def _leniently(text: str) -> list[Any]:
    try:
        return [orjson.loads(text)]
    except orjson.JSONDecodeError:
        text = _COMMENT_WRAPPER.sub("", text)
    if "&quot;" in text[:40]:
        text = html.unescape(text)
    documents: list[Any] = []
    position = 0
    while len(documents) < _MAX_ATTEMPTS and (opening := _OPENING.search(text, position)):
        try:
            document, position = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            return [*documents, _loose(text[opening.start() :]) or _salvage(text)]
        documents.append(document)
    return documents


def _loose(text: str) -> Any:
    """A JavaScript literal: trailing commas, single quotes, bare keys, comments."""
    try:
        return chompjs.parse_js_object(text[:_MAX_LOOSE_LENGTH], loader_kwargs={"strict": False})
    except (ValueError, RecursionError):
        return None


def _salvage(text: str) -> dict[str, Any] | None:
    """The plain fields of a lone product whose JSON is past repair, as stray quotes in a description leave it."""

    def values(key: str) -> list[str]:
        return re.findall(rf'"{key}"\s{{0,9}}:\s{{0,9}}"?([^"\n,}}]{{1,200}})', text)

    if values("@type").count("Product") != 1 or len(set(values("price"))) != 1:
        return None
    offer = {key: found[0] for key in ("price", "priceCurrency", "availability") if (found := values(key))}
    return {"@type": "Product", "sku": values("sku"), "gtin": values(r"gtin\d*"), "offers": offer}


def embedded_state(page: Document, *, containing: str = "rice") -> list[Any]:
    """The JSON in scripts and attributes whose text has `containing` in it, or the body itself if that is JSON."""
    if page.is_json:
        return _leniently(page.html.decode("utf-8", "replace"))
    documents: list[Any] = []
    flight: list[str] = []
    scripts = []
    for kind, node in page.scripts:
        text = node.text()
        if text.startswith("self.__next_f.push("):
            flight += [
                chunk
                for pushed in _leniently(text)[:1]
                if isinstance(pushed, list)
                for chunk in pushed[1:2]
                if isinstance(chunk, str)
            ]
        elif containing not in text or "ld+json" in kind or "template" in kind or "html" in kind:
            continue
        elif node.id == "__NUXT_DATA__":
            documents += [_revived(flat) for flat in _leniently(text) if isinstance(flat, list) and flat]
        elif "json" in kind or "magento" in kind:
            documents += _leniently(text)
        elif call := _NUXT_CALL.search(text):
            documents.append(_nuxt_call(text, call))
        else:
            scripts.append(text)
    documents += _literals(scripts, containing)
    stream = "".join(flight)
    rows = (row for line in stream.split("\n") if containing in line and (row := _FLIGHT_ROW.match(line)))
    documents += [document for row in rows for document in _leniently(row.string[row.end() :])[:1]]
    names = table("platforms")["state_attributes"]
    for node in page.tree.css(f":is({','.join(f'[{name}]' for name in names)})")[:_MAX_ATTEMPTS]:
        values = filter(None, map(node.attrs.get, names))
        documents += [document for value in values if containing in value for document in _leniently(value)]
    return [document for document in documents if document]


def _literals(scripts: list[str], containing: str) -> Iterator[Any]:
    failures = 0
    for text in scripts:
        position, last = 0, text.rfind(containing)
        for _ in range(_MAX_ATTEMPTS):
            if failures >= _MAX_ATTEMPTS or not (opening := _LITERAL.search(text, position)) or opening.end() > last:
                break
            position = opening.end()
            if opening[0].startswith("JSON") and (string := _STRING.match(text, position)):
                position = string.end()
                yield from _leniently(_unescaped(string[1] or string[2] or ""))[:1]
                continue
            try:
                document, end = _DECODER.raw_decode(text, position)
            except (ValueError, RecursionError):
                failures += 1
                if containing in text[position : position + 1500]:
                    yield _loose(text[position : position + 30_000])
            else:
                if text.find(containing, position, end) >= 0 or not containing:
                    yield document
                position = end


def _unescaped(string: str) -> str:
    as_json = re.sub(r'\\(x)|\\(\')|(\\.)|"', lambda m: "\\u00" if m[1] else m[2] or m[3] or '\\"', string)
    try:
        return str(_DECODER.decode(f'"{as_json}"'))
    except ValueError:
        return ""


def _nuxt_call(text: str, call: re.Match[str]) -> Any:
    """Nuxt 2 writes its state as a function whose arguments are the values that occur more than once."""
    body, _, arguments = text[call.end() :].rpartition("}(")
    values = _loose(f"[{arguments.rstrip(');').replace('void 0', 'null')}]")
    known = dict(zip(call[1].split(","), values if isinstance(values, list) else [], strict=False))

    def fill(value: Any, depth: int) -> Any:
        if depth < 30 and isinstance(value, dict):
            return {key: fill(item, depth + 1) for key, item in value.items()}
        if depth < 30 and isinstance(value, list):
            return [fill(item, depth + 1) for item in value]
        return known.get(value, value) if isinstance(value, str) else value

    return fill(_loose(body.partition("return ")[2]), 0)


def _revived(flat: list[Any]) -> Any:
    """Nuxt 3 writes its state as one flat list, in which objects hold the indexes of their values."""
    built: dict[int, Any] = {}

    def build(index: Any, depth: int) -> Any:
        if not isinstance(index, int) or not 0 <= index < len(flat) or depth > 30:
            return None
        if index not in built:
            built[index], value = None, flat[index]
            if isinstance(value, dict):
                value = {key: build(item, depth + 1) for key, item in value.items()}
            elif isinstance(value, list) and value and isinstance(value[0], str):
                value = build(next(islice(value, 1, 2), None), depth + 1)
            elif isinstance(value, list):
                value = [build(item, depth + 1) for item in value]
            built[index] = value
        return built[index]

    return build(0, 0)
