"""Transitions in a CSV file, whether a world's table or a run's steps."""

import csv
import io
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from rltui.errors import RltuiError
from rltui.worlds.checks import LayoutError, as_name, one_line
from rltui.worlds.io.rows import GROUPED, number_in
from rltui.worlds.table import COLUMNS, RowTuple, TableRow, TableWorld, plain_name, table_world, with_endings

DELIMITERS = ",;\t|"
COLUMN_NAMES = ",".join(TableRow._fields[:5])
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


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]

    @property
    def columns(self) -> list[str | None]:
        """What each cell names, if anything."""
        spellings = (_NOISE.sub("", re.sub("[’′]", "'", cell.lower())) for cell in self.cells)
        return list(map(_NAMES.get, spellings))


def find_header(text: str) -> Header | None:
    """The row that names the columns, which may come after a title."""
    for line, row in enumerate(islice(io.StringIO(text[:100_000]), 50), 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([row], delimiter=delimiter, skipinitialspace=True))
            header = Header(line, delimiter, cells)
            named = set(header.columns)
            # A row of a map can hold s and a too.
            if named >= {"state", "action"} and ("next_state" in named or "state" in row.lower()):
                return header
    return None


def missing_columns(text: str) -> list[str]:
    """What the first line lacks, if it is most of a header."""
    named = set(Header(1, "", re.split(f"[{DELIMITERS}]", text[:1000].partition("\n")[0])).columns)
    known = named & set(TableRow._fields)
    return [column for column in TableRow._fields[:3] if column not in known] if len(known) > 2 else []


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
                if len(row) < 4 or "".join(row[width:]).strip():
                    cure = f"quote names that hold {delimiter!r}" if len(row) > width else "fill in the rest"
                    raise LayoutError(f"this row has {len(row)} cells for {width} columns; {cure}")
                row = (row + [""] * width)[:width]
            if row != names:
                row.append("")
                yield row

    def amount(self, column: str, cell: str) -> str:
        """With a decimal point. Among decimal commas 1.234 could be thousands, and 1,234 always could."""
        if "," not in cell and not self._decimal_commas:
            return cell
        if GROUPED.fullmatch(cell := cell.strip()):
            raise LayoutError(
                f"{column} {cell} could be thousands or a decimal; write it like 1234 or 1.2340"
            )
        return cell.replace(",", ".")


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


def read_transition(*row: object) -> TableRow:
    names = map(as_name, row[:3], TableRow._fields)
    return TableRow(*names, *map(_number, COLUMNS, row[3:]))  # type: ignore[arg-type]


def _number(column: str, given: object) -> float:
    try:
        number: float = COLUMNS[column].parse(given)
    except RltuiError as error:
        raise LayoutError(str(error)) from None
    return number


def read_csv(text: str, **options: Any) -> tuple[TableWorld, tuple[str, ...]]:
    """The world, and the columns that were left out."""
    return _read(text, partial(table_world, **options), repeats=False)


def read_log(text: str, name: str) -> tuple[TableWorld, tuple[str, ...], int]:
    """The same from a row for each step taken, with the number of steps. Outcomes pay their mean reward."""
    taken: Counter[tuple[str, str]] = Counter()

    def count(rows: Iterable[RowTuple]) -> TableWorld:
        rewards = defaultdict(list)
        for state, action, successor, _, reward, _ in rows:
            rewards[state, action, successor].append(reward)
        for outcome, paid in rewards.items():
            taken[outcome[:2]] += len(paid)
        counted = (
            (*key, len(paid) / taken[key[:2]], math.fsum(paid) / len(paid), 0.0)
            for key, paid in rewards.items()
        )
        return table_world(counted, name=name)

    return *_read(text, count, repeats=True), taken.total()


def _read(
    text: str, make: Callable[[Iterable[RowTuple]], TableWorld], repeats: bool
) -> tuple[TableWorld, tuple[str, ...]]:
    header = find_header(text) or _implied_header(text)
    columns, body = _positions(header), Body(text, header)
    if repeats:  # Counting decides these.
        columns = {name: at for name, at in columns.items() if name not in ("probability", "reward_sd")}
    try:
        rows: Iterable[RowTuple] = _transitions(body, columns, repeats)
        if "terminated" in columns:
            rows, body = list(rows), Body(text, header)
            rows = with_endings(rows, (read_flag(cells[columns["terminated"]]) for cells in body))
        world = make(rows)
    except csv.Error as error:
        raise LayoutError(str(error), line=body.line) from None
    except LayoutError as error:
        if len(error.key) > 1:  # Found once all rows were read, so go back to the one at fault.
            body = Body(text, header)
            next(islice(body, int(error.key[1]), None))
        error.line = body.line
        raise
    unused = (cell for position, cell in enumerate(header.cells) if position not in columns.values())
    return world, tuple(filter(None, map(one_line, unused)))


def _implied_header(text: str) -> Header:
    first = text.lstrip()[:10_000].partition("\n")[0]
    delimiter = max(DELIMITERS, key=first.count)
    count = len(next(csv.reader([first], delimiter=delimiter, skipinitialspace=True)))
    return Header(
        0,
        delimiter,
        [name for name in TableRow._fields if count > 4 or name != "probability"][: max(count, 4)],
    )


def _positions(header: Header) -> dict[str, int]:
    columns: dict[str, int] = {}
    for position, column in enumerate(header.columns):
        if column == "done" and "terminated" not in header.columns:
            column = "terminated"
        if column in columns:
            raise LayoutError(f"two columns are named {column}; keep one", line=header.line)
        if column and column in (*TableRow._fields, "terminated"):
            columns[column] = position
    for column in ("next_state", "reward"):
        if column not in columns:
            message = f"no column is named {column}; use {COLUMN_NAMES}"
            raise LayoutError(message, line=header.line)
    return columns


def _transitions(body: Body, columns: dict[str, int], repeats: bool) -> Iterator[RowTuple]:
    # A cache for each column, as a key of one string is the quickest to look up.
    state_in, action_in, successor_in, chance_in, reward_in, noise_in = (
        lru_cache(2**18)(partial(_cell, body, column)) for column in TableRow._fields
    )
    certain, seen = "probability" not in columns, set()
    pick = itemgetter(*(columns.get(column, -1) for column in TableRow._fields))
    for state, action, successor, probability, reward, noise in map(pick, body):
        state, action = state_in(state), action_in(action)
        if certain and not repeats:
            if (state, action) in seen:
                raise LayoutError(
                    f"state {state!r}, action {action!r} has several rows; add a probability column"
                )
            seen.add((state, action))
        chance = 1.0 if certain else chance_in(probability)
        yield state, action, successor_in(successor), chance, reward_in(reward), noise_in(noise)


def _cell(body: Body, column: str, cell: str) -> Any:
    if column not in COLUMNS:
        return plain_name(as_name(from_text(cell), column))
    if column == "probability":
        return _number(column, cell.replace(",", ".").replace("%", "/100"))
    return 0.0 if column == "reward_sd" and not cell.strip() else _number(column, body.amount(column, cell))
