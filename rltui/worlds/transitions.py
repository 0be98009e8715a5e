"""Reading rows of transitions, from TOML or from a spreadsheet's CSV."""

import csv
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from operator import itemgetter
from typing import Any

from rltui.errors import RltuiError
from rltui.settings.setting import Setting, by_name
from rltui.worlds.checks import LayoutError, as_name, one_line
from rltui.worlds.columns import DELIMITERS, Body, Header, find_header, from_text, read_flag
from rltui.worlds.table import Row, TableWorld, Transition, plain_name, table_world, with_endings

_NUMBERS = by_name(
    Setting("probability", 1.0, "", 0, 1 + 1e-9),
    Setting("reward", 0.0, ""),
    Setting("reward_sd", 0.0, "", low=0),
)


def read_transition(*row: object) -> Transition:
    names = map(as_name, row[:3], Transition._fields)
    return Transition(*names, *map(_number, _NUMBERS, row[3:]))  # type: ignore[arg-type]


def _number(column: str, given: object) -> float:
    try:
        number: float = _NUMBERS[column].parse(given)
    except RltuiError as error:
        raise LayoutError(str(error)) from None
    return number


def read_csv(text: str, name: str) -> tuple[TableWorld, tuple[str, ...]]:
    """The world, and the columns that were left out."""
    header = find_header(text) or _implied_header(text)
    columns, body = _positions(header), Body(text, header)
    try:
        rows: Iterable[Row] = _transitions(body, columns)
        if "terminated" in columns:
            rows, body = list(rows), Body(text, header)
            rows = with_endings(rows, (read_flag(cells[columns["terminated"]]) for cells in body))
        world = table_world(rows, name=name)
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
        [name for name in Transition._fields if count > 4 or name != "probability"][: max(count, 4)],
    )


def _positions(header: Header) -> dict[str, int]:
    columns: dict[str, int] = {}
    for position, column in enumerate(header.columns):
        if column == "done" and "terminated" not in header.columns:
            column = "terminated"
        if column in columns:
            raise LayoutError(f"two columns are named {column}; keep one", line=header.line)
        if column and column in (*Transition._fields, "terminated"):
            columns[column] = position
    for column in ("next_state", "reward"):
        if column not in columns:
            message = f"no column is named {column}; use state,action,next_state,probability,reward"
            raise LayoutError(message, line=header.line)
    return columns


def _transitions(body: Body, columns: dict[str, int]) -> Iterator[Row]:
    # A cache for each column, as a key of one string is the quickest to look up.
    state_in, action_in, successor_in, chance_in, reward_in, noise_in = (
        lru_cache(2**18)(partial(_cell, body, column)) for column in Transition._fields
    )
    certain, seen = "probability" not in columns, set()
    pick = itemgetter(*(columns.get(column, -1) for column in Transition._fields))
    for state, action, successor, probability, reward, noise in map(pick, body):
        state, action = state_in(state), action_in(action)
        if certain:
            if (state, action) in seen:
                raise LayoutError(
                    f"state {state!r}, action {action!r} has several rows; add a probability column"
                )
            seen.add((state, action))
        chance = 1.0 if certain else chance_in(probability)
        yield state, action, successor_in(successor), chance, reward_in(reward), noise_in(noise)


def _cell(body: Body, column: str, cell: str) -> Any:
    if column not in _NUMBERS:
        return plain_name(as_name(from_text(cell), column))
    if column == "probability":
        return _number(column, cell.replace(",", ".").replace("%", "/100"))
    return 0.0 if column == "reward_sd" and not cell.strip() else _number(column, body.amount(column, cell))
