import csv
import tomllib
from pathlib import Path

import pytest
from sqlalchemy import select, update
from structlog.testing import capture_logs

from pricewire.bus.topics import RETRY_ASKED
from pricewire.core import clock
from pricewire.observers.plugins import ENTRY_POINT_GROUP, load_observers
from pricewire.observers.runner import ObserverRunner
from pricewire.storage.tables.bus import dead_letters
from tests.observers.rig import KETTLE, open_rig
from tests.support import eventually

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
FUSSY = """
import sys

class Fussy:
    seen, fixed = [], False

    async def on_event(self, event):
        if event.price == 13 and not self.fixed:
            sys.exit("unlucky")
        self.seen.append(str(event.price))
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def with_entry_points(**entries):
        (info := tmp_path / "mine-1.0.dist-info").mkdir()
        (info / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
        lines = [f"[{ENTRY_POINT_GROUP}]", *(f"{name} = {value}" for name, value in entries.items())]
        (info / "entry_points.txt").write_text("\n".join(lines))
        monkeypatch.syspath_prepend(tmp_path)

    return with_entry_points


async def handled_by(rig, consumer):
    async def caught_up():
        return any((each.consumer, each.lag) == (consumer, 0) for each in await rig.bus.lags())

    await eventually(caught_up)


async def test_the_example_runs_from_the_beginning_and_keeps_its_position(tmp_path, monkeypatch, install):
    install(**tomllib.loads((EXAMPLES / "pyproject.toml").read_text())["project"]["entry-points"][ENTRY_POINT_GROUP])
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setenv("PRICE_LOG", str(written := tmp_path / "prices.csv"))
    for prices in (["100", "80"], ["70"]):
        async with open_rig(tmp_path) as rig:
            for price in prices:
                await rig.read(price)
            async with rig.observing(ObserverRunner):
                await handled_by(rig, "observer.price_log")
    rows = [row[1:] for row in csv.reader(written.read_text().splitlines())]
    assert rows == [[KETTLE, "100", "80", "EUR"], [KETTLE, "80", "70", "EUR"]]


def test_the_manual_shows_the_example_as_it_is():
    assert (EXAMPLES / "price_log.py").read_text() in (EXAMPLES.parent / "observers.md").read_text()


async def test_a_failing_event_becomes_a_dead_letter_that_can_be_tried_again(tmp_path, install):
    (tmp_path / "fussy_observer.py").write_text(FUSSY)
    install(fussy="fussy_observer:Fussy", broken="no_such_module:Observer")
    from fussy_observer import Fussy

    async with open_rig(tmp_path) as rig:
        for price in ("14", "13", "12"):
            await rig.read(price)
        async with rig.observing(ObserverRunner):
            await handled_by(rig, "observer.fussy")
            assert Fussy.seen == ["14", "12"]
            (letter,) = await rig.rows(select(dead_letters))
            assert letter.consumer == "observer.fussy"
            assert "unlucky" in letter.cause

            async def retried():
                return Fussy.seen == ["14", "12", "13"]

            Fussy.fixed = True
            await rig.execute(update(dead_letters).values(retry_asked_at=clock.now()))
            rig.bus.signal(RETRY_ASKED, "observer.fussy")
            await eventually(retried)


def test_each_broken_observer_is_reported_with_its_cause(install):
    install(missing="no_such_module:Observer", mute="builtins:object", alerts="builtins:object", quits="sys:exit")
    with capture_logs() as logged:
        assert load_observers(taken=["alerts"]) == {}
    assert {entry["observer"]: entry["cause"] for entry in logged} == {
        "missing": "ModuleNotFoundError: No module named 'no_such_module'",
        "mute": "TypeError: it has no method on_event(event)",
        "alerts": "ValueError: another observer has this name",
        "quits": "SystemExit: ",
    }
