"""Applies a program to an offer's inputs. Nothing here has an effect or reads the clock."""

from decimal import Decimal

from pricewire.core.clock import SKEW
from pricewire.core.money import with_minor_digits
from pricewire.core.reading import Availability, Reading
from pricewire.fetcher.recipes.program import ProgramStep, ReplayProgram, Values, endpoint_of
from pricewire.fetcher.recipes.template import Slot, SlotKind
from pricewire.fetcher.recipes.times import CLOCKS_DIFFER, moments_of


class RecipeMiss(Exception):
    """The program cannot answer, so the page must be rendered. The message says why, for an operator."""


class InputChanged(RecipeMiss):
    def __init__(self, program: ReplayProgram, step: ProgramStep) -> None:
        page = program.steps[0]
        super().__init__(f"{'the page' if step is page else endpoint_of(step.url, page.url)} has changed")


def require_current(program: ReplayProgram, now: float) -> None:
    if now >= program.expires_at:
        raise RecipeMiss("a date in the page's inputs has passed, or a week since its last render")
    if now < program.rendered_at - SKEW:
        raise RecipeMiss("the clock was set back")


def run(program: ReplayProgram, values: Values, now: float) -> Reading:
    """The rendered reading, with the price and the stock that the proved slots hold now."""
    require_current(program, now)
    prices, flips = set[Decimal | None](), set[bool]()
    for step, held in zip(program.steps, values, strict=True):
        for index, slot in enumerate(step.template.slots):
            if slot.notation:
                prices.add(program.reading.price if held is None else slot.notation.read(held[index]))
            elif slot.kind is SlotKind.STOCK and slot.states:
                flips.add(held is not None and held[index].decode() == slot.states[1])
            elif slot.kind is SlotKind.TIME and held and not _keeps_its_tense(slot, held[index], program, now):
                raise RecipeMiss("a time in the page's inputs has stopped moving with the clock")
    if len(prices) > 1 or len(flips) > 1:
        raise RecipeMiss("fields that agreed on the price or the stock no longer do")
    price = next(iter(prices), program.reading.price)
    if price != program.reading.price and not _is_proved(price, program):
        raise RecipeMiss("the new price is outside the range that was proved")
    return with_fields(program.reading, price, program.other_stock if True in flips else program.reading.availability)


def _keeps_its_tense(slot: Slot, value: bytes, program: ReplayProgram, now: float) -> bool:
    """Whether a time in the inputs is on the same side of the present, past or future, as it was at the render."""
    moment = min(moment for moment in moments_of(value) if moment >= slot.low)
    return (moment > now + CLOCKS_DIFFER) == (slot.low > program.rendered_at + CLOCKS_DIFFER)


def _is_proved(price: Decimal | None, program: ReplayProgram) -> bool:
    if price is None or program.price_range is None:
        return False
    low, high = program.price_range
    return low <= price <= high and price == round(price, -int(low.as_tuple().exponent))


def with_fields(reading: Reading, price: Decimal | None, stock: Availability | None) -> Reading:
    """The reading at another price and stock. Variants that had its price have the new one."""
    if price is None or price == reading.price:
        return reading if stock == reading.availability else reading.model_copy(update={"availability": stock})
    price = with_minor_digits(price, reading.currency)
    variants = tuple(v.model_copy(update={"price": price}) if v.price == reading.price else v for v in reading.variants)
    return reading.model_copy(update={"price": price, "availability": stock, "variants": variants})
