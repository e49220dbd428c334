"""Finds the variants that a URL or a form refers to."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from urllib.parse import parse_qsl

from pricewire.extract.candidates.products import Offer
from pricewire.extract.parse.document import Document, last_segment, split_url

Parameters = Mapping[str, Collection[str]]
"""Names, each with the spellings of its one value, all as `slug` gives them."""

ID_PARAMETERS = frozenset({"variant", "variantid", "variation", "variationid", "sku"})
_TRACKING = re.compile(r"utm_|gclid|fbclid|srsltid|ref$|_pos|_sid|_ss|qty|quantity|page$|lang|currency|country")
_NAME_PARTS = re.compile(r" [/|–-] |, ")
_SEPARATORS = re.compile(r"[\s_-]+")
# Too common, as flags, to identify a variant without their parameter's name.
_FLAGS = frozenset({"0", "1"})


@lru_cache(maxsize=4096)
def slug(text: str) -> str:
    """One spelling for "Light Blue", "light-blue" and "light_blue"."""
    return _SEPARATORS.sub("", text.lower())


def url_parameters(url: str) -> dict[str, set[str]]:
    """What the query and the fragment of a URL may say of a variant."""
    if "=" not in url:
        return {}
    address = split_url(url)
    pairs = parse_qsl(f"{address.query}&{address.fragment}")[:30]
    return {slug(name): {slug(value)} for name, value in pairs if not _TRACKING.match(name)}


class VariantList:
    """The variants as one source gives them."""

    def __init__(self, offers: Sequence[Offer]) -> None:
        self.offers = offers
        in_urls = {offer: url_parameters(offer.url or "") for offer in offers}
        varying = {
            name
            for name in {name for parameters in in_urls.values() for name in parameters}
            if name in ID_PARAMETERS or len({frozenset(other.get(name, ())) for other in in_urls.values()}) > 1
        }
        self._parameters = {
            offer: {name: values for name, values in in_urls[offer].items() if name in varying} | _options(offer)
            for offer in offers
        }
        self._handles = {offer: _handles(offer, self._parameters[offer]) for offer in offers}
        self.names = {name for parameters in self._parameters.values() for name in parameters}
        """The parameters that tell these variants apart."""

    def matching(self, asked: Parameters, values: Collection[str] = (), among: Sequence[Offer] = ()) -> list[Offer]:
        """The variants that fit best, or none if nothing tells them from the others. `values` come without a name."""
        loose = {value for spellings in asked.values() for value in spellings}.union(values) - _FLAGS
        fits = {offer: self._fit(offer, asked, loose) for offer in among or self.offers}
        best = max(fits.values())
        is_decisive = best > min(fits.values()) or (best > 0 and not self.names.isdisjoint(asked))
        return [offer for offer, fit in fits.items() if fit == best] if is_decisive and best >= 0 else []

    def rules_out(self, asked: Parameters) -> bool:
        """Whether every variant has another value for one of the parameters."""
        return all(self._fit(offer, asked, set()) < 0 for offer in self.offers)

    def has_value(self, values: Collection[str]) -> bool:
        return any(not handles.isdisjoint(values) for handles in self._handles.values())

    def with_page(self, document: Document) -> list[Offer]:
        """The variants that have a page of their own, if this is it and the others have not."""
        last = last_segment(document.url or "")
        own = [
            offer
            for offer in self.offers
            if last
            and "?" not in (offer.url or "")
            and last in (last_segment(offer.url or ""), (offer.sku or "").lower())
        ]
        return own if len(own) < len(self.offers) else []

    def _fit(self, offer: Offer, asked: Parameters, loose: set[str]) -> int:
        """-1 for a contradiction, and otherwise how much agrees."""
        own, handles = self._parameters[offer], self._handles[offer]
        shared = own.keys() & asked.keys()
        for name in shared:
            if (handles | own[name] if name in ID_PARAMETERS else own[name]).isdisjoint(asked[name]):
                return -1
        return 2 * len(shared) + len(handles & loose)


def _options(offer: Offer) -> dict[str, set[str]]:
    return {
        slug(name): {slug(option.value), slug(option.label)}
        for option in offer.options
        for name in (option.parameter, option.alias)
        if name and option.value
    }


def _handles(offer: Offer, parameters: Mapping[str, set[str]]) -> set[str]:
    """The ids and option names by which a URL or a form may refer to a variant."""
    fragment = split_url(offer.url or "").fragment
    names = [offer.key, offer.sku, offer.gtin, offer.name, fragment, (offer.key or "").rpartition("/")[2]]
    names += _NAME_PARTS.split(offer.name or "")
    return {slug(name) for name in names if name}.union(*parameters.values())
