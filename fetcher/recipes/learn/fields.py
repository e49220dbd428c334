"""Guesses where the inputs hold the price and the stock. Names only order the guesses; experiments decide."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from pricewire.core.money import minor_digits
from pricewire.core.reading import Reading
from pricewire.fetcher.recipes.inputs import body_start
from pricewire.fetcher.recipes.learn.spans import InputSpan
from pricewire.fetcher.recipes.notation import spellings
from pricewire.fetcher.recipes.template import NUMBER, Slot, SlotKind

_MONEY_NEARBY = re.compile(r"pri[cxs]|prei|prec|amount|cost|[$€£¥₹円元]|kr\b|zł".encode(), re.I)
_KEY_BEFORE = re.compile(rb'"[^"]{1,60}"\s?:\s?"?$')
_FIELD = re.compile(rb'"([^"\\]{1,60})"\s?:\s?(?:(true|false|\d{1,6})(?=[,}\s])|"(?:[^"]{0,30}/)?(\w{6,14})")')
_STOCK_KEY = re.compile(r"stock|avail|sold|inventor|quantit|qty|hand|buy|sal(?:e|)able", re.I)
_OPPOSITES = [
    ("true", "false"),
    ("in_stock", "out_of_stock"),
    ("IN_STOCK", "OUT_OF_STOCK"),
    ("InStock", "OutOfStock"),
    ("instock", "outofstock"),
]
_OPPOSITE = dict(_OPPOSITES) | {other: one for one, other in _OPPOSITES}
_MIN_COUNT = 5


def price_range(reading: Reading) -> tuple[Decimal, Decimal] | None:
    """The two prices to try: about half, and 1.6 times or just under the list price. Their last digits are odd."""
    if not reading.price:
        return None
    unit = Decimal(1).scaleb(-minor_digits(reading.currency))
    low = (reading.price / 2 / unit // 10 * 10 + 3) * unit
    high = (reading.price * Decimal("1.6") / unit // 10 * 10 + 7) * unit
    if reading.list_price:
        high = min(high, reading.list_price - unit)
    return (low.quantize(unit), high.quantize(unit)) if low < reading.price <= high else None


def price_spans(contents: Sequence[bytes], steps: Iterable[int], reading: Reading) -> list[InputSpan]:
    """Every place that has the price, in any notation. They count as one field, and must change together."""
    if reading.price is None or (bounds := price_range(reading)) is None:
        return []
    clear, doubtful = list[InputSpan](), list[InputSpan]()
    for text, notation in spellings(reading.price).items():
        pattern = re.compile(rb"%s(?!\d|[.,]\d%s)" % (re.escape(text), b"|[A-Za-z%-]" * text.isdigit()))
        for step in steps:
            content = contents[step]
            for place in pattern.finditer(content, body_start(content)):
                start, end = place.span()
                if re.search(rb"[\w/#-]$|\d[.,]$", content[start - 2 : start]):
                    continue
                span = InputSpan(
                    step, start, end, Slot(kind=SlotKind.PRICE, notation=notation), *map(notation.write, bounds)
                )
                # A whole number such as 20 or 2000 is in most pages by chance.
                is_clear = not text.isdigit() or _MONEY_NEARBY.search(content[max(0, start - 30) : end + 5])
                (clear if is_clear else doubtful).append(span)
    return clear or [span for span in doubtful if span.step]


def other_prices(contents: Sequence[bytes], own: Sequence[InputSpan]) -> Iterator[InputSpan]:
    """The figures that a reply has under the same key as the price: those of other products or variants."""
    keys = {(span.step, found[0]) for span in own if (found := _key_before(contents, span)) and span.step}
    for step, key in keys:
        for place in re.finditer(re.escape(key) + b"(%s)(?![.,]?\\d)" % NUMBER.pattern, contents[step]):
            if (high := int(100 * float(place[1]))) > 100:
                yield InputSpan(step, *place.span(1), Slot(kind=SlotKind.NUMBER, low=1, high=high), b"1", b"%d" % high)


def _key_before(contents: Sequence[bytes], span: InputSpan) -> re.Match[bytes] | None:
    return _KEY_BEFORE.search(contents[span.step][max(0, span.start - 70) : span.start])


def stock_spans(contents: Sequence[bytes], steps: Iterable[int]) -> dict[str, list[InputSpan]]:
    """The flags, counts and stock words of the replies by key, the likeliest key first. The second experiment flips."""
    by_key: dict[str, list[InputSpan]] = defaultdict(list)
    for step in steps:
        for field in _FIELD.finditer(contents[step]):
            group = 2 if field[2] else 3
            key, value = field[1].decode(errors="replace"), field[group].decode()
            is_count = value.isdigit() and _STOCK_KEY.search(key)
            if opposite := ("0" if int(value) else "7") if is_count else _OPPOSITE.get(value):
                most = 10 * int(value) if is_count and int(value) >= _MIN_COUNT else 0
                slot = Slot(kind=SlotKind.STOCK, states=(value, opposite), high=most)
                low = b"1" if most else field[group]
                by_key[key].append(InputSpan(step, *field.span(group), slot, low, opposite.encode()))
    return dict(sorted(by_key.items(), key=lambda entry: not _STOCK_KEY.search(entry[0])))
