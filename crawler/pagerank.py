"""PageRank by power iteration on a sparse matrix."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DAMPING = 0.85
TOLERANCE = 1e-6
_MAX_ROUNDS = 100_000


def pagerank(
    pages: ArrayLike,
    sources: ArrayLike,
    targets: ArrayLike,
    *,
    damping: float = DAMPING,
    tolerance: float = TOLERANCE,
    dangling: ArrayLike | None = None,
) -> NDArray[np.float64]:
    """The rank of each of `pages` (distinct integer ids), in their order. The ranks sum to 1.

    Link i goes from `sources[i]` to `targets[i]`. A repeated link counts once, and one with an end outside `pages`
    is dropped. The rank of pages without links is spread evenly, or by `dangling`, a weight for each page.
    It stops when a round moves the ranks by less than `tolerance` in all (L1).
    """
    if not 0 <= damping < 1:
        raise ValueError(f"the damping must be at least 0 and below 1, not {damping}")
    if not 0 < tolerance < math.inf:
        raise ValueError(f"the tolerance must be above 0, not {tolerance}")
    ids = np.asarray(pages, np.int64)
    count = len(ids)
    if not count:
        return np.zeros(0)
    spread = 1 / count if dangling is None else _shares(dangling, count)
    flow, dead_ends = _flow_matrix(_positions(ids, sources), _positions(ids, targets), count, damping)

    # The change shrinks by `damping` or better each round. Any that is left after this many is rounding noise.
    enough = 2 + max(0, math.ceil((math.log(tolerance) - math.log(2)) / math.log(damping))) if damping else 1
    ranks: NDArray[np.float64] = np.full(count, 1 / count)
    for rounds in range(1, _MAX_ROUNDS + 1):
        previous, ranks = ranks, flow @ ranks
        ranks += damping * previous[dead_ends].sum() * spread + (1 - damping) / count
        previous -= ranks
        if np.abs(previous, out=previous).sum() < tolerance or rounds == enough:
            ranks /= ranks.sum()
            return ranks
    raise ValueError(f"the ranks did not settle in {_MAX_ROUNDS:,} rounds: lower the damping or raise the tolerance")


def _shares(weights: ArrayLike, count: int) -> NDArray[np.float64]:
    shares = np.array(weights, np.float64)
    if shares.shape != (count,) or (shares < 0).any() or not 0 < shares.sum() < math.inf:
        raise ValueError("the dangling weights must be one number for each page, none negative and not all zero")
    shares /= shares.sum()
    return shares


def _positions(ids: NDArray[np.int64], wanted: ArrayLike) -> NDArray[np.int32]:
    """Where each wanted id stands in `ids`, or -1."""
    lowest, span = ids.min(), int(ids.max()) - int(ids.min()) + 1
    if span <= 20 * len(ids):  # a table is far faster than a search, when it fits
        table = np.full(span + 2, -1, np.int32)
        table[ids - (lowest - 1)] = np.arange(len(ids))
        return np.asarray(table.take(np.asarray(wanted, np.int64) - (lowest - 1), mode="clip"))
    order = np.argsort(ids).astype(np.int32)
    found = order.take(np.searchsorted(ids[order], wanted), mode="clip")
    found[ids[found] != wanted] = -1
    return found


def _flow_matrix(
    sources: NDArray[np.int32], targets: NDArray[np.int32], count: int, damping: float
) -> tuple["csr_array", NDArray[np.intp]]:
    """The matrix whose row t gives the share of each page's rank that flows to t; and the pages with no links."""
    from scipy.sparse import csr_array  # late, since most servers never rank a crawl

    if len(sources) != len(targets):
        raise ValueError(f"{len(sources)} sources do not match {len(targets)} targets")
    # As one integer a link sorts into row order, next to its repeats. An end of -1 makes it negative.
    links = targets.astype(np.int64)
    links <<= 32
    links |= sources
    links.sort()
    keep = links >= 0
    keep[1:] &= links[1:] != links[:-1]
    links = links[keep]
    row_starts = np.searchsorted(links, np.arange(count + 1, dtype=np.int64) << 32).astype(np.int32)
    links &= 0xFFFFFFFF
    degrees = np.bincount(links, minlength=count)
    shares = (damping / np.maximum(degrees, 1)).take(links)
    return csr_array((shares, links.astype(np.int32), row_starts), shape=(count, count)), np.flatnonzero(degrees == 0)
