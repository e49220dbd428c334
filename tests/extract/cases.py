"""Invented pages with known answers. The tests check them all, and training learns from them too.

In pages/*.txt a case is a line `# name | language | price currency stock status | path`, then the page's body.
`-` is an unknown value, and `LD{...}` is short for a JSON-LD script that holds a product with those fields.
A body that begins `JSON` is the rest of it alone, with no page around it.
"""

import json
import re
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

PAGES = Path(__file__).parent / "pages"


class Case(NamedTuple):
    name: str
    html: bytes
    url: str
    expected: dict


def page(body, lang="en"):
    heading = re.search(r"<h1[^>]*>([^<]*)", body)
    title = "" if "<title>" in body else f"<title>{heading[1] if heading else ''} | Example Shop</title>"
    script = r'<script type="application/ld+json">{"@context":"https://schema.org","@type":"Product",\1}</script>'
    return f'<!doctype html><html lang="{lang}"><head>{title}</head><body>{re.sub(r"(?m)^LD[{](.*)[}]$", script, body)}'


def written_cases():
    for path in sorted(PAGES.glob("*.txt")):
        for entry in re.split(r"(?m)^# ", path.read_text("utf-8"))[1:]:
            header, _, body = entry.partition("\n")
            name, lang, answer, *address = header.split(" | ")
            values = [None if value == "-" else value for value in answer.split()]
            expected = dict(zip(("price", "currency", "availability", "status"), [*values, "ok"], strict=False))
            expected["price"] = expected["price"] and Decimal(expected["price"])
            url = f"https://shop.example{address[0] if address else '/wares/thing'}"
            html = body.removeprefix("JSON") if body.startswith("JSON") else page(body, lang)
            yield Case(f"{path.stem}: {name} ({lang})", html.encode(), url, expected)


def trap_cases():
    for line in (PAGES / "traps" / "truth.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        expected = {field: row[field] for field in ("currency", "availability", "status") if field in row}
        expected["price"] = Decimal(row["price"][0]) if row["price"] else None
        yield Case(row["file"], (PAGES / "traps" / row["file"]).read_bytes(), row["url"], expected)
