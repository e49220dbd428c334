"""An analyst who has only their own catalogue and the shop's address. Each answer is compared with its database."""

import json
from decimal import Decimal
from itertools import cycle

from tests.shops.catalogue import PRODUCTS

# An own price and a floor, as shares of the shop's price. The items take these in turn.
_SHARES = [(Decimal(own), Decimal(floor)) for own, floor in (("1.1", "1.05"), ("0.9", "0.8"), ("1.2", "0.9"))]


async def analyse(analyst, origin, offers):
    """`analyst` is on an empty server. Only simple products are listed, and by their names alone."""
    linked = [offer for offer in offers.values() if offer.linked and offer.status == "ok"]
    simple = [product for product in PRODUCTS if not product.has_variants]
    sold = {one.sku: own for one in simple if (own := [offer for offer in linked if offer.title == one.name])}
    assert len(sold) >= len(_SHARES)
    shares = dict(zip(sold, cycle(_SHARES)))
    lines = [
        ",".join([f"own-{sku}", offer.title, offer.currency, *(f"{offer.price * share:.2f}" for share in shares[sku])])
        for sku, (offer, *_) in sold.items()
    ]
    (sheet := analyst.folder / "own.csv").write_text("\n".join(["own sku,name,currency,own price,map", *lines]))
    await analyst.cli("import", sheet)
    await analyst.cli("competitors", "add", origin)
    await analyst.until_crawled()

    positions, under = [
        {row["own_sku"]: row for row in map(json.loads, (await analyst.cli("report", name, "--json")).splitlines())}
        for name in ("position", "map")
    ]
    faults = {}
    for sku, (offer, *in_other_currencies) in sold.items():
        (own, floor), row = shares[sku], positions[f"own-{sku}"]
        lowest = None if offer.availability == "out_of_stock" else offer.price
        is_undercut = lowest is not None and own > 1
        answers = {
            "rivals": (len(row["rivals"]), 1 + len(in_other_currencies)),
            "lowest price": (row["lowest_price"] and Decimal(row["lowest_price"]), lowest),
            "rank": (row["rank"], 1 + is_undercut),
            "undercut": (row["undercut_since"] is not None, is_undercut),
            "under the floor": (f"own-{sku}" in under, floor > 1),
        }
        faults[sku] = [f"{name} is {got}, not {true}" for name, (got, true) in answers.items() if got != true]
    analyst.report.add("position and floor", faults)
