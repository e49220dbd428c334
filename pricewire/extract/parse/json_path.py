"""The part of JSONPath that names places: `$.a.b[0]`, `['a b']`, `[*]`, `..key` and `[?(@.sku=='X')]`."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_NAME = r"[^\s.\[\]*()=]+"
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*\""""
_STEP = re.compile(
    rf"(?P<dots>\.\.?)?(?:(?P<name>{_NAME})|(?P<all>\*|\[\*\])|\[(?P<index>-?\d{{1,9}})\]|\[(?P<quoted>{_QUOTED})\]"
    rf"|\[\?\(?@\.(?P<field>{_NAME}) *== *(?P<value>{_QUOTED}|[\w.-]+)\)?\])"
)
_PLAIN_NAME = re.compile(r"[\w@-]+")


class Step(NamedTuple):
    anywhere: bool
    key: str | int | None
    """None takes every child."""
    where: tuple[str, str] | None = None


def child_path(path: str, key: str) -> str:
    return f"{path}.{key}" if _PLAIN_NAME.fullmatch(key) else f"{path}[{json.dumps(key)}]"


def parse_path(path: str) -> list[Step]:
    text, position, steps = path.strip().removeprefix("$"), 0, []
    while position < len(text):
        match = _STEP.match(text, position)
        if match is None or (match["name"] and position and not match["dots"]):
            raise ValueError(f"{path!r} is not a JSON path: cannot read {text[position:]!r}")
        key = (
            int(match["index"]) if match["index"] else _unquoted(match["quoted"]) if match["quoted"] else match["name"]
        )
        where = (match["field"], _unquoted(match["value"])) if match["field"] else None
        steps.append(Step(match["dots"] == "..", key, where))
        position = match.end()
    if not steps:
        raise ValueError(f"{path!r} is not a JSON path: it names nothing")
    return steps


def _unquoted(text: str) -> str:
    return str(json.loads(text)) if text[0] == '"' else text.strip("'")


def follow(steps: list[Step], document: Any) -> list[Any]:
    """The values at a path, in document order."""
    values = [document]
    for step in steps:
        parents = _descendants(values) if step.anywhere else values
        values = [child for parent in parents for child in _children(parent, step)]
    return values


def _children(parent: Any, step: Step) -> list[Any]:
    if isinstance(step.key, int):
        return [parent[step.key]] if isinstance(parent, list) and -len(parent) <= step.key < len(parent) else []
    if step.key is not None:
        return [parent[step.key]] if isinstance(parent, dict) and step.key in parent else []
    children = _values(parent)
    if step.where is None:
        return children
    field, wanted = step.where
    return [
        child for child in children if isinstance(child, dict) and field in child and _spelled(child[field]) == wanted
    ]


def _spelled(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else "" if isinstance(value, dict | list) else str(value)


def _values(parent: Any) -> list[Any]:
    return list(parent.values()) if isinstance(parent, dict) else parent if isinstance(parent, list) else []


def _descendants(values: list[Any]) -> Iterator[Any]:
    pending, seen = values[::-1], set()
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list) and id(value) not in seen:
            seen.add(id(value))
            yield value
            pending += reversed(_values(value))
