"""Starting values: rows of `state,action,value`, a row a state and a column an action, or `.npy`."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.errors import RltuiError, prefixed
from rltui.files import read_text
from rltui.formats.delimited import TITLE_LINES, Body, Header, delimiter_of, find_header, from_text
from rltui.formats.rows import number_in, split_fields
from rltui.settings.setting import Setting
from rltui.worlds.names import clean_name
from rltui.worlds.world import World

_VALUE = Setting("value", 0.0, "")
_NUMERIC = re.compile(r"(?i)\d|^\s*[-+]?(nan|inf)\s*$")
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "max", "min", "v", "value"}


class InitialValue(NamedTuple):
    line: int
    state: str
    action: str | None  # None for a state's value.
    value: float


@dataclass(frozen=True)
class InitialTable:
    """A file's values: by name in `entries`, or by position in `array`."""

    path: Path
    entries: Sequence[InitialValue] = ()
    array: Floats | None = None

    def over(self, table: Floats, world: World) -> Floats:
        """A copy of `table` with the file's values in it. A table of one column is V."""
        table = table.copy()
        if self.array is not None:
            self._place_array(self.array, table, world)
        given: dict[tuple[int, int], float] = {}
        terminal = world.terminal()
        for entry in self.entries:
            with prefixed(f"{self.path}, line {entry.line}"):
                if (at := _position(entry, table, world, terminal)) is None:
                    continue
                if given.setdefault(at, entry.value) != entry.value:
                    raise RltuiError(f"this value was already given as {given[at]:g}; keep one")
            table[at] = entry.value
        return table

    def _place_array(self, array: Floats, table: Floats, world: World) -> None:
        count, width = table.shape
        shape = world.states.map_shape
        if shape is None:
            states = _by_number([world.state_name(state) for state in range(count)])
            rows = len(states)
        else:
            rows = count - 1  # The last state is "ended".
            if array.shape in (shape, (*shape, width)) and array.size == rows * width:
                array = array.reshape(-1, width)
            states = list(range(rows if len(array) == rows else count))
        # The columns of a world from Gymnasium are in its environment's order.
        widest = int(world.env().n_actions.argmax())
        actions = np.argsort([world.actions.env_action(widest, action) for action in range(width)])
        if (array.shape if array.ndim > 1 else (len(array), 1)) != (len(states), width):
            columns = "a column for each action" if width > 1 else "one column, as this algorithm learns V"
            raise RltuiError(
                f"{self.path}: a table of {'x'.join(map(str, array.shape))} does not fit {world.name}; "
                f"it needs {rows:,} rows, one for each state, and {columns}"
            )
        table[np.ix_(np.asarray(states), np.asarray(actions))] = array.reshape(len(states), width)


def _by_number(names: Sequence[str]) -> list[int]:
    """The positions of the names 0, 1, 2 and so on, as Gymnasium has them. Other names keep their order."""
    numbered = {int(name): position for position, name in enumerate(names) if name.isdecimal()}
    if len(numbered) >= max(len(names) - 1, 1) and sorted(numbered) == list(range(len(numbered))):
        return [numbered[number] for number in range(len(numbered))]
    return list(range(len(names)))


def _position(entry: InitialValue, table: Floats, world: World, terminal: Bools) -> tuple[int, int] | None:
    """None for a terminal state's value, and for one in a row or a column of totals."""
    try:
        state = world.find_state(entry.state)
    except RltuiError:
        if is_summary(entry.state):
            return None
        raise
    if not (offered := world.action_names(state)) or terminal[state]:
        return None
    if entry.action is None:
        if table.shape[1] > 1:
            raise RltuiError("this algorithm learns Q, so each value needs an action; use state,action,value")
        return state, 0
    if is_summary(entry.action) and name_key(entry.action) not in map(name_key, offered):
        return None
    if table.shape[1] < len(offered):
        raise RltuiError("this algorithm learns V, which has no actions; use the columns state,value")
    return state, find_action(entry.action, offered, entry.state)


def name_key(name: str) -> str:
    """What is the same for the ways in which one name gets typed: in capitals, or with a full stop."""
    return unicodedata.normalize("NFKC", clean_name(name)).casefold().rstrip(".")


