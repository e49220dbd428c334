"""The API's reference, made from its OpenAPI document."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from fastapi import Request, Response
from markupsafe import Markup

from pricewire.dashboard.rendering import page
from pricewire.dashboard.routing import page_router

router = page_router(public=True)
Schema = Mapping[str, Any]
_LIMITS = {
    "minimum": "≥ {}",
    "exclusiveMinimum": "> {}",
    "maximum": "≤ {}",
    "exclusiveMaximum": "< {}",
    "maxLength": "at most {} characters",
    "maxItems": "at most {} items",
}
# Larger limits only keep numbers within what a database takes.
_MAX_DOCUMENTED_LIMIT = 1e15


class FieldDoc(NamedTuple):
    """A parameter of a route, or a field of a shape."""

    name: str
    type: Markup
    required: bool
    description: str
    notes: list[str]


@router.get("/docs")
async def reference(request: Request) -> Response:
    document = request.app.openapi()
    groups = defaultdict(list)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            groups[operation.get("tags", ["other"])[0]].append(_route(method, path, operation))
    shapes = [
        {"name": name, "description": shape.get("description", ""), "type": _type(shape), "fields": _fields(shape)}
        for name, shape in document["components"]["schemas"].items()
    ]
    return page(request, "reference.html", version=document["info"]["version"], groups=groups, shapes=shapes)


def _route(method: str, path: str, operation: Schema) -> dict[str, Any]:
    return {
        "id": operation["operationId"],
        "method": method,
        "path": path,
        "description": operation.get("description") or operation.get("summary", ""),
        "parameters": [
            _member(one["name"], one["schema"], one.get("required", False), f"in the {one['in']}")
            for one in operation.get("parameters", ())
        ],
        "bodies": list(_contents(operation.get("requestBody", {}))),
        "answers": [
            (status, answer["description"], list(_contents(answer)))
            for status, answer in operation["responses"].items()
        ],
    }


def _contents(message: Schema) -> Iterator[Markup]:
    for media_type, content in message.get("content", {}).items():
        yield _type(content["schema"]) if "json" in media_type and content.get("schema") else Markup.escape(media_type)


def _fields(shape: Schema) -> list[FieldDoc]:
    required = shape.get("required", ())
    return [_member(name, field, name in required) for name, field in shape.get("properties", {}).items()]


def _member(name: str, schema: Schema, required: bool, *notes: str) -> FieldDoc:
    limits = [
        wording.format(f"{option[limit]:,.15g}")
        for option in schema.get("anyOf", [schema])
        for limit, wording in _LIMITS.items()
        if option.get(limit, _MAX_DOCUMENTED_LIMIT) < _MAX_DOCUMENTED_LIMIT
    ]
    default = [] if schema.get("default") is None else [f"default {json.dumps(schema['default'])}"]
    return FieldDoc(name, _type(schema), required, schema.get("description", ""), [*notes, *limits, *default])


def _type(schema: Schema) -> Markup:
    if "$ref" in schema:
        return Markup('<a href="#shape-{0}">{0}</a>').format(schema["$ref"].rpartition("/")[2])
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return Markup(" | ").join(map(_type, options))
    if "enum" in schema or "const" in schema:
        return Markup(" | ").join(map(json.dumps, schema.get("enum") or [schema["const"]]))
    if "items" in schema:
        return Markup("[{}]").format(_type(schema["items"]))
    if isinstance(values := schema.get("additionalProperties"), dict):
        return Markup("{{string: {}}}").format(_type(values))
    return Markup.escape(schema.get("format") or schema.get("type", "any"))
