"""Telling apart the targets that someone has typed into one field."""

import re

from pricewire.core.mail import is_email

_BEFORE_A_URL = re.compile(r"[\s,;]+(?=[a-z][a-z0-9+.-]{0,20}://)", re.IGNORECASE)
_SEPARATORS = re.compile(r"([\s,;]+)")
_MAX_SPLIT_LENGTH = 20_000


def split_targets(given: object) -> object:
    """The targets of a list, each by itself. Anything but a list of texts is left for validation to refuse."""
    if not isinstance(given, list | tuple) or not all(isinstance(text, str) for text in given):
        return given
    if sum(map(len, given)) > _MAX_SPLIT_LENGTH:
        return given
    return [target for text in given for part in _BEFORE_A_URL.split(text.strip()) for target in _split_addresses(part)]


def _split_addresses(text: str) -> list[str]:
    """A URL and the e-mail addresses after it, or addresses alone."""
    first, *rest = _SEPARATORS.split(text.strip(",; "))
    if "://" not in first:
        return [word.removeprefix("mailto:") for word in (first, *rest[1::2])]
    # In a query, or in an Apprise mail URL, a bare comma continues a list of recipients.
    has_recipients = "?" in first or first.lower().startswith("mailto")
    addresses: list[str] = []
    while rest and is_email(rest[-1]) and not (has_recipients and rest[-2] in ",;"):
        addresses.insert(0, rest.pop())
        rest.pop()
    return ["".join([first, *rest]), *addresses]
