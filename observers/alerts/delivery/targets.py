"""Targets: where a notification goes, who may name it, and how it is shown without its secrets."""

import hashlib
import re
from collections.abc import Sequence
from urllib.parse import parse_qsl, unquote, urlsplit

from yarl import URL

from pricewire.core.errors import BadInput
from pricewire.core.mail import is_email

# Apprise services that speak only HTTP, which the guard's proxy carries. The rest open sockets or use the machine.
_GUARDED = """
    apprise apprises bark barks chanify dingtalk discord feishu flock form forms gchat gotify gotifys guilded hassio
    hassios ifttt join json jsons lark line mailgun mastodon mastodons matrix matrixs mmost mmosts ncloud nclouds nctalk
    nctalks ntfy ntfys opsgenie pagerduty pbul pover prowl pushdeer pushdeers pushplus qq resend revolt rocket rockets
    schan sendgrid signal signals slack smtp2go sns sparkpost synology synologys tgram twilio viber vonage wecombot
    whatsapp workflow workflows wxpusher wxteams xml xmls zulip
"""
GUARDED_SCHEMES = frozenset(_GUARDED.split())
_HOST = re.compile(r"([a-z0-9-]+\.)+[a-z0-9]+(:\d+)?")
_PLAIN_WORD = re.compile(r"(?!.*(?:secret|token|key|pass))(?:[a-z]{1,10}(?:[-_.][a-z]{1,10}){0,2}|v\d)")
_NO_MAIL_SERVER = "this server sends no e-mail until its admin sets PRICEWIRE_SMTP_URL"
_TEMPLATE_OPTION = re.compile(r"[?&;][\s+]*template[\s+]*=", re.IGNORECASE)


def is_webhook(target: str) -> bool:
    return _scheme(target) in ("http", "https")


def is_guarded(target: str) -> bool:
    return is_webhook(target) or _scheme(target) in GUARDED_SCHEMES


def target_id(owner: str, target: str) -> str:
    return hashlib.sha256(f"{owner}\n{target}".encode()).hexdigest()[:32]


def redact_target(target: str) -> str:
    """A target without its secrets, but enough to tell it from others. A webhook's path is often its secret."""
    start = (
        f"{URL(target).origin()}/" if is_webhook(target) else "mailto:" if is_email(target) else f"{_scheme(target)}://"
    )
    return f"{start}…{hashlib.sha256(target.encode()).hexdigest()[:4]}"


def listed_target(target: str) -> str:
    """A target as its owner's listings name it."""
    return target if is_email(target) else redact_target(target)


def readable_target(target: str) -> str:
    """A target for its owner to read: its host, plain words and recipients, but nothing that looks like a token."""
    if is_email(target):
        return target
    address, _, query = target.partition("://")[2].partition("?")
    host, *steps = address.split("/")
    login, _, host = host.rpartition("@")
    # An ntfy topic is the whole address, and its owner needs it to subscribe.
    is_topic = _scheme(target).startswith("ntfy")
    is_host = is_webhook(target) or _HOST.fullmatch(host)
    shown = [host if is_host or is_topic else "…", *(one if is_topic or _is_plain_word(one) else "…" for one in steps)]
    recipients = [value for name, value in parse_qsl(query) if name == "to"]
    ending = f"?to={','.join(recipients)}" if recipients else "?…" * bool(query)
    return f"{_scheme(target)}://{'…@' * bool(login)}{'/'.join(shown)}{ending}"


def check_targets(targets: Sequence[str], *, admin: bool, has_mail_server: bool = False) -> None:
    """Raise `BadInput` for a target that cannot be used. Loading Apprise takes a moment, so call this in a thread."""
    for number, target in enumerate(targets, start=1):
        if is_email(target):
            fault = None if has_mail_server else _NO_MAIL_SERVER
        else:
            fault = _webhook_fault(target) if is_webhook(target) else _apprise_fault(target, admin)
        if fault:
            name = target if is_email(target) else "the target" if len(targets) == 1 else f"target {number}"
            raise BadInput(f"{name} cannot be used: {fault}")


def _is_plain_word(step: str) -> bool:
    return not step or is_email(step) or bool(_PLAIN_WORD.fullmatch(step))


def _scheme(target: str) -> str:
    return target.partition("://")[0].lower()


def _webhook_fault(target: str) -> str | None:
    try:
        url = URL(target)
        usable = bool(url.host and url.port and urlsplit(target).hostname) and not {" ", "…"} & set(target)
    except ValueError:
        usable = False
    return None if usable else "not a valid http(s) URL"


def _apprise_fault(target: str, admin: bool) -> str | None:
    if "…" in target:
        return "it is a shortened form, and none of this alert's targets"
    if "://" not in target:
        return "give an e-mail address, an http(s) URL, or an Apprise URL such as ntfy://topic"
    from pricewire.observers.alerts.delivery.recipients import open_service

    if not admin:
        # Before Apprise sees it: some services open files or devices as they are made.
        if not is_guarded(target):
            return "only an admin may use this service, since the address guard cannot cover it"
        if _TEMPLATE_OPTION.search(unquote(target)):
            return "only an admin may use a template, since it is a file on the server"
    service, recipient_fault = open_service(target)
    return "Apprise does not understand this URL" if service is None else recipient_fault
