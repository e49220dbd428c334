"""The data that a generated shop puts in each source, for the page's script to read."""

import math

from tests.fetcher.recipes.generated.catalog import chosen_variant, less
from tests.fetcher.recipes.generated.notations import DATES, PRICES, STOCKS


def facts_in(source, design, catalog, product, *, now, random=None, variant_id=None):
    """The source's fields for one product. Without `random` they are free of noise."""
    chosen = {variant.id: variant for variant in product.variants}.get(variant_id) or chosen_variant(design, product)
    fields, entries = {}, {variant.id: {} for variant in product.variants}
    if source == design.price:
        for variant in product.variants if design.variants in ("list", "keyed") else ():
            entries[variant.id] |= _price(design, product, variant)
            if design.variant == "flagged":
                entries[variant.id]["preselected"] = variant.id == product.default_id
        if design.variants not in ("list", "keyed"):
            fields |= _price(design, product, chosen)
    if source == design.stock:
        if design.variants in ("none", "asked"):
            fields |= _stock(design, chosen, random)
        else:
            for variant in product.variants:
                entries[variant.id] |= {"size": variant.size, **_stock(design, variant, random)}
    if any(entries.values()):
        listed = [{"id": variant_id, **entry} for variant_id, entry in entries.items()]
        fields["variants"] = entries if design.variants == "keyed" else listed
    if source == design.variant and design.has_priced_variants:
        fields["selected"] = product.default_id
    if source == design.currency:
        fields["currency"] = catalog.currency
    if source == design.discount:
        fields |= _discount(design, catalog, product, now if random else 0)
    return fields


def decoys(design, catalog, product):
    cents = chosen_variant(design, product).cents + catalog.decoy_shift
    return {
        "none": {},
        "quantity": {"quantity": 0 if catalog.decoy_shift else 1},
        "list price": {"list_price": PRICES[design.price_notation].write(cents)},
        "in stock": {"in_stock": not catalog.decoy_shift},
    }[design.decoy]


def _price(design, product, variant):
    return {design.price_key: PRICES[design.price_notation].write(variant.cents) if product.priced else None}


def _stock(design, variant, random):
    busy = random and variant.count > 4 and "stock count" in design.noises
    return STOCKS[design.stock_notation].write(random.randrange(5, 60) if busy else variant.count)


def _discount(design, catalog, product, now):
    def sale_price(product, percent):
        return PRICES[design.price_notation].write(less(chosen_variant(design, product).cents, percent))

    percent = product.percent_off
    match design.discount_form:
        case "promotions":
            markdowns = [{"kind": "markdown", "percent": percent}] if percent else []
            return {"promotions": [{"kind": "gift wrap"}, *markdowns]}
        case "overrides":
            reduced = [other for other in catalog.products.values() if other.percent_off]
            return {"overrides": {other.number: sale_price(other, other.percent_off) for other in reduced}}
        case "sale price":
            return {"special": sale_price(product, percent) if percent else None}
        case "percent":
            return {"adjustment": percent}
        case "flag":
            return {"campaign": bool(percent), "campaign_price": sale_price(product, percent or 20)}
        case "dated":
            server_time = {"now": int(now * 1000)} if design.clock == "server" else {}
            if math.isinf(product.sale_period[0]):
                return {"sale": None, **server_time}
            start, end = map(DATES[design.date_notation].write, product.sale_period)
            return {"sale": {"percent": percent, "saleValidFrom": start, "saleValidTill": end}, **server_time}
    return {}
