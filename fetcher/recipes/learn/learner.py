"""From a recording to a program: make the guesses, keep those that experiments prove, and write down the steps."""

import asyncio
import re
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit

from pricewire.core.rules import Rule
from pricewire.fetcher.browser.network import Exchange
from pricewire.fetcher.http.client import Request, Response
from pricewire.fetcher.recipes.inputs import RenderRecording, content_of
from pricewire.fetcher.recipes.learn import fields, noise
from pricewire.fetcher.recipes.learn.experiments import OfflineExperiments, OfflineRender, Proof
from pricewire.fetcher.recipes.learn.spans import InputSpan, in_step, template_of, without_overlaps
from pricewire.fetcher.recipes.learn.steps import Unprovable, content_hash_etag, needed_exchanges, step_of, text_of
from pricewire.fetcher.recipes.lifecycle import ShapeFindings
from pricewire.fetcher.recipes.program import ProgramStep, ReplayProgram, endpoint_of, product_name
from pricewire.fetcher.recipes.template import SlotKind, is_token

_MAX_STOCK_GUESSES = 3
_MAX_HINTS = 40
_MAX_TOKENS = 400


class LearningTools(Protocol):
    """What learning needs of the fetch that it is part of."""

    @property
    def load(self) -> OfflineRender: ...

    async def fetch_page(self) -> Response:
        """Fetch the page again, as a new visitor."""

    async def send(self, request: Request) -> Response: ...

    def now(self) -> float: ...

    def fresh_until(self, exchange: Exchange) -> float | None:
        """Until when a script or a style sheet may be reused. None for what is data."""


class LearnedProgram(NamedTuple):
    program: ReplayProgram
    findings: ShapeFindings
    tokens: tuple[int, ...]
    """Hashes of the tokens in the inputs, after a thorough learning."""


