"""From a page to a reading, with or without the reasons."""

from datetime import UTC, datetime

from pricewire.core.money import with_minor_digits
from pricewire.core.reading import Reading
from pricewire.core.rules import Rule
from pricewire.extract.analysis import PageAnalysis, analyse, with_every_candidate
from pricewire.extract.candidates.products import Offer
from pricewire.extract.decision import currency_of, decide
from pricewire.extract.explanation import Candidate, Explanation
from pricewire.extract.features.feature import Feature
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.parse.decoding import as_utf8
from pricewire.extract.parse.document import Document
from pricewire.extract.parse.layout import Layout
from pricewire.extract.parse.page import Page, all_text
from pricewire.extract.pins.price import FoundPrice
from pricewire.extract.rank.places import candidate_ids, where
from pricewire.extract.rank.ranking import RankedAmount, chances

_NO_RULE = Rule()


def read_page(
    html: bytes | str, url: str | None = None, *, content_type: str | None = None, rule: Rule | None = None
) -> Reading:
    """What a page says of its product. `content_type` is the HTTP header, which may name the encoding."""
    rule = rule or _NO_RULE
    document = Document(as_utf8(html, content_type), url, rule.locale)
    return decide(_analyse(document, rule), url, rule)[0]


def explain_page(
    html: bytes | str, url: str | None = None, *, content_type: str | None = None, rule: Rule | None = None
) -> Explanation:
    """The reading that `read_page` gives, with every candidate and why it won or lost."""
    rule = rule or _NO_RULE
    document = Document(as_utf8(html, content_type), url, rule.locale)
    reading, found = decide(_analyse(document, rule), url, rule)
    analysis = _analyse(document, rule, exhaustive=True)
    page = analysis.page
    winner = next((other for other in analysis.ranked_amounts if found and _is_same(other, found)), None)
    ids, likely = candidate_ids(page, analysis.ranked_amounts), chances(analysis.ranked_amounts)
    candidates = []
    for ranked_amount in analysis.ranked_amounts:
        currency = currency_of(analysis, ranked_amount.amount, ranked_amount.origin, rule).code
        chosen = ranked_amount is winner
        if chosen:
            verdict = ["pinned by a rule"] if rule.price else []
        else:
            verdict = ["the same amount as the chosen one"] if ranked_amount.amount == reading.price else []
        candidates.append(
            Candidate(
                id=ids[ranked_amount],
                amount=with_minor_digits(ranked_amount.amount, currency),
                currency=currency,
                source=ranked_amount.source,
                role=ranked_amount.role,
                where=where(page, ranked_amount),
                score=round(likely[ranked_amount.amount], 3),
                chosen=chosen,
                reasons=(*verdict, *_reasons(ranked_amount)),
            )
        )
    return Explanation(reading=reading, candidates=tuple(sorted(candidates, key=lambda other: not other.chosen)))


def _is_same(ranked_amount: RankedAmount, found: FoundPrice) -> bool:
    one, other = ranked_amount.origin, found.origin
    if isinstance(one, ShownAmount) and isinstance(other, ShownAmount):
        return one.amount == other.amount and one.box.node.mem_id == other.box.node.mem_id
    return (
        isinstance(one, Offer)
        and isinstance(other, Offer)
        and (one.source, one.where, one.amount) == (other.source, other.where, other.amount)
    )


def own_text(html: str, url: str) -> list[str]:
    """The pieces of a product page's text that are about its product, and not about others or the shop."""
    document = Document(as_utf8(html, None), url)
    page = Page(document, all_text(document))
    layout = Layout(page, [])
    return [text for run, text in enumerate(page.runs) if not layout.is_elsewhere(page.box(run), run)]


def _analyse(document: Document, rule: Rule, *, exhaustive: bool = False) -> PageAnalysis:
    """A pin may name any place on the page, and a rule's steps may have chosen another variant than the URL's."""
    exhaustive = exhaustive or bool(rule.price or rule.availability)
    follows_url = not (rule.steps and document.is_rendered)
    analysis = analyse(document, datetime.now(UTC).date(), whole_text=exhaustive, follows_url=follows_url)
    return with_every_candidate(analysis) if exhaustive else analysis


def _reasons(ranked_amount: RankedAmount) -> list[str]:
    """The features that count, weightiest first, each with its weight."""
    shares = {f: f.weight * strength for f, strength in ranked_amount.features.items() if f is not Feature.TEXT}
    weightiest = sorted(shares.items(), key=lambda share: -abs(share[1]))
    return [f"{feature.reason} ({share:+.1f})" for feature, share in weightiest if abs(share) >= 0.3]
