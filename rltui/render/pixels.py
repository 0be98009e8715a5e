"""A large map as half-block pixels, two to a character."""

from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import numpy as np
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Bools, Floats, Ints
from rltui.render.lines import Line, Lines
from rltui.render.palette import SHADES, Palette
from rltui.render.scene import Scene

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
    "accent": "?",
}
_CODES = {kind: -1 - index for index, kind in enumerate(_KINDS)}


def draw_pixels(scene: Scene, stride: int, stretch: float, palette: Palette) -> Lines:
    (rows, columns), floor = scene.area or map(range, scene.world.shape), scene.floor

    def pooled(values: Floats | Bools) -> Floats:
        by_rows = np.add.reduceat(values, range(0, len(rows), stride), dtype=float)
        return np.add.reduceat(by_rows, range(0, len(columns), stride), axis=1)

    open_cells = pooled(floor)
    codes: Ints = np.full(open_cells.shape, _CODES["floor"])
    if scene.heat is not None:
        heat = pooled(np.where(floor, scene.shown(scene.heat[scene.layer]), 0.0))
        codes = scene.levels(heat / np.maximum(open_cells, 1), len(palette.scale(scene.signed)))
    cells, whole = scene.codes, pooled(np.ones_like(floor))
    codes[open_cells < 0.3 * whole] = _CODES["wall"]
    for symbol, role in scene.roles.items():
        if role not in ("floor", "wall") and (found := cells == ord(symbol)).any():
            codes[pooled(found) > (0 if role == "gain" else 0.5 * whole)] = _CODES[role]
    if scene.wrong is not None and stride == 1:
        codes[scene.shown(scene.wrong[scene.layer])] = _CODES["loss"]
    marks = [(scene.cell_of(state), "hidden") for state, strength in scene.overlay.items() if strength > 0.05]
    for cell, kind in (
        *scene.routes.items(),
        *marks,
        (scene.cell_of(scene.agent), "agent"),
        (scene.cursor, "accent"),
    ):
        if cell and cell[0] in rows and cell[1] in columns:
            codes[(cell[0] - rows.start) // stride, (cell[1] - columns.start) // stride] = _CODES[kind]

    down, across = ((np.arange(int(size * stretch)) // stretch).astype(int) for size in codes.shape)
    codes = codes[np.ix_(down, across)]
    padded = np.pad(codes, ((0, len(codes) % 2), (0, 0)), constant_values=_CODES["outside"]).tolist()
    pairs = zip(padded[::2], padded[1::2], strict=True)
    return [_line(tuple(top), tuple(bottom), scene.signed, palette) for top, bottom in pairs]


@lru_cache(maxsize=256)
def _line(top: tuple[int, ...], bottom: tuple[int, ...], signed: bool, palette: Palette) -> Line:
    runs = groupby((_look(*pair, signed, palette) for pair in zip(top, bottom, strict=True)), itemgetter(1))
    return [Segment("".join([glyph for glyph, _ in run]), style) for style, run in runs]


@lru_cache(maxsize=4096)
def _look(top: int, bottom: int, signed: bool, palette: Palette) -> tuple[str, Style | None]:
    scale, kinds = palette.scale(signed), list(_KINDS)
    if not palette.coloured:
        low, high = sorted((top, bottom))
        if low == _CODES["wall"] and high != low:
            return "▀" if top == low else "▄", None
        return (
            _KINDS[kinds[-1 - low]]
            if low < _CODES["floor"]
            else SHADES[max(high, 0) * len(SHADES) // len(scale)]
        ), None
    styles = (
        scale[code] if code >= 0 else (palette.tiles | palette.styles).get(kinds[-1 - code], Style())
        for code in (top, bottom)
    )
    upper, lower = (None if style.dim else style.bgcolor or style.color for style in styles)
    # A wall is always the ink, so that a maze needs a new style only where the value changes.
    wall = palette.styles["wall"].color if palette.fine else None
    if upper and lower and wall and upper == lower:
        return " ", _style(wall, lower)
    if upper is None or (lower and lower == wall):
        return ("▄", _style(lower, upper)) if lower else (" ", None)
    return "▀", _style(upper, lower)


@lru_cache(maxsize=4096)
def _style(ink: Color, ground: Color | None) -> Style:
    return Style(color=ink, bgcolor=ground)
