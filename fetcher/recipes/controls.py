"""What a static page's lists, radio buttons and swatches have chosen. Its script may show that variant's price."""

from selectolax.lexbor import LexborNode

from pricewire.extract.parse.markup import parse_html

_MOST_CONTROLS = 100
_CONTROLS = (
    "select, input[checked], [aria-pressed=true], [aria-checked=true], [data-value][aria-selected=true], "
    "[data-value]:is(.active, .selected, .is-active, .is-selected)"
)


def chosen_values(page: str) -> dict[str, str]:
    """By each control's name, with its digits left out since they often are the product's number."""
    if not any(sign in page for sign in ("<select", "checked", "aria-pressed", "data-value")):
        return {}
    chosen: dict[str, str] = {}
    controls = {node.mem_id: node for node in parse_html(page.encode("utf-8", "replace")).css(_CONTROLS)}
    for control in list(controls.values())[:_MOST_CONTROLS]:
        name = "".join(filter(str.isalpha, control.attrs.get("name") or control.attrs.get("id") or ""))
        while name in chosen:
            name += "'"
        chosen[name] = _value(control)
    return chosen


def _value(control: LexborNode) -> str:
    if control.tag == "select":
        control = control.css_first("option[selected]") or control.css_first("option") or control
    return control.attrs.get("value") or control.attrs.get("data-value") or " ".join(control.text().split())
