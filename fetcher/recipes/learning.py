"""How a render changes a recipe: it adds a sample to it, or refutes it and begins another."""

from collections.abc import Set
from typing import Any, NamedTuple

from pricewire.core.clock import DAY
from pricewire.core.reading import Reading, Status
from pricewire.fetcher.recipes.calls import Call
from pricewire.fetcher.recipes.doubt import Doubt
from pricewire.fetcher.recipes.flags import flags_of
from pricewire.fetcher.recipes.judge import Judge, Verdict
from pricewire.fetcher.recipes.marks import merged
from pricewire.fetcher.recipes.model import PAGE, Recipe, Sample, digest
from pricewire.fetcher.recipes.names import names_identifier
from pricewire.fetcher.recipes.observation import Observation, Reviewed, places_of, review, without_neighbours
from pricewire.fetcher.recipes.reading import about_page, page_view, whole_view
from pricewire.fetcher.recipes.views import View

STRIKES_TO_REST = 3

_MOST_CALLS = 3
_MOST_SAMPLES = 32
_MOST_OFFERS = 100
_MOST_LIARS = 4
_LONGEST_TEXT = 400
_EXPLAINED = "put right by a reply"


class Learned(NamedTuple):
    recipe: Recipe
    fits: bool
    """The render is one of the recipe's samples."""
    replaces: bool = False
    """It is another recipe than the one before, whose readings are in doubt."""


def learn(old: Recipe, seen: Observation, audit_interval: float) -> Learned:
    """`seen` shows a product, with or without a price."""
    matched = _match(old, seen)
    taken = [each.reply for each in matched]
    first_number = max((call.number + 1 for call in old.calls), default=0)
    others = [reply for reply in seen.replies if not any(reply is each for each in taken)]
    calls = (Call.begin(number, reply.request, seen.facts) for number, reply in enumerate(others, first_number))
    news = [review(call, reply, seen) for call, reply in zip(calls, others, strict=True)]
    matched, news = without_neighbours(matched, [each for each in news if each.matters or each.may_matter])
    news = _worth_sending(news, _MOST_CALLS - len(matched))

    old = _remembering_lies(old, matched + news, seen)
    refuted = bool(old.samples) and (len(matched) < len(old.calls) or _contradicts(old, matched, seen))
    needs_page = seen.shown.price and seen.static_price_holds and not any(each.fits for each in matched)
    if old.samples and not (refuted or news or (needs_page and "price" not in old.page_fields)):
        return Learned(_with_sample(old, matched, seen), fits=True)
    # A recipe that leaves out the page on revisits cannot have seen that it is of another build now.
    read_blindly = not old.page_fields and (seen.familiar or digest(seen.url) in old.offers)
    foreign = not (old.knows(seen.marks) or read_blindly)
    if old.sound and foreign and seen.at < old.audited_at + audit_interval:
        return Learned(old, fits=False)  # A page of another build says nothing of those that the recipe reads.
    if seen.shown.price is None:
        return (
            Learned(old, fits=False) if not (refuted and old.sound) else Learned(_afresh(old, seen, True), False, True)
        )

    recipe = _afresh(old, seen, refuted and old.sound and not foreign)
    if old.samples and not old.sound:
        recipe = with_strike(recipe, "its pages are not built alike", seen.at, audit_interval)
    reviewed = _worth_sending(matched + news, _MOST_CALLS)
    try:
        recipe = recipe.changed(page_fields=_page_fields(recipe, reviewed, seen))
    except Doubt as doubt:
        return Learned(with_strike(recipe, str(doubt), seen.at, audit_interval), False, bool(old.samples))
    return Learned(_with_sample(recipe, reviewed, seen), True, bool(old.samples))


def with_strike(recipe: Recipe, reason: str, now: float, rest: float) -> Recipe:
    strikes = recipe.strikes + 1
    rests_until = now + rest if strikes >= STRIKES_TO_REST else 0
    return recipe.changed(verified=False, strikes=strikes, rests_until=rests_until, reason=reason)


def with_audit(recipe: Recipe, now: float) -> Recipe:
    strikes = recipe.strikes if recipe.renders < 2 else 0
    return recipe.changed(verified=True, audited_at=now, strikes=strikes, rests_until=0, reason=None)


def agrees(verdict: Verdict, shown: Reading) -> bool:
    return (verdict.price, verdict.currency, verdict.availability) == (shown.price, shown.currency, shown.availability)


def _worth_sending(reviewed: list[Reviewed], room: int) -> list[Reviewed]:
    """All that matter, and of those that only may, as many as there is room for."""
    spare = max(room - sum(each.matters for each in reviewed), 0)
    doubtful = [each.call.number for each in reviewed if each.may_matter and not each.matters][:spare]
    return [each for each in reviewed if each.matters or each.call.number in doubtful]


def _remembering_lies(recipe: Recipe, reviewed: list[Reviewed], seen: Observation) -> Recipe:
    if recipe.setback_at and seen.at > recipe.setback_at + DAY:
        recipe = recipe.changed(liars=(), setbacks=0, setback_at=0)
    if not seen.static_lies:
        return recipe
    explained = any(each.fits or seen.static_price_holds for each in reviewed)
    liar = frozenset(seen.marks | {_EXPLAINED} if explained else seen.marks)
    liars = tuple(dict.fromkeys([liar, *recipe.liars]))[:_MOST_LIARS]
    return recipe.changed(liars=liars, setback_at=recipe.setback_at or seen.at)


def _like_a_liar(recipe: Recipe, marks: Set[str], reviewed: list[Reviewed]) -> bool:
    """A lie that a reply put right does not count against pages that are read together with their replies."""
    return any(liar <= (marks if reviewed else marks | {_EXPLAINED}) for liar in recipe.liars)


