"""The parts of a workbook (ECMA-376) other than its sheets: the styles, and the lists of what is in it."""

from collections.abc import Sequence
from enum import IntEnum

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPES = "application/vnd.openxmlformats-officedocument.spreadsheetml"
NAMESPACE = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'


class Style(IntEnum):
    """Places in the styles' `cellXfs`."""

    PLAIN = 0
    HEADER = 1
    TIME = 2
    AMOUNT = 3
    STAYS_TEXT = 4  # also when the cell is edited


_STYLES = f"""<styleSheet {NAMESPACE}>
<numFmts count="2">
<numFmt numFmtId="164" formatCode="yyyy-mm-dd hh:mm:ss"/><numFmt numFmtId="165" formatCode="#,##0.00####"/>
</numFmts>
<fonts count="2">
<font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font>
</fonts>
<fills count="3">
<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>
<fill><patternFill patternType="solid"><fgColor rgb="FFE8EBF5"/></patternFill></fill>
</fills>
<borders count="2">
<border><left/><right/><top/><bottom/><diagonal/></border>
<border><left/><right/><top/><bottom style="thin"/><diagonal/></border>
</borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="5">
<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>
<xf numFmtId="0" fontId="1" fillId="2" borderId="1" xfId="0" applyFont="1" applyFill="1" applyBorder="1"/>
<xf numFmtId="164" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="165" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0" quotePrefix="1"/>
</cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>"""


def sheet_path(number: int) -> str:
    return f"xl/worksheets/sheet{number}.xml"


def other_parts(filtered: Sequence[str]) -> dict[str, str]:
    """By path. `filtered` has each sheet's range, as in `$A$1:$C$9`."""
    numbers = range(1, len(filtered) + 1)
    inner = {sheet_path(number): "worksheet" for number in numbers} | {"xl/styles.xml": "styles"}
    types = "".join(
        f'<Override PartName="/{path}" ContentType="{_TYPES}.{kind}+xml"/>'
        for path, kind in (inner | {"xl/workbook.xml": "sheet.main"}).items()
    )
    sheets = "".join(f'<sheet name="Sheet{number}" sheetId="{number}" r:id="rId{number}"/>' for number in numbers)
    filters = "".join(
        f'<definedName name="_xlnm._FilterDatabase" localSheetId="{at}" hidden="1">Sheet{at + 1}!{cells}</definedName>'
        for at, cells in enumerate(filtered)
    )
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>',
        "_rels/.rels": _relationships({"xl/workbook.xml": "officeDocument"}),
        "xl/_rels/workbook.xml.rels": _relationships({path.removeprefix("xl/"): kind for path, kind in inner.items()}),
        "xl/workbook.xml": f'<workbook {NAMESPACE} xmlns:r="{_RELATIONS}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{sheets}</sheets><definedNames>{filters}</definedNames></workbook>",
        "xl/styles.xml": _STYLES,
    }
    return {path: DECLARATION + xml for path, xml in parts.items()}


def _relationships(kinds: dict[str, str]) -> str:
    each = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for number, (target, kind) in enumerate(kinds.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{each}</Relationships>'
