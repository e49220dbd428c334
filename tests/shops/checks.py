"""Compares what Pricewire stored and sent with a shop's offers. Each check returns its faults, in words."""

import re
from datetime import datetime
from decimal import Decimal

from pricewire.core.urls import canonical_url

AMOUNTS = ("price", "list_price", "delivery_cost")
PRICE_FIELDS = ("price", "currency", "availability")
FIELDS = ("status", *PRICE_FIELDS, "list_price", "sku", "gtin", "mpn", "brand", "image", "seller", "delivery_cost")


def reading(stored, offer, asked_at=None):
    """A gone offer keeps the fields of its last good reading but for its stock, so `offer` has those."""
    names = [name for name in FIELDS if stored[name] is not None or name not in offer.optional]
    faults = _differences(stored, offer, names) + _title(stored["title"], offer)
    if stored["url"] != canonical_url(offer.url):
        faults.append(f"is stored as {stored['url']}")
    if asked_at and datetime.fromisoformat(stored["checked_at"]) < asked_at:
        faults.append("was not checked again")
    if offer.status != "gone":
        faults += [fault for variant in stored["variants"] for fault in _variant(variant, offer)]
    return [f"{fault} (via {stored['via']})" for fault in faults]


def history(points, before, after):
    """A wrong reading that a later one put right still shows here."""
    stored = [tuple(_value(point, name) for name in PRICE_FIELDS) for point in points]
    states = list(
        dict.fromkeys(
            tuple(getattr(offer, name) for name in PRICE_FIELDS) for offer in (before, after) if offer.status != "gone"
        )
    )
    return [] if stored == states else [f"has {_shown(stored)}, not {_shown(states)}"]


def conditions_for(offer):
    """The alerts that are set on an offer. None of them holds at first."""
    if offer.availability == "out_of_stock":
        return [{"back_in_stock": True}, {"below": str(offer.price)}]
    return [{"any_change": True}, {"below": str(offer.price)}] if offer.price else [{"below": "100000"}]


def should_fire(condition, before, after):
    if after.status != "ok" or after.availability == "out_of_stock":
        return False
    if "below" in condition:
        return after.price < Decimal(condition["below"])
    return "back_in_stock" in condition or after.price != before.price


def alert(messages, condition, before, after):
    if len(messages) != (due := int(should_fire(condition, before, after))):
        return [f"fired {len(messages)} times, not {due}: {[message['text'] for message in messages]}"]
    if not messages:
        return []
    data = messages[0]["data"]
    faults = _differences(data, after, PRICE_FIELDS) + _title(data["title"], after)
    if data["url"] != canonical_url(after.url):
        faults.append(f"names {data['url']}")
    if after.price != before.price and Decimal(data["previous_price"] or 0) != before.price:
        faults.append(f"previous_price is {data['previous_price']}, not {before.price}")
    return faults


def _variant(stored, offer):
    """A listed variant may leave fields out, but must be one of the shop's, and right in those that it has."""
    url = stored["url"] and canonical_url(stored["url"])
    for variant in offer.variants:
        if url == canonical_url(variant.url) or (stored["sku"] and stored["sku"] == variant.sku):
            given = [name for name in (*PRICE_FIELDS, "sku", "gtin") if stored[name] is not None]
            return [f"variant {variant.url}: {fault}" for fault in _differences(stored, variant, given)]
    return [f"lists a variant that the shop lacks: {stored}"]


def _title(title, offer):
    right = [_words(offer.title), _words(f"{offer.title} {offer.option or ''}")]
    return [] if _words(title or "") in right else [f"title is {title!r}, not {offer.title!r}"]


def _differences(stored, offer, names):
    pairs = {name: (_value(stored, name), getattr(offer, name)) for name in names}
    return [f"{name} is {found}, not {right}" for name, (found, right) in pairs.items() if found != right]


def _value(stored, name):
    return Decimal(stored[name]) if name in AMOUNTS and stored[name] is not None else stored[name]


def _words(text):
    return re.findall(r"\w+", text)


def _shown(states):
    return " → ".join(" ".join(map(str, state)) for state in states)
