"""Everything that counts for or against an amount's being the price, with its weight.

After a change, run `python -m training.prices`: it scores these weights, and trained ones beside them.
"""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple

from pricewire.extract.parse.amounts import ShownAmount


class Feature(Enum):
    """A weight, and the words in which `explain` gives it. A candidate that scores below zero loses to "no price"."""

    # Enum's own hash runs in Python, and features are looked up thousands of times a page.
    __hash__ = object.__hash__

    def __init__(self, weight: float, reason: str) -> None:
        self.weight = weight
        self.reason = reason

    # Where it stands
    TEXT = -1.5, "shown in the text"
    NEAR_TITLE = 3.0, "near the title"
    BEFORE_TITLE = -1.0, "before the title"
    IN_TITLE_BLOCK = 1.5, "in the same block as the title"
    IN_TITLE = -5.0, "part of the product's name"
    NO_TITLE = 1.0, "no title to measure from"
    FIRST_AFTER_TITLE = 1.0, "the first plain amount after the title"
    LATER_AMOUNT = -0.5, "other amounts are nearer to the title"
    NEAR_BUTTON = 1.5, "near the buy button"
    LAST_BEFORE_BUTTON = 0.5, "the last plain amount before the buy button"
    ONLY_AMOUNT = 1.0, "the only amount in the product's part of the page"
    REPEATED = 0.5, "shown more than once"

    # What its element is named, and how it is styled
    NAMED_PRICE = 1.0, "its element is named as a price"
    NAMED_CURRENT = 0.8, "its element is named or styled as the current price"
    NAMED_FORMER = -1.0, "its element is named as a former or list price"
    NAMED_FORMER_BESIDE = -2.5, "a lower price stands beside this one, which is named as former"
    BEFORE_DISCOUNT = -3.0, "the percentage beside it is taken off this amount"
    NAMED_REGULAR = -0.1, "its element is named as the regular price"
    REGULAR_BESIDE = -1.0, "a lower price stands beside this one, which is named as regular"
    NAMED_SAVING = -1.5, "its element is named as a saving"
    NAMED_ASIDE = -1.5, "its element is named as a fee, a unit price or a special offer"
    NAMED_NET = -1.5, "its element is named as a price before tax"
    NAMED_MAIN = 0.5, "in an element named as the product's details"
    KNOWN_PLACE = 2.5, "where this shop platform puts the price"
    BOLD = 0.4, "in bold"
    SMALL = -0.7, "in small print"
    NO_SIGN = -1.5, "has no currency sign"
    FREE = 1.0, "the buy box calls the product free"
    FREE_BESIDE_PRICE = -9.0, "something else is free, since the product has a price"
    WRITTEN = 1.0, "written by a script after the page was served"
    STRUCK = -6.0, "struck out"
    HIDDEN = -3.0, "hidden"

    # The part of the page that it is in
    IN_CARD = -4.0, "in a card or link that leads to another page"
    IN_RELATED = -3.5, "among related products"
    AFTER_LINK = -1.0, "follows a link to another page"
    AFTER_HEADING = -1.0, "under a heading of its own"
    AFTER_SOLD_OUT = -6.0, "in a later section, and the product is sold out"
    NOT_OFFERED = -9.0, "the buy box says that the shop has no offer"
    IN_LIST = -0.7, "in a carousel or list"
    IN_REPEATED_MARKUP = -1.5, "one of many amounts in the same markup"
    IN_CHROME = -2.0, "in a header, footer, menu or banner"
    IN_BANNER = -4.0, "in a sentence above the product's part of the page"
    IN_SIDEBAR = -0.7, "in a sidebar"
    OUTSIDE_MAIN = -4.0, "outside the main content"
    IN_OVERLAY = -1.0, "in a pop-up"
    IN_PROSE = -1.0, "in a description or review"
    IN_OPTION = -1.5, "one of a list of choices"
    IN_CHOSEN_OPTION = 2.0, "in the choice that is selected"
    BESIDE_CHECKBOX = -3.0, "beside a box that is not ticked"

    # The words beside it
    WORDY = -2.5, "in a sentence"
    UNEXPLAINED_WORDS = -2.5, "has words beside it that a plainer amount near it lacks"
    LABEL_PRICE = 0.8, "labelled as the price"
    LABEL_CURRENT = 1.2, "labelled as the current price"
    LABEL_REGULAR = 0.3, "labelled as the regular price"
    LABEL_FORMER = -1.5, "labelled as a former or list price"
    LABEL_FORMER_BESIDE = -3.5, "a lower price stands beside this former one"
    LABEL_SAVING = -4.5, "labelled as a saving"
    LABEL_INSTALMENT = -4.5, "labelled as an instalment"
    LABEL_UNIT = -3.5, "a price per unit of measure"
    LABEL_PIECE = -0.3, "a price per piece"
    PIECE_OF_PACK = -4.0, "one piece's share of an amount near it"
    LABEL_MEMBER = -4.0, "needs a membership"
    LABEL_CONDITIONAL = -3.0, "needs a coupon or a trade-in"
    LABEL_SUBSCRIPTION = -4.0, "needs a subscription"
    LABEL_ONE_TIME = 1.2, "labelled as the price of a single purchase"
    REPEATS_CONDITIONAL = -6.0, "the same amount needs a membership or a subscription elsewhere on the page"
    LABEL_NET = -3.0, "before tax"
    LABEL_GROSS = 1.0, "includes tax"
    LABEL_TAX = 0.0, "has a word for tax beside it"
    LABEL_OPEN = 1.0, "labelled as the price for everyone"
    LABEL_NEW = 0.5, "labelled as the price of a new item"
    LABEL_DELIVERY = -4.5, "labelled as the cost of delivery"
    LABEL_THRESHOLD = -4.0, "a threshold, as for free delivery"
    LABEL_EXTRA = -4.0, "labelled as an optional extra or a fee"
    LABEL_USED = -3.5, "for a used item or from other sellers"
    LABEL_OPENING = -3.0, "an auction's opening bid or estimate"
    LABEL_BULK = -2.5, "for a larger quantity"
    LABEL_TOTAL = -2.0, "labelled as a basket's total"
    LABEL_FROM = -0.5, "a starting price"
    LABEL_RANGE_END = -2.0, "the top of a range"

    # The amounts near it
    SOLE_CONDITION = 2.5, "no unconditional price is shown near it"
    BESIDE_STRUCK = 1.5, "lower than the former price beside it"
    HIGHER_OF_PAIR = -0.8, "the higher of two amounts side by side"
    DIFFERENCE = -2.0, "the difference between two amounts near it"
    SUM_OF_OTHERS = -2.0, "the sum of two amounts near it"
    NET_OF_NEIGHBOUR = -1.5, "an amount near it is this one plus tax"
    EXACT_SHARE = -2.0, "an exact share of an amount near it, as instalments are"
    CONVERSION = -2.0, "follows an amount in another currency"
    MUCH_LOWER = -1.5, "a small fraction of an amount near it"

    # What the structured data says of it
    AGREES_SCHEMA = 3.0, "the product's structured data has the same amount"
    AGREES_META = 1.5, "the meta tags have the same amount"
    AGREES_STATE = 1.5, "the page's embedded state has the same amount"
    DIFFERS = -1.0, "the structured data has another amount, which is shown too"
    OTHER_PRODUCT = -1.5, "the structured data gives this amount to another product"

    # Variants
    SELECTED_BY_URL = 4.0, "the price of the variant that the URL selects"
    SELECTED_BY_PAGE = 1.5, "the price of the variant that the page selects"
    OTHER_VARIANT = -1.5, "the price of a variant that the page does not select"
    UNASKED_VARIANT = -8.0, "the price of a variant other than the one that counts"
    CHEAPEST_VARIANT = 3.0, "no variant is chosen, and this is the lowest price of those that can be bought"
    RANGE_DESPITE_CHOICE = -12.0, "an end of the price range, although a variant is chosen"
    AGREES_RANGE = 1.0, "one end of the range in the structured data"
    DECLARED_CONDITION = -3.5, "declared as a used, member, unit, bulk or pre-tax price"

    # Declared amounts
    JSON_LD = 3.0, "declared in JSON-LD"
    MICRODATA = 3.0, "declared in microdata"
    RDFA = 3.0, "declared in RDFa"
    META = 2.0, "declared in meta tags"
    STATE = 1.5, "found in the page's embedded state"
    ATTRIBUTE = 2.5, "found in a data-price attribute"
    CHOICE = 2.5, "stated in a list of variants"
    NOT_OWN = -7.0, "declared for another product"
    ONE_OF_MANY = -1.5, "one of several offers with different prices"
    FIRST_OFFER = 0.8, "the first of the offers"
    OFFER_SOLD_OUT = -0.7, "sold out while other offers are not"
    LOWEST_OF_RANGE = -3.5, "the bottom of a range"
    UNIT_UNKNOWN = -3.0, "a whole number that may count cents"
    SHOWN_PLAINLY = 2.0, "the page shows this amount"
    SHOWN_OTHERWISE = -4.5, "the page shows this amount only as a former, conditional or other price"
    OVERWRITTEN = -4.0, "a script has since written another price"
    NOT_SHOWN = -2.5, "the page shows another price, and not this one"


Features = Mapping[Feature, float]
"""The features that apply to one amount, each with a strength above 0 and up to 1."""

FeatureTable = Mapping[ShownAmount, Features]
"""The features of each amount in the text, in the page's order."""


class FeatureUpdate(NamedTuple):
    """A feature that a step gives to an amount. A strength of 0 withdraws it."""

    shown: ShownAmount
    feature: Feature
    strength: float = 1.0


def present(strengths: Mapping[Feature, float]) -> dict[Feature, float]:
    """The features whose strength is not zero or false."""
    return {feature: float(strength) for feature, strength in strengths.items() if strength}


def with_findings(table: FeatureTable, findings: Iterable[FeatureUpdate]) -> FeatureTable:
    """A new table that includes the findings."""
    changes: dict[ShownAmount, dict[Feature, float]] = {}
    for shown, feature, strength in findings:
        changes.setdefault(shown, {})[feature] = strength
    return {**table, **{shown: present({**table[shown], **changed}) for shown, changed in changes.items()}}


def score(features: Features) -> float:
    return sum([feature.weight * strength for feature, strength in features.items()])
