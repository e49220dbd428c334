"""Keys under which to index an offer, so that its likely matches are found without a scan."""

from itertools import combinations

from pricewire.observers.matching.listing import Listing
from pricewire.observers.matching.model import shipped_model
from pricewire.observers.matching.profile import profile_of
from pricewire.observers.matching.vocabulary import MEANINGS, VARIANT_WORDS

LONGEST_KEY = 64
_CODES = 3
_OPENING_WORDS = 4
_RAREST_WORDS = 4
_TOO_COMMON = VARIANT_WORDS | MEANINGS["link"]


def blocking_keys(listing: Listing) -> list[str]:
    """Keys of at most `LONGEST_KEY` characters, the most selective first. Offers that share one are candidates."""
    profile, rarity = profile_of(listing), shipped_model().lexicon.rarity
    keys = [f"g:{profile.gtin}"] if profile.gtin else []
    codes = sorted(profile.codes, key=lambda code: (code != profile.mpn, -len(code), code))
    keys += [f"c:{code}" for code in codes if len(code) >= 4 + code.isdigit() or code == profile.mpn][:_CODES]
    if profile.name_terms:
        keys.append("t:" + " ".join(sorted(profile.name_terms)))
    words = [word for word in dict.fromkeys(profile.name) if word not in _TOO_COMMON]
    rarest = sorted(words, key=lambda word: -rarity.get(word, 1))[:_RAREST_WORDS]
    for chosen in (rarest, words[:_OPENING_WORDS]):
        keys += [f"w:{x} {y}" for x, y in combinations(sorted(chosen), 2)]
    return list(dict.fromkeys(key[:LONGEST_KEY] for key in keys))
