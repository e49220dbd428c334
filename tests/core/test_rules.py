import pytest

from pricewire.core.rules import Rule

SHOP = {
    "price": {"css": ".price"},
    "availability": {"css": ".stock"},
    "currency": "CAD",
    "steps": [{"action": "click", "css": "#accept"}],
    "locale": "en-CA",
    "headers": {"X-Store": "7"},
    "cookies": {"store": "7"},
    "proxy": "http://proxy.example:3128",
    "browser": True,
}


@pytest.mark.parametrize("field", Rule.model_fields)
def test_an_offer_can_switch_off_each_field_of_its_shops_rule(field):
    default = Rule.model_fields[field].default
    own = Rule.model_validate_json(Rule(**{field: default}).model_dump_json())
    assert dict(own.over(Rule(**SHOP))) == dict(Rule(**SHOP | {field: default}))


def test_what_an_offers_rule_leaves_out_is_its_shops_after_a_round_trip():
    own = Rule.model_validate_json(Rule(currency="USD").model_dump_json())
    assert dict(own.over(Rule(**SHOP))) == dict(Rule(**SHOP | {"currency": "USD"}))


def test_a_listed_rule_has_every_field_and_no_secret():
    listed = Rule(cookies={"id": "1"}, browser=True).without_secrets().model_dump()
    assert listed == dict(Rule(cookies={"id": "***"}, browser=True))
