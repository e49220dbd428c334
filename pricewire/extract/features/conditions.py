"""Finds the prices that have a condition, such as a membership or a subscription, from the prices beside them."""

from collections.abc import Iterator

from pricewire.extract.candidates.buy_box import says_no_offer
from pricewire.extract.features.feature import Feature, Features, FeatureTable, FeatureUpdate
from pricewire.extract.features.groups import CALLED_CURRENT, CALLED_FORMER, CONDITIONAL, ELSEWHERE, QUALIFIED
from pricewire.extract.features.neighbours import NearbyAmounts
from pricewire.extract.parse.amounts import ShownAmount
from pricewire.extract.vocabulary import vocabulary

SENTENCE = 0.8
"""The strength of `Feature.WORDY` from which an amount is part of a sentence."""

_NEARBY = 20
_MAX_INVITATION_LENGTH = 250
_RESTRICTED = frozenset({Feature.LABEL_MEMBER, Feature.LABEL_SUBSCRIPTION})
_UNRESTRICTED = frozenset({Feature.LABEL_OPEN, Feature.LABEL_ONE_TIME})
_OPTIONS = frozenset({Feature.IN_OPTION, Feature.IN_CHOSEN_OPTION})
_RULED_OUT = ELSEWHERE | QUALIFIED
_OTHERWISE_QUALIFIED = (QUALIFIED | CALLED_FORMER) - _RESTRICTED


def by_contrast(near: NearbyAmounts, table: FeatureTable) -> Iterator[FeatureUpdate]:
    """A price is called "for everyone", "one-time" or "new" to set it against a lower one that is not."""
    for lower, higher in near.pairs:
        low, high = table[lower], table[higher]
        if not CALLED_FORMER.isdisjoint(high):
            continue
        if Feature.LABEL_MEMBER in low and Feature.LABEL_MEMBER in high:
            # One of the two says "not for members", unless there is a third price for them.
            if not any(other.amount > higher.amount and QUALIFIED.isdisjoint(table[other]) for other in near.of[lower]):
                yield from _open_to_all(higher)
        elif Feature.LABEL_OPEN in high and Feature.LABEL_OPEN not in low:
            yield FeatureUpdate(lower, Feature.LABEL_MEMBER)
        elif Feature.LABEL_ONE_TIME in high and _is_other_plan(near, lower, higher, table):
            yield FeatureUpdate(lower, Feature.LABEL_SUBSCRIPTION)
        elif Feature.LABEL_NEW in high and Feature.LABEL_NEW not in low and _has_own_words(near, lower, low):
            yield FeatureUpdate(lower, Feature.LABEL_USED)


def _open_to_all(shown: ShownAmount) -> Iterator[FeatureUpdate]:
    yield FeatureUpdate(shown, Feature.LABEL_MEMBER, 0)
    yield FeatureUpdate(shown, Feature.LABEL_OPEN)


def _is_other_plan(near: NearbyAmounts, lower: ShownAmount, one_time: ShownAmount, table: FeatureTable) -> bool:
    """Whether an amount is another choice in the list that offers the one-time purchase."""
    low = table[lower]
    is_option = not _OPTIONS.isdisjoint(low) and lower.run not in near.layout.page.line(one_time.run)
    return Feature.LABEL_ONE_TIME not in low and (is_option or _has_own_words(near, lower, low))


def _has_own_words(near: NearbyAmounts, shown: ShownAmount, features: Features) -> bool:
    return CALLED_CURRENT.isdisjoint(features) and near.unknown_letters(shown) > 0


