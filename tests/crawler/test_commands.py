"""`pricewire crawl`, `rank` and `crawls`, with no server."""

import asyncio
import csv
import json
import sys

import networkx
import pytest

from tests.crawler.site import open_site, page, product
from tests.support import eventually
from tests.support.server import environment, run_cli


def lines(finished):
    assert finished.returncode == 0, finished.stderr
    return [json.loads(line) for line in finished.stdout.splitlines()]


@pytest.mark.slow
async def test_a_killed_crawl_goes_on_with_the_same_command(home, tmp_path):
    graph = networkx.balanced_tree(3, 4, networkx.DiGraph)
    graph.add_edges_from((node, node // 7) for node in list(graph))
    gate = asyncio.Event()

    async def answer(request):
        if len(site.fetched) > 50:
            await gate.wait()
        number = int(request.path[1:])
        links = [f"/{target}" for target in graph[number]]
        return product(f"Thing {number}", f"{number}.99", *links) if number % 40 == 0 else page(*links)

    async with open_site(fallback=answer) as site:
        (tmp_path / "seeds.txt").write_text(f"# the start\n{site.url('/0')}\n")
        arguments = ("crawl", "--seeds", tmp_path / "seeds.txt", "--json")
        first = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "pricewire", *arguments, env=environment(home)
        )
        try:
            await eventually(lambda: len(site.fetched) > 51 or first.returncode is not None, 120)
        finally:
            first.kill()
            await first.wait()
        gate.set()
        (report,) = lines(await run_cli(home, *arguments))
    assert (report["id"], report["state"], report["pages"]) == (1, "done", len(graph))
    assert len(site.fetched) <= len(graph) + 10

    offers = lines(await run_cli(home, "export", "--json"))
    assert {it["url"]: it["price"] for it in offers} == {site.url(f"/{n}"): f"{n}.99" for n in (0, 40, 80, 120)}
    ranks = {it["url"]: it["rank"] for it in lines(await run_cli(home, "rank", "--json"))}
    expected = networkx.pagerank(graph, tol=1e-6 / len(graph))
    assert ranks == pytest.approx({site.url(f"/{node}"): rank for node, rank in expected.items()}, abs=1e-6)
    assert list(ranks.values()) == sorted(ranks.values(), reverse=True)

    links = tmp_path / "links.csv"
    assert (await run_cli(home, "crawls", "export", "links", "-o", links)).returncode == 0
    assert len(list(csv.DictReader(links.open(encoding="utf-8-sig")))) == graph.number_of_edges()
    top = lines(await run_cli(home, "rank", "--edges", links, "--damping", "0.5", "--top", "3", "--json"))
    expected = networkx.pagerank(graph, alpha=0.5, tol=1e-9)
    assert [it["rank"] for it in top] == pytest.approx(sorted(expected.values(), reverse=True)[:3], abs=1e-5)


async def test_a_crawl_that_gets_no_page_fails_and_says_why(home):
    async with open_site() as site:
        finished = await run_cli(home, "crawl", site.url("/missing"))
    assert finished.returncode == 1
    assert "HTTP 404" in finished.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"), [(["crawl", "shop"], 2, "not a URL"), (["rank"], 1, "no crawl yet")]
)
async def test_mistakes_are_named(home, arguments, status, message):
    finished = await run_cli(home, *arguments)
    assert (finished.returncode, finished.stdout) == (status, "")
    assert message in finished.stderr
