import asyncio

import pytest_asyncio

from tests.fetcher.rig import open_rig


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def rig():
    """One fetcher, and so one browser, for a whole module. Mark its tests `asyncio(loop_scope="module")`."""
    opened, finished = asyncio.get_running_loop().create_future(), asyncio.Event()

    async def hold():
        async with open_rig(render_timeout=40, fetch_timeout=60) as rig:
            opened.set_result(rig)
            await finished.wait()

    holder = asyncio.create_task(hold())
    yield await opened
    finished.set()
    await holder
