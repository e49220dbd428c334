"""From a page to a reading, with or without the reasons."""

from pricewire.core.money import with_minor_digits
from pricewire.core.reading import Reading
from pricewire.core.rules import Rule
from pricewire.extract.analysis import analyse
from pricewire.extract.candidates.places import candidate_ids, where
from pricewire.extract.candidates.products import Offer
from pricewire.extract.decision import currency_of, decide
from pricewire.extract.explanation import Candidate, Explanation
from pricewire.extract.features.signals import PRICE_SIGNALS
from pricewire.extract.parse.amounts import Shown
from pricewire.extract.parse.decoding import as_utf8
from pricewire.extract.parse.document import Document
from pricewire.extract.pins import Found
from pricewire.extract.rank.ranking import Contender, chances

_NO_RULE = Rule()


def read_page(
    html: bytes | str, url: str | None = None, *, content_type: str | None = None, rule: Rule | None = None
) -> Reading:
    """What a page says of its product. `content_type` is the HTTP header, which may name the encoding."""
    rule = rule or _NO_RULE
    document = Document(as_utf8(html, content_type), url, rule.locale)
    return decide(analyse(document, thorough=bool(rule.price or rule.availability)), url, rule)[0]


def explain_page(
    html: bytes | str, url: str | None = None, *, content_type: str | None = None, rule: Rule | None = None
) -> Explanation:
    """The reading that `read_page` gives, with every candidate and why it won or lost."""
    rule = rule or _NO_RULE
    document = Document(as_utf8(html, content_type), url, rule.locale)
    reading, found = decide(analyse(document, thorough=bool(rule.price or rule.availability)), url, rule)
    analysis = analyse(document, thorough=True)
    analysis.gather_all()
    page = analysis.page
    winner = next((other for other in analysis.contenders if found and _is_same(other, found)), None)
    ids, likely = candidate_ids(page, analysis.contenders), chances(analysis.contenders)
    candidates = []
    for contender in analysis.contenders:
        currency = rule.currency or currency_of(analysis, contender.amount, contender.origin)
        chosen = contender is winner
        if chosen:
            verdict = ["pinned by a rule"] if rule.price else []
        else:
            verdict = ["the same amount as the chosen one"] if contender.amount == reading.price else []
        candidates.append(
            Candidate(
                id=ids[contender],
                amount=with_minor_digits(contender.amount, currency),
                currency=currency,
                source=contender.source,
                where=where(page, contender),
                score=round(likely[contender.amount], 3),
                chosen=chosen,
                reasons=(*verdict, *_reasons(contender)),
            )
        )
    return Explanation(reading=reading, candidates=tuple(sorted(candidates, key=lambda other: not other.chosen)))


def _is_same(contender: Contender, found: Found) -> bool:
    one, other = contender.origin, found.origin
    if isinstance(one, Shown) and isinstance(other, Shown):
        return one.amount == other.amount and one.box.node.mem_id == other.box.node.mem_id
    return (
        isinstance(one, Offer)
        and isinstance(other, Offer)
        and (one.source, one.where, one.amount) == (other.source, other.where, other.amount)
    )


def _reasons(contender: Contender) -> list[str]:
    """The signals that count, weightiest first, each with its weight."""
    shares = [(PRICE_SIGNALS[name].weight * strength, name) for name, strength in contender.signals.items()]
    shares.sort(key=lambda share: -abs(share[0]))
    return [
        f"{PRICE_SIGNALS[name].reason} ({share:+.1f})" for share, name in shares if abs(share) >= 0.3 and name != "text"
    ]