def _afresh(old: Recipe, seen: Observation, setback: bool) -> Recipe:
    setback_at = seen.at if setback else old.setback_at
    return Recipe(liars=old.liars, setbacks=old.setbacks + setback, setback_at=setback_at, strikes=old.strikes)


def _match(recipe: Recipe, seen: Observation) -> list[Reviewed]:
    """The recipe's calls that the page made. Of a call that it repeats, the last answer is the one that it shows."""
    matched = []
    for call in recipe.calls:
        likeness, _, reply = max(
            ((call.likeness(reply.request, seen.facts), order, reply) for order, reply in enumerate(seen.replies)),
            default=(0, 0, None),
        )
        if likeness and reply and reply.status == 200:
            extended = call.extend(reply.request, seen.facts, same_offer=recipe.offers[-1] == digest(seen.url))
            matched.append(review(extended, reply, seen))
    return matched


def _contradicts(recipe: Recipe, matched: list[Reviewed], seen: Observation) -> bool:
    """Whether the recipe would have read this page wrongly, or rests on something that does not hold for it."""
    if not all(each.read_only for each in matched):
        return True
    lies = seen.static.status is not Status.OK or _like_a_liar(recipe, recipe.marks | seen.marks, matched)
    if lies and "price" in recipe.page_fields and seen.shown.status is Status.OK:
        return True
    try:
        view = whole_view(recipe, [each.reply.data for each in matched], seen.static, seen.facts)
        judge = Judge(recipe)
        return judge.has_moved(view, places_of(view, seen.shown.price)) or not agrees(judge.read(view), seen.shown)
    except Doubt:
        return False


def _page_fields(recipe: Recipe, reviewed: list[Reviewed], seen: Observation) -> tuple[str, ...]:
    """What the static page has a say in, beside these calls. Raises `Doubt` if they do not explain what was shown."""
    if changing := [each.call.describe() for each in reviewed if not each.read_only or each.reply.data is None]:
        raise Doubt(f"the price or stock may come from {changing[0]}, which is not safe or not possible to replay")
    if len(reviewed) > _MOST_CALLS:
        raise Doubt(f"the price and stock take more than {_MOST_CALLS} requests")
    static = seen.static_price_holds and not _like_a_liar(recipe, seen.marks, reviewed)
    replied = any(each.fits for each in reviewed)
    if not (static or replied):
        raise Doubt("scripts set the price or stock of such pages, and no reply holds the price as it is shown")
    shell = seen.static.status is Status.NOT_PRODUCT
    price = ("price",) if static and not (replied and seen.scripted) else ()
    return price + (() if shell or any(each.tells_stock for each in reviewed) else ("availability",))


def _with_sample(recipe: Recipe, reviewed: list[Reviewed], seen: Observation) -> Recipe:
    recipe = recipe.changed(calls=tuple(each.call for each in reviewed))
    shown, view = seen.shown, page_view(recipe, seen.static, seen.facts)
    for each in reviewed:
        view |= each.view
    fits = places_of(view, shown.price)
    focus = tuple(sorted({*recipe.focus, *(place.path for place in fits)}))
    kept = {path: _shortened(view[path]) for path in (*flags_of(view, focus), *focus) if path in view}
    sample = Sample(
        view=kept,
        price=shown.price,
        currency=shown.currency,
        availability=shown.availability,
        fits=fits,
        list_fits=places_of(kept, shown.list_price),
    )
    echoes = _echoes(view, seen)
    offer = digest(seen.url)
    prices = [*recipe.extremes, shown.price] if shown.price else recipe.extremes
    return recipe.changed(
        samples=Judge(recipe.changed(samples=(*recipe.samples, sample))).distinct_samples()[-_MOST_SAMPLES:],
        echoes=recipe.echoes & echoes if recipe.samples else echoes,
        about=_about(recipe, view, seen),
        extremes=(min(prices), max(prices)) if prices else (),
        outline_suffices=recipe.outline_suffices and about_page(seen.outline) == about_page(seen.static),
        marks=merged(recipe.marks, seen.marks),
        renders=recipe.renders + bool(fits),
        offers=(*(other for other in recipe.offers if other != offer), offer)[-_MOST_OFFERS:],
    )


def _shortened(leaf: Any) -> Any:
    return leaf[:_LONGEST_TEXT] if isinstance(leaf, str) else leaf


def _echoes(view: View, seen: Observation) -> frozenset[tuple[str, str]]:
    asked = {fact: value for fact, value in seen.facts.known.items() if fact.startswith("field:")} | seen.facts.of_url
    identifiers = {path: str(leaf) for path, leaf in view.items() if names_identifier(path.rpartition(".")[2])}
    return frozenset((path, fact) for path, text in identifiers.items() for fact in asked if asked[fact] == text)


def _about(recipe: Recipe, view: View, seen: Observation) -> dict[str, tuple[str, ...]]:
    about, on_page = dict(recipe.about), about_page(seen.static)
    texts = {path: " ".join(str(leaf).split()) for path, leaf in view.items() if leaf}
    for field, value in about_page(seen.shown).items():
        places = [PAGE] if on_page.get(field) == value else []
        if field != "delivery_cost":
            places += (path for path, text in texts.items() if text == value)
        if field == "title":
            # A page may put the brand or the variant beside the name.
            places += (
                path for path, text in texts.items() if text in value and len(value) > len(text) > len(value) / 3
            )
        about[field] = tuple(place for place in places if place in about.get(field, places))[:4]
    return about
