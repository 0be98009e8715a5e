"""One cell of a grid, drawn with as much as its size has room for."""

from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from rltui.formatting import short
from rltui.render.terminal.lines import BARS, Lines, merged
from rltui.render.terminal.palette import Palette, shaded
from rltui.render.terminal.state_map import large_arrows
from rltui.worlds.grid.dynamics import ARROWS, STEPS
from rltui.worlds.grid.thin_walls import BELOW

TAKEN = "▲▼◄►↖↗↙↘•"  # The action just taken, by move.
TIE = "*"  # Tied actions that there is no room to draw.
VALUE_WIDTHS = 7, 5  # The narrowest cells that show a value: of one line, and of more.
_BOLD = Style(bold=True)
_DIM = Style(dim=True)
_REVERSE = Style(reverse=True, bold=True)
_UNDERLINED = Style(underline=True, dim=False)


class ActionValue(NamedTuple):
    move: int
    value: float


class CellView(NamedTuple):
    """All that a cell shows. Equal ones are drawn once."""

    background: Style
    symbol: str = ""
    badge: Style | None = None  # For the symbol of a tile that pays or jumps, yet is coloured by its value.
    value: float | None = None
    decimals: int = 2
    note: str = ""  # Written where there is no value, if all of it fits.
    terminal: bool = False  # Its value of 0 is written where the other cells have theirs.
    moves: tuple[int, ...] = ()
    split: bool = False  # In this view each action has a colour of its own.
    all_tied: bool = False
    entries: tuple[ActionValue, ...] = ()
    corner: str = ""  # A mark at the top right: on the path, wrong, or a look-alike.
    strength: float = 0.0
    brackets: str = ""
    updated_move: int | None = None
    agent: bool = False
    selected: bool = False
    wall: bool = False
    edges: tuple[bool, ...] | None = None  # A thin wall below, and on the right; None if the map has none.
    odd: bool = False  # A dark square of the chequered pattern.


