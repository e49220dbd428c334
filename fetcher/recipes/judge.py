"""Reads a view as the renders of a recipe's samples would, or doubts. It never reasons beyond what they showed."""

import re
from collections import Counter
from collections.abc import Callable, Hashable
from decimal import Decimal
from typing import NamedTuple, TypeVar

from pricewire.core.money import minor_digits, with_minor_digits
from pricewire.core.reading import Availability
from pricewire.fetcher.recipes.doubt import Doubt
from pricewire.fetcher.recipes.flags import Flags, coarse, flags_of
from pricewire.fetcher.recipes.model import Place, Recipe, Sample
from pricewire.fetcher.recipes.names import OF_OFFER, Role, role_of
from pricewire.fetcher.recipes.views import Leaf, View, amount_of

Outcome = TypeVar("Outcome")

_MOST_STATES = 3
"""A field with no telling name that has had more values than this describes the product, not its state."""
_LONGEST_AMOUNT = 24
_ABSENT = "absent"
_AMOUNT = re.compile(r"\W{0,3}\d[\d., ]*\W{0,3}")


class Verdict(NamedTuple):
    price: Decimal
    currency: str | None
    availability: Availability | None
    list_price: Decimal | None
    place: Place


class _Situation(NamedTuple):
    price: Hashable
    """The flags that are named for the price, and the order of the amounts among them."""
    stock: Hashable
    others: frozenset[tuple[str, str]]


class Judge:
    def __init__(self, recipe: Recipe) -> None:
        self._focus = recipe.focus
        self._parents = {path.rpartition(".")[0] for path in self._focus}
        flags = [flags_of(sample.view, self._focus) for sample in recipe.samples]
        unnamed = {path for each in flags for path in each if role_of(path) not in OF_OFFER}
        values = {path: {each.get(path, _ABSENT) for each in flags} for path in unnamed}
        self._free = {path for path in unnamed if len(values[path]) > _MOST_STATES}
        self._seen = {(path, self._flag(path, value)) for path in unnamed for value in values[path]}
        self._always = {path for path in unnamed if _ABSENT not in values[path]}
        self._cases = [(self._situation(sample.view), sample) for sample in recipe.samples]

    def read(self, view: View, *, wary: bool = True) -> Verdict:
        """Unless `wary`, fields that have no telling name may take new values."""
        situation = self._situation(view)
        if wary and (news := [path for path, _ in situation.others - self._seen] or self._always - view.keys()):
            raise Doubt(f"{min(news)} has a value that no render has seen")
        priced = [case for case in self._cases if case[0].price == situation.price]
        stocked = [case for case in self._cases if case[0].stock == situation.stock and case[1].price]
        fits = _agreed("price", priced, situation, lambda sample: {(fit, sample.currency) for fit in sample.fits})
        (availability,) = _agreed("stock", stocked, situation, lambda sample: {sample.availability})
        amounts = {_amount_at(view, place) for place, _ in fits}
        if len(amounts) > 1:
            raise Doubt("fields that have always held the same price now differ")
        price, (place, currency) = amounts.pop(), min(fits)
        if not price or price < 0 or price.scaleb(max(minor_digits(currency), *_decimals(priced))) % 1:
            raise Doubt(f"{place.path} holds no price that a page would show as it is")
        struck = {_amount_at(view, place) for _, sample in priced for place in sample.list_fits} - {None}
        list_price = struck.pop() if len(struck) == 1 else None
        shown = with_minor_digits(list_price, currency) if list_price and list_price > price else None
        return Verdict(with_minor_digits(price, currency), currency, availability, shown, place)

    def has_moved(self, view: View, fits: frozenset[Place]) -> bool:
        """Whether the price is somewhere else, or in another unit, than in samples that are like this in every flag."""
        now = self._situation(view)
        alike = [sample.fits for situation, sample in self._cases if situation == now and sample.fits]
        return bool(fits and alike) and not fits.intersection(*alike)

    def distinct_samples(self) -> tuple[Sample, ...]:
        """Of samples that teach the same, the two latest."""
        counts: Counter[Hashable] = Counter()
        kept = []
        for situation, sample in reversed(self._cases):
            flags = frozenset(flags_of(sample.view, self._focus).items())
            lesson = (situation.price, flags, sample.fits, sample.currency, sample.availability)
            counts[lesson] += 1
            if counts[lesson] <= 2:
                kept.append(sample)
        return tuple(reversed(kept))

    def _flag(self, path: str, flag: str) -> str:
        return coarse(flag) if path in self._free else flag

    def _may_be_a_price(self, path: str, view: View) -> bool:
        """Under a name that says nothing: it stands beside the price, and is written like it."""
        leaf = view[path]
        if isinstance(leaf, int) and (leaf < 100 or not any(isinstance(view.get(own), int) for own in self._focus)):
            return False
        return path.rpartition(".")[0] in self._parents and _AMOUNT.fullmatch(str(leaf)) is not None

    def _situation(self, view: View) -> _Situation:
        price: Flags = {}
        stock: Flags = {}
        others: Flags = {}
        for path, flag in flags_of(view, self._focus).items():
            role = role_of(path)
            if role is Role.PRICE or path in self._focus:
                price[path] = flag if role is Role.PRICE else coarse(flag) + _sign_in(view[path])
            elif role is Role.STOCK:
                stock[path] = flag
            else:
                others[path] = self._flag(path, flag)
        # A page may show the lower of two amounts, whichever that is.
        rivals = (*price, *(path for path in others if self._may_be_a_price(path, view)))
        amounts = {path: amount for path in rivals if (amount := amount_of(view[path]))}
        order = frozenset(
            (path, other, (amounts[path] > amount) - (amounts[path] < amount))
            for path in self._focus
            if path in amounts
            for other, amount in amounts.items()
            if other != path and _comparable(other)
        )
        return _Situation((frozenset(price.items()), order), frozenset(stock.items()), frozenset(others.items()))


def _agreed(
    subject: str, cases: list[tuple[_Situation, Sample]], now: _Situation, outcomes: Callable[[Sample], set[Outcome]]
) -> set[Outcome]:
    """What all the cases showed or, where they differ, what those showed that are like this one in every flag."""
    if not cases:
        raise Doubt(f"the fields that may decide the {subject} stand as no render has seen them")
    if agreed := set.intersection(*(outcomes(sample) for _, sample in cases)):
        return agreed
    alike = [outcomes(sample) for situation, sample in cases if situation == now]
    if alike and (agreed := set.intersection(*alike)):
        return agreed
    raise Doubt(f"renders of replies like this one do not agree on the {subject}")


def _sign_in(leaf: Leaf) -> str:
    """What stands around a short text's amount, which may name its currency."""
    return re.sub(r"[\d\s.,]", "", leaf) if isinstance(leaf, str) and len(leaf) <= _LONGEST_AMOUNT else ""


def _comparable(other: str) -> bool:
    return not any(word in other.rpartition(".")[2].lower() for word in ("percent", "rate", "digits", "evidence"))


def _amount_at(view: View, place: Place) -> Decimal | None:
    amount = amount_of(view.get(place.path))
    return None if amount is None else amount / place.scale


def _decimals(cases: list[tuple[_Situation, Sample]]) -> list[int]:
    return [-int(sample.price.normalize().as_tuple().exponent) for _, sample in cases if sample.price] or [0]
