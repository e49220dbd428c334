import pytest

from tests.observers.rig import Receiver, open_rig


@pytest.fixture
async def rig(tmp_path, each_database):
    async with open_rig(tmp_path, **each_database) as opened, opened.observing():
        yield opened


@pytest.fixture
async def receiver():
    async with Receiver() as listening:
        yield listening
