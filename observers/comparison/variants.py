"""Telling a product's variants apart, where they share its identifiers or its title."""

from urllib.parse import parse_qsl, urlsplit

from pricewire.observers.comparison.descriptions import OfferDescription
from pricewire.observers.matching.conflicts import conflicts_between
from pricewire.observers.matching.decide import size_difference
from pricewire.observers.matching.profile import ListingProfile, profile_of

# These choose how a page is shown, or who sells the item, and not which item it is.
_NOT_OPTIONS = frozenset(("lang", "language", "locale", "hl", "currency", "country", "seller", "smid"))


def are_variants(a: OfferDescription, b: OfferDescription) -> bool:
    """True if the two are different sizes anywhere, or different options of any kind at one shop."""
    one, other = profile_of(a.listing), profile_of(b.listing)
    if size_difference(one, other):
        return True
    if a.shop != b.shop:
        return False
    skus_differ = bool(a.sku and b.sku and a.sku != b.sku)
    titles_differ = bool(one.text and other.text and one.name_terms != other.name_terms)
    (page_a, options_a), (page_b, options_b) = _page_and_options(a.url), _page_and_options(b.url)
    if page_a == page_b and options_a != options_b:
        # An address that leaves an option out shows the default, which may be the very variant that the other names.
        return skus_differ or titles_differ or not (options_a < options_b or options_b < options_a)
    return titles_differ and (skus_differ or _share_a_stem(one, other) or any(conflicts_between(one, other)))


def resembles_more(offer: OfferDescription, variant: OfferDescription, rival: OfferDescription) -> bool:
    """True if the offer's title or GTIN shows that it is `variant` and not `rival`."""
    own, chosen, other = (profile_of(one.listing) for one in (offer, variant, rival))
    if own.barcode and own.barcode == chosen.barcode != other.barcode:
        return True
    for_it, against = chosen.name_terms - other.name_terms, other.name_terms - chosen.name_terms
    return len(for_it & own.name_terms) > len(against & own.name_terms) or (
        bool(against) and not for_it and against.isdisjoint(own.name_terms)
    )


def _page_and_options(url: str) -> tuple[str, frozenset[tuple[str, str]]]:
    parts = urlsplit(url)
    options = parse_qsl(f"{parts.query}&{parts.fragment}", keep_blank_values=True)
    return parts.path, frozenset(option for option in options if option[0].lower() not in _NOT_OPTIONS)


def _share_a_stem(a: ListingProfile, b: ListingProfile) -> bool:
    """True for "Desk - Oak" and "Desk - Walnut": one name, and then different options."""
    (stem_a, dash_a, _), (stem_b, dash_b, _) = a.text.rpartition(" - "), b.text.rpartition(" - ")
    return bool(dash_a and dash_b) and stem_a == stem_b
