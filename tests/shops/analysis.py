"""An analyst who has only their own catalogue and the shop's address. Each answer is compared with its database."""

import json
from decimal import Decimal

from tests.shops.catalogue import PRODUCTS

_OWN_PRICE, _FLOOR = Decimal(100), Decimal(50)


async def analyse(analyst, origin, offers):
    """`analyst` is on an empty server. Only simple products are listed, since they have one right offer each."""
    by_sku = {offer.sku: offer for offer in offers.values() if offer.linked and offer.status == "ok"}
    sold = {product.sku: product for product in PRODUCTS if not product.has_variants and product.sku in by_sku}
    lines = [f"own-{sku},{one.name},{_OWN_PRICE},{by_sku[sku].currency},{_FLOOR}" for sku, one in sold.items()]
    (sheet := analyst.folder / "own.csv").write_text("\n".join(["own sku,name,own price,currency,map", *lines]))
    await analyst.cli("import", sheet)
    await analyst.cli("competitors", "add", origin)
    await analyst.until_crawled()

    positions, under = [
        {row["own_sku"]: row for row in map(json.loads, (await analyst.cli("report", name, "--json")).splitlines())}
        for name in ("position", "map")
    ]
    faults = {}
    for sku in sold:
        offer, row = by_sku[sku], positions[f"own-{sku}"]
        lowest = None if offer.availability == "out_of_stock" else offer.price
        is_undercut = lowest is not None and lowest < _OWN_PRICE
        answers = {
            "rivals": (len(row["rivals"]), 1),
            "lowest price": (row["lowest_price"] and Decimal(row["lowest_price"]), lowest),
            "rank": (row["rank"], 1 + is_undercut),
            "undercut": (row["undercut_since"] is not None, is_undercut),
            "under the floor": (f"own-{sku}" in under, offer.price < _FLOOR),
        }
        faults[sku] = [f"{name} is {got}, not {true}" for name, (got, true) in answers.items() if got != true]
    analyst.report.add("position and floor", faults)
