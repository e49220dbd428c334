"""Writing the JSON path of a place in a page's data, for evidence and for `explain`."""

import json
import re

_PLAIN_NAME = re.compile(r"[\w@-]+")


def child_path(path: str, key: str) -> str:
    return f"{path}.{key}" if _PLAIN_NAME.fullmatch(key) else f"{path}[{json.dumps(key)}]"
