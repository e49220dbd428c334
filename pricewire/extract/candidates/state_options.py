"""Reads which size, colour and so on a variant is, from the shapes that shop platforms give it in JSON."""

from dataclasses import replace
from typing import Any

from pricewire.core.reading import Availability
from pricewire.extract.candidates.products import Offer, Option, as_list, as_text

_MAX_OPTIONS = 8
_PLAIN_KEYS = ("color", "colour", "size")


def variant_options(variant: dict[str, Any], parent_options: Any) -> tuple[Option, ...]:
    """`variant` has its keys in lower case without separators. Shopify names the options on the parent product."""
    given = variant.get("attributes") or variant.get("selectedoptions") or variant.get("options")
    pairs: list[tuple[Any, Any]]
    if isinstance(given, dict):
        pairs = list(given.items())
    elif isinstance(given, list) and all(isinstance(item, dict) for item in given):
        pairs = [(item.get("name"), item["value"]) for item in given if "value" in item]
    elif isinstance(given, list):
        pairs = list(zip(as_list(parent_options), given, strict=False))
    else:
        pairs = [(key, variant[key]) for key in _PLAIN_KEYS if variant.get(key)]
    texts = ((as_text(name), as_text(value) or "") for name, value in pairs[:_MAX_OPTIONS])
    return tuple(Option(name, value, value) for name, value in texts if name)


def with_magento_options(offer: Offer, config: dict[str, Any]) -> Offer:
    """Magento lists each option with the ids of the variants that have it. Any other offer comes back as it is."""
    attributes = config.get("attributes")
    if not isinstance(attributes, dict) or "optionPrices" not in config:
        return offer
    options = tuple(
        Option(number, str(option.get("id")), as_text(option.get("label")) or "", as_text(attribute.get("code")))
        for number, attribute in list(attributes.items())[:_MAX_OPTIONS]
        if isinstance(attribute, dict)
        for option in as_list(attribute.get("options"))
        if isinstance(option, dict) and offer.key in as_list(option.get("products"))
    )
    skus, salable = config.get("sku"), config.get("salable")
    availability = offer.availability
    if isinstance(salable, dict) and salable:
        by_option = next(iter(salable.values()))
        is_salable = isinstance(by_option, dict) and any(offer.key in as_list(ids) for ids in by_option.values())
        availability = Availability.IN_STOCK if is_salable else Availability.OUT_OF_STOCK
    sku = as_text(skus.get(offer.key)) if isinstance(skus, dict) else None
    return replace(offer, options=options, sku=offer.sku or sku, availability=availability)
