"""Reading and writing the rules of single offers."""

from collections.abc import Collection, Mapping

from pydantic import Field
from sqlalchemy import Connection, select

from pricewire.core.messages.base import FrozenModel
from pricewire.core.rules import Rule
from pricewire.storage.offers import find_offers
from pricewire.storage.sql import IN_LIST, delete_in, select_in, upsert_rows
from pricewire.storage.tables.offers import offer_rules, offers
from pricewire.storage.tables.scheduler import shops

_RULES = select(offer_rules).where(offer_rules.c.offer_id.in_(IN_LIST))


class StoredRule(FrozenModel):
    shop: str | None = None
    url: str | None = None
    rule: Rule
    given: list[str] = Field(
        description="The fields that the rule sets. An offer takes the others from its shop's rule."
    )


def load_rules(connection: Connection, offer_ids: Collection[int]) -> dict[int, Rule]:
    """The rules of those offers that have one."""
    return {row.offer_id: Rule.model_validate(row.rule) for row in select_in(connection, _RULES, offer_ids)}


def offer_rule(connection: Connection, url: str) -> Rule | None:
    return next(iter(load_rules(connection, find_offers(connection, [url]).values()).values()), None)


def save_rules(connection: Connection, rules: Mapping[int, Rule | None]) -> None:
    """Replace these offers' rules. None, or a rule that says nothing, deletes one."""
    given = {
        one: rule.model_dump(mode="json", exclude_unset=True)
        for one, rule in rules.items()
        if rule and rule.model_fields_set
    }
    delete_in(connection, offer_rules.c.offer_id, rules.keys() - given.keys())
    upsert_rows(connection, offer_rules, [{"offer_id": one, "rule": rule} for one, rule in given.items()])


def list_rules(connection: Connection) -> list[StoredRule]:
    """Shops' rules, then offers', without their secrets."""
    of_shops = select(shops.c.name, shops.c.rule).where(shops.c.rule.is_not(None)).order_by(shops.c.name)
    of_offers = select(offers.c.url, offer_rules.c.rule).join(offers, offers.c.id == offer_rules.c.offer_id)
    return [
        StoredRule(**{place: name}, rule=Rule.model_validate(rule).without_secrets(), given=list(rule))
        for place, query in (("shop", of_shops), ("url", of_offers.order_by(offers.c.url)))
        for name, rule in connection.execute(query)
    ]
