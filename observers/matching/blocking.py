"""Keys under which to index an offer, so that its likely matches are found without a scan."""

from itertools import combinations, pairwise
from zlib import crc32

from pricewire.observers.matching.listing import Listing
from pricewire.observers.matching.model import shipped_model
from pricewire.observers.matching.profile import profile_of
from pricewire.observers.matching.vocabulary import MEANINGS, VARIANT_WORDS

MAX_KEY_LENGTH = 64
_CODES = 3
_OPENING_WORDS = 4
_RAREST_WORDS = 4
_TOO_COMMON = VARIANT_WORDS | MEANINGS["link"]
_OPTIONAL = MEANINGS["link"] | MEANINGS["generic"] | MEANINGS["brand"]


def blocking_keys(listing: Listing) -> list[str]:
    """Keys of at most `MAX_KEY_LENGTH` characters, the most selective first. Offers that share one are candidates."""
    profile, rarity = profile_of(listing), shipped_model().lexicon.rarity
    keys = [f"g:{profile.barcode.digits}{profile.barcode.shop or ''}"] if profile.barcode else []
    codes = sorted(profile.codes, key=lambda code: (code != profile.mpn, -len(code), code))
    keys += [f"c:{code}" for code in codes if len(code) >= 4 + code.isdigit() or code == profile.mpn][:_CODES]
    essence = profile.name_terms - _OPTIONAL
    brand = {profile.brand} - _OPTIONAL if profile.brand else set()
    for terms in (essence - brand, essence | brand) if essence - brand else ():
        keys.append(f"t:{crc32(' '.join(sorted(terms)).encode()):x}")
    # "GTX 1060" gets the key of "GTX1060".
    numbered = [x + y for x, y in pairwise(profile.name) if x.isalpha() and y[0].isdigit() and len(x + y) >= 4]
    keys += [f"c:{code}" for code in numbered[:_CODES]]
    words = [word for word in dict.fromkeys(profile.name) if word not in _TOO_COMMON]
    # The checksum settles ties in the same way whatever the order of the words.
    rarest = sorted(words, key=lambda word: (-rarity.get(word, 1), crc32(word.encode())))[:_RAREST_WORDS]
    for chosen in (rarest, words[:_OPENING_WORDS]):
        keys += [f"w:{x} {y}" for x, y in combinations(sorted(chosen), 2)]
    # Groceries have short names, and an amount is most of what they share.
    if len(words) <= _OPENING_WORDS and profile.measures:
        keys += [f"w:{word} {profile.measures[0].term}" for word in words]
    return list(dict.fromkeys(key[:MAX_KEY_LENGTH] for key in keys))
