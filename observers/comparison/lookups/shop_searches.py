"""Each shop's search URL, and whether Pricewire may use it."""

from collections.abc import Mapping
from urllib.parse import quote

from pydantic import Field
from sqlalchemy import Connection, select

from pricewire.core.errors import BadInput
from pricewire.core.messages.base import FrozenModel
from pricewire.core.urls import canonical_url, shop_of
from pricewire.observers.comparison.lookups.queries import same_site
from pricewire.storage.sql import upsert_rows
from pricewire.storage.tables.products import shop_searches

PLACEHOLDER = "{query}"


class ShopSearch(FrozenModel):
    shop: str
    enabled: bool
    template: str | None = Field(description="The search URL, with `{query}` in it: as given, else as declared.")
    given: bool = Field(description="An operator gave the template.")
    template_source: str | None = Field(None, exclude=True)


def search_url(template: str, query: str) -> str:
    return canonical_url(template.replace(PLACEHOLDER, quote(query, safe="", errors="replace")))


def check_template(template: str) -> str:
    if PLACEHOLDER not in template or not template.isprintable():
        raise BadInput("a search template has {query} in it, as in https://shop.example/search?q={query}")
    one, other = search_url(template, "a"), search_url(template, "b")
    if shop_of(one) != shop_of(other) or one == other:
        raise BadInput("{query} must stand in the template's path or query")
    return template


def load_searches(connection: Connection, *, enabled_only: bool = False, shop: str | None = None) -> list[ShopSearch]:
    query = select(shop_searches).order_by(shop_searches.c.shop)
    query = query.where(shop_searches.c.enabled) if enabled_only else query
    query = query.where(shop_searches.c.shop == shop) if shop else query
    return [
        ShopSearch(
            **row._asdict(), template=row.given_template or row.declared_template, given=bool(row.given_template)
        )
        for row in connection.execute(query)
    ]


def switch_search(connection: Connection, home_url: str, enabled: bool, template: str | None) -> ShopSearch:
    """Without a template the shop's stays as it is. An empty one goes back to what the shop declares."""
    shop = shop_of(home_url)
    known = load_searches(connection, shop=shop)
    row = {"shop": shop, "enabled": enabled, "template_source": (known and known[0].template_source) or home_url}
    if template is not None:
        row["given_template"] = check_template(template) if template else None
    upsert_rows(connection, shop_searches, [row])
    return load_searches(connection, shop=shop)[0]


def learn_templates(connection: Connection, declared: Mapping[str, str]) -> None:
    """Keep what shops' pages declare: a template, or the URL of a description that has one."""
    for shop, address in sorted(declared.items()):
        is_template = PLACEHOLDER in address
        try:
            url = search_url(check_template(address), "a") if is_template else canonical_url(address)
        except BadInput:
            continue
        # A page must not send people's searches to another site.
        if same_site(shop, shop_of(url)):
            learned = {"declared_template": address} if is_template else {"template_source": url}
            upsert_rows(connection, shop_searches, [{"shop": shop} | learned])
