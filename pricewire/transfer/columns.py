"""Which column holds what: URLs by their content, the rest by their headings."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache

from pricewire.transfer.amounts import is_amount, is_blank
from pricewire.transfer.cells import LinkCell, Row, is_url, url_in
from pricewire.transfer.rows import quoted

_OWN = "(own|our|my|internal|eigene[rs]?|unsere?|meine?|notre|mon)"
_PRICE = "(price|preis|prix|precio|prezzo|prijs|preco|cena)"
_SKU = "(sku|(item|article|product|part)(no|nr|number|code|id)|artikel(nr|nummer)|artnr|reference|ref)"
# Headings are compared in lower case, without accents, spaces or punctuation.
_HEADINGS = {
    "url": "(product|offer|page|item)?(urls?|links?)|address|href|lien|enlace|adresse",
    "target_price": f"(target|alert|max|maximum|desired|wish|goal|limit|ziel|wunsch|doel){_PRICE}?"
    "|(alert|notify|price)?below|threshold|budget"
    f"|{_PRICE}(target|limit|alert|threshold|cible|objetivo|obiettivo|alvo|docelowa)",
    "own_sku": f"{_OWN}({_SKU}|id|code)",
    "own_price": f"{_OWN}{_PRICE}|{_PRICE}propio",
    "name": "(product|item|produkt|artikel)?name|product|item|produkt|artikel|bezeichnung|nom|produit|nombre|nome|naam",
    "tags": "tags?|labels?|groups?|category|categories|kategorie|categorie|etiquettes?|etiquetas?|schlagworte",
    "currency": "currency(code)?|wahrung|waehrung|devise|moneda|valuta",
    "own_currency": f"{_OWN}currency",
    "brand": "brand(name)?|manufacturer|maker?|vendor|marke|hersteller|marque|marca|merk",
    "gtin": "(gtin|ean|upc|isbn)(8|1[234])?(code)?|barcode",
    "mpn": "mpn|(manufacturer|mfr|mfg)(part)?(no|nr|number|code)|hersteller(artikel)?(nr|nummer)",
    "cost": f"{_OWN}?(unit)?cost(price|peritem|ofgoods(sold)?)?|cogs|"
    f"(purchase|buy(ing)?|einkaufs|ek){_PRICE}|ek|cout|coste?o?",
    "map": f"map{_PRICE}?|min(imum)?(advertised)?{_PRICE}|{_PRICE}?floor{_PRICE}?|mindestpreis",
    # These are the user's own in a watch list, but the shop's in an export.
    "price": _PRICE,
    "sku": _SKU,
    "title": "(product)?title|titel|titre|titulo",
    "export": "checkedat|pricedat|at",
}
_OF_AN_ITEM = ("brand", "gtin", "mpn", "cost", "map")
_NOT_OFFERS = re.compile(r"image|img|photo|picture|thumb|bild|logo|hook|notif|note|comment|evidence", re.IGNORECASE)
_NOT_AN_OFFER = re.compile(r"https?://[^/?]*/?|.*\.(jpe?g|png|gif|webp|avif|svg)(\?.*)?", re.IGNORECASE)
_LIKE_DATA = re.compile(r"\w\.[a-z]{2}|:/|^\W?\d[\d.,]*$")
_CURRENCY_IN_HEADING = re.compile(
    r"[(\[](?:in )?([^()\[\]]*)[)\]]|(?:\bin )?([€£$¥])|(?:\bin |[ _])((?i:eur|usd|gbp|chf)|[A-Z]{3})$"
)


@dataclass
class ColumnLayout:
    """`header` is empty if there is none, and `body` is the rows below it."""

    header: list[str]
    body: list[Row]
    urls: list[int] = field(default_factory=list)
    roles: dict[str, int] = field(default_factory=dict)
    is_export: bool = False
    notes: list[str] = field(default_factory=list)

    def label(self, column: int) -> str:
        return f"column {quoted(self.header[column]) if any(self.header[column : column + 1]) else column + 1}"

    def sign_in_heading(self, role: str) -> str:
        """The "EUR" of "Target price (EUR)", or whatever else stands there."""
        match = _CURRENCY_IN_HEADING.search(self.header[self.roles[role]]) if self.header else None
        return match[match.lastindex or 0] if match else ""


@lru_cache(maxsize=1024)
def role_of(heading: str) -> str | None:
    if len(heading) > 60:
        return None
    for text in (heading, _CURRENCY_IN_HEADING.sub("", heading)):
        key = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))
        if role := next((role for role, pattern in _HEADINGS.items() if re.fullmatch(pattern, key)), None):
            return role
    return None


def names_own_skus(rows: list[Row]) -> bool:
    """Whether one of the first rows is a header with a column of own SKUs."""
    return any(role_of(cell) in ("own_sku", "sku") for row in rows[:100] for cell in row.cells)


def find_layout(rows: list[Row]) -> ColumnLayout:
    layout = _find_header(rows)
    layout.urls = _url_columns(layout)
    if layout.header:
        _name_columns(layout)
    else:
        _guess_columns(layout)
    read = {*layout.urls, *layout.roles.values()}
    filled = {column for row in layout.body for column, cell in enumerate(row.cells) if cell}
    if (unread := sorted(filled - read)) and not layout.is_export:
        advice = "" if layout.header else "; add a header row to have them read"
        layout.notes.append(f"not read: {', '.join(map(layout.label, unread[:20]))}{advice}")
    return layout


def _find_header(rows: list[Row]) -> ColumnLayout:
    """The row above the first URL that has the most known headings. What stands above it is a title."""
    first = next((index for index, row in enumerate(rows) if any(map(is_url, row.cells))), len(rows))
    # A title may hold a URL too, so a row with a heading for URLs counts a little further down.
    scores = {
        index: sum(role_of(cell) is not None for cell in row.cells)
        for index, row in enumerate(rows[: min(first + 3, 100)])
        if index < first or _is_late_header(rows[: index + 1])
    }
    best = max(scores, key=lambda index: (scores[index], index), default=None)
    if best is None or not scores[best]:
        return _without_known_headings(rows, first)
    header = rows[best].cells
    best = next(index for index in scores if rows[index].cells == header)  # it may be repeated further down
    repeated = [cell.casefold() for cell in header]
    return ColumnLayout(
        header, [row for row in rows[best + 1 :] if [cell.casefold() for cell in row.cells] != repeated]
    )


def _is_late_header(rows: list[Row]) -> bool:
    """Whether the last row is a header although a URL stands above it."""
    *above, cells = (row.cells for row in rows)
    if len(cells) < 2 or "url" not in map(role_of, cells) or any(map(is_url, cells)):
        return False
    return not any(is_url(titles[0]) or "url" in map(role_of, titles) for titles in above if titles)


def _without_known_headings(rows: list[Row], first_url: int) -> ColumnLayout:
    """Mere words above the first URL are a title or a header. Anything more may be a mistyped row, to be reported."""
    above = rows[:first_url]
    if not above or any(row.fault or any(map(_LIKE_DATA.search, row.cells)) for row in above):
        return ColumnLayout([], rows)
    header = above[-1].cells if sum(map(bool, above[-1].cells)) > 1 else []
    note = f"what stands above line {above[-1].line + 1} was taken for a title or header"
    return ColumnLayout(header, rows[first_url:], notes=[note])


def _url_columns(layout: ColumnLayout) -> list[int]:
    """Several columns may hold offers, one for each competitor; those of images and home pages do not."""
    found = [(column, cell) for row in layout.body for column, cell in enumerate(row.cells) if is_url(cell)]
    counts = Counter(column for column, _ in found)
    offers = {column for column, cell in found if not _NOT_AN_OFFER.fullmatch(url_in(cell))}
    written = {column for column, cell in found if not isinstance(cell, LinkCell)}
    headings = dict(enumerate(layout.header))
    named = [column for column, heading in headings.items() if role_of(heading) == "url"]
    if chosen := [column for column in named if column in counts]:
        return chosen
    others = [
        column
        for column in sorted(offers)
        if not _NOT_OFFERS.search(headings.get(column, ""))
        and not (role_of(headings.get(column, "")) and written - {column})
    ]
    if others or {"own_sku", "sku"} & set(map(role_of, layout.header)):
        return others or named
    return [column for column, _ in counts.most_common(1)] or named


def _name_columns(layout: ColumnLayout) -> None:
    roles = layout.roles
    for column, heading in enumerate(layout.header):
        role = role_of(heading)
        if role and role != "url" and (column not in layout.urls or role in ("name", "title")):
            roles.setdefault(role, column)
    layout.is_export = roles.pop("export", None) is not None
    price, sku, title = (roles.pop(role, None) for role in ("price", "sku", "title"))
    if layout.is_export or not (sku is not None or "own_sku" in roles):
        for name in _OF_AN_ITEM:
            roles.pop(name, None)
    if layout.is_export:
        return
    if title is not None:
        roles.setdefault("name", title)
    if sku is not None:
        roles.setdefault("own_sku", sku)
    role = "own_price" if "own_sku" in roles else "target_price"
    if price is not None and role not in roles:
        roles[role] = price
        layout.notes.append(f"{layout.label(price)} was read as the {role.replace('_', ' ')}")


def _guess_columns(layout: ColumnLayout) -> None:
    """With no header, a lone column of amounts is the target price, and a lone column of words the name."""
    columns: dict[int, list[str]] = {}
    for row in layout.body:
        if any(map(is_url, row.cells)):
            for column, cell in enumerate(row.cells):
                if column not in layout.urls and not is_blank(cell) and not is_url(cell):
                    columns.setdefault(column, []).append(cell)
    numeric = [column for column, cells in columns.items() if 2 * sum(map(is_amount, cells)) >= len(cells)]
    amounts = [column for column in numeric if not _are_ids(columns[column], leading=column == 0)]
    for role, found in (("target_price", amounts), ("name", list(columns.keys() - numeric))):
        if len(found) == 1:
            layout.roles[role] = found[0]
            layout.notes.append(f"with no header, column {found[0] + 1} was read as the {role.replace('_', ' ')}")


def _are_ids(cells: list[str], *, leading: bool) -> bool:
    return all(cell.isdigit() and (leading or len(cell) > 6 or cell[0] == "0") for cell in cells)
