"""The JSON paths of rules: RFC 9535, evaluated by python-jsonpath, and more lenient in three ways.

The leading `$` is optional. A name such as `@graph` or `sale-price` needs no quotes, nor does a word after `==`. And
`==` compares values as they are written, since a shop may give one id as `12` here and as `"12"` there.
"""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from jsonpath import JSONPath, JSONPathEnvironment, JSONPathError, JSONPathMatch
from jsonpath.segments import JSONPathRecursiveDescentSegment

_NAME = r"[^\s.\[\]*()=]+"
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*\""""
_SEGMENT = re.compile(
    rf"(?P<dots>\.\.?)?(?:(?P<name>{_NAME})|\[(?P<index>-?\d+)\]|\[(?P<quoted>{_QUOTED})\]"
    rf"|\[\?\(?@\.(?P<field>{_NAME}) *== *(?P<value>{_QUOTED}|[\w.-]+)\)?\]|(?P<other>\*|\[(?:{_QUOTED}|[^]'\"])*+\]))"
)


class _Environment(JSONPathEnvironment):
    def compare(self, left: object, operator: str, right: object) -> bool:
        if operator in ("==", "!="):
            left, right = _as_written(left), _as_written(right)
        return super().compare(left, operator, right)


class _DescendOnce(JSONPathRecursiveDescentSegment):
    """`..` that enters each object once. In a page's state, objects are shared and may refer to each other."""

    def resolve(self, nodes: Iterable[JSONPathMatch]) -> Iterable[JSONPathMatch]:
        pending, seen = list(nodes)[::-1], set()
        while pending:
            node = pending.pop()
            if isinstance(node.obj, dict | list) and id(node.obj) not in seen:
                seen.add(id(node.obj))
                for selector in self.selectors:
                    yield from selector.resolve(node)
                children = node.obj.items() if isinstance(node.obj, dict) else enumerate(node.obj)
                pending += reversed([node.new_child(child, key) for key, child in children])


_ENVIRONMENT = _Environment(strict=True)


@lru_cache(maxsize=256)
def compile_path(path: str) -> JSONPath:
    """Raises `ValueError` for a path that cannot be parsed, or that names the whole document."""
    try:
        query = _ENVIRONMENT.compile("$" + _SEGMENT.sub(_in_standard_form, path.strip().removeprefix("$")))
    except JSONPathError as error:
        raise ValueError(f"{path!r} is not a JSON path: {error.message}") from None
    if not isinstance(query, JSONPath) or not query.segments:
        raise ValueError(f"{path!r} is not a JSON path: it names nothing")
    segments = (
        _DescendOnce(env=_ENVIRONMENT, token=segment.token, selectors=segment.selectors)
        if isinstance(segment, JSONPathRecursiveDescentSegment)
        else segment
        for segment in query.segments
    )
    return JSONPath(env=_ENVIRONMENT, segments=tuple(segments))


def values_at(query: JSONPath, document: Any) -> list[Any]:
    """The values that the path names, without nulls."""
    found = query.findall(document) if isinstance(document, dict | list) else []
    return [value for value in found if value is not None]


def _in_standard_form(segment: re.Match[str]) -> str:
    dots = ".." if segment["dots"] == ".." else ""
    if segment["name"] and segment.start() and not segment["dots"]:
        return segment[0]  # stray text, which the library will report
    if segment["field"]:
        return f"{dots}[?@[{json.dumps(segment['field'])}]=={_as_string(segment['value'])}]"
    if segment["index"]:
        return f"{dots}[{int(segment['index'])}]"
    if segment["other"]:
        return dots + ("[*]" if segment["other"] == "*" else segment["other"])
    return f"{dots}[{json.dumps(segment['name']) if segment['name'] else _as_string(segment['quoted'])}]"


def _as_string(literal: str) -> str:
    return literal if literal.startswith('"') else json.dumps(literal.strip("'"))


def _as_written(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value
