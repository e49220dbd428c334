"""A note in the data folder that says that its data is the demo's, and what the demo's shops are called."""

import json
from collections.abc import Mapping
from pathlib import Path

_NOTE = "demo.json"


def mark_as_demo(home: Path, shop_labels: Mapping[str, str]) -> None:
    (home / _NOTE).write_text(json.dumps(dict(shop_labels)), "utf-8")


def demo_shops(home: Path) -> dict[str, str]:
    """Empty unless this is a demo."""
    return json.loads((home / _NOTE).read_text("utf-8")) if (home / _NOTE).is_file() else {}
