"""EverShop with its own React storefront: a bare `$`, and variants that a query parameter chooses.

It has one currency and no list prices. A variant is a product of its own, and only the first of a group is listed.
"""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial

from tests.shops.catalogue import PRODUCTS, Offer, availability
from tests.shops.postgres import Database
from tests.shops.processes import NODE_ON_LOOPBACK, installed, npm_install, run, serving
from tests.support import eventually
from tests.support.server import free_port

CONFIG = {"catalog": {"showOutOfStockProduct": True, "collectionPageSize": 8}}
OFFERS = """
    SELECT sku, name, price, qty, visibility, variant_group_id, request_path, option_id, option_text
    FROM product
    JOIN product_description ON product_description_product_id = product_id
    JOIN product_inventory ON product_inventory_product_id = product_id
    JOIN url_rewrite ON entity_uuid = uuid
    LEFT JOIN product_attribute_value_index USING (product_id)
"""


@dataclass
class EverShop:
    origin: str
    database: Database

    def add_category(self):
        with self.database.connect() as db:
            category = _insert(db, "category", status=True)
            names = {"name": "Brewing", "url_key": "brewing"}
            _insert(db, "category_description", category_description_category_id=category, **names)
            return category

    def seed(self, category):
        with self.database.connect() as db:
            insert = partial(_insert, db)
            (size,) = db.execute("SELECT attribute_id FROM attribute WHERE attribute_code = 'size'").fetchone()
            for product in PRODUCTS:
                group = (
                    insert("variant_group", attribute_group_id=1, attribute_one=size) if product.has_variants else None
                )
                for item in product.items:
                    listed = item is product.items[0]
                    row = {"sku": item.sku, "price": item.price, "weight": 1, "status": True, "visibility": listed}
                    made = insert("product", **row, variant_group_id=group, category_id=category)
                    key = product.slug if listed else item.sku.lower()
                    insert("product_description", product_description_product_id=made, name=product.name, url_key=key)
                    stock = {"qty": item.stock, "manage_stock": True, "stock_availability": True}
                    insert("product_inventory", product_inventory_product_id=made, **stock)
                    if item.size:
                        choice = {"attribute_id": size, "option_text": item.size}
                        option = insert("attribute_option", attribute_code="size", **choice)
                        insert("product_attribute_value_index", product_id=made, option_id=option, **choice)

    def has_addresses(self, count):
        """EverShop makes the URLs in the background. A product gets its category's in front only once that has one."""
        with self.database.connect() as db:
            return not db.execute("SELECT 1 FROM event").fetchone() and (
                db.execute("SELECT count(*) FROM url_rewrite WHERE request_path LIKE '/brewing%'").fetchone()[0]
                >= count
            )

    def change(self, changes):
        self._update(changes)
        count = 1 + sum(len(product.items) for product in PRODUCTS) - list(changes.values()).count(None)
        asyncio.run(eventually(lambda: self.has_addresses(count), 120))

    def _update(self, changes):
        with self.database.connect() as db:
            for sku, new in changes.items():
                (product,) = db.execute("SELECT product_id FROM product WHERE sku = %s", [sku]).fetchone()
                if new is None:
                    db.execute("DELETE FROM product WHERE product_id = %s", [product])
                    continue
                if "price" in new:
                    db.execute("UPDATE product SET price = %s WHERE product_id = %s", [new["price"], product])
                if "stock" in new:
                    statement = "UPDATE product_inventory SET qty = %s WHERE product_inventory_product_id = %s"
                    db.execute(statement, [new["stock"], product])

    def offers(self):
        with self.database.connect() as db:
            rows = db.execute(OFFERS).fetchall()
        offers = []
        for row in (row for row in rows if row.visibility):
            url = self.origin + row.request_path
            group = [other for other in rows if row.variant_group_id and other.variant_group_id == row.variant_group_id]
            # The buttons for the sizes are no links: only EverShop's script knows these addresses.
            variants = tuple(replace(_offer(f"{url}?size={other.option_id}", other), linked=False) for other in group)
            offers += [replace(offer, variants=variants) for offer in (_offer(url, row), *variants)]
        return offers


def _insert(db, table, **values):
    places = ", ".join(["%s"] * len(values))
    statement = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({places}) RETURNING *"
    return db.execute(statement, list(values.values())).fetchone()[0]


def _offer(url, row):
    return Offer(url, row.name, row.price, "USD", availability(row.qty), sku=row.sku, option=row.option_text)


@asynccontextmanager
async def open_evershop(folder, database_url):
    port, database = free_port(), Database(database_url)
    shop = EverShop(f"http://127.0.0.1:{port}", database)
    # The build needs these too: it reads settings from a database, by default from whichever is on port 5432.
    env = NODE_ON_LOOPBACK | database.environment
    env |= {"PORT": str(port), "EVERSHOP_HOME_URL": shop.origin, "NODE_CONFIG": json.dumps(CONFIG)}

    def install(software):
        npm_install(software)
        run("node", "build.js", cwd=software, env=env)

    software = installed("evershop", ["package.json", "package-lock.json", "build.js"], install)
    for cached in [*software.glob("public/sitemap*"), *software.glob(".evershop/sitemap/*")]:
        cached.unlink()  # it names the last run's port
    command = ["node", "node_modules/@evershop/evershop/dist/bin/evershop.js", "start"]
    async with serving(*command, cwd=software, env=env, log=folder / "shop.log", ready_at=shop.origin):
        category = shop.add_category()
        await eventually(lambda: shop.has_addresses(1), 120)
        shop.seed(category)
        await eventually(lambda: shop.has_addresses(1 + sum(len(product.items) for product in PRODUCTS)), 120)
        yield shop
