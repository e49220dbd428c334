"""What an analyst does with a shop: crawl it, set alerts, and check it again after its prices and stock have changed.

A shop is an object with an `origin`, `offers()` (what its database says now) and `change(changes)`.
"""

import asyncio
import json
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from pricewire.core.urls import canonical_url
from tests.shops import checks
from tests.shops.analysis import analyse
from tests.shops.catalogue import CHANGES
from tests.support import eventually
from tests.support.server import pricewire_process, run_cli

PATIENCE = 600


@dataclass
class Report:
    shop: str
    scores: list[str] = field(default_factory=list)
    steps_by_fault: dict[str, list[str]] = field(default_factory=dict)

    @property
    def faults(self):
        return sorted(f"{fault} [{'; '.join(steps)}]" for fault, steps in self.steps_by_fault.items())

    def add(self, step, faults_by_subject, note=""):
        right = sum(not faults for faults in faults_by_subject.values())
        self.scores.append(f"{self.shop:10} {step:19} {right:3} of {len(faults_by_subject):3} right  {note}".rstrip())
        for subject, faults in faults_by_subject.items():
            for fault in faults:
                self.steps_by_fault.setdefault(f"{subject}: {fault}", []).append(step)


async def follow(shop, folder, report):
    """Run the scenario, and add what was right and wrong to `report`. Pages and logs are left in `folder`."""
    before = await _truth(shop)
    async with pricewire_process(folder / "home", log_level="debug") as api:
        analyst = Analyst(api, folder, report)
        await analyst.save_pages("before", before)
        await analyst.crawl(shop.origin, before)
        await analyst.track(before)
        await analyst.recheck("unchanged", before)
        alerts = await analyst.set_alerts(before)

        await asyncio.to_thread(shop.change, CHANGES)
        gone = {url: replace(offer, status="gone", availability=None) for url, offer in before.items()}
        after = gone | await _truth(shop)
        await analyst.save_pages("after", after)
        await analyst.recheck("changed", after)
        await analyst.recheck("changed, again", after)
        await analyst.check_history(before, after)
        await analyst.check_alerts(alerts, before, after)
    (folder / "analysis").mkdir()
    async with pricewire_process(folder / "analysis" / "home") as api:
        await analyse(Analyst(api, folder / "analysis", report), shop.origin, after)


async def _truth(shop):
    return {canonical_url(offer.url): offer for offer in await asyncio.to_thread(shop.offers)}


class Analyst:
    def __init__(self, api, folder, report):
        self.api, self.folder, self.report = api, folder, report

    async def save_pages(self, name, offers):
        """Keep each page for whoever looks into a fault, and make sure that it loads nothing from another host."""
        (self.folder / name).mkdir()
        for url in offers:
            async with self.api.session.get(url) as answer:
                page = await answer.text()
            origin, path = f"{answer.url.origin()}/", answer.url.path_qs
            (self.folder / name / f"{path.strip('/').replace('/', '_')}.html").write_text(page)
            loaded = [node.attributes for node in LexborHTMLParser(page).css("[src], link[href]")]
            addresses = [urljoin(url, node.get("src") or node.get("href")) for node in loaded]
            assert not [address for address in addresses if not address.startswith((origin, "data:"))]

    async def crawl(self, origin, offers):
        started = time.monotonic()
        await self.cli("crawl", origin, "--track", "--detach")
        await self.until_crawled()
        found = await self._exported()
        missed = {url: ["not found"] for url, offer in offers.items() if offer.linked and url not in found}
        judged = {url: [] if url in offers else ["is no offer of the shop's"] for url in found}
        self.report.add("found by the crawl", judged | missed, f"{time.monotonic() - started:.0f} s")

    async def until_crawled(self):
        async def ended():
            return (await self.api.get("/v1/crawls"))["crawls"][0]["state"] == "done"

        await self._until(ended)
        await self._until_idle()

    async def track(self, offers):
        """Track what the crawl did not find, and check what is stored with no further fetch."""
        started = time.monotonic()
        unknown = offers.keys() - (await self._exported()).keys()
        await self.api.call("PATCH", "/v1/offers", [{"url": url, "tracked": True} for url in unknown])
        await self._until_idle()
        await self._check_readings("first read", offers, started)

    async def recheck(self, step, offers):
        started, asked_at = time.monotonic(), datetime.now(UTC)
        await self.api.post("/v1/offers/refresh", {"urls": list(offers)})
        await self._until_idle()
        await self._check_readings(step, offers, started, asked_at)

    async def set_alerts(self, offers):
        """Returns the URL and the condition of each alert, by its id."""
        alerts = {}
        for url, offer in offers.items():
            for condition in checks.conditions_for(offer):
                made = await self.api.post("/v1/alerts", {"url": url, "cooldown": 0, **condition})
                alerts[made["id"]] = url, condition
        await self._until_idle()
        return alerts

    async def check_history(self, before, after):
        faults = {url: checks.history(await self.api.history(url), before[url], after[url]) for url in before}
        self.report.add("history", faults)

    async def check_alerts(self, alerts, before, after):
        sent = (await self.api.get("/v1/notifications", after=0, limit=500))["notifications"]
        faults, due = {}, 0
        for alert_id, (url, condition) in alerts.items():
            messages = [message for message in sent if message["alert_id"] == alert_id]
            faults[f"{url} {json.dumps(condition)}"] = checks.alert(messages, condition, before[url], after[url])
            due += checks.should_fire(condition, before[url], after[url])
        assert due, "the changes should fire some alerts"
        self.report.add("alerts", faults, f"{due} should fire, {len(sent)} did")

    async def _check_readings(self, step, offers, started, asked_at=None):
        seconds = time.monotonic() - started
        stored = {url: await self.api.get("/v1/price", url=url, max_age=86400, wait=60) for url in offers}
        faults = {url: checks.reading(stored[url], offer, asked_at) for url, offer in offers.items()}
        ways = Counter(reading["via"] for reading in stored.values())
        self.report.add(step, faults, f"{seconds:.0f} s; " + ", ".join(f"{n} {via}" for via, n in ways.most_common()))

    async def _exported(self):
        return {row["url"]: row for row in map(json.loads, (await self.cli("export", "--json")).splitlines())}

    async def cli(self, *arguments):
        done = await run_cli(self.folder / "home", *arguments, server=self.api.address)
        assert done.returncode == 0, done.stderr
        return done.stdout

    async def _until_idle(self):
        """Wait until no check is due or under way, and every result and event has been handled."""

        async def idle():
            # A check ends in a message, and a message can ask for a check, so the queue is asked about twice.
            first = await self.api.get("/v1/status")
            consumers = (await self.api.get("/v1/consumers"))["consumers"]
            last = await self.api.get("/v1/status")
            busy = last["queued"] or last["leased"] or any(consumer["lag"] for consumer in consumers)
            return first == last and not busy

        await self._until(idle)

    async def _until(self, condition):
        async def seldom():
            # Asking as often as `eventually` does would take much of the server's time.
            await asyncio.sleep(0.25)
            return await condition()

        await eventually(seldom, PATIENCE)
