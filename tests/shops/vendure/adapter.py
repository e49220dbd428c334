"""Vendure, which has no pages of its own, with a small storefront that gets everything from its GraphQL shop API.

Prices include 20% tax, and the API gives them with and without. Some products are sold in a second currency too.
"""

import json
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from itertools import groupby

from tests.shops.catalogue import PRODUCTS, Offer, availability
from tests.shops.postgres import Database
from tests.shops.processes import HERE, NODE_ON_LOOPBACK, installed, npm_install, serving
from tests.support.server import free_port

OFFERS = """
    SELECT page.slug, page.name, variant.id, variant.sku, label.name AS size, price.price,
           price."currencyCode" AS currency, variant."customFieldsListprice" AS list_price, stock."stockOnHand" AS stock
    FROM product_variant variant
    JOIN product_translation page ON page."baseId" = variant."productId"
    JOIN product_variant_translation label ON label."baseId" = variant.id
    JOIN product_variant_price price ON price."variantId" = variant.id
    JOIN stock_level stock ON stock."productVariantId" = variant.id
    WHERE variant."deletedAt" IS NULL
    ORDER BY page.slug, currency, variant.id
"""
UPDATES = {
    "price": 'UPDATE product_variant_price SET price = %s WHERE "variantId" = %s',
    "list_price": 'UPDATE product_variant SET "customFieldsListprice" = %s WHERE id = %s',
    "stock": 'UPDATE stock_level SET "stockOnHand" = %s WHERE "productVariantId" = %s',
}


@dataclass
class Vendure:
    origin: str
    database: Database

    def change(self, changes):
        with self.database.connect() as db:
            for sku, new in changes.items():
                (variant,) = db.execute("SELECT id FROM product_variant WHERE sku = %s", [sku]).fetchone()
                if new is None:
                    db.execute('UPDATE product_variant SET "deletedAt" = now() WHERE id = %s', [variant])
                for name, value in (new or {}).items():
                    stored = int(Decimal(value) * 100) if value and name != "stock" else value
                    db.execute(UPDATES[name], [stored, variant])

    def offers(self):
        with self.database.connect() as db:
            rows = db.execute(OFFERS).fetchall()
        offers = []
        for (slug, currency), group in groupby(rows, lambda row: (row.slug, row.currency)):
            url = f"{self.origin}/{currency.lower()}/products/{slug}"
            variants = tuple(_offer(f"{url}?variant={row.id}", row) for row in group)
            # With no variant in the URL, the storefront chooses the first.
            pages = [replace(variants[0], url=url), *(variants if len(variants) > 1 else ())]
            offers += [replace(offer, variants=variants) for offer in pages]
        return offers


def _offer(url, row):
    price, list_price = Decimal(row.price) / 100, row.list_price and Decimal(row.list_price) / 100
    stock = availability(row.stock)
    return Offer(url, row.name, price, row.currency, stock, list_price=list_price, sku=row.sku, option=row.size)


@asynccontextmanager
async def open_vendure(folder, database_url):
    software = installed("vendure", ["package.json", "package-lock.json"], npm_install)
    port, database = free_port(), Database(database_url)
    shop = Vendure(f"http://127.0.0.1:{port}", database)
    env = NODE_ON_LOOPBACK | database.environment
    env |= {"PORT": str(port), "NODE_PATH": str(software / "node_modules"), "VENDURE_DISABLE_TELEMETRY": "true"}
    command = ["node", HERE / "vendure" / "server.cjs", json.dumps([asdict(product) for product in PRODUCTS])]
    async with serving(*command, cwd=folder, env=env, log=folder / "shop.log", ready_at=shop.origin):
        yield shop
