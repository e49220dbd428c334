import networkx
import numpy as np
import pytest

from pricewire.crawler.pagerank import pagerank


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("damping", "id_step"), [(0.85, 1), (0.5, 10**9), (0.0, 3)])
def test_it_agrees_with_networkx(damping, id_step, weighted):
    random = np.random.default_rng(7)
    pages = random.permutation(np.arange(5, 305)) * id_step
    # With repeats, self-links, pages without links, and ends that are not pages.
    sources, targets = random.integers(0, 250, 3000) * id_step, random.integers(0, 320, 3000) * id_step
    weights = random.random(300) if weighted else None
    graph = networkx.DiGraph(zip(sources.tolist(), targets.tolist(), strict=True))
    graph.add_nodes_from(pages.tolist())
    dangling = dict(zip(pages.tolist(), weights, strict=True)) if weighted else None
    expected = networkx.pagerank(graph.subgraph(pages.tolist()), alpha=damping, tol=1e-6 / 300, dangling=dangling)

    ranks = pagerank(pages, sources, targets, damping=damping, dangling=weights)
    assert ranks == pytest.approx([expected[page] for page in pages], abs=1e-12)


def test_graphs_without_links():
    assert pagerank([], [], []).tolist() == []
    assert pagerank([4, 900], [], []).tolist() == [0.5, 0.5]


def test_a_tolerance_below_rounding_noise_still_ends():
    assert pagerank([0, 1], [0], [1], tolerance=1e-300) == pytest.approx([20 / 57, 37 / 57], abs=1e-14)


@pytest.mark.parametrize("setting", [{"damping": 1}, {"damping": float("nan")}, {"tolerance": 0}, {"dangling": [0, 0]}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        pagerank([0, 1], [0], [1], **setting)
