"""Rows from a list of URLs, or from a table with any common separator."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice

from pricewire.core.textfile import trim
from pricewire.transfer.amounts import is_amount
from pricewire.transfer.cells import CutUrl, Row, hyperlink, is_url, unguard_formula
from pricewire.transfer.columns import role_of
from pricewire.transfer.shared_links import url_in_share_text

_SEPARATORS = "\t;|,"
_MAX_LINES_IN_A_ROW = 100
_MAX_COLUMNS = 16_384
_SEP_LINE = re.compile(r'\s*"?sep=(.)"?[,;\t ]*(?=\n)', re.IGNORECASE)
_RULE = re.compile(r"```\w*\s*|[-=|+: ]{3,}\n?")  # around tables pasted from Markdown or a terminal
_BARE_FORMULA = re.compile(r'(?<![^,;|\t])=HYPERLINK\("[^"]+"(?:[,;] ?"[^"]*")?\)')
_LISTED_URL = re.compile(r"""(?:[-*•]\s+|\d+[.)]\s+)?(?:<(\S+)>|"(\S+)"|'(\S+)'|\[[^\]]*\]\((\S+)\)|(\S+))""")
# What follows a separator in "https://shop.test/kettle,id7.html", and never in "https://shop.test/kettle,19.99".
_REST_OF_URL = re.compile(r"(?!https?://)(?=\S*(?:[/?=&%#]|\.(?:html?|php|aspx?)$))\S+", re.IGNORECASE)
_PLAINLY_A_CELL = re.compile(r"|.*[\s$€£].*|\d+[.,]\d\d?|https?://.*", re.DOTALL)


def split_rows(text: str) -> Iterator[Row]:
    if declared := _SEP_LINE.match(text):
        return _table_rows(io.StringIO("\n" * declared[0].count("\n") + text[declared.end() :]), declared[1])
    head = list(islice(io.StringIO(text[:500_000]), 500))
    separator = max(_SEPARATORS, key=lambda candidate: _fit(head, candidate))
    lines = (match[0] for match in re.finditer(r".*\n|.+", text))
    return _table_rows(lines, separator) if _fit(head, separator) > (0, 0) else _list_rows(lines)


def _fit(head: list[str], separator: str) -> tuple[int, int]:
    """The evidence for a separator: the headings that it reveals, then the rows of one width with a URL in them."""
    rows = [row.cells for row in _table_rows(head, separator) if any(row.cells)]
    first = next((index for index, cells in enumerate(rows) if any(map(is_url, cells))), len(rows))
    linked = [cells for cells in rows[first:] if any(map(is_url, cells))]
    split = [cells for cells in linked if len(cells) > 1]
    fitting = max(Counter(map(len, split)).values(), default=0)
    headings = max((sum(role_of(cell) is not None for cell in cells) for cells in rows[:first] if cells[1:]), default=0)
    if headings or separator == "\t":
        return headings + (headings > 0), fitting
    if first and len(rows[first - 1]) == 1 and role_of(rows[first - 1][0]) == "url":
        return 0, 0
    # With no header, the separator may just be a character in the URLs.
    split = [cells for cells in split if not is_url(cells[0]) or not re.search(r"\s", cells[0])]
    plain = any(not is_url(cells[0]) or any(map(_PLAINLY_A_CELL.fullmatch, cells[1:])) for cells in split)
    in_url = any("?" in cells[0] or _REST_OF_URL.fullmatch(cells[1]) for cells in split)
    headed = bool(first and split) and len(rows[first - 1]) == len(split[0])
    regular = len(split) == len(linked) == fitting and (fitting > 1 or headed) and not in_url
    return 0, fitting if plain or regular else 0


def _table_rows(source: Iterable[str], separator: str) -> Iterator[Row]:
    lines = iter(source)
    ahead: deque[str] = deque()
    number = 1
    while True:
        ahead.extend(islice(lines, _MAX_LINES_IN_A_ROW - len(ahead)))
        if not ahead:
            return
        row, used = _next_row(number, ahead, separator)
        yield row
        for _ in range(used):
            ahead.popleft()
        number += used


def _next_row(number: int, lines: deque[str], separator: str) -> tuple[Row, int]:
    """The row that starts at the first line, and the lines it takes. A stray quote spoils only its own line."""
    line = lines[0]
    if _RULE.fullmatch(line) or _is_comment(line, separator):
        return Row(number, []), 1
    if '"' not in line:
        return Row(number, [_clean(cell) for cell in line.split(separator, _MAX_COLUMNS)]), 1
    if "=HYPERLINK(" in line:  # typed by hand, a formula lacks the quotes that keep its separator inside the cell
        line = lines[0] = _BARE_FORMULA.sub(lambda formula: '"' + formula[0].replace('"', '""') + '"', line)
    for strict in (True, False) if line.count('"') % 2 == 0 else (True,):
        reader = csv.reader(lines if strict else [line], delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            return Row(number, [_clean(cell) for cell in next(reader)]), reader.line_num
        except csv.Error:
            continue
    return Row(number, [], "a quotation mark is never closed, or a cell is far too long"), 1


def _is_comment(line: str, separator: str) -> bool:
    """A `#` may also head a column of row numbers, or begin a name such as "#1 kettle"."""
    if not line.lstrip().startswith("#"):
        return False
    first, *others = (cell.strip(' "\n') for cell in line.split(separator, _MAX_COLUMNS))
    is_header = any(map(role_of, others))
    return not is_header and not (re.match(r"#\d", first) and any(map(is_url, others)))


def _clean(cell: str) -> str:
    cell = trim(cell)
    if cell.startswith("="):
        literal = re.fullmatch(r'="([^"]*)"', cell)  # how leading zeros are kept from a spreadsheet
        return literal[1] if literal else hyperlink(cell, lambda _: "") or cell
    return unguard_formula(cell)


def _list_rows(lines: Iterable[str]) -> Iterator[Row]:
    for number, raw in enumerate(lines, 1):
        line = trim(raw)
        if not line.startswith("#") and not _RULE.fullmatch(line):
            cells = _list_cells(line.partition(" #")[0].strip())
            yield Row(number, [cell if isinstance(cell, CutUrl) else _clean(cell) for cell in cells])


def _list_cells(line: str) -> list[str]:
    """A URL alone, perhaps with a bullet or brackets; or cells parted by spaces."""
    if alone := _LISTED_URL.fullmatch(line):
        return [alone[alone.lastindex or 0]]
    if line.startswith(('"', "=")):
        return next(_table_rows([line], "\t")).cells
    if "  " in line:
        return re.split(" {2,}", line, maxsplit=_MAX_COLUMNS)
    parts = [part for part in re.split(r"(?i)(?:^| )(https?://\S+)", line, maxsplit=_MAX_COLUMNS) if part]
    if len(parts) == 2 and is_url(parts[0]) and _REST_OF_URL.fullmatch(line.rsplit(maxsplit=1)[1]):
        return [line]
    if sum(map(is_url, parts)) == 1 and not is_url(parts[-1]) and not is_amount(parts[-1].strip()):
        return _url_and_words(line, parts)
    words = line.split(maxsplit=20)
    return words if all(map(role_of, words)) else parts


def _url_and_words(line: str, parts: list[str]) -> list[str]:
    """The cells of a line with words after its URL: share text, the rest of that URL, or a name."""
    if len(parts) > 2 or url_in_share_text(line):
        return [line]
    url, words = parts[0], parts[1].strip()
    ending = re.split("[/=]", url)[-1]
    if not (ending.isalpha() and (ending[0].isupper() or not words[0].isupper())):
        return [CutUrl(url), words]
    whole, _, last = line.rpartition(" ")
    return [whole, last] if is_amount(last) and not last.isdigit() else [line]
