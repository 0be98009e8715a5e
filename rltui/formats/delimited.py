"""Tables as spreadsheets and scripts save them: the header, the rows below it, and their cells."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from rltui.formats.rows import GROUPED, number_in
from rltui.worlds.checks import LayoutError

DELIMITERS = ",;\t|"
_SPELLINGS = {
    "state": "state s from fromstate currentstate",
    "action": "action a",
    "next_state": "nextstate s' s2 sp sprime snext nexts next to tostate state'",
    "probability": "probability p prob",
    "reward": "reward r",
    "reward_sd": "rewardsd sd noise rewardnoise",
    "terminated": "terminated terminal",
    "truncated": "truncated",
    "done": "done",
    "next_action": "nextaction a' aprime anext nexta action'",
    "value": "value q v qvalue",
}
_NAMES = {spelling: column for column, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_NOISE = re.compile(r"^#|[\s_-]|\([^(]*\)\s*$")  # Textbooks write P(s'|s,a).
_FLAGS = dict.fromkeys(("1", "1.0", "true", "yes"), True)
_FLAGS |= dict.fromkeys(("0", "0.0", "false", "no", ""), False)
_FORMULA_SIGNS = ("=", "+", "-", "@", "'")
TITLE_LINES = 50  # The most that may come before a header.


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]

    @property
    def columns(self) -> list[str | None]:
        """What each cell names, if anything."""
        spellings = (_NOISE.sub("", re.sub("[’′]", "'", cell.lower())) for cell in self.cells)
        return list(map(_NAMES.get, spellings))


def find_header(text: str, is_header: Callable[[Header], bool]) -> Header | None:
    """The first row that `is_header` accepts, with any of the delimiters. It may come after a title."""
    for line, row in enumerate(islice(io.StringIO(text[:100_000]), TITLE_LINES), 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([row], delimiter=delimiter, skipinitialspace=True))
            header = Header(line, delimiter, [cell.strip() for cell in cells])
            if is_header(header):
                return header
    return None


def delimiter_of(row: str, candidates: str = "\t;|,") -> str:
    """The first of the candidates that a row holds, or "". A comma comes late, as it may be in a number."""
    return next((sign for sign in candidates if sign in row), "")


class Body:
    """The rows below a header. Each has a cell for every column, and then an empty one."""

    def __init__(self, text: str, header: Header) -> None:
        self._header = header
        lines = islice(io.StringIO(text), header.line, None)
        self._rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
        # Spreadsheets separate cells with semicolons where the decimal sign is a comma.
        self._decimal_commas = header.delimiter == ";" or (
            header.delimiter != "," and re.search(r"(?m)\d,\d+\s*(?:[;\t|%]|$)", text)
        )

    @property
    def line(self) -> int:
        """That of the latest row."""
        return self._header.line + self._rows.line_num

    def __iter__(self) -> Iterator[list[str]]:
        _, delimiter, names = self._header
        width = len(names)
        for row in self._rows:
            if len(row) != width or not row[0].strip():
                if not "".join(row).strip().strip(" -:") or (len(row) < 4 and row[0].startswith("#")):
                    continue
                if row[0].startswith("```"):  # The end of a block copied from Markdown.
                    continue
                if len(row) < 4 or "".join(row[width:]).strip():
                    cure = f"quote names that hold {delimiter!r}" if len(row) > width else "fill in the rest"
                    raise LayoutError(f"this row has {len(row)} cells for {width} columns; {cure}")
                row = (row + [""] * width)[:width]
            if not self._repeats_header(row):
                row.append("")
                yield row

    def _repeats_header(self, row: list[str]) -> bool:
        names = self._header.cells
        return row[0].strip() == names[0] and [cell.strip() for cell in row] == names

    def amount(self, column: str, cell: str) -> str:
        """With a decimal point. Among decimal commas 1.234 could be thousands, and 1,234 always could."""
        if "," not in cell and not self._decimal_commas:
            return cell
        if GROUPED.fullmatch(cell := cell.strip()):
            raise LayoutError(
                f"{column} {cell} could be thousands or a decimal; write it like 1234 or 1.2340"
            )
        return cell if "." in cell else cell.replace(",", ".")


def read_flag(cell: str) -> bool:
    """Whether a cell says that the episode ends."""
    if (text := cell.strip().lower()) not in _FLAGS:
        raise LayoutError(f"whether an episode ends is true or false, or 1 or 0; not {text!r:.40}")
    return _FLAGS[text]


def as_text(name: str) -> str:
    """A spreadsheet would run a name such as `=A1`, but not after an apostrophe."""
    return f"'{name}" if name.startswith(_FORMULA_SIGNS) and number_in(name) is None else name


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and cell[1:2] in _FORMULA_SIGNS else cell
