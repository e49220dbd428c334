import asyncio
import json

import networkx
import pytest

from tests.cluster.rig import kafka_settings, role_processes
from tests.crawler.site import Crawl, open_site, page
from tests.support import eventually
from tests.support.server import run_cli

pytestmark = pytest.mark.cluster


@pytest.mark.slow
async def test_two_crawler_processes_share_one_crawl(pricewire, home, postgres_url):
    graph = networkx.balanced_tree(4, 3, networkx.DiGraph)
    graph.add_edges_from((node, node * 7 % len(graph)) for node in list(graph))
    depths = networkx.single_source_shortest_path_length(graph, 0)

    async def answer(request):
        await asyncio.sleep(0.01)
        return page(*(f"/{target}" for target in graph[int(request.path[1:])]))

    with kafka_settings() as kafka:
        settings = kafka | {"database_url": postgres_url}
        async with (
            open_site(fallback=answer) as site,
            pricewire(roles=("scheduler", "fetcher"), **settings) as api,
            role_processes(home, **settings) as start,
        ):
            crawlers = [await start("crawler"), await start("crawler")]
            await eventually(lambda: all(crawler.log.read_text() for crawler in crawlers), 120)
            done = await (await Crawl.start(api, site.url("/0"))).until(lambda report: report["state"] == "done")
            assert all(crawler.returncode is None for crawler in crawlers)
            ranked = await run_cli(home, "rank", "--json", **settings)
    assert [depths[int(path[1:])] for path in site.fetched] == sorted(depths.values())
    assert (done.report["pages"], done.report["queued"]) == (len(graph), 0)
    ranks = {int(it["url"].split("/")[3]): it["rank"] for it in map(json.loads, ranked.stdout.splitlines())}
    assert ranks == pytest.approx(networkx.pagerank(graph, tol=1e-6 / len(graph)), abs=1e-6)
