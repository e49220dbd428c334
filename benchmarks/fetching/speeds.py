"""Scenarios at one busy shop. Each runs the contestants, prints their figures and scores Pricewire's."""

from benchmarks.fetching.ours import Visitor, serving_unpaced
from benchmarks.fetching.peers.runner import BROWSER_PEERS, SCRAPY, Peer, run_at_best, run_peer
from benchmarks.fetching.plan import Plan
from benchmarks.fetching.result import Result, print_results
from benchmarks.fetching.shop import Kind, Shop, open_shop
from benchmarks.harness import BenchmarkError, Scorecard

FLAT_GROWTH = 1.1


class Speeds:
    def __init__(self, plan: Plan, scorecard: Scorecard) -> None:
        self._plan = plan
        self._best_concurrency: dict[Peer, int] = {}
        self.scorecard = scorecard

    def learned(self) -> None:
        with open_shop(Kind.AJAX) as shop:
            cold, first, again = self._three_visits(shop)
            peers = self._run_peers(shop, *BROWSER_PEERS)
        print_results("Ajax pages, learned", [cold, first, again, *peers.values()])
        if peers:
            shipped, blocked = _best(peers, blocked=False), _best(peers, blocked=True)
            name = "Learned Ajax, revisits, over the best peer"
            self.scorecard.at_least(f"{name} as it ships", again.rate / shipped, 100, "x")
            self.scorecard.note(f"{name} with resources blocked", again.rate / blocked, "x")
            self.scorecard.note("Ajax, first visits, over the best peer as it ships", first.rate / shipped, "x")

    def rendered(self) -> None:
        with open_shop(Kind.SIGNED) as shop:
            with serving_unpaced(self._plan) as server:
                visitor = Visitor(server, shop, self._plan)
                cold, ours = visitor.warm_up(), _all_rendered(visitor.first_visits())
            peers = self._run_peers(shop, *BROWSER_PEERS)
        print_results("Ajax pages that must be rendered", [cold, ours, *peers.values()])
        if peers:
            for manner, blocked in (("as it ships", False), ("with resources blocked", True)):
                ratio = ours.rate / _best(peers, blocked=blocked)
                self.scorecard.at_least(f"Rendered Ajax, over the best peer {manner}", ratio, 2, "x")

    def static(self) -> None:
        with open_shop(Kind.STATIC) as shop:
            cold, first, again = self._three_visits(shop)
            peers = self._run_peers(shop, SCRAPY)
        print_results("Static pages", [cold, first, again, *peers.values()])
        if peers:
            self.scorecard.at_least("Static pages, revisits, over Scrapy", again.rate / peers[SCRAPY].rate, 2, "x")
            self.scorecard.note("Static pages, first visits, over Scrapy", first.rate / peers[SCRAPY].rate, "x")

    def memory(self) -> None:
        renders = self._plan.renders
        with open_shop(Kind.SIGNED) as shop, serving_unpaced(self._plan) as server:
            visitor = Visitor(server, shop, self._plan)
            visitor.warm_up()
            ours = _all_rendered(visitor.visit("renders", visitor.new_urls(renders)))
        print_results(f"{renders:,} renders", [ours])
        # Recycling makes a saw-tooth, so growth is judged between peaks.
        third = max(len(ours.memory_mb) // 3, 1)
        growth = max(ours.memory_mb[-third:]) / max(ours.memory_mb[:third])
        self.scorecard.at_most(f"{renders:,} renders, peak memory", max(ours.memory_mb), 1500, "MB")
        self.scorecard.at_most(f"{renders:,} renders, peak of the last third over the first", growth, FLAT_GROWTH, "x")

    def _three_visits(self, shop: Shop) -> tuple[Result, Result, Result]:
        with serving_unpaced(self._plan) as server:
            visitor = Visitor(server, shop, self._plan)
            return visitor.warm_up(), visitor.first_visits(self._plan.offers), visitor.revisits()

    def _run_peers(self, shop: Shop, *peers: Peer) -> dict[Peer, Result]:
        """A peer keeps nothing between visits, so one figure stands for first visits and revisits."""
        return {peer: self._run_peer(peer, shop) for peer in peers if self._plan.peers}

    def _run_peer(self, peer: Peer, shop: Shop) -> Result:
        # To a browser the two Ajax shops are the same work, so one sweep serves both.
        if peer in self._best_concurrency:
            return run_peer(peer, shop, self._plan, self._best_concurrency[peer])
        best = run_at_best(peer, shop, self._plan)
        self._best_concurrency[peer] = best.concurrency
        return best


def _best(peers: dict[Peer, Result], *, blocked: bool) -> float:
    return max(result.rate for peer, result in peers.items() if peer.blocks_resources == blocked)


def _all_rendered(result: Result) -> Result:
    if set(result.via) != {"browser"}:
        raise BenchmarkError(f"the signed shop can only be rendered, but its prices came by {dict(result.via)}")
    return result