def is_summary(name: str) -> bool:
    """Whether a spreadsheet might call a row or a column of totals so. A state may have the name too."""
    return name.strip(" :").casefold() in _SUMMARIES


def find_action(name: str, offered: Sequence[str], state: str) -> int:
    if name in offered:
        return offered.index(name)
    if name_key(name) in (keys := list(map(name_key, offered))):
        return keys.index(name_key(name))
    raise RltuiError(f"{state} offers {', '.join(offered) or 'no action'}, not {name!r:.40}")


def read_initial_table(path: Path) -> InitialTable:
    if path.suffix.lower() == ".npy":
        return InitialTable(path, array=_read_npy(path))
    text = read_text(path)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;"')]
    if not lines:
        raise RltuiError(f"{path}: there are no values; begin with state,action,value")
    body = None
    try:
        header, names_states = _find_header(text, lines[:TITLE_LINES])
        body = Body(text, header)
        if not header.line and not names_states:
            rows = [[_value(body, cell) for cell in row[:-1]] for row in body]
            return InitialTable(path, array=np.array(rows))
        entries = list(_entries(body, header))
    except (RltuiError, csv.Error) as error:
        raise RltuiError(f"{path}{f', line {body.line}' if body else ''}: {error}") from None
    if not entries:
        raise RltuiError(f"{path}: there are no values below the header; add some")
    return InitialTable(path, entries)


def _read_npy(path: Path) -> Floats:
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")  # It checks the size first, and never unpickles.
    except OSError as error:
        raise RltuiError(f"{path}: {error.strerror}") from None
    except (ValueError, EOFError):
        raise RltuiError(f"{path}: not an array of numbers as numpy.save writes it") from None
    if mapped.dtype.kind not in "iuf" or not mapped.ndim or not (abs(mapped) <= _VALUE.high).all():
        raise RltuiError(f"{path}: every entry must be {_VALUE.allowed}")
    return np.array(mapped, float)


def _find_header(text: str, lines: list[tuple[int, str]]) -> tuple[Header, bool]:
    """The header, whose line is 0 if there is none, and whether a column names the states."""
    if header := find_header(text, lambda row: "state" in row.columns and len(row.cells) > 1):
        return header, True
    delimiter = delimiter_of(lines[-1][1].strip(), "\t;|, ") or ","
    width = len(split_fields(lines[-1][1], delimiter, lines[-1][0]))
    rows = ((number, split_fields(line, delimiter, number)) for number, line in lines)
    number, cells = next((number, cells) for number, cells in rows if len(cells) == width)
    numbers = [number_in(cell) is not None for cell in cells]
    if all(numbers):
        return Header(0, delimiter, [""] * width), False
    if numbers[-1] and cells[0] and not any(numbers[1:-1]) and width in (2, 3):
        return Header(0, delimiter, ["state", "action", "value"] if width == 3 else ["state", "value"]), True
    if cells[0]:
        raise RltuiError(
            "no column is named state; begin with state,action,value, or with state and the actions"
        )
    return Header(number, delimiter, ["state", *cells[1:]]), True  # As pandas writes a table.


def _entries(body: Body, header: Header) -> Iterator[InitialValue]:
    named = header.columns
    state = named.index("state")
    if "action" in named and "value" not in named and "action" in map(str.lower, header.cells):
        raise RltuiError("no column is named value; use state,action,value")
    if "value" in named and ("action" in named or sum(map(bool, header.cells)) == 2):
        for row in body:
            action = from_text(row[named.index("action")]) if "action" in named else None
            yield InitialValue(
                body.line, from_text(row[state]), action, _value(body, row[named.index("value")])
            )
        return
    is_text: dict[int, bool] = {}  # By its first cell. A column of remarks is left out.
    for row in body:
        for position, (action, cell) in enumerate(zip(header.cells, row, strict=False)):
            if position == state or not action or not cell.strip():
                continue
            if not is_text.setdefault(position, not _NUMERIC.search(cell)):
                yield InitialValue(body.line, from_text(row[state]), from_text(action), _value(body, cell))
            elif number_in(cell) is not None:
                raise RltuiError(
                    f"the column {action!r:.40} has text above this number; make them all numbers"
                )


def _value(body: Body, cell: str) -> float:
    value: float = _VALUE.parse(body.amount("value", cell))
    return value
