"""What a reading says of variants: the list of them, and the chosen one's name, identifiers and stock."""

from collections.abc import Sequence
from decimal import Decimal
from urllib.parse import parse_qsl, urlencode

from pricewire.core.money import with_minor_digits
from pricewire.core.reading import Availability, Reading, Variant
from pricewire.extract.candidates.products import Offer
from pricewire.extract.explanation import Source
from pricewire.extract.parse.document import Document
from pricewire.extract.variants.form import VariantForm
from pricewire.extract.variants.matching import ID_PARAMETERS, VariantList, slug
from pricewire.extract.variants.selection import VariantSelectedBy, VariantSelection, identity

_MAX_VARIANTS = 200
_BEST_FIRST = (Availability.IN_STOCK, Availability.BACKORDER, Availability.PREORDER)


def with_variants(reading: Reading, selection: VariantSelection, form: VariantForm) -> Reading:
    """The reading of a product, made that of its chosen variant."""
    if not selection.lists:
        return reading
    chosen = _chosen(selection, reading.price)
    changes: dict[str, object] = {
        "variants": _listed(reading, selection, form),
        "availability": _stock(reading, selection, form),
    }
    # A page's default says which variant is meant only where it has a price of its own.
    is_meant = selection.by is VariantSelectedBy.URL or any(offer.amounts for offer in chosen)
    if is_meant and (words := _words(chosen, reading.title, form)):
        changes["title"] = f"{reading.title} – {words}" if reading.title else words
    own = [offer for offer in chosen if offer.source != Source.TEXT]
    for field in ("sku", "gtin"):
        changes[field] = _identifier(field, getattr(reading, field), own, selection)
    return reading.model_copy(update=changes)


def _chosen(selection: VariantSelection, price: Decimal | None) -> list[Offer]:
    """The chosen variant, in each list that narrows the choice to one."""
    pools = (
        [offer for offer in variants.offers if offer in selection.pool]
        for variants in selection.lists
        if len(variants.offers) > 1
    )
    single = [pool[0] for pool in pools if len(set(map(identity, pool))) == 1]
    if selection.by is VariantSelectedBy.PAGE:
        return [offer for offer in single if offer.amount in (price, None)]
    return single if selection.by is VariantSelectedBy.URL else []


def _identifier(field: str, current: str | None, chosen: list[Offer], selection: VariantSelection) -> str | None:
    """The chosen variant's own SKU or GTIN. One that belongs to a sibling would join two sizes into one product."""
    if own := next(filter(None, (getattr(offer, field) for offer in chosen)), None):
        return str(own)
    lists = [variants.offers for variants in selection.lists if variants.offers[0].source != Source.TEXT]
    for offers in lists:
        values = {getattr(offer, field) for offer in offers}
        if current in values and len(values) > 1 and (chosen or selection.cheapest):
            return None
    return (
        None
        if field == "gtin" and chosen and selection.by is VariantSelectedBy.URL and not selection.is_on_show
        else current
    )


def _words(chosen: list[Offer], title: str | None, form: VariantForm) -> str | None:
    """The chosen options as a person says them, unless the title has them already."""
    declared = [_name(offer, title, form) for offer in chosen if offer.source != Source.TEXT]
    picked = dict.fromkeys(offer.name for offer in chosen if offer.source == Source.TEXT and offer.name)
    words = next(filter(None, declared), None) or " / ".join(picked)
    title_words = {slug(word) for word in (title or "").replace(",", " ").split()}
    return None if all(slug(word) in title_words for word in words.replace(" / ", " ").split()) else words[:200]


def _name(offer: Offer, title: str | None, form: VariantForm) -> str | None:
    """A variant's name without the product's: "Blue / M"."""
    labels = {(control.name, choice.value): choice.label for control in form.controls for choice in control.choices}
    options = [labels.get((option.parameter, option.value), option.label) for option in offer.options]
    name = offer.name or ""
    if title and name.lower().startswith(title.lower()):
        name = name[len(title) :].strip(" -–—,:|/")
    return name or " / ".join(filter(None, options)) or None


def _stock(reading: Reading, selection: VariantSelection, form: VariantForm) -> Availability | None:
    """The variants' own stock, where the page's words and button do not describe them."""
    said = reading.availability
    pools = [[offer for offer in variants.offers if offer in selection.pool] for variants in selection.lists]
    states = [state for pool in pools if (state := _best_stock(pool))]
    if not states:
        return said
    if selection.by is VariantSelectedBy.NOTHING and not (selection.cheapest or form.asks_to_choose):
        # The page shows some variant of its own choosing. Only a control with nothing left says more than it does.
        is_exhausted = any(
            all(choice.is_sold_out for choice in control.choices)
            for control in form.controls
            if len(control.choices) > 1
        )
        return Availability.OUT_OF_STOCK if is_exhausted and len(states) == 1 and said is None else said
    sold_out = [state for state in states if state.sold_out]
    if selection.by is VariantSelectedBy.PAGE or (selection.by is VariantSelectedBy.URL and selection.is_on_show):
        # The words may be newer than the data, but a control that marks the choice as sold out is as new as they are.
        is_marked = any(control.chosen and control.chosen.is_sold_out for control in form.controls)
        return Availability.OUT_OF_STOCK if is_marked and not (said and said.sold_out) else said or states[0]
    if selection.by is VariantSelectedBy.URL:
        return sold_out[0] if sold_out else states[0]
    return states[0]


