"""How many fetches a focused crawl needs to find 90% of a mixed site's products, beside a breadth-first one.

The site is a shop among a blog, a forum and a help centre, which link to each other. In its second form the URLs and
the menu's words say nothing of what lies behind them.
"""

import argparse
import json
import math
import random
from dataclasses import dataclass, field

from benchmarks.crawl.runs import run_pricewire
from benchmarks.crawl.site import prose, serving_site
from benchmarks.harness import BenchmarkError, Scorecard, print_table, progress

PER_LIST = 15
# Each section's name, the folder of its items, and its share of the site.
SECTIONS = (("blog", "post", 0.35), ("forum", "thread", 0.3), ("shop", "product", 0.2), ("help", "article", 0.15))


@dataclass
class MixedSite:
    pages: dict[str, str] = field(default_factory=dict)
    products: set[str] = field(default_factory=set)


def mixed_site(size: int, *, telling: bool) -> MixedSite:
    chance, site = random.Random(1), MixedSite()
    numbers = iter(chance.sample(range(10 * size), 2 * size))

    def path(folder: str) -> str:
        return (
            f"/{folder}/{prose(next(numbers), 2).replace(' ', '-')}-{len(titles)}" if telling else f"/n/{next(numbers)}"
        )

    def new_page(folder: str) -> str:
        titles[made := path(folder)] = prose(len(titles), 3).title()
        return made

    def link(target: str) -> str:
        price = f" <span>${prices[target]}</span>" if target in prices else ""
        return f'<li><a href="{target}">{titles[target]}</a>{price}</li>'

    def write(at: str, links: list[str], more: str = "", head: str = "") -> None:
        body = f"<nav><ul>{menu}</ul></nav><main><h1>{titles[at]}</h1>{more}<p>{prose(len(site.pages), 80)}</p></main>"
        site.pages[at] = f"<html><head><title>{titles[at]}</title>{head}</head><body>{body}<ul>{''.join(links)}</ul>"

    titles = {"/": "Home"}
    fronts = {name: new_page(name) for name, _, _ in SECTIONS}
    if telling:
        titles |= {front: name.title() for name, front in fronts.items()}
    items = {name: [new_page(folder) for _ in range(round(share * size))] for name, folder, share in SECTIONS}
    site.products = set(items["shop"])
    prices = {product: f"{chance.randrange(5, 300)}.99" for product in items["shop"]}
    everything = [item for section in items.values() for item in section]
    menu = "".join(map(link, fronts.values()))
    write("/", [link(item) for item in chance.sample(everything, 10)])
    for name, section in items.items():
        # Each topic or category is a list of three pages.
        lists = [new_page(name) for _ in range(math.ceil(len(section) / PER_LIST))]
        write(fronts[name], [link(first) for first in lists[::3]])
        for number, at in enumerate(lists):
            onward = [f'<li><a href="{after}">Next</a></li>' for after in lists[number + 1 :][:1] if number % 3 < 2]
            write(at, [*map(link, section[number * PER_LIST :][:PER_LIST]), *onward])
        for item in section:
            related = [link(other) for other in chance.sample(section, 3) + chance.sample(everything, 1)]
            if item in prices:
                offer = {"@type": "Offer", "price": prices[item], "priceCurrency": "USD"}
                data = json.dumps({"@type": "Product", "name": titles[item], "offers": offer})
                shown = f'<p class="price">${prices[item]}</p><button>Add to cart</button>'
                write(item, related, shown, f'<script type="application/ld+json">{data}</script>')
            else:
                write(item, related)
    return site


def fetches_needed(site: MixedSite, mode: str) -> int:
    with serving_site(site.pages.get) as served:
        run_pricewire([served.origin, "--mode", mode], served, concurrency=2)
    if sorted(served.asked) != sorted(site.pages):
        raise BenchmarkError(f"the {mode} crawl made {len(served.asked)} fetches of {len(site.pages)} pages")
    found_at = [number for number, path in enumerate(served.asked, 1) if path in site.products]
    return found_at[math.ceil(0.9 * len(site.products)) - 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1500, help="beside the lists; a fifth of them are products")
    size = parser.parse_args().pages
    card, rows = Scorecard("Targets"), []
    for name, telling in (("telling URLs", True), ("opaque URLs", False)):
        progress(name)
        site = mixed_site(size, telling=telling)
        breadth_first, focused = fetches_needed(site, "batch"), fetches_needed(site, "focused")
        rows.append((name, *map(str, (len(site.pages), len(site.products), breadth_first, focused))))
        card.at_most(f"focused fetches as a share of breadth-first, {name}", focused / breadth_first, 0.5)
    print_table("Fetches until 90% of the products are found", ("", "pages", "products", "BFS", "focused"), rows)
    card.print()


if __name__ == "__main__":
    main()
