"""From a static page and the replies to a recipe's calls, to a reading."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from pricewire.core.reading import Reading, Status, Via
from pricewire.fetcher.recipes.doubt import Doubt
from pricewire.fetcher.recipes.facts import Facts, Source
from pricewire.fetcher.recipes.judge import Verdict
from pricewire.fetcher.recipes.model import ABOUT, PAGE, Recipe
from pricewire.fetcher.recipes.views import View, view_of

_IDENTIFIERS = ("gtin", "sku")
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def whole_view(recipe: Recipe, replies: Sequence[Any], static: Reading | None, facts: Facts) -> View:
    """Raises `Doubt` if a reply is not about the product that was asked for."""
    view = page_view(recipe, static, facts)
    for call, reply in zip(recipe.calls, replies, strict=True):
        view |= view_of(reply, call.root, call.picks, facts)
    for path, fact in recipe.echoes:
        if (asked := facts.value(Source(fact))) is not None and str(view.get(path)) != asked:
            raise Doubt(f"the reply is about another product, by its {path}")
    return view


def page_view(recipe: Recipe, static: Reading | None, facts: Facts) -> View:
    view: View = {}
    if static and "price" in recipe.page_fields:
        view[f"{PAGE}.price"] = None if static.price is None else float(static.price)
        view[f"{PAGE}.currency"] = static.currency
        view[f"{PAGE}.price evidence"] = static.evidence
    if static and "availability" in recipe.page_fields:
        view[f"{PAGE}.availability"] = static.availability and static.availability.value
    # A choice in the URL that no call passes on may still be one that a script acts on.
    for fact, value in facts.of_url.items():
        if "?" in fact and fact not in recipe.facts:
            view[f"url.{fact.partition('?')[2]} choice"] = f"{zlib.crc32(value.encode()):x}".translate(_AS_LETTERS)
    return view


def about_page(reading: Reading) -> dict[str, str]:
    return {field: str(value) for field in ABOUT if (value := getattr(reading, field)) is not None}


def about_product(recipe: Recipe, view: View, static: Reading | None, remembered: Mapping[str, str]) -> dict[str, str]:
    """Title, identifiers and so on, each from where renders have shown it to be."""
    on_page = about_page(static) if static else {}
    about = dict(remembered)
    for field in ABOUT:
        places = recipe.about.get(field, (PAGE,))
        found = [on_page.get(field) if place == PAGE else view.get(place) for place in places]
        values = [str(value).strip() for value in found if value]
        known = [remembered[field]] if static is None and field in remembered else []
        if not _name_one_product(field, [*values, *known]):
            raise Doubt(f"the reply is about another product, by its {field}")
        if values and not known:
            about[field] = values[0]
    return about


def _name_one_product(field: str, values: list[str]) -> bool:
    if field == "title":  # A page may put the brand or the variant beside the name.
        titles = [" ".join(value.split()) for value in values]
        return all(title in max(titles, key=len) for title in titles)
    return field not in _IDENTIFIERS or len(set(values)) <= 1


def reading_of(recipe: Recipe, verdict: Verdict, static: Reading | None, about: Mapping[str, str]) -> Reading:
    via = Via.REPLAY if recipe.calls else Via.HTTP
    if static and static.price == verdict.price and "price" in recipe.page_fields:
        return static.model_copy(update={"availability": verdict.availability, "via": via})
    path, scale = verdict.place
    return Reading.model_validate(
        {
            "status": Status.OK,
            "price": verdict.price,
            "currency": verdict.currency,
            "availability": verdict.availability,
            "list_price": verdict.list_price,
            "evidence": f"reply:${path.lstrip('$0123456789')}" + (f" / {scale}" if scale > 1 else ""),
            "via": via,
            **about,
        }
    )