class ProgramLearner:
    def __init__(self, recording: RenderRecording, rule: Rule, tools: LearningTools, findings: ShapeFindings) -> None:
        self._recording, self._tools, self._findings = recording, tools, findings
        self._exchanges = needed_exchanges(recording, rule)
        self._headers = tuple(sorted(recording.snapshot.headers_read))
        self._contents = [content_of(e.response, self._headers) for e in self._exchanges if e.response]
        self._fresh_until = [None, *map(tools.fresh_until, self._exchanges[1:])]
        self._data = [step for step, until in enumerate(self._fresh_until) if until is None]
        """The steps that are no assets: the page, and its replies."""
        self._experiments = OfflineExperiments(recording, self._exchanges, self._contents, tools.load)
        address = urlsplit(recording.url)
        own = [*re.findall(r"\d{3,}", f"{address.path}?{address.query}"), product_name(recording.url)]
        self._names = tuple(name for name in (*own, recording.reading.sku) if name)

    async def learn(self, shape: str, epoch: int, *, thorough: bool, earlier_tokens: Collection[int]) -> LearnedProgram:
        """A thorough learning fetches the inputs a second time. Any other takes the recipe's hints for its guesses."""
        seen, second = list[InputSpan](), list[bytes]()
        if thorough:
            await self._require_reproducible()
            seen, second = await self._fetch_again()
        guesses = await asyncio.to_thread(self._guesses, seen, earlier_tokens, thorough=thorough)
        proof, proved = await self._prove(guesses, is_reproducible=thorough)
        steps = [self._step(index, proof.spans) for index in range(len(self._exchanges))]
        for step, content in zip(steps, second, strict=False):
            if step.template.match(content) is None:
                raise Unprovable(f"{self._name(step.url)} differs from one fetch to the next, and that has an effect")
        could_skip_page = self._replies_decide(steps)
        findings = self._findings
        if thorough:
            findings = self._new_findings(guesses, proved, steps)
            page_decides = not could_skip_page or await self._experiments.page_decides()
            findings = findings.model_copy(update={"page_decides": page_decides})
        program = ReplayProgram(
            shape=shape,
            epoch=epoch,
            steps=tuple(steps),
            headers_read=self._headers,
            reading=self._recording.reading,
            rendered_at=self._recording.started_at,
            expires_at=proof.expires_at,
            price_range=fields.price_range(self._recording.reading) if "price" in proved else None,
            other_stock=proof.other_stock,
            needs_page=findings.page_decides or not could_skip_page,
        )
        tokens = noise.token_hashes(self._contents[step] for step in self._data) if thorough else set()
        return LearnedProgram(program, findings, tuple(sorted(tokens)) if len(tokens) <= _MAX_TOKENS else ())

    async def _require_reproducible(self) -> None:
        if not await self._experiments.reproduces():
            raise Unprovable("the page shows something else when it is given the same inputs again")

    async def _fetch_again(self) -> tuple[list[InputSpan], list[bytes]]:
        """Replays the requests in a new session. Returns the spans that differed, and the new contents."""
        spans, contents, values = list[InputSpan](), list[bytes](), list[Sequence[bytes] | None]()
        for index, first in enumerate(self._contents):
            if (self._fresh_until[index] or 0) > self._tools.now():
                content = first
            else:
                request = self._step(index, spans).request(values, self._tools.now())
                response = await (self._tools.send(request) if index else self._tools.fetch_page())
                content = content_of(response, self._headers)
            differing = await asyncio.to_thread(noise.differences, index, first, content, self._names)
            if differing is None or (held := template_of(first, differing).match(content)) is None:
                raise Unprovable(f"{self._name(self._exchanges[index].request.url)} differs from one fetch to the next")
            spans += differing
            contents.append(content)
            values.append(held)
        return spans, contents

    def _guesses(
        self, seen: list[InputSpan], earlier_tokens: Collection[int], *, thorough: bool
    ) -> dict[str, list[InputSpan]]:
        """Groups of spans by name, the most needed first. Each group is proved or disproved as a whole."""
        contents, recording, findings = self._contents, self._recording, self._findings
        clocks = noise.clocks(contents, self._data, recording.started_at, recording.ended_at)
        hinted = noise.hinted(contents, self._data, findings.noise, self._names, recording.ended_at)
        varying = noise.plausible(contents, [*seen, *clocks, *(() if thorough else hinted)])
        stocks = fields.stock_spans(contents, self._data[1:]) if recording.reading.availability else {}
        keys = (
            list(islice(stocks, _MAX_STOCK_GUESSES))
            if thorough
            else [key for key in stocks if key == findings.stock_key]
        )
        prices = without_overlaps(fields.price_spans(contents, self._data, recording.reading), varying)
        guesses = {"noise": varying, "price": prices}
        lists = [span for span in varying if span.slot.kind is SlotKind.LIST]
        guesses |= {f"stock {key}": without_overlaps(stocks[key], [*prices, *lists]) for key in keys}
        taken = [span for spans in guesses.values() for span in spans]
        guesses["other prices"] = without_overlaps(fields.other_prices(contents, prices), taken)
        if thorough:
            tokens = [*hinted, *(noise.new_tokens(contents, self._data, earlier_tokens) if earlier_tokens else ())]
            tokens = without_overlaps(tokens, [*taken, *guesses["other prices"]])
            guesses["slow noise"] = noise.plausible(contents, tokens)
        worth_trying = {name: spans for name, spans in guesses.items() if thorough or name not in findings.disproved}
        return {name: spans for name, spans in worth_trying.items() if 0 < len(spans) <= noise.MAX_SPANS}

    async def _prove(self, guesses: dict[str, list[InputSpan]], *, is_reproducible: bool) -> tuple[Proof, list[str]]:
        """All guesses are tried at once, and one by one only if that fails. Returns the names of those that held."""

        async def attempt(names: list[str]) -> Proof | None:
            # A count of stock may also have been seen to vary. It is then the stock's.
            by_precedence = sorted(names, key=lambda name: not name.startswith("stock"))
            spans = without_overlaps(span for name in by_precedence for span in guesses[name])
            return await self._experiments.prove(spans, self._tools.now())

        stocks = [name for name in guesses if name.startswith("stock")]
        likeliest = [name for name in guesses if name not in stocks[1:]]
        if proof := await attempt(likeliest):
            return proof, likeliest
        if not is_reproducible:
            await self._require_reproducible()
        proved: list[str] = []
        for name in guesses:
            is_needless = name in stocks and not set(stocks).isdisjoint(proved)
            if not is_needless and [*proved, name] != likeliest and (wider := await attempt([*proved, name])):
                proof, proved = wider, [*proved, name]
        if proof := proof or (await attempt([]) if likeliest else None):
            return proof, proved
        raise Unprovable("what the page shows depends on the time, and no date in its inputs says when")

    def _step(self, index: int, spans: Sequence[InputSpan]) -> ProgramStep:
        template = template_of(self._contents[index], in_step(spans, index))
        made_up, response = self._experiments.made_up, self._exchanges[index].response
        step = step_of(self._exchanges, index, template, self._contents, spans, made_up, self._recording)
        assert response
        # A 304 brings no new token or cookie.
        may_ask_conditionally = step.method == "GET" and "Set-Cookie" not in response.headers and not response.redirects
        is_fixed = all(slot.kind in (SlotKind.PRICE, SlotKind.STOCK) for slot in template.slots)
        until = self._fresh_until[index]
        return step.model_copy(
            update={
                "is_asset": until is not None,
                "fresh_until": until if until and "⟦" not in step.url else 0,
                "etag": content_hash_etag(response) if may_ask_conditionally and is_fixed else None,
            }
        )

    def _replies_decide(self, steps: Sequence[ProgramStep]) -> bool:
        """Whether replies alone hold the price and the stock, and their requests carry no cookie, token or choice."""
        page, replies = steps[0], [steps[index] for index in self._data[1:]]
        holds_both = all(any(step.has(kind) for step in replies) for kind in (SlotKind.PRICE, SlotKind.STOCK))
        has_cookies = any("Cookie" in exchange.request.headers for exchange in self._recording.exchanges)
        sent = " ".join(text_of(self._exchanges[index].request).partition("://")[2] for index in self._data[1:])
        has_token = any(
            is_token(word.encode()) and word not in self._recording.url for word in re.findall(r"\w+", sent)
        )
        takes_from_page = any(re.search(r"⟦\w+ 0\.", step.model_dump_json()) for step in steps)
        is_alone = not (page.has(SlotKind.PRICE) or has_cookies or has_token or takes_from_page)
        return holds_both and is_alone and not self._recording.reading.variants

    def _new_findings(
        self, guesses: dict[str, list[InputSpan]], proved: list[str], steps: Sequence[ProgramStep]
    ) -> ShapeFindings:
        spans = [span for name in ("noise", "slow noise") if name in proved for span in guesses[name]]
        kept = self._findings.noise if "slow noise" in proved or "slow noise" not in guesses else ()
        hints = {(hint.before, hint.after): hint for hint in (*kept, *noise.hints_of(self._contents, spans))}
        priced = (endpoint_of(step.url, self._recording.url) for step in steps[1:] if step.has(SlotKind.PRICE))
        return ShapeFindings(
            noise=tuple(hints.values())[-_MAX_HINTS:],
            stock_key=next((name.partition(" ")[2] for name in proved if name.startswith("stock")), None),
            disproved=frozenset(guesses).difference(proved) - {"noise"},
            needs_scripts=self._findings.needs_scripts,
            price_endpoints=tuple(dict.fromkeys(priced)),
        )

    def _name(self, url: str) -> str:
        return "the page" if url == self._recording.url else endpoint_of(url, self._recording.url)
