"""Cutting the text of a map into rows of cells, whatever stands between them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from rltui.worlds.checks import LayoutError

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", " ": "spaces"}
_NUMBER = re.compile(r"[-+−]?(\d{1,12}([.,]\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?")
GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")  # Thousands, or three decimals?
FILLER = ' \t,;"'
Lines = list[tuple[int, str]]


class Rows(NamedTuple):
    lines: Lines
    cells: list[Sequence[str]]
    separator: str = ""

    def place(self, symbols: Collection[str]) -> tuple[str, int, int]:
        """The first of `symbols` on the map, with its line and column in the text."""
        row = next(row for row, cells in enumerate(self.cells) if any(s in symbols for s in cells))
        line, text = self.lines[row]
        offset = 0
        if not self.separator:
            offset = len(text) - len(self.cells[row])
        for symbol in self.cells[row]:
            found = text.find(symbol, offset)  # Floor that was left blank is not found.
            if symbol in symbols:
                return symbol, line, found + 1
            offset = offset if found < 0 else found + len(symbol)
        raise AssertionError(symbols)

    def check_width(self) -> None:
        widths = Counter(map(len, self.cells))
        width = widths.most_common(1)[0][0]
        for (line, _), cells in zip(self.lines, self.cells, strict=True):
            if len(cells) != width:
                message = f"this row has {len(cells)} cells and others have {width}; make them all as long"
                raise LayoutError(message, line=line)


def number_in(cell: str) -> float | None:
    if not _NUMBER.fullmatch(cell) or ("," in cell and GROUPED.fullmatch(cell)):
        return None
    return float(cell.replace("−", "-").replace(",", "."))


def trimmed(lines: Lines) -> Lines:
    """Without the blank lines around them, which a spreadsheet fills with separators."""
    filled = [index for index, (_, text) in enumerate(lines) if text.strip(FILLER)]
    if not filled:
        raise LayoutError("there is no map; draw one in rows of . # S G", key=("map",))
    return lines[filled[0] : filled[-1] + 1]


def single_spaced(lines: Lines) -> Lines:
    """Python's csv module on Windows puts a blank line after every row. Any other may part two maps."""
    blank = [line for line, text in lines if not text.strip(FILLER)]
    if len(lines) > 3 and blank == [line for line, _ in lines[1::2]]:
        return lines[::2]
    if blank:
        raise LayoutError("a blank line inside the map; remove it", line=blank[0])
    return lines


def _unquoted(lines: Lines, declared: Collection[str]) -> Lines:
    """A spreadsheet may hold each whole row in one cell, and save it in quotes or with separators after."""
    rows = []
    for line, text in lines:
        match = re.fullmatch(r'"([^"]+)"[,;\t]*|([^",;\t]+)[,;\t]*', text)
        if match is None or (row := match[1] or match[2]) in declared or number_in(row) is not None:
            return lines
        rows.append((line, row))
    return rows


def split_rows(
    lines: Lines, separated: bool | None, is_floor: Callable[[str], bool], declared: Collection[str]
) -> Rows:
    lines = _unquoted(single_spaced(lines), declared)
    stripped = [text.strip() for _, text in lines]
    if separated is not False:
        for separator in "\t;,":
            if 2 * sum(separator in text for text in stripped) > len(lines):
                return _delimited(lines, separator)
        symbols = [text for text in stripped if number_in(text) is None]
        one_column = symbols and max(map(len, symbols)) == 1 and max(map(len, stripped)) > 1
        if separated or one_column:
            return Rows(lines, [text.split() for text in stripped], " ")

    indent = min(len(text) - len(text.lstrip()) for _, text in lines if text)
    packed = Rows(lines, [text[indent:] for _, text in lines])
    if not any(len(text.split(maxsplit=1)) > 1 for text in stripped):
        floored = any(symbol != " " and is_floor(symbol) for symbol in set().union(*stripped))
        even = len(set(map(len, packed.cells))) == 1
        return packed if even and (is_floor(" ") or not floored) else Rows(lines, list(stripped))
    if separated is False:
        return packed
    return _spaced_or_packed(
        Rows(lines, [text.split() for text in stripped], " "), packed, is_floor, declared
    )


def _spaced_or_packed(
    spaced: Rows, packed: Rows, is_floor: Callable[[str], bool], declared: Collection[str]
) -> Rows:
    """Whether the spaces within rows separate the cells, or are cells themselves."""
    words = Counter(word for cells in spaced.cells for word in cells)
    odd = sum(
        n for word, n in words.items() if len(word) > 1 and word not in declared and number_in(word) is None
    )
    if any(is_floor(word) or number_in(word) is not None for word in words) and 2 * odd < words.total():
        return spaced
    if odd or len(set(map(len, spaced.cells))) > 1:
        return packed
    if len(set(map(len, packed.cells))) > 1:
        return spaced
    raise LayoutError(
        "the spaces could be floor or could separate the cells;"
        " write . for floor, or choose --format map or --format separated",
        line=packed.lines[0][0],
    )


def _delimited(lines: Lines, separator: str) -> Rows:
    cells = [
        split_fields(text.lstrip() if separator == "\t" else text, separator, line) for line, text in lines
    ]
    for row in cells:
        while row and not row[-1]:
            row.pop()
    # A spreadsheet keeps the empty columns to the left of the map.
    margin = (
        min(next(index for index, cell in enumerate(row) if cell) for row in cells if row)
        if any(cells)
        else 0
    )
    return Rows(lines, [row[margin:] for row in cells], separator)


def split_fields(text: str, separator: str, line: int) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
    except csv.Error as error:
        raise LayoutError(f"cannot split the line into cells: {error}", line=line) from None
