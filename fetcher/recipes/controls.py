"""What a static page's lists and radio buttons have chosen. Its script may show that variant's price."""

from selectolax.lexbor import LexborNode

from pricewire.extract.markup import parse_html

_MOST_CONTROLS = 100


def chosen_values(page: str) -> dict[str, str]:
    """By each control's name, with its digits left out since they often are the product's number."""
    if "<select" not in page and "checked" not in page:
        return {}
    chosen: dict[str, str] = {}
    for control in parse_html(page.encode("utf-8", "replace")).css("select, input[checked]")[:_MOST_CONTROLS]:
        name = "".join(filter(str.isalpha, control.attrs.get("name") or control.attrs.get("id") or ""))
        while name in chosen:
            name += "'"
        chosen[name] = _value(control)
    return chosen


def _value(control: LexborNode) -> str:
    if control.tag == "input":
        return control.attrs.get("value") or ""
    option = control.css_first("option[selected]") or control.css_first("option")
    return "" if option is None else option.attrs.get("value") or " ".join(option.text().split())
