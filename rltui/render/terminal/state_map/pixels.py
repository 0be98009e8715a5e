"""A large map as half-block pixels, two to a character."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import starmap
from typing import Any

import numpy as np
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Bools, Floats, Ints
from rltui.render.terminal.canvas import BRAILLE, dot_bits
from rltui.render.terminal.lines import Line, Lines
from rltui.render.terminal.palette import SHADES, Palette
from rltui.render.terminal.state_map.zoom import grid_layout
from rltui.views.state_map import StateMap
from rltui.worlds.spaces import Cell

# What a pixel can be besides a level of the scale. Without colour, the later of two is drawn.
_KINDS = {
    "outside": " ",
    "floor": " ",
    "wall": "█",
    "door": "D",
    "portal": "o",
    "loss": "x",
    "both": "=",
    "best": "b",
    "greedy": "g",
    "hidden": "+",
    "gain": "G",
    "agent": "@",
    "cursor": "?",
}
_CODES = {kind: -1 - index for index, kind in enumerate(_KINDS)}


def draw_pixels(state_map: StateMap, stride: int, stretch: float, palette: Palette) -> Lines:
    """A pixel stands for `stride`² cells, and is then enlarged by `stretch`."""
    layout = grid_layout(state_map)
    codes = _codes(state_map, stride, len(palette.scale(state_map.quantity.signed)))
    rows, columns = layout.rows_and_columns
    for cell, kind in _marked_cells(state_map):
        if cell and cell[0] in rows and cell[1] in columns:
            codes[(cell[0] - rows.start) // stride, (cell[1] - columns.start) // stride] = _CODES[kind]

    down, across = ((np.arange(int(size * stretch)) // stretch).astype(int) for size in codes.shape)
    codes = codes[np.ix_(down, across)]
    codes = np.pad(codes, ((0, len(codes) % 2), (0, 0)), constant_values=_CODES["outside"])
    dots = np.zeros_like(codes[::2])
    if layout.world.edges is not None and stride == 1:
        dots = _thin_walls(layout.cropped(layout.world.edges)[np.ix_(down, across)], codes, down, across)
    characters = np.stack([codes[::2], codes[1::2], dots], axis=-1)
    return [_line(row.tobytes(), state_map.quantity.signed, palette) for row in characters.astype(np.int16)]


def _codes(state_map: StateMap, stride: int, levels: int) -> Ints:
    """For each pixel, its level on the scale or else one of `_CODES`."""
    layout = grid_layout(state_map)
    height, width = layout.floor.shape

    def pooled(amounts: Floats | Bools) -> Floats:
        return pool(amounts, range(0, height, stride), range(0, width, stride))

    open_cells = pooled(layout.floor)
    all_cells = pooled(np.ones_like(layout.floor))
    codes: Ints = np.full(open_cells.shape, _CODES["floor"])
    if state_map.values is not None:
        totals = pooled(np.where(layout.floor, layout.shown(state_map.values), 0.0))
        codes = state_map.scale.levels(totals / np.maximum(open_cells, 1), levels)
    codes[open_cells < 0.3 * all_cells] = _CODES["wall"]
    for symbol, role in layout.roles.items():
        if role not in ("floor", "wall") and (found := layout.codes == ord(symbol)).any():
            codes[pooled(found) > (0 if role == "gain" else 0.5 * all_cells)] = _CODES[role]
    if state_map.wrong is not None and stride == 1:
        codes[layout.shown(state_map.wrong)] = _CODES["loss"]
    return codes


def _marked_cells(state_map: StateMap) -> Iterator[tuple[Cell | None, str]]:
    """Later ones cover earlier ones."""
    layout = grid_layout(state_map)
    marks = state_map.marks
    yield from marks.routes.items()
    yield from (
        (layout.cell_of(state), "hidden") for state, strength in marks.overlay.items() if strength > 0.05
    )
    yield layout.cell_of(marks.agent), "agent"
    yield marks.cursor, "cursor"


def pool(amounts: Floats | Bools, rows: Any, columns: Any) -> Floats:
    """The sum over each block of an array. `rows` and `columns` are where the blocks begin."""
    return np.add.reduceat(np.add.reduceat(amounts, rows, dtype=float), columns, axis=1)


def _thin_walls(edges: Bools, codes: Ints, rows: Ints, columns: Ints) -> Ints:
    """Braille bits for each character. A pixel has two dots each way, and a wall takes the last of its cell.

    `rows` and `columns` are the cell that each pixel shows.
    """
    last_row, last_column = (np.append(np.diff(cells) > 0, True) for cells in (rows, columns))
    below = edges[..., 0] & last_row[:, None]
    right = edges[..., 1] & last_column
    dots = np.zeros((len(codes), 2, len(columns), 2), bool)
    dots[: len(rows), 1] |= below[..., None]
    dots[: len(rows), :, :, 1] |= right[:, None]
    thin = dot_bits(dots.reshape(2 * len(codes), -1))
    # Such a character has one colour, so a solid wall in it is drawn in dots too.
    solid = dot_bits((codes == _CODES["wall"]).repeat(2, 0).repeat(2, 1))
    return np.where(thin > 0, thin | solid, 0)


@lru_cache(maxsize=256)
def _line(row: bytes, signed: bool, palette: Palette) -> Line:
    """`row` has three 16-bit numbers for each character: see `_character`."""
    characters = np.frombuffer(row, np.int16).reshape(-1, 3)
    starts = np.flatnonzero(np.append(True, (characters[1:] != characters[:-1]).any(axis=1)))
    runs = np.column_stack([characters[starts], np.diff(starts, append=len(characters))])
    return list(starmap(_segments(signed, palette), runs.tolist()))


@cache
def _segments(signed: bool, palette: Palette) -> Callable[[int, int, int, int], Segment]:
    """A function from a character and a count to their segment. Its cache need not hash the palette."""

    @lru_cache(maxsize=4096)
    def segment(top: int, bottom: int, dots: int, count: int) -> Segment:
        glyph, style = _character(top, bottom, dots, signed, palette)
        return Segment(glyph * count, style)

    return segment


def _character(top: int, bottom: int, dots: int, signed: bool, palette: Palette) -> tuple[str, Style | None]:
    scale = palette.scale(signed)
    kinds = list(_KINDS)
    (low, high) = sorted((top, bottom))
    if dots and low >= _CODES["wall"]:
        return chr(BRAILLE + dots), scale[high] if high >= 0 else palette.tiles["floor"]
    if not palette.coloured:
        if low == _CODES["wall"] and high != low:
            return "▀" if top == low else "▄", None
        shade = SHADES[max(high, 0) * len(SHADES) // len(scale)]
        return _KINDS[kinds[-1 - low]] if low < _CODES["floor"] else shade, None
    styles = (
        scale[code] if code >= 0 else (palette.tiles | palette.styles).get(kinds[-1 - code], Style())
        for code in (top, bottom)
    )
    upper, lower = (None if style.dim else style.bgcolor or style.color for style in styles)
    return half_blocks(upper, lower, palette.styles["wall"].color if palette.fine else None)


@lru_cache(maxsize=4096)
def half_blocks(
    upper: Color | None, lower: Color | None, usual: Color | None = None
) -> tuple[str, Style | None]:
    """A character in two colours. `usual` stays in the foreground, which saves changes of style."""
    if upper and usual and upper == lower:
        return " ", Style(color=usual, bgcolor=lower)
    if upper is None or (lower and lower == usual):
        return ("▄", Style(color=lower, bgcolor=upper)) if lower else (" ", None)
    return "▀", Style(color=upper, bgcolor=lower)
