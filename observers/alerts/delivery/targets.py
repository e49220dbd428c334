"""Targets: where a notification goes, who may name it, and how it is shown without its secrets."""

import hashlib
import re
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from yarl import URL

from pricewire.core.errors import BadInput

# Apprise services that speak only HTTP, which the guard's proxy carries. The rest open sockets or use the machine.
_GUARDED = """
    apprise apprises bark barks chanify dingtalk discord feishu flock form forms gchat gotify gotifys guilded hassio
    hassios ifttt join json jsons lark line mailgun mastodon mastodons matrix matrixs mmost mmosts ncloud nclouds nctalk
    nctalks ntfy ntfys opsgenie pagerduty pbul pover prowl pushdeer pushdeers pushplus qq resend revolt rocket rockets
    schan sendgrid signal signals slack smtp2go sns sparkpost synology synologys tgram twilio viber vonage wecombot
    whatsapp workflow workflows wxpusher wxteams xml xmls zulip
"""
GUARDED_SCHEMES = frozenset(_GUARDED.split())
_TEMPLATE_OPTION = re.compile(r"[?&;][\s+]*template[\s+]*=", re.IGNORECASE)


def is_webhook(target: str) -> bool:
    return _scheme(target) in ("http", "https")


def is_guarded(target: str) -> bool:
    return is_webhook(target) or _scheme(target) in GUARDED_SCHEMES


def target_id(owner: str, target: str) -> str:
    return hashlib.sha256(f"{owner}\n{target}".encode()).hexdigest()[:32]


def redact_target(target: str) -> str:
    """A target without its secrets, but enough to tell it from others. A webhook's path is often its secret."""
    mark = hashlib.sha256(target.encode()).hexdigest()[:4]
    return f"{URL(target).origin()}/…{mark}" if is_webhook(target) else f"{_scheme(target)}://…{mark}"


def check_targets(targets: Sequence[str], *, admin: bool) -> None:
    """Raise `BadInput` for a target that cannot be used. Loading Apprise takes a moment, so call this in a thread."""
    for index, target in enumerate(targets):
        if fault := _webhook_fault(target) if is_webhook(target) else _apprise_fault(target, admin):
            raise BadInput(f"notify[{index}]: {fault}")


def _scheme(target: str) -> str:
    return target.partition("://")[0].lower()


def _webhook_fault(target: str) -> str | None:
    try:
        url = URL(target)
        usable = bool(url.host and url.port and urlsplit(target).hostname) and " " not in target
    except ValueError:
        usable = False
    return None if usable else "not a valid http(s) URL"


def _apprise_fault(target: str, admin: bool) -> str | None:
    if "://" not in target:
        return "a target is an http(s) URL or an Apprise URL, such as ntfy://topic"
    from pricewire.observers.alerts.delivery.recipients import open_service

    if not admin:
        # Before Apprise sees it: some services open files or devices as they are made.
        if not is_guarded(target):
            return "only an admin may use this service, since the address guard cannot cover it"
        if _TEMPLATE_OPTION.search(unquote(target)):
            return "only an admin may use a template, since it is a file on the server"
    service, recipient_fault = open_service(target)
    return "Apprise does not understand this URL" if service is None else recipient_fault
