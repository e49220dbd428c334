"""A request taken apart into named fields, such as `path:2`, `query:id` or `json:variables.slug`, and put together."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

import orjson

from pricewire.fetcher.http import Request

_PLAIN_HEADERS = frozenset(("accept", "accept-language", "content-type", "cookie", "origin", "referer"))


def fields_of(request: Request) -> dict[str, str]:
    """Several values of one name, and an array of them, are one field with commas."""
    address, _, query = request.url.partition("?")
    fields = {f"path:{index}": unquote(segment) for index, segment in enumerate(address.split("/")[3:])}
    fields |= _pairs("query", query)
    if request.body:
        document = _json(request.body)
        fields |= _pairs("form", request.body.decode()) if document is None else dict(_leaves(document, "json:"))
    return fields | {f"header:{name}": value for name, value in request.headers.items() if name not in _PLAIN_HEADERS}


def with_fields(request: Request, changes: Mapping[str, str]) -> Request:
    """The request with other values in some fields. All else stays as the page spelt it."""
    address, mark, query = request.url.partition("?")
    segments, headers, body = address.split("/"), dict(request.headers), request.body
    for field, value in changes.items():
        kind, _, name = field.partition(":")
        if kind == "path":
            segments[int(name) + 3] = quote(value, safe=",:@")
        elif kind == "query":
            query = _with_pair(query, name, value)
        elif kind == "header":
            headers[name] = value
        elif body and kind == "form":
            body = _with_pair(body.decode(), name, value).encode()
        elif body:
            body = orjson.dumps(_with_leaf(orjson.loads(body), "json:", field, value))
    return Request("/".join(segments) + mark + query, request.method, headers, body)


def _json(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        return None


def _split(pair: str) -> tuple[str, str]:
    name, mark, value = pair.partition("=")
    return (unquote_plus(name), value) if mark else ("", pair)


def _pairs(kind: str, text: str) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for name, value in map(_split, filter(None, text.split("&"))):
        values.setdefault(f"{kind}:{name}", []).append(unquote_plus(value))
    return {field: ",".join(several) for field, several in values.items()}


def _with_pair(text: str, name: str, value: str) -> str:
    pairs = text.split("&")
    first, *others = (index for index, pair in enumerate(pairs) if pair and _split(pair)[0] == name)
    start = pairs[first].removesuffix(_split(pairs[first])[1])
    pairs[first] = "&".join(start + quote(part, safe=",") for part in (value.split(",") if others else [value]))
    return "&".join(pair for index, pair in enumerate(pairs) if index not in others)


def _is_branch(node: Any) -> bool:
    return isinstance(node, dict) or (isinstance(node, list) and any(isinstance(item, dict | list) for item in node))


def _leaves(node: Any, path: str) -> Iterator[tuple[str, str]]:
    if _is_branch(node):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _leaves(child, f"{path}.{key}")
    else:
        yield path, ",".join(map(str, node)) if isinstance(node, list) else str(node)


def _with_leaf(node: Any, path: str, field: str, value: str) -> Any:
    if _is_branch(node) and isinstance(node, dict):
        return {key: _with_leaf(child, f"{path}.{key}", field, value) for key, child in node.items()}
    if _is_branch(node):
        return [_with_leaf(child, f"{path}.{index}", field, value) for index, child in enumerate(node)]
    if path != field:
        return node
    if isinstance(node, list):
        return [_typed_like(next(iter(node), ""), part) for part in value.split(",")]
    return _typed_like(node, value)


def _typed_like(old: Any, value: str) -> Any:
    number = None if isinstance(old, str) else _json(value.lower().encode())
    return number if isinstance(number, int | float) else value
