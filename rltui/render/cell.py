"""One cell of a grid, drawn with as much as its size has room for."""

from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from rltui.formatting import short
from rltui.render.lines import BARS, Lines
from rltui.render.palette import Palette
from rltui.worlds.grid.dynamics import ARROWS, STEPS

# Tied moves in one character, by the bits of up, down, left and right.
_TIES = " ↑↓↕←┘┐┤→└┌├↔┴┬┼"
_BOLD, _DIM, _REVERSE = Style(bold=True), Style(dim=True), Style(reverse=True)


class Entry(NamedTuple):
    """An action's number, with a background of its own if it is coloured by itself."""

    move: int
    value: float
    ground: Style | None


class Face(NamedTuple):
    ground: Style
    symbol: str = ""
    value: float | None = None
    decimals: int = 2
    note: str = ""  # Written where there is no value.
    moves: tuple[int, ...] = ()
    entries: tuple[Entry, ...] = ()
    corner: str = ""  # A mark at the top right: on the path, wrong, or a look-alike.
    strength: float = 0.0
    brackets: str = ""
    updated_move: int | None = None
    agent: bool = False
    selected: bool = False
    wall: bool = False


class _Canvas:
    def __init__(self, width: int, height: int, fill: str, style: Style) -> None:
        self.width = width
        self.rows = [[(fill, style)] * width for _ in range(height)]

    def put(self, row: int, column: int, text: str, style: Style | None = None) -> None:
        cells = self.rows[row]
        for at, glyph in enumerate(text[: self.width - column], column):
            cells[at] = glyph, cells[at][1] + style if style else cells[at][1]

    def centre(self, row: int, text: str, style: Style | None = None) -> None:
        self.put(row, max(self.width - len(text) + 1, 0) // 2, text, style)

    def lines(self) -> Lines:
        runs = (groupby(cells, key=lambda cell: cell[1]) for cells in self.rows)
        return [[Segment("".join([glyph for glyph, _ in run]), style) for style, run in row] for row in runs]


@lru_cache(maxsize=4096)
def draw_cell(face: Face, width: int, height: int, palette: Palette) -> Lines:
    # Gaps between cells, where there is room for them.
    side_gap, foot_gap = height >= 4 or width >= 13, height >= 4
    canvas = _Canvas(width - side_gap, height - foot_gap, "█" if face.wall else " ", face.ground)
    if face.entries and face.entries[0].ground is not None:
        _draw_actions(canvas, face, palette)
    elif len(canvas.rows) > 1:
        _draw_tall(canvas, face, palette)
    else:
        _draw_flat(canvas, face, palette)
    if face.selected:
        _draw_cursor(canvas, face, palette)
    lines = canvas.lines()
    if foot_gap:
        edge = face.ground if face.wall and not face.selected else Style(color=canvas.rows[-1][0][1].bgcolor)
        lines.append([Segment(("▀" if edge.color or face.wall else " ") * canvas.width, edge)])
    return [[*line, Segment(" ")] for line in lines] if side_gap else lines


def arrows(moves: tuple[int, ...], room: int) -> str:
    """All of the tied moves."""
    if len(moves) <= room:
        return "".join(ARROWS[move] for move in sorted(moves, key=lambda move: STEPS[move][::-1]))
    return _TIES[sum(1 << move for move in moves)] if max(moves) < 4 else "*"


def _draw_tall(canvas: _Canvas, face: Face, palette: Palette) -> None:
    height, width = len(canvas.rows), canvas.width
    middle = (height - 1) // 2
    if 0 < len(face.entries) <= 4:
        _draw_compass(canvas, face, palette)
        return
    named = face.symbol and not face.moves and face.value is None
    canvas.centre(middle, _narrow(face.symbol) if named else arrows(face.moves, max(width - 4, 1)), _BOLD)
    canvas.centre(middle + 1, _number(face, width))
    if face.symbol and not named:
        canvas.put(0, 0, _narrow(face.symbol), _BOLD)
    _draw_corner(canvas, face, palette, width - 1 - (width > 7))
    if face.agent:
        beside = bool(face.symbol) and not named and width > 6
        canvas.put(
            0, int(beside or width > 7), " @ " if width > 10 or height > 2 else "@", palette.tiles["agent"]
        )


def _draw_compass(canvas: _Canvas, face: Face, palette: Palette) -> None:
    """Each action's number on its own side, with the best ones' arrows inside them."""
    height, width = len(canvas.rows), canvas.width
    middle, centre, margin = (height - 1) // 2, width // 2, int(width > 16)
    room = min((width - 3) // 2, 6)
    if face.brackets:  # Named as in the explanation, as there is no one number to enclose.
        canvas.put(height - 1, width - 2, "s" if face.brackets == "[]" else "s′", _BOLD)
    for move, value, ground in face.entries:
        down, right = STEPS[move]
        text = short(value, room, face.decimals)
        text = text.center(room, " ") if ground is not None else text
        column = {-1: margin, 0: (width - len(text) + 1) // 2, 1: width - len(text) - margin}[right]
        weight = _BOLD if move in face.moves else _DIM if ground is None else None
        weight = _REVERSE + _BOLD if move == face.updated_move else weight
        canvas.put({-1: 0, 0: middle, 1: height - 1}[down], column, text, (ground or Style()) + weight)
        if move in face.moves and height >= 5:
            canvas.put(middle + down, centre + right, ARROWS[move], _BOLD)
    if height < 5:
        canvas.centre(middle, arrows(face.moves, 2), _BOLD)
    _draw_corner(canvas, face, palette, width - 1)
    if face.agent:
        canvas.put(0, 0, " @ ", palette.tiles["agent"])
    if face.symbol:
        canvas.put(height - 1 if face.agent else 0, int(face.agent), _narrow(face.symbol), _BOLD)


def _draw_flat(canvas: _Canvas, face: Face, palette: Palette) -> None:
    width = canvas.width
    if width >= (6 if face.value is not None else 8) and (face.value is not None or face.note):
        ties = 4 if width >= 10 else 1
        canvas.put(0, 1, arrows(face.moves, ties).center(ties), _BOLD)
        room = min(width - 1 - ties - (6 < width < 10), 6)
        text = face.note[:room] if face.value is None else short(face.value, room, face.decimals)
        canvas.put(0, 1 + ties, text.rjust(room), Style(underline=True) if face.brackets == "[]" else None)
    elif face.moves:
        canvas.centre(0, arrows(face.moves, max(width - 2, 1)), _BOLD)
    _draw_corner(canvas, face, palette, column=0)
    if face.agent or (face.symbol and face.corner != "✗"):
        canvas.put(
            0,
            (width - 1) // 2 if face.value is None and width < 8 else 0,
            "@" if face.agent else _narrow(face.symbol),
            palette.tiles["agent"] if face.agent else _BOLD,
        )


def _draw_actions(canvas: _Canvas, face: Face, palette: Palette) -> None:
    """Each action on its own colour: round the cell if there is room, otherwise two to a row."""
    height, width = len(canvas.rows), canvas.width
    if height >= 3 and len(face.entries) <= 4:
        _draw_compass(canvas, face, palette)
        return
    for index, (move, value, ground) in enumerate(face.entries):
        down, right = STEPS[move]
        if height >= 3:
            room, row, label = width // 3, {-1: 0, 0: (height - 1) // 2, 1: height - 1}[down], ""
            column = (right + 1) * room
        else:
            room, row, label = width // 2, index // 2, ARROWS[move]
            column = index % 2 * room
        best = move in face.moves and len(face.moves) < len(face.entries)
        text = label + short(value, min(room - 1, 6), face.decimals).center(room - len(label))
        canvas.put(row, column, text, (ground or Style()) + Style(bold=best, underline=best))
    if face.agent:
        canvas.put(*(((height - 1) // 2, width // 3) if height >= 3 else (0, 0)), "@", palette.tiles["agent"])


def _draw_corner(canvas: _Canvas, face: Face, palette: Palette, column: int) -> None:
    if face.corner == "✗":
        canvas.put(0, column, "✗", palette.tiles["loss"] + _BOLD)
    elif face.strength > 0:
        bar = BARS[min(int(face.strength * len(BARS)), len(BARS) - 1)]
        bars = 2 if canvas.width > 11 and column else 1
        canvas.put(0, column + 1 - bars, bar * bars, palette.styles["hidden"])
    elif face.corner:
        canvas.put(0, column, face.corner, _BOLD)


def _draw_cursor(canvas: _Canvas, face: Face, palette: Palette) -> None:
    style = (
        Style(color="#121212", bgcolor=palette.styles["accent"].color)
        if palette.fine and palette.dark
        else _REVERSE
    )
    for cells in canvas.rows:
        cells[:] = [("▒" if face.wall else glyph, style) for glyph, _ in cells]


def _number(face: Face, width: int) -> str:
    if face.value is None:
        return face.note[:width]
    text = short(face.value, min(width - 1, 7), face.decimals)
    return face.brackets[0] + text + face.brackets[1] if face.brackets and len(text) + 2 <= width else text


def _narrow(symbol: str) -> str:
    """A symbol two cells wide would push the rest of its row out of line."""
    return symbol if cell_len(symbol) == 1 else "?"