def by_invitation(near: NearbyAmounts, table: FeatureTable) -> Iterator[FeatureUpdate]:
    """Where two prices come with "log in" or "join", the lower is the members', whichever the words stand beside."""
    for lower, higher in near.pairs:
        low, high = table[lower], table[higher]
        is_pair = _OTHERWISE_QUALIFIED.isdisjoint(low) and _OTHERWISE_QUALIFIED.isdisjoint(high)
        if not is_pair or 2 * lower.amount < higher.amount or not _OPTIONS.isdisjoint(low):
            continue
        if not _RESTRICTED.isdisjoint(low) or Feature.LABEL_SUBSCRIPTION in high or Feature.LABEL_FROM in low:
            continue
        # The programme has a name of its own, such as "Circle deal", which no table can hold.
        if _is_named(near, lower) and (Feature.LABEL_MEMBER in high or _invites(near, lower, higher)):
            yield FeatureUpdate(lower, Feature.LABEL_MEMBER)
            yield from _open_to_all(higher)


def _is_named(near: NearbyAmounts, shown: ShownAmount) -> bool:
    """Whether words that we do not know stand on an amount's line, or as a short caption just above it."""
    page, above = near.layout.page, shown.run - 1
    if near.unknown_letters(shown) > 2:
        return True
    is_captioned = above >= 0 and len(page.extent(page.box(above).meet(shown.box))) <= 3
    if not is_captioned or any(other.run == above for other in near.of[shown]):
        return False
    return 2 < len(page.runs[above]) < 40 and not vocabulary("labels").kinds(page.runs[above])


def _invites(near: NearbyAmounts, one: ShownAmount, other: ShownAmount) -> bool:
    """Whether the lines of two amounts, or those between or just after them, ask the visitor to join or to log in."""
    page = near.layout.page
    first, last = sorted((one.run, other.run))
    start = page.starts[max(page.line(first).start, near.layout.title_runs.stop if first > 0 else 0)]
    end = page.starts[min(page.line(last).stop + 1, len(page.runs))]
    return end - start < _MAX_INVITATION_LENGTH and "invitation" in vocabulary("buy_box").kinds(page.words[start:end])


def repeats(near: NearbyAmounts, table: FeatureTable) -> Iterator[FeatureUpdate]:
    """A headline often repeats the members' or subscribers' price without its condition."""
    restricted = {
        lower.amount
        for lower, higher in near.pairs
        if not _RESTRICTED.isdisjoint(table[lower]) and _is_alternative(table[higher], table[lower])
    }
    for shown in near.of:
        if shown.amount in restricted and _RESTRICTED.isdisjoint(table[shown]):
            yield FeatureUpdate(shown, Feature.REPEATS_CONDITIONAL)


def _is_alternative(features: Features, restricted: Features) -> bool:
    """Whether an amount is offered as what one pays without the condition of the `restricted` one."""
    are_options = not _OPTIONS.isdisjoint(features) and not _OPTIONS.isdisjoint(restricted)
    return QUALIFIED.isdisjoint(features) and (are_options or not _UNRESTRICTED.isdisjoint(features))


def without_alternative(near: NearbyAmounts, table: FeatureTable) -> Iterator[FeatureUpdate]:
    """A net, used or unit price, or the word "free", is the price only where the page gives no plain one."""
    doubtful = [shown for shown in near.of if Feature.FREE in table[shown] or not CONDITIONAL.isdisjoint(table[shown])]
    plain = [
        shown
        for shown, features in table.items()
        if shown.amount and _RULED_OUT.isdisjoint(features) and features.get(Feature.WORDY, 0) < SENTENCE
    ]
    for shown in doubtful:
        is_alone = all(abs(other.run - shown.run) > _NEARBY for other in plain)
        if Feature.FREE in table[shown]:
            rivals = (other for other in plain if abs(other.run - shown.run) <= _NEARBY)
            yield FeatureUpdate(
                shown, Feature.FREE_BESIDE_PRICE, any(CALLED_FORMER.isdisjoint(table[r]) for r in rivals)
            )
        elif is_alone:
            yield FeatureUpdate(shown, Feature.SOLE_CONDITION)
    if near.of and not near.layout.can_buy and says_no_offer(near.layout):
        yield from (FeatureUpdate(shown, Feature.NOT_OFFERED) for shown in near.of)
