"""Reading rows of transitions, from TOML or from a spreadsheet's CSV."""

import csv
import io
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from rltui.errors import RltuiError
from rltui.settings.setting import Setting, by_name
from rltui.worlds.checks import LayoutError, as_name, one_line
from rltui.worlds.rows import GROUPED
from rltui.worlds.table import TableWorld, Transition, table_world

_NUMBERS = by_name(
    Setting("probability", 1.0, "", 0, 1 + 1e-9),
    Setting("reward", 0.0, ""),
    Setting("reward_sd", 0.0, "", low=0),
)
_SPELLINGS = {
    "state": "state s from fromstate currentstate",
    "action": "action a",
    "next_state": "nextstate s' s2 sprime snext nexts next to tostate state'",
    "probability": "probability p prob",
    "reward": "reward r",
    "reward_sd": "rewardsd sd noise rewardnoise",
    "ends": "done terminal terminated",
}
_COLUMNS = {spelling: column for column, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_DELIMITERS = ",;\t|"
FORMULA_SIGNS = ("=", "+", "-", "@", "'")


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]


def read_transition(*row: object) -> Transition:
    return Transition(*map(_value, Transition._fields, row))  # type: ignore[arg-type]


def _value(column: str, given: object) -> str | float:
    if column not in _NUMBERS:
        return as_name(given, column)
    try:
        number: float = _NUMBERS[column].parse(given)
    except RltuiError as error:
        raise LayoutError(str(error)) from None
    return number


def _column(cell: str) -> str | None:
    return _COLUMNS.get(re.sub(r"[\s_-]", "", re.sub("[’′]", "'", cell.lower())))


def find_header(text: str) -> Header | None:
    """The row that names the columns, which may come after a title."""
    for line, row in enumerate(islice(io.StringIO(text[:100_000]), 50), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([row], delimiter=delimiter, skipinitialspace=True))
            named = set(map(_column, cells))
            # A row of a map can hold s and a too.
            if named >= {"state", "action"} and ("next_state" in named or "state" in row.lower()):
                return Header(line, delimiter, cells)
    return None


def read_csv(text: str, name: str) -> tuple[TableWorld, tuple[str, ...]]:
    """The world, and the columns that were left out."""
    header = find_header(text) or _implied_header(text)
    columns = _positions(header)
    lines: list[int] = []
    try:
        world = table_world(_transitions(text, header, columns, lines), name=name)
    except LayoutError as error:
        error.line = error.line or (lines[int(error.key[1])] if len(error.key) > 1 else header.line)
        raise
    return world, tuple(one_line(cell) for cell in header.cells if cell.strip() and not _column(cell))


def _implied_header(text: str) -> Header:
    first = text.lstrip()[:10_000].partition("\n")[0]
    delimiter = max(_DELIMITERS, key=first.count)
    count = len(next(csv.reader([first], delimiter=delimiter, skipinitialspace=True)))
    return Header(
        0,
        delimiter,
        [name for name in Transition._fields if count > 4 or name != "probability"][: max(count, 4)],
    )


def _positions(header: Header) -> dict[str, int]:
    columns: dict[str, int] = {}
    for position, cell in enumerate(header.cells):
        column = _column(cell)
        if column == "ends":
            message = f"remove the column {cell!r:.30}: an episode ends in a state that has no rows"
            raise LayoutError(message, line=header.line)
        if column in columns:
            raise LayoutError(f"two columns are named {column}; keep one", line=header.line)
        if column:
            columns[column] = position
    for column in ("next_state", "reward"):
        if column not in columns:
            message = f"no column is named {column}; use state,action,next_state,probability,reward"
            raise LayoutError(message, line=header.line)
    return columns


def _transitions(
    text: str, header: Header, columns: dict[str, int], lines: list[int]
) -> Iterator[Transition]:
    """Notes in `lines` the line of each."""
    delimiter = header.delimiter
    rows = csv.reader(
        islice(io.StringIO(text), header.line, None), delimiter=delimiter, skipinitialspace=True
    )
    decimal_commas = delimiter != "," and re.search(r"\d,\d+\s*(?:[;\t|%]|$)", text, re.MULTILINE) is not None

    @lru_cache(2**16)
    def read(column: str, cell: str) -> str | float:
        cell = cell.strip()
        if column not in _NUMBERS:
            return _value(column, cell[1:] if cell.startswith("'") and cell[1:2] in FORMULA_SIGNS else cell)
        grouped = GROUPED.fullmatch(cell)
        if grouped and column != "probability" and (grouped[1] == "," or decimal_commas):
            raise LayoutError(
                f"{column} {cell} could be thousands or a decimal; write it like 1234 or 1.2340"
            )
        if column == "probability" and cell.endswith("%"):
            cell = cell.removesuffix("%") + "/100"
        return _value(column, cell.replace(",", ".") or ("0" if column == "reward_sd" else ""))

    width, seen = len(header.cells), set()
    order = [columns.get(column, width) for column in Transition._fields]
    try:
        for row in rows:
            if not "".join(row).strip() or row == header.cells or (len(row) < 4 and row[0].startswith("#")):
                continue
            if "".join(row[width:]).strip():
                raise LayoutError(
                    f"this row has {len(row)} cells for {width} columns; quote names that hold {delimiter!r}"
                )
            row += [""] * (width + 1 - len(row))
            cells = [row[position] for position in order]
            if "probability" not in columns:
                cells[3] = "1"
            transition = Transition(*map(read, Transition._fields, cells))  # type: ignore[arg-type]
            if "probability" not in columns:
                if transition[:2] in seen:
                    pair = f"state {transition.state!r}, action {transition.action!r}"
                    raise LayoutError(f"{pair} has several rows; add a probability column")
                seen.add(transition[:2])
            lines.append(header.line + rows.line_num)
            yield transition
    except (LayoutError, csv.Error) as error:
        raise LayoutError(str(error), line=header.line + rows.line_num) from None
