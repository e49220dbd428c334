"""django-oscar with its own templates: no structured data, a page for each variant, and a currency for each product."""

import json
import sys
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from pathlib import Path

from tests.shops.catalogue import PRODUCTS, Offer, availability
from tests.shops.processes import HERE, installed, run, serving
from tests.support.server import free_port

SITE = HERE / "oscar" / "oscar_site.py"


def _install(folder):
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--python", "venv"]
    run(*pip, "install", "--no-compile", "--no-deps", "--requirement", "requirements.txt", cwd=folder)


@dataclass
class Oscar:
    origin: str
    python: Path
    folder: Path

    def command(self, name, argument=None):
        return run(self.python, SITE, name, cwd=self.folder, stdin=json.dumps(argument))

    def change(self, changes):
        self.command("change", changes)

    def offers(self):
        rows = json.loads(self.command("dump"))
        return [self._offer(row, rows) for row in rows]

    def _offer(self, row, rows):
        offer = Offer(
            self.origin + row["path"],
            row["title"],
            Decimal(row["price"]),
            row["currency"],
            availability(row["available"]),
            gtin=row["upc"] or None,
            # A parent links only to the variants that can be bought.
            linked=row["available"] or not row["parent"],
        )
        return replace(offer, variants=tuple(self._offer(other, ()) for other in rows if other["parent"] == row["id"]))


@asynccontextmanager
async def open_oscar(folder):
    python, port = installed("oscar", ["requirements.txt"], _install) / "venv/bin/python", free_port()
    shop = Oscar(f"http://127.0.0.1:{port}", python, folder)
    shop.command("seed", [asdict(product) for product in PRODUCTS])
    async with serving(
        python, SITE, "serve", str(port), cwd=folder, env={}, log=folder / "shop.log", ready_at=shop.origin
    ):
        yield shop
