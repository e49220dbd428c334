"""A notification in words, as plain text."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pricewire.core.alerts import Condition, ItemNews, OfferNews, UnreadableOffer
from pricewire.core.money import format_money

_LISTED = 20
_MAX_TITLE_LENGTH = 120
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
# Chat services make mentions and links of these, whatever format they are told that a text has.
_LOOK_ALIKES = str.maketrans("<>@[]`", "‹›＠()'")
_ESCAPES = str.maketrans({character: f"%{ord(character):02X}" for character in "<>@[]`"})


def compose(kind: str, data: Mapping[str, Any]) -> tuple[str, str]:
    """The title and the text."""
    about = data["name"] or data["tag"] or data["watched_shop"]
    condition = Condition.model_validate(data["condition"])
    reason = condition.describe()
    footer = f"Your alert: {_as_plain_text(about)}, {reason}" if about else f"Your alert: {reason}"
    if kind == "alert.test":
        return "Pricewire test", f"This is a test. Your alert can reach you here.\n{footer}"
    if condition.is_for_catalogue:
        return _about_catalogue(data, reason, footer)
    if kind == "alert.fired":
        news = OfferNews.model_validate(data)
        return _headline(news, reason), "\n".join([*_describe(news), footer])
    listed = data["offers"][:_LISTED]
    offers = [OfferNews.model_validate(offer) for offer in listed]
    counted = _name(offers[0]) if data["count"] == 1 else f"{data['count']} offers"
    if kind == "alert.digest":
        title, parts = f"{counted}: {reason}", ["\n".join(_describe(news)) for news in offers]
    else:
        title, parts = f"{counted} cannot be read", [_describe_failure(UnreadableOffer(**offer)) for offer in listed]
    more = [f"And {data['count'] - len(offers)} more."] if data["count"] > len(offers) else []
    return title, "\n\n".join([*parts, *more, footer])


def _about_catalogue(data: Mapping[str, Any], reason: str, footer: str) -> tuple[str, str]:
    listed = [ItemNews.model_validate(one) for one in data.get("offers", [data])[:_LISTED]]
    count, limit = data.get("count", 1), "your" if reason == "undercut" else "the floor of"
    parts = [
        f"{_name(news)} ({_as_plain_text(news.own_sku)})\n"
        f"{format_money(news.compared_price, news.compared_currency)} at {news.shop}"
        f"{f', sold by {_as_plain_text(news.seller)}' if news.seller else ''}: {news.under_percent:g}% under {limit} "
        f"{format_money(news.limit, news.compared_currency)}, since {news.since:%Y-%m-%d %H:%M} UTC\n"
        f"{news.url.translate(_ESCAPES)}"
        for news in listed
    ]
    more = [f"And {count - len(listed)} more."] if count > len(listed) else []
    title = f"{_name(listed[0])}: {reason} by {listed[0].shop}" if count == 1 else f"{count} offers: {reason}"
    return title, "\n\n".join([*parts, *more, footer])


def _headline(news: OfferNews, reason: str) -> str:
    if news.price is not None and reason != "back in stock":
        return f"{_name(news)} is now {format_money(news.price, news.currency)}"
    return f"{_name(news)} is back in stock"


def _describe(news: OfferNews) -> list[str]:
    def money(amount: Decimal) -> str:
        return format_money(amount, compared.currency)

    compared, lines = news.converted or news, [_name(news)]
    if news.price is None or compared.price is None:
        return [*lines, f"In stock at {news.shop}", news.url.translate(_ESCAPES)]
    price, old = compared.price, compared.old_price
    is_total = compared.currency == news.currency
    about = (f" ({money(price)} delivered)" if is_total else f" (about {money(price)})") if news.converted else ""
    was = "" if old is None else f", was {money(old)}"
    change = f" ({price / old - 1:+.1%})" if old else ""
    lines.append(f"{format_money(news.price, news.currency)}{about} at {news.shop}{was}{change}")
    if (history := compared.history) is None:
        lines += [] if news.converted and is_total else ["No earlier price is known."]
    elif price < history.lowest:
        lines.append(f"The lowest price seen in {history.days} days; the low was {money(history.lowest)}.")
    elif price == history.lowest == history.highest:
        lines.append(f"No other price seen in {history.days} days.")
    elif history.lowest == history.highest:
        lines.append(f"Otherwise {money(history.lowest)} in the last {history.days} days.")
    else:
        lines.append(f"From {money(history.lowest)} to {money(history.highest)} in the last {history.days} days.")
    return [*lines, news.url.translate(_ESCAPES)]


def _describe_failure(news: UnreadableOffer) -> str:
    since = f"Checks at {news.shop} have failed since {news.failing_since:%Y-%m-%d %H:%M} UTC ({news.status})."
    return f"{_name(news)}\n{since} A change of price would go unseen.\n{news.url.translate(_ESCAPES)}"


def _name(news: OfferNews) -> str:
    return _as_plain_text(news.title or "") or f"An offer at {news.shop}"


def _as_plain_text(text: str) -> str:
    text = _UNPRINTABLE.sub(" ", text).strip().translate(_LOOK_ALIKES)
    return text if len(text) <= _MAX_TITLE_LENGTH else f"{text[: _MAX_TITLE_LENGTH - 1]}…"
