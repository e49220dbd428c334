"""PageRank's time and peak memory on a large graph, and its speed beside networkx on a smaller one."""

import argparse
import resource
import sys
import time

import numpy as np
from numpy.typing import NDArray

from pricewire.crawler.pagerank import DAMPING, TOLERANCE, pagerank


def web_graph(pages: int, links: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Most links stay within a site of 1,000 pages, which slows convergence as on the web. A tenth of pages dangle."""
    random = np.random.default_rng(1)
    sources = random.integers(0, pages * 9 // 10, links, dtype=np.int32)
    popular = random.random(links, dtype=np.float32) ** 3
    targets = np.where(random.random(links) < 0.9, sources // 1000 * 1000 + popular * 1000, popular * pages)
    shuffled = random.permutation(pages).astype(np.int32)
    return shuffled[sources], shuffled[targets.astype(np.int32) % pages]


def ours(pages: int, sources: NDArray[np.int32], targets: NDArray[np.int32]) -> tuple[NDArray[np.float64], float]:
    began = time.perf_counter()
    ranks = pagerank(np.arange(pages), sources, targets)
    return ranks, time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1_000_000)
    parser.add_argument("--links", type=int, default=10_000_000)
    parser.add_argument("--compare-on", type=float, default=0.1, help="the share of that size given to networkx")
    options = parser.parse_args()

    _, seconds = ours(options.pages, *web_graph(options.pages, options.links))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    import networkx  # only now, to keep it out of the peak

    pages, links = round(options.pages * options.compare_on), round(options.links * options.compare_on)
    sources, targets = web_graph(pages, links)
    ranks, our_seconds = ours(pages, sources, targets)
    edges = list(zip(sources.tolist(), targets.tolist(), strict=True))
    began = time.perf_counter()
    graph = networkx.DiGraph()
    graph.add_nodes_from(range(pages))
    graph.add_edges_from(edges)
    built = time.perf_counter()
    expected = networkx.pagerank(graph, alpha=DAMPING, tol=TOLERANCE / pages, max_iter=1000)
    ended = time.perf_counter()
    distance = np.abs(ranks - [expected[page] for page in range(pages)]).sum()
    if distance > TOLERANCE:
        raise SystemExit(f"The ranks differ from networkx's by {distance:.1e} (L1).")

    print(f"PageRank, {options.pages:,} pages and {options.links:,} links")
    print(f"  seconds, from links to ranks        {seconds:>8.2f}")
    print(f"  peak memory of the process, MB      {peak / 1e6:>8.0f}   target 1,000")
    print(
        f"Beside networkx, {pages:,} pages and {links:,} links (ours {our_seconds:.2f} s, theirs {ended - began:.2f} s)"
    )
    print(f"  times its speed, links to ranks     {(ended - began) / our_seconds:>8.1f}   target 20")
    print(f"  the same, its graph already built   {(ended - built) / our_seconds:>8.1f}")
    print(f"  L1 distance between the ranks       {distance:>8.0e}   target {TOLERANCE:.0e}")


if __name__ == "__main__":
    main()
