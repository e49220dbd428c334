"""What a program has proved, in words for an operator. No token or cookie is among them."""

from collections import Counter

from pricewire.core.messages.recipes import RecipeSummary
from pricewire.fetcher.recipes.program import ProgramStep, ReplayProgram, endpoint_of
from pricewire.fetcher.recipes.template import SlotKind

_NOISE = {
    SlotKind.TOKEN: "token",
    SlotKind.NUMBER: "number",
    SlotKind.TIME: "time",
    SlotKind.LIST: "list of other products",
}


def described(summary: RecipeSummary, program: ReplayProgram) -> RecipeSummary:
    page = program.steps[0]

    def name(step: ProgramStep) -> str:
        return "the page" if step is page else f"{step.method} {endpoint_of(step.url, page.url)}"

    def places(kind: SlotKind) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name(step) for step in program.steps if step.has(kind)))

    proved = ["the same inputs give the same reading"]
    for kind in (SlotKind.PRICE, SlotKind.STOCK):
        found = places(kind)
        proved.append(f"the {kind} follows {' and '.join(found)}" if found else f"a change of {kind} needs a render")
    noise = Counter(_NOISE[slot.kind] for step in program.steps for slot in step.template.slots if slot.kind in _NOISE)
    if noise:
        proved.append("these vary with no effect: " + ", ".join(f"{what} ({count})" for what, count in noise.items()))
    if not program.needs_page:
        proved.append("the replies decide everything")
    requests = tuple(dict.fromkeys(name(step) for step in program.steps[1:] if not step.is_asset))
    changes = {
        "rung": program.via,
        "proven": True,
        "requests": requests,
        "price": places(SlotKind.PRICE),
        "reason": None,
    }
    return summary.model_copy(update=changes | {"proved": tuple(proved)})
