"""Our counterparts of a watch's settings. Each function adds to `remarks` what has none, or changes its meaning."""

import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from pricewire.core.rules import Rule, Step
from pricewire.transfer.changedetection.stored import BrowserStep, Limits, Watch, positive

_RAW_HTTP = re.compile(r"(get|post|put|patch|delete|head)(s?)://(.*)", re.IGNORECASE | re.DOTALL)
_TOKEN = re.compile(r"\{\{\s*(\w+)\s*(?:\|\s*urlencode\s*)?\}\}")
_ACTIONS = {"Click element": "click", "Check checkbox": "click", "Select by label": "choose"}
_ACTIONS["<select> by option text"] = "choose"
# A render waits and scrolls by itself.
_NEEDLESS_STEPS = frozenset(("", "Choose one", "Goto site", "Wait for seconds", "Scroll down"))
_WITHOUT_COUNTERPART = (
    *("body", "proxy", "webdriver_js_execute_code", "conditions", "include_filters", "subtractive_selectors"),
    *("trigger_text", "ignore_text", "extract_text", "text_should_not_be_present", "notification_screenshot"),
    *("llm_intent", "link_to_open"),
)


def targets(urls: Iterable[str], tokens: Mapping[str, str], remarks: list[str]) -> Iterator[str]:
    for url in (url.strip() for url in urls):
        if not url or url.startswith("#"):
            continue
        url = _TOKEN.sub(lambda token: quote(tokens[token[1]], safe="") if token[1] in tokens else token[0], url)
        if "{{" in url or "{%" in url:
            name = found[1] if (found := _TOKEN.search(url)) else "a template"
            remarks.append(f"notification_urls: one with {name} in it is left out, since a target cannot vary")
        else:
            yield _from_raw_http(raw, remarks) if (raw := _RAW_HTTP.fullmatch(url)) else url


def _from_raw_http(raw: re.Match[str], remarks: list[str]) -> str:
    """`post://` and its kin are changedetection.io's own. A plain POST is a webhook, and Apprise sends the others."""
    method, secure, rest = raw[1].upper(), raw[2].lower(), raw[3]
    remarks.append(
        f"notification_urls: {raw[1].lower()}{secure}:// now gets Pricewire's message, not notification_body"
    )
    address, _, query = rest.partition("?")
    # In a query "+Name=" is a header. It would be decoded as a space.
    pairs = [pair for pair in parse_qsl(re.sub(r"(^|&)\+", r"\1%2B", query)) if pair[0] != "format"]
    has_login = urlsplit(f"//{address}").username is not None
    if method == "POST" and not has_login and not any(name.startswith("+") for name, _ in pairs):
        plain = urlencode([(name.removeprefix("-"), value) for name, value in pairs])
        return f"http{secure}://{address}{'?' * bool(plain)}{plain}"
    marked = [(name if name.startswith(("+", "-")) else f"-{name}", value) for name, value in pairs]
    options = urlencode([*marked, ("method", method)], safe="+", quote_via=quote)
    return f"{'form' if method == 'GET' else 'json'}{secure}://{address}?{options}"


def rule(headers: Mapping[str, str], steps: Iterable[BrowserStep], remarks: list[str]) -> Rule | None:
    kept = {}
    for name, value in headers.items():
        if name.lower() == "user-agent" or "{{" in value or "{%" in value:
            why = "Pricewire always gives its own name" if name.lower() == "user-agent" else "it is a template"
            remarks.append(f"headers: {name} is left out, since {why}")
        else:
            kept[name] = value
    ours = []
    for step in (step for step in steps if step.operation not in _NEEDLESS_STEPS):
        is_css = step.selector and not step.selector.startswith(("/", "xpath", "text="))
        if step.operation in _ACTIONS and is_css and "{{" not in step.selector + step.optional_value:
            choice = step.optional_value if _ACTIONS[step.operation] == "choose" else None
            ours.append(
                Step.model_validate({"action": _ACTIONS[step.operation], "css": step.selector, "value": choice})
            )
        else:
            remarks.append(
                f'browser_steps: "{step.operation}" is left out, so check that the price is the one you want'
            )
    given = {name: value for name, value in (("headers", kept), ("steps", ours)) if value}
    return Rule.model_validate(given) if given else None


def remarks_on_limits(limits: Limits) -> Iterator[str]:
    low, high = positive(limits.price_change_min), positive(limits.price_change_max)
    percent = positive(limits.price_change_threshold_percent)
    if not limits.follow_price_changes:
        if low or high or percent:
            yield "follow_price_changes is off, so price_change_min, price_change_max and the threshold make no alert"
    elif high:
        yield "price_change_max becomes an alert on any rise, also below that limit"
    if limits.follow_price_changes and percent:
        meaning = "is left out beside a limit" if low or high else "now counts drops only, from the last price told"
        yield f"price_change_threshold_percent {meaning}"
    if limits.in_stock_processing == "all_changes":
        yield "in_stock_processing: all_changes now tells of a return only, and not of a sell-out"
    if low or high or percent or not limits.follow_price_changes:
        yield "history has only the changes that passed the watch's limits, and then its current price"


def remarks_on_watch(watch: Watch) -> Iterator[str]:
    others = watch.model_extra or {}
    names = [name for name in _WITHOUT_COUNTERPART if others.get(name)]
    names += [name for name in ("notification_body", "notification_title") if getattr(watch, name)]
    names += ["method"] * (watch.method.upper() != "GET")
    if isinstance(schedule := others.get("time_schedule_limit"), dict) and schedule.get("enabled"):
        names.append("time_schedule_limit")
    return (f"{name} has no counterpart, and is left out" for name in names)
