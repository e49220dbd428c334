"""Finding the recipients in an Apprise URL that Apprise would leave out without failing."""

import logging
import re
import threading
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyBase
from apprise.utils.parse import parse_emails

_DROPPED = re.compile(r"dropp|ignor|skipp", re.IGNORECASE)
_RECIPIENT_OPTIONS = ("to", "cc", "bcc")
_ASSET = AppriseAsset(app_id="Pricewire", app_desc="Pricewire", async_mode=False)


class _ThreadState(threading.local):
    dropped = False


_state = _ThreadState()


def _note_warning(record: logging.LogRecord) -> bool:
    """A filter on Apprise's logger. It lets nothing through, since Apprise quotes targets, which are secrets."""
    _state.dropped |= bool(_DROPPED.search(str(record.msg)))
    return False


def open_service(target: str) -> tuple[NotifyBase | None, str | None]:
    """Apprise's service for a target, if it understands it, and what is wrong with its recipients, if anything."""
    logger = logging.getLogger("apprise")
    logger.addFilter(_note_warning)
    logger.setLevel(logging.WARNING)
    _state.dropped = False
    try:
        service = Apprise.instantiate(target, asset=_ASSET)
    except Exception:  # its parsers raise what they like, and their messages quote the target
        return None, None
    if service is None:
        return None, None
    options = [unquote(option).partition("=") for option in re.split("[&;]", target.partition("?")[2])]
    lists = [(name.lower(), value) for name, _, value in options if name.lower() in _RECIPIENT_OPTIONS]
    # Apprise keeps only the last of a repeated option, and takes a semicolon for the end of an option.
    if len(dict(lists)) < len(lists) or any("@" in name for name, _, _ in options):
        return service, "several recipients need commas between them, in one to=, cc= or bcc="
    is_mail = hasattr(service, "bcc")
    values = [value for _, value in lists] + service.split_path(_path(target))
    if _state.dropped or (is_mail and any(map(_has_stray_text, values))):
        return service, "one of its recipients is malformed"
    return service, None


def _path(target: str) -> str:
    return target.partition("://")[2].partition("?")[0].partition("/")[2]


def _has_stray_text(addresses: str) -> bool:
    """Whether a list has something beside its addresses. Apprise picks those out, and ignores the rest."""
    found = parse_emails(addresses, store_unparseable=False)
    for address in found:
        addresses = addresses.replace(address, "", 1)
    return bool(found) and bool(addresses.strip(" ,;"))
