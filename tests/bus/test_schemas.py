import json
import re
import runpy
from pathlib import Path

import jsonschema_rs

from pricewire.bus.topics import DEAD_LETTERS, PRICE_EVENTS
from pricewire.core.messages.dead_letters import DeadLetterCopy
from tests.bus.rig import event

DOCS = Path(__file__).parents[2] / "docs"


def validator(name):
    return jsonschema_rs.validator_for(json.loads((DOCS / "schemas" / name).read_text("utf-8")))


def test_the_published_schemas_are_current():
    for name, text in runpy.run_path(str(DOCS / "schemas" / "generate.py"))["schemas"]().items():
        assert (DOCS / "schemas" / name).read_text("utf-8") == text, "run: python docs/schemas/generate.py"


def test_real_messages_and_the_documented_one_fit_them():
    prices, sent = validator("price-events.v1.json"), json.loads(PRICE_EVENTS.encode(event(1)))
    prices.validate(sent)
    prices.validate(sent | {"type": "something.new", "a_new_field": 1})
    prices.validate(json.loads(re.search(r"```json\n(.*?)```", (DOCS / "events.md").read_text("utf-8"), re.DOTALL)[1]))
    assert not prices.is_valid(sent | {"price": 19.9})
    letter = DeadLetterCopy(
        consumer="ingest", topic="pricewire.results", at=event(1).at, cause="malformed", body="e30="
    )
    validator("dead-letters.v1.json").validate(json.loads(DEAD_LETTERS.encode(letter)))
