"""The property: whatever changes at a shop that is built from parts, the stored reading is a fresh render's."""

import pytest

from tests.fetcher.recipes.generated.changes import CHANGES
from tests.fetcher.recipes.generated.outcome import Outcome
from tests.fetcher.recipes.generated.trial import run_trials

# A sale by the time of day, named in a JSONP reply and in an outside script
SEEDS_THAT_FAILED = (753, 869)
SEEDS_WITH_NO_DATA_REQUEST = (41, 81)


@pytest.mark.timeout(600)
@pytest.mark.slow
async def test_no_shortcut_stores_a_wrong_reading():
    outcome = Outcome(await run_trials([*range(len(CHANGES)), *SEEDS_THAT_FAILED, *SEEDS_WITH_NO_DATA_REQUEST]))
    assert [*outcome.faults(), *outcome.unused_shortcuts()] == []
