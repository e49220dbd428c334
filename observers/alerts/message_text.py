"""A notification in words, as plain text."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pricewire.core.alerts import Condition, OfferNews, UnreadableOffer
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
    reason = Condition.model_validate(data["condition"]).describe()
    footer = f"Your alert: {_as_plain_text(about)}, {reason}" if about else f"Your alert: {reason}"
    if kind == "alert.test":
        return "Pricewire test", f"This is a test. Your alert can reach you here.\n{footer}"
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
    about = f" (about {money(price)})" if news.converted else ""
    was = "" if old is None else f", was {money(old)}"
    change = f" ({price / old - 1:+.1%})" if old else ""
    lines.append(f"{format_money(news.price, news.currency)}{about} at {news.shop}{was}{change}")
    if (history := compared.history) is None:
        lines.append("No earlier price is known.")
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