def _best_stock(offers: Sequence[Offer]) -> Availability | None:
    """In stock if any is. None if some variant's stock is unknown and none is known to be on sale."""
    states = {offer.availability for offer in offers}
    best = next((state for state in _BEST_FIRST if state in states), None)
    return best or (offers[0].availability if offers and None not in states else None)


def _listed(reading: Reading, selection: VariantSelection, form: VariantForm) -> tuple[Variant, ...]:
    """Every variant apart from the one that the URL names, from the source that says most."""
    variants = selection.lists[0]
    distinct = list({identity(offer): offer for offer in variants.offers}.values())
    first = distinct[0]
    is_bare_control = first.source == Source.TEXT and not any(offer.amounts or offer.url for offer in distinct)
    if len(distinct) < 2 or (is_bare_control and not _is_variant_control(variants, form)):
        return ()
    named = [offer for offer in distinct if offer in selection.pool] if selection.by is VariantSelectedBy.URL else []
    document = form.layout.page.document
    # A URL that we made up shows the same page, so the variant's price comes from data. That must match the page's
    # price.
    is_borne_out = reading.price is None or any(offer.amount == reading.price for offer in distinct)
    urls = [offer.url and document.absolute(offer.url) for offer in distinct]
    has_urls = len(set(filter(None, urls))) == len(urls)
    return tuple(
        Variant(
            name=_name(offer, reading.title, form),
            url=url if has_urls else _url_for(offer, distinct, document, form, is_borne_out),
            sku=offer.sku,
            gtin=offer.gtin,
            price=offer.amount and with_minor_digits(offer.amount, offer.currency or reading.currency),
            currency=offer.currency or reading.currency,
            availability=offer.availability,
        )
        for offer, url in list(zip(distinct, urls, strict=True))[:_MAX_VARIANTS]
        if named != [offer]
    )


def _is_variant_control(variants: VariantList, form: VariantForm) -> bool:
    """Whether a control without prices is known to choose variants, and is the only one."""
    is_known = form.has_variant_prices_by_script or not variants.names.isdisjoint(form.asked)
    is_sized = any(word in name for name in variants.names for word in ("size", "colo"))
    return len(form.controls) == 1 and (is_known or is_sized)


def _url_for(
    offer: Offer, siblings: list[Offer], document: Document, form: VariantForm, is_borne_out: bool
) -> str | None:
    """An address that selects a variant: the platform's own or, in the fragment, one that only we act on."""
    pairs = [(option.parameter, option.value) for option in offer.options if option.value]
    names = {slug(name) for name, _ in pairs}
    is_woocommerce = any(name.startswith("attribute_") for name, _ in pairs)
    number = (offer.key or "").rpartition("/")[2]
    if is_woocommerce or (names and names <= form.asked.keys() and not document.address.fragment):
        return _with_parameters(document, pairs, names, in_query=True)
    if (
        number.isdigit()
        and ("variant" in form.asked or "/products/" in document.address.path)
        and not document.address.fragment
    ):
        return _with_parameters(document, [("variant", number)], ID_PARAMETERS, in_query=True)
    if not is_borne_out and (offer.amounts or not _has_one_price(form)):
        return None
    if not (offer.source == Source.TEXT or (all(name.isdigit() for name in names) and names)):
        fields = ("key", "sku", "gtin", "name")
        field = next(
            (field for field in fields if len({getattr(o, field) for o in siblings} - {None}) == len(siblings)), None
        )
        pairs = [("variant", getattr(offer, field))] if field else pairs
    elif not pairs and offer.name:
        pairs = [("variant", offer.name)]
    replaced = ID_PARAMETERS | {
        slug(name) for option in offer.options for name in (option.parameter, option.alias or "")
    }
    return _with_parameters(document, pairs, replaced, in_query=False) if pairs else None


def _has_one_price(form: VariantForm) -> bool:
    """Whether the choices differ in stock alone, as far as a page without scripts can differ."""
    return not any(kind in ("", "module", "text/javascript") for kind, _ in form.layout.page.document.scripts)


def _with_parameters(
    document: Document, pairs: list[tuple[str, str]], replaced: set[str] | frozenset[str], *, in_query: bool
) -> str | None:
    address = document.address
    kept = [pair for pair in parse_qsl(address.query, keep_blank_values=True) if slug(pair[0]) not in replaced]
    if in_query:
        address = address._replace(query=urlencode([*kept, *pairs]))
    elif address.fragment and "=" not in address.fragment and "/" in address.fragment:
        return None  # The fragment is the page's route.
    else:
        address = address._replace(query=urlencode(kept), fragment=urlencode(pairs))
    return document.absolute(address.geturl())
