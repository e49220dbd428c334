"""The short form of `make chaos`: every kind of fault once."""

from decimal import Decimal

import pytest

from benchmarks.chaos.checks import Evidence, broken_promises
from benchmarks.chaos.run import run_size
from benchmarks.chaos.world import Webhook, World
from tests.bus.rig import event

CLUSTER = ["scheduler", "scheduler", "fetcher", "ingest", "observers", "crawler"]
URL, HIGH, LOW = event(1).url, Decimal(9), Decimal(8)
FIRST, SECOND = (event(1, n).model_copy(update={"price": price}) for n, price in enumerate((HIGH, LOW)))
HOOKS = [Webhook("a", URL, HIGH, True), Webhook("b", URL, LOW, False), Webhook("b", URL, LOW, True)]


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("roles", "kinds"),
    [pytest.param(["serve"], 5, id="embedded"), pytest.param(CLUSTER, 13, id="cluster", marks=pytest.mark.cluster)],
)
async def test_every_promise_holds_under_faults(roles, kinds, tmp_path):
    outcome = await run_size(roles, kinds, seed=1, folder=tmp_path / "chaos")
    assert len(outcome.faults) == kinds
    assert outcome.counts["changes stored"] > 0
    assert {promise: cases for promise, cases in outcome.broken.items() if cases} == {}


@pytest.mark.parametrize(
    ("damage", "noticed"),
    [
        ({}, None),
        ({"acknowledged": [(URL, Decimal(7))]}, "acknowledged views"),
        ({"history": {URL: [HIGH, LOW, LOW]}}, "duplicates or steps back"),
        ({"served": {URL: {HIGH}}}, "never served"),
        ({"observed": {"one": [SECOND]}}, "observer missed"),
        ({"observed": {"one": [SECOND, FIRST]}}, "out of order"),
        ({"searchable": set()}, "search index"),
        ({"webhooks": HOOKS[:2]}, "did not arrive"),
        ({"webhooks": [*HOOKS, Webhook("c", URL, LOW, True)]}, "another id"),
        ({"dead_letters": set()}, "set aside"),
        ({"own_deaths": ["ingest"]}, "died"),
    ],
)
def test_each_check_notices_its_own_damage(damage, noticed):
    world = World(1)
    world.acknowledged, world.served, world.webhooks = [(URL, LOW)], {URL: {HIGH, LOW}}, HOOKS
    evidence = Evidence({URL: [HIGH, LOW]}, {"one": [FIRST, SECOND, FIRST]}, {URL}, {b"?"}, {b"?"}, [])
    for name, value in damage.items():
        setattr(evidence if hasattr(evidence, name) else world, name, value)
    broken = [promise for promise, cases in broken_promises(world, evidence).items() if cases]
    assert any(noticed in promise for promise in broken) if noticed else broken == []