class _CellCanvas:
    """For a few characters, plain lists are quicker than `Canvas`. Styles add up as it is written on."""

    def __init__(self, width: int, height: int, fill: str, style: Style) -> None:
        self.width = width
        self.rows = [[(fill, style)] * width for _ in range(height)]

    def put(self, row: int, column: int, text: str, style: Style | None = None) -> None:
        cells = self.rows[row]
        beneath = None
        for at, glyph in enumerate(text[: self.width - column], column):
            if cells[at][1] is not beneath:  # Adding styles is slow, so it is done once for each run.
                beneath = cells[at][1]
                combined = beneath + style
            cells[at] = glyph, combined

    def centre(self, row: int, text: str, style: Style | None = None) -> None:
        self.put(row, max(self.width - len(text) + 1, 0) // 2, text, style)


@lru_cache(maxsize=4096)
def draw_cell(view: CellView, width: int, height: int, palette: Palette) -> Lines:
    """Large cells have gaps between them. Small ones have no room for that, and are chequered."""
    foot_gap = height >= 4
    side_gap = foot_gap or _needs_side_gap(view, width, height, palette)
    background = view.background if foot_gap else _chequered(view.background, view, palette)
    shows_actions = view.split and bool(view.entries)
    if view.agent and palette.coloured and not shows_actions:  # Or it would look like a wall.
        background = palette.tiles["agent"]

    canvas = _CellCanvas(width - side_gap, height - foot_gap, "█" if view.wall else " ", background)
    if shows_actions:
        _draw_actions(canvas, view, palette)
    elif len(canvas.rows) > 1:
        _draw_tall(canvas, view, palette)
    elif canvas.width > 1:
        _draw_flat(canvas, view, palette)
    else:
        _draw_single(canvas, view, palette)
    if view.selected:
        _select(canvas, view, palette)

    lines = _with_foot(canvas, view, background) if foot_gap else _underlined(canvas, view)
    if side_gap and view.split and not palette.coloured and view.edges is None:
        return [[*line, Segment("┊", _DIM)] for line in lines]  # Nothing else would part the cells.
    return _with_side(lines, view, background, foot_gap) if side_gap else lines


def _select(canvas: _CellCanvas, view: CellView, palette: Palette) -> None:
    """The cursor's colour replaces all others. What was filled still stands out."""
    cursor = palette.tiles["cursor"]
    filled = cursor + Style(reverse=palette.coloured)
    for cells in canvas.rows:
        for column, (glyph, style) in enumerate(cells):
            cells[column] = "▒" if view.wall else glyph, filled if style.reverse and view.split else cursor


def _needs_side_gap(view: CellView, width: int, height: int, palette: Palette) -> bool:
    has_few_colours = palette.coloured and not palette.fine
    is_wide = width >= 13 and (height != 3 or view.split)
    return view.edges is not None or (has_few_colours and width > 3) or is_wide


def _underlined(canvas: _CellCanvas, view: CellView) -> Lines:
    """Without a gap, a thin wall below the cell is a line under its last row."""
    if view.edges and view.edges[BELOW]:
        canvas.rows[-1] = [(glyph, style + _UNDERLINED) for glyph, style in canvas.rows[-1]]
    return list(map(merged, canvas.rows))


def _with_foot(canvas: _CellCanvas, view: CellView, background: Style) -> Lines:
    """The gap below a cell is half a row high, or holds a thin wall."""
    edge = background if view.wall and not view.selected else Style(color=canvas.rows[-1][0][1].bgcolor)
    foot = Segment(("▀" if edge.color or view.wall else " ") * canvas.width, edge)
    if view.edges and view.edges[BELOW]:
        foot = Segment("━" * canvas.width)
    return [*map(merged, canvas.rows), [foot]]


def _with_side(lines: Lines, view: CellView, background: Style, foot_gap: bool) -> Lines:
    """The gap on the right, which may hold a thin wall."""
    below, right = view.edges or (False, False)
    if foot_gap or view.edges is None:
        return [[*line, Segment("┃" if right else " ")] for line in lines]
    gaps = [background] * (len(lines) - 1) + [background + Style(underline=below)]
    return [[*line, Segment("▐" if right else " ", gap)] for line, gap in zip(lines, gaps, strict=True)]


def arrows(moves: tuple[int, ...], room: int) -> str:
    """All of the tied moves. Opposite ones share a double arrow if they must."""
    text = "".join(ARROWS[move] for move in sorted(moves, key=lambda move: STEPS[move][::-1]))
    if len(text) > room and "←" in text and "→" in text:
        text = "↔" + text.replace("←", "").replace("→", "")
    if len(text) > room:
        text = text.replace("↑↓", "↕")
    return text if len(text) <= room else TIE


def _draw_tall(canvas: _CellCanvas, view: CellView, palette: Palette) -> None:
    height, width = len(canvas.rows), canvas.width
    middle = (height - 1) // 2
    if 0 < len(view.entries) <= 4:
        _draw_compass(canvas, view, palette)
        return
    named = view.symbol and not view.moves and view.value is None
    with_reward = f"{_narrow(view.symbol)} {view.note}"
    room = width - 1 if middle else max(width - 4, min(width - 2, 2), 1)
    number_row = middle + 1
    if arrow := _large_arrow(canvas, view):
        top = (height - len(arrow)) // 2
        number_row = top + len(arrow)
        for row, text in enumerate(arrow, top):
            canvas.centre(row, text)
    else:
        canvas.centre(middle, _narrow(view.symbol) if named else arrows(view.moves, room), _weight(view))
    if view.terminal and view.note and len(with_reward) < width:
        canvas.centre(middle, with_reward, _weight(view))
    if width >= VALUE_WIDTHS[1]:
        canvas.centre(number_row, _number(view, width), _DIM if _untouched(view) else None)
    if view.symbol and not named:
        canvas.put(0, 0, _narrow(view.symbol), _BOLD + view.badge)
    _draw_corner(canvas, view, palette, width - 1)
    if view.agent:
        canvas.put(0, int(width > 8), "@", palette.tiles["agent"] + _BOLD)
    if view.updated_move is not None:
        _draw_taken(canvas, view.updated_move, palette, width - 1 - (width > 8), padded=width > 8)


def _large_arrow(canvas: _CellCanvas, view: CellView) -> list[str]:
    """That of the only greedy move, if it fits between the marks at the top and the value."""
    fits = len(canvas.rows) >= large_arrows.HEIGHT + 2 and canvas.width >= large_arrows.WIDTH + 2
    return large_arrows.large_arrow(STEPS[view.moves[0]]) if fits and len(view.moves) == 1 else []


def _draw_taken(canvas: _CellCanvas, move: int, palette: Palette, column: int, padded: bool = False) -> None:
    canvas.put(0, column - padded, TAKEN[move].center(1 + 2 * padded), palette.tiles["agent"])


def _draw_compass(canvas: _CellCanvas, view: CellView, palette: Palette) -> None:
    """Each action's number on its own side, with the best ones' arrows inside them."""
    height, width = len(canvas.rows), canvas.width
    middle = (height - 1) // 2
    centre = width // 2
    margin = int(width >= 15)
    room = min((width - 3) // 2 - margin, 6)
    if view.brackets:  # There is no one number to enclose.
        canvas.put(height - 1, width - 2, view.brackets, _BOLD)
    for action, (move, value) in enumerate(view.entries):
        down, right = STEPS[move]
        text = short(value, room, view.decimals)
        column = {-1: margin, 0: (width - len(text) + 1) // 2, 1: width - len(text) - margin}[right]
        style = _action_style(view, action, palette)
        canvas.put({-1: 0, 0: middle, 1: height - 1}[down], column, text, style)
        if move in view.moves and height >= 5:
            canvas.put(middle + down, centre + right, ARROWS[move], _weight(view))
    if height < 5:
        longest = max(len(short(value, room, view.decimals)) for _, value in view.entries)
        between = width - 2 * (margin + longest + 1)
        canvas.centre(middle, arrows(view.moves, max(between, 2)), _weight(view))
    _draw_corner(canvas, view, palette, width - 1)
    if view.updated_move is not None:
        _draw_taken(canvas, view.updated_move, palette, width - 2, padded=True)
    if view.agent:
        canvas.put(0, 0, " @ ", palette.tiles["agent"])
    if view.symbol:
        canvas.put(height - 1 if view.agent else 0, int(view.agent), _narrow(view.symbol), _BOLD + view.badge)


def _draw_flat(canvas: _CellCanvas, view: CellView, palette: Palette) -> None:
    """A mark, the arrows and, if there is room, the value. The mark's column keeps numbers apart."""
    width = canvas.width
    value = view.value
    room = width - 1  # For the arrows.
    if value is not None and width >= (4 if not view.moves else VALUE_WIDTHS[0]):
        room = 0 if not view.moves else 4 if width >= 11 else 2
        digits = min(width - 1 - room - (width > 8), 6)
        text = (
            "0".center(digits)
            if value == 0 and view.all_tied and room
            else short(value, digits, view.decimals)
        )
        style = Style(underline=view.brackets == "[]" and not view.edges, dim=_untouched(view))
        canvas.put(0, 1 + room + digits - len(text), text, style)
    stayed = view.agent and view.updated_move is not None  # Both marks are in this cell.
    if view.moves and room > stayed:
        canvas.put(0, 1 + stayed, arrows(view.moves, room - stayed).center(room - stayed), _weight(view))
    noted = value is None and 0 < len(view.note) <= width - 3
    if noted:
        canvas.put(0, 2, view.note)
    alone = not (noted or view.moves) and value is None
    _draw_corner(canvas, view, palette, column=0)
    if view.symbol and view.corner != "✗":
        canvas.put(0, (width - 1) // 2 * alone, _narrow(view.symbol), _BOLD + view.badge)
    if view.agent:
        canvas.put(0, 0, "@", palette.tiles["agent"] + _BOLD)
    if view.updated_move is not None:
        _draw_taken(canvas, view.updated_move, palette, int(stayed))


def _draw_single(canvas: _CellCanvas, view: CellView, palette: Palette) -> None:
    """One character. It is the arrow if it can be, and its colours say the rest."""
    arrow = arrows(view.moves, 1)
    if view.agent:
        canvas.put(0, 0, arrow if arrow and palette.coloured else "@", palette.tiles["agent"] + _BOLD)
    elif view.updated_move is not None:
        _draw_taken(canvas, view.updated_move, palette, 0)
    elif view.corner not in ("", "·") and not palette.coloured:
        canvas.put(0, 0, view.corner)
    elif view.corner == "✗":
        canvas.put(0, 0, arrow, palette.tiles["loss"])
    elif view.symbol and arrow and palette.coloured:
        canvas.put(0, 0, arrow, _chequered(view.badge or palette.tiles["portal"], view, palette))
    elif view.symbol:
        canvas.put(0, 0, _narrow(view.symbol), _BOLD + view.badge)
    else:
        canvas.put(0, 0, arrow, _weight(view) + (palette.styles["hidden"] if view.strength else None))


def _chequered(style: Style, view: CellView, palette: Palette) -> Style:
    return shaded(style) if view.odd and palette.fine else style


def _untouched(view: CellView) -> bool:
    return view.value == 0 and _weight(view) is _DIM


def _weight(view: CellView) -> Style:
    """Arrows that say nothing yet are faint, so that those that do stand out."""
    return _DIM if view.all_tied and view.moves and not view.agent else _BOLD


def _draw_actions(canvas: _CellCanvas, view: CellView, palette: Palette) -> None:
    """Each action's number on its own side. In two rows they lie as the arrow keys do."""
    height, width = len(canvas.rows), canvas.width
    if height >= 3 and len(view.entries) <= 4:
        _draw_compass(canvas, view, palette)
        return
    middle = height // 2
    room = (width - 2) // 3
    for action, (move, value) in enumerate(view.entries):
        down, right = STEPS[move]
        text = short(value, room, view.decimals)
        column = {-1: 0, 0: (width - len(text) + 1) // 2, 1: width - len(text)}[right]
        canvas.put(
            {-1: 0, 0: middle, 1: height - 1}[down], column, text, _action_style(view, action, palette)
        )
    if height == 2:
        canvas.put(0, 1, _narrow(view.symbol) if view.symbol else "", _BOLD + view.badge)
        _draw_corner(canvas, view, palette, width - 1)
        if view.updated_move is not None:
            _draw_taken(canvas, view.updated_move, palette, width - 1)
    if view.agent:
        canvas.put(*((0, 0) if height == 2 else (middle, room)), "@", palette.tiles["agent"])


def _action_style(view: CellView, action: int, palette: Palette) -> Style:
    """Where each action has a colour, the greedy ones are filled with it."""
    move = view.entries[action].move
    is_greedy = move in view.moves and not view.all_tied
    if view.split:
        emphasis = _REVERSE if is_greedy else _DIM if _untouched(view) else None
        return palette.colour(action) + emphasis + (_UNDERLINED if move == view.updated_move else None)
    if move == view.updated_move:
        return _REVERSE
    return _DIM if _untouched(view) else Style(bold=is_greedy or None)


def _draw_corner(canvas: _CellCanvas, view: CellView, palette: Palette, column: int) -> None:
    if view.corner == "✗":
        canvas.put(0, column, "✗", palette.tiles["loss"] + _BOLD)
    elif view.strength > 0:
        bar = BARS[min(int(view.strength * len(BARS)), len(BARS) - 1)]
        bars = 2 if canvas.width > 11 and column else 1
        canvas.put(0, column + 1 - bars, bar * bars, palette.styles["hidden"])
    elif view.corner:
        canvas.put(0, column, view.corner, _BOLD)


def _number(view: CellView, width: int) -> str:
    if view.terminal:
        return "0"
    if view.value is None:
        return view.note if len(view.note) < width else ""
    text = short(view.value, min(width - 1, 7), view.decimals)
    return view.brackets[0] + text + view.brackets[1] if view.brackets and len(text) + 2 < width else text


def _narrow(symbol: str) -> str:
    """A symbol two cells wide would push the rest of its row out of line."""
    return symbol if cell_len(symbol) == 1 else "?"
