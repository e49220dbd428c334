"""Scenarios that count what Pricewire uses: renders, requests and memory. Each prints and scores its figures."""

import asyncio
import math
import time
from collections import Counter

from benchmarks.fetching.learning import measure_learning
from benchmarks.fetching.ours import Visitor
from benchmarks.fetching.plan import Plan
from benchmarks.fetching.second_render import measure_second_render
from benchmarks.fetching.shop import Kind, open_shop
from benchmarks.fetching.shopper import measure_shopper
from benchmarks.harness import BenchmarkError, Meter, Scorecard, percentile, print_table, progress, serving

VISITS_BEFORE_IDLING = 12


def shopper(plan: Plan, scorecard: Scorecard) -> None:
    rounds = asyncio.run(measure_shopper(plan))
    rows = ((str(6 * number), *(f"{figure:,.0f}" for figure in figures)) for number, figures in enumerate(rounds))
    print_table(f"A shopper at {plan.shops} shops", ("hour", *rounds[0]._fields), rows)
    later = rounds[1:]
    checks = sum(figures.checks for figures in later)
    scorecard.at_most("Shopper, renders a check after the first", sum(r.renders for r in later) / checks, 0.1)
    scorecard.note("Shopper, requests a check after the first", sum(r.requests for r in later) / checks)


def learning(plan: Plan, scorecard: Scorecard) -> None:
    shops = asyncio.run(measure_learning(plan))
    learned = [shop for shop in shops if shop]
    needs = Counter((shop.products, shop.visits) for shop in learned)
    rows = [(str(products), str(visits), str(count)) for (products, visits), count in sorted(needs.items())]
    rows.append(("not learned", "", str(len(shops) - len(learned))))
    print_table("Learning a shop", ("products", "visits", "shops"), rows)
    for name in ("products", "visits"):
        median = percentile((getattr(shop, name) if shop else math.inf for shop in shops), 50)
        scorecard.at_most(f"Learning a shop, {name} at the median", median, 1)
    scorecard.note("Shops learned from one visit", 100 * needs[1, 1] / len(shops), "%")
    if learned:
        scorecard.note("Learning a shop, requests at the median", percentile((s.requests for s in learned), 50))
        share = sum(shop.reads_new_price for shop in learned) / len(shops)
        scorecard.note("Shops where a new price then needs no render", 100 * share, "%")


def second_render(plan: Plan, scorecard: Scorecard) -> None:
    renders = asyncio.run(measure_second_render(plan))
    rows = ((name, *map(str, requests)) for name, requests in renders.items())
    print_table(f"Requests at a shop with {plan.files} scripts and styles", ("", "pages", "data", "files"), rows)
    _, *later = renders.values()
    scorecard.at_most("A second render, scripts and styles fetched again", max(r.files for r in later), 0)


def idle(plan: Plan, scorecard: Scorecard) -> None:
    with open_shop(Kind.AJAX) as shop, serving(browser=plan.browser) as server:
        visitor = Visitor(server, shop, plan)
        busy = visitor.visit("before idling", visitor.new_urls(VISITS_BEFORE_IDLING))
        progress(f"  idling for {plan.idle_seconds} s")
        time.sleep(plan.idle_seconds)
        with Meter(server.pid) as meter:
            pass
        woken = visitor.visit("after idling", visitor.new_urls(1))
    if busy.failures or woken.failures or not busy.via["browser"]:
        raise BenchmarkError("the visits before and after idling must all read a price, and one must be a render")
    scorecard.note("Memory while rendering at the default pace", max(busy.memory_mb), "MB")
    scorecard.at_most(f"Memory after {plan.idle_seconds} s of idling", meter.peak_mb, 150, "MB")
    scorecard.note("A first visit after idling", woken.seconds, "s")
