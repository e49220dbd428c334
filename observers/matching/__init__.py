"""Whether two offers are the same product. Pure: no database, no network."""

from pricewire.observers.matching.blocking import blocking_keys
from pricewire.observers.matching.decide import match_pairs
from pricewire.observers.matching.identifiers import identifiers_conflict
from pricewire.observers.matching.listing import Listing, Match
from pricewire.observers.matching.quantity import Quantity, quantity_of

__all__ = ["Listing", "Match", "Quantity", "blocking_keys", "identifiers_conflict", "match_pairs", "quantity_of"]
