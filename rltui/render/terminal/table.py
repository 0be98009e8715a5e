"""A `Table` as styled lines."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.segment import Segment

from rltui.render.terminal.lines import Line, Lines, fitted, printable
from rltui.render.terminal.palette import Palette
from rltui.views.table import Column, Entry, Table


def draw_table(table: Table, palette: Palette, width: int | None = None) -> Lines:
    """The headings, the rows, and any caption. Given a `width`, the last column is cut to fit."""
    heading = [Entry(column.heading, column.role) for column in table.columns]
    lines = [draw_row(row, table.columns, palette) for row in (heading, *table.rows)]
    if width is not None:
        for line in lines:
            room = width - Segment.get_line_length(line[:-1])
            line[-1] = Segment(fitted(line[-1].text, room).rstrip(), line[-1].style)
    if table.caption:
        lines.append([Segment(printable(table.caption))])
    return lines


def draw_row(row: Sequence[Entry], columns: Sequence[Column], palette: Palette) -> Line:
    return [
        Segment(
            _aligned(text, column), palette.styles[role] if isinstance(role, str) else palette.colour(role)
        )
        for (text, role), column in zip(row, columns, strict=False)
    ]


def _aligned(text: str, column: Column) -> str:
    text = printable(text)
    if column.right:
        if cell_len(text) >= column.width:  # A gap keeps it from its neighbour.
            text = fitted(text, column.width - 1)
        return " " * (column.width - cell_len(text)) + text
    return fitted(text, column.width) if column.width else text
