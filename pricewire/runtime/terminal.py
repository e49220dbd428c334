"""Shops' text made safe to print."""

import re

_BREAKS = re.compile("[\t\n\v\f\r\x85\u2028\u2029]+")
_CONTROLS = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x90\x98\x9c-\x9f]*(?:\x07|\x1b\\|\x9c)"  # titles and links
    r"|\x1b[ -/]*[0-~]"
    r"|[\x00-\x1f\x7f-\x9f]"
    r"|[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"  # these reorder the text around them
    r"|[\ud800-\udfff\ufffe\uffff]"  # and these cannot be encoded
)


def terminal_safe(text: str) -> str:
    """The text on one line, without control sequences or direction overrides. Rich's `[markup]` is left as it is."""
    return text if text.isprintable() else _CONTROLS.sub("", _BREAKS.sub(" ", text))
