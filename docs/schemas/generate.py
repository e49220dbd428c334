"""Writes the JSON Schemas of the public topics beside this file:  python docs/schemas/generate.py"""

import json
from pathlib import Path

from pricewire.bus.topics import DEAD_LETTERS, PRICE_EVENTS

FOLDER = Path(__file__).parent


def schemas() -> dict[str, str]:
    files = {}
    for topic in (PRICE_EVENTS, DEAD_LETTERS):
        schema = topic.adapter.json_schema(mode="serialization")
        name = f"{topic.name.removeprefix('pricewire.')}.v{schema['properties']['version']['const']}.json"
        # Fields with a default are written all the same, unless they are null and the topic leaves nulls out.
        always = [field for field, rule in schema["properties"].items() if topic.replayable or "anyOf" not in rule]
        head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "$id": f"urn:pricewire:{name}"}
        files[name] = json.dumps(head | schema | {"required": always}, indent=2) + "\n"
    return files


if __name__ == "__main__":
    for file_name, text in schemas().items():
        (FOLDER / file_name).write_text(text, "utf-8")
