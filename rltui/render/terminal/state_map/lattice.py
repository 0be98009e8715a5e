"""States that are two or more numbers, as a heat map: in cells if they fit, and otherwise in pixels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Floats, Ints
from rltui.formatting import short
from rltui.render.terminal.canvas import Canvas
from rltui.render.terminal.lines import Lines, fitted, mark
from rltui.render.terminal.palette import SHADES, Palette, shaded
from rltui.render.terminal.state_map.painting import TIED, Painting, colours_of, legend_of, scale_legend
from rltui.render.terminal.state_map.pixels import half_blocks, pool
from rltui.render.terminal.y_axis import AXIS_WIDTH
from rltui.views.axes import Choices
from rltui.views.layouts import LatticeLayout
from rltui.views.scale import Scale, finite_range
from rltui.views.state_map import StateMap

TERMINAL = "■"
_VALUE_WIDTH = 5


class _Slice(NamedTuple):
    """As it is on the screen, from the top."""

    states: Ints
    rows: list[str]
    columns: list[str]
    row_name: str
    column_name: str

    @property
    def gutter(self) -> int:
        """The width of the rows' labels."""
        return max(map(len, self.rows)) + 1


def paint_lattice(
    layout: LatticeLayout, state_map: StateMap, width: int, height: int, palette: Palette
) -> Painting:
    """The axes are swapped if that makes room for cells."""
    if width < 2 * AXIS_WIDTH or height < 4:
        return Painting([])
    axes = layout.axes
    order = slice(None, None, 1 if axes.downward else -1)
    labels = [[f"{value:g}" for value in ticks] for ticks in axes.ticks[:2]]
    plane = axes.states[layout.index]
    upright = _Slice(plane[order], labels[0][order], labels[1], axes.names[0], axes.names[1])
    swapped = _Slice(plane.T[order], labels[1][order], labels[0], axes.names[1], axes.names[0])
    for part in (upright,) if axes.downward else (upright, swapped):
        across = min((width - part.gutter) // len(part.columns), 14)
        down = min((height - 1) // len(part.rows), 3)
        if down and across >= max([2, *map(cell_len, _signs(state_map.choices, across - 1))]):
            painting = _Cells(state_map, across, down, palette).paint(part, width)
            break
    else:
        part = upright
        painting = _paint_pixels(state_map, part, width, height, palette)
    arrows = (("↓" if axes.downward else "↑", part.row_name), ("→", part.column_name))
    marks = [mark(Segment(arrow, palette.styles["bold"]), name, palette) for arrow, name in arrows]
    return replace(
        painting, scale=legend_of(state_map, palette), marks=marks + painting.marks, order=part.states
    )


def _signs(chosen: Choices | None, room: int) -> list[str]:
    """For each action its name if all fit, or else its initial if those differ, or else its number."""
    names = list(chosen.names) if chosen else []
    if not chosen or chosen.numeric or max(map(cell_len, names)) <= room:
        return names
    initials = [name[0].upper() for name in names]
    return initials if len(set(initials)) == len(names) else [str(n) for n in range(1, len(names) + 1)]


class _Cells:
    """Each state is a cell, coloured by its value, that names its action and, if there is room, the value."""

    def __init__(self, state_map: StateMap, across: int, down: int, palette: Palette) -> None:
        self._map = state_map
        self._across = across
        self._down = down
        self._palette = palette
        self._colours = colours_of(state_map, palette)
        self._values = _values_of(state_map)
        chosen = state_map.choices
        widest_sign = max([-1, *map(cell_len, _signs(chosen, 0))])
        side_by_side = down == 1 and across >= _VALUE_WIDTH + 2 + widest_sign
        self._signs = _signs(chosen, across - 1 - (_VALUE_WIDTH + 1 if side_by_side else 0))
        has_own_line = (down > 1 or not chosen) and across > 3
        self._shows_values = state_map.values is not None and (side_by_side or has_own_line)

    def paint(self, part: _Slice, width: int) -> Painting:
        across = self._across
        down = self._down
        rows, columns = part.states.shape
        dim = self._palette.styles["dim"]
        left = part.gutter + (width - part.gutter - across * columns) // 2
        canvas = Canvas(width, rows * down + 1)
        for (row, column), state in np.ndenumerate(part.states):
            if state >= 0:
                self._draw(canvas, int(state), left + column * across, row * down, (row + column) % 2 == 1)
        for row, label in enumerate(part.rows):
            canvas.write(row * down + (down - 1) // 2, left - len(label) - 1, label, dim)
        every = math.ceil((max(map(len, part.columns)) + 1) / across)
        for column, label in list(enumerate(part.columns))[::every]:
            canvas.write(rows * down, left + column * across + self._indent(label), label, dim)
        return Painting.of(canvas, marks=self._marks(part))

    def _indent(self, text: str) -> int:
        return max(self._across - cell_len(text) + (self._across == 2), 0) // 2

    def _draw(self, canvas: Canvas, state: int, x: int, y: int, odd: bool) -> None:
        sign = self._sign(state)
        value = ""
        if self._shows_values and not (self._map.layout.terminal[state] or self._map.is_unvisited(state)):
            value = short(self._values[state], min(self._across - 1, 6))
        texts = [sign, value, ""]
        if self._down == 1:
            texts = [f"{sign} {value:>{_VALUE_WIDTH}}" if sign and value else sign or value]
        style = self._style(state, odd)
        for line, text in enumerate(texts[: self._down]):
            canvas.write(y + line, x, fitted(" " * self._indent(text) + text, self._across), style)
        canvas.states[y : y + self._down, x : x + self._across] = state

    def _sign(self, state: int) -> str:
        chosen = self._map.choices
        if self._map.layout.terminal[state]:
            return TERMINAL
        if chosen and chosen.tied[state]:
            return self._signs[chosen.first[state]] if chosen.tied[state] == 1 else TIED
        if not self._shows_values and not self._palette.coloured:
            return SHADES[int(self._map.scale.levels(self._values[state], len(SHADES)))] * self._across
        return ""

    def _style(self, state: int, odd: bool) -> Style:
        state_map = self._map
        palette = self._palette
        if state == state_map.marks.selected:
            return palette.tiles["cursor"]
        if state == state_map.marks.agent:
            return palette.tiles["agent"]
        if state_map.wrong is not None and state_map.wrong[state]:
            return palette.tiles["loss"] + Style(underline=not palette.coloured)
        if state_map.layout.terminal[state]:
            return palette.styles["dim"]
        style = palette.tiles["floor"] if state_map.is_unvisited(state) else self._colours[state]
        if state_map.choices and state_map.choices.tied[state] > 1 and palette.fine:
            # Faint and chequered, as such cells often have one value.
            return (shaded(style) if odd else style) + Style(dim=True)
        return style

    def _marks(self, part: _Slice) -> Lines:
        state_map = self._map
        palette = self._palette
        chosen = state_map.choices
        named = zip(self._signs, chosen.names if chosen else (), strict=True)
        marks = [
            mark(Segment(sign, palette.styles["bold"]), name, palette) for sign, name in named if sign != name
        ]
        if chosen and chosen.numeric:
            contents = "the action, then the value" if self._shows_values else "the action"
            marks.append([Segment(f"cells show {contents}", palette.styles["dim"])])
        if state_map.wrong is not None:
            marks.append(mark(Segment(" ", palette.tiles["loss"]), "not optimal", palette))
        if chosen:
            marks.append(mark(Segment(TIED, palette.styles["bold"]), "tied actions", palette))
        if state_map.unvisited is not None and palette.coloured:
            marks.append(mark(Segment(" ", palette.tiles["floor"]), "not visited", palette))
        if state_map.marks.agent >= 0:
            marks.append(mark(Segment(" ", palette.tiles["agent"]), "agent", palette))
        if state_map.layout.terminal[part.states[part.states >= 0]].any():
            marks.append(mark(Segment(TERMINAL, palette.styles["dim"]), "terminal", palette))
        return marks


def _values_of(state_map: StateMap) -> Floats:
    values = state_map.visited_values
    return np.zeros(state_map.world.size) if values is None else values.astype(float)


def _paint_pixels(state_map: StateMap, part: _Slice, width: int, height: int, palette: Palette) -> Painting:
    """Two states to a character, or the mean of several: the values, and beside them the actions."""
    chosen = state_map.choices
    dim = palette.styles["dim"]
    panels = [(_values_of(state_map), state_map.scale)]
    marks: Lines = []
    if chosen:
        scale = Scale(*finite_range(chosen.numbers), signed=True)
        panels.append((np.where(chosen.tied == 1, chosen.numbers[chosen.first], np.nan), scale))
        marks.append(scale_legend(scale, "right map: action", palette, (chosen.names[0], chosen.names[-1])))
        marks.append(mark(Segment("·", dim), "tied", palette))

    rows, columns = part.states.shape
    wide = _filled((width - part.gutter + 2) // len(panels) - 2, columns)
    tall = _filled(2 * (height - 1), rows)
    # For each pixel, the first state of its block. A block is one state where they are enlarged.
    ys = np.arange(tall) * rows // tall
    xs = np.arange(wide) * columns // wide
    lines = (tall + 1) // 2
    left = part.gutter + (width - part.gutter - (wide + 2) * len(panels) + 2) // 2
    canvas = Canvas(width, lines + 1)
    for position, (values, scale) in enumerate(panels):
        is_policy = position == 1
        colours = palette.scale(scale.signed)
        levels = _levels(state_map, part.states, (ys, xs), values, scale, len(colours), is_policy)
        start = left + position * (wide + 2)
        area = np.s_[:lines, start : start + wide]
        canvas.glyphs[area], canvas.styles[area] = _characters(levels, colours, palette)
        canvas.states[area] = part.states[np.ix_(ys[::2], xs)]
        blank = (levels[::2] == len(colours)) & (levels[1::2] == len(colours)) & (canvas.states[area] >= 0)
        canvas.glyphs[area][blank] = "·" if is_policy else " "
        canvas.styles[area][blank] = dim
        canvas.write(lines, start, part.columns[0], dim)
        canvas.write(lines, start + wide - len(part.columns[-1]), part.columns[-1], dim)
    for row, label in ((0, part.rows[0]), (lines - 1, part.rows[-1])):
        canvas.write(row, left - len(label) - 1, label, dim)
    return Painting.of(canvas, marks=marks)


def _filled(room: int, count: int) -> int:
    """How many pixels to use for so many states: the same number for each, if there is room for one."""
    return room // count * count or room


def _levels(
    state_map: StateMap,
    states: Ints,
    blocks: tuple[Ints, Ints],
    values: Floats,
    scale: Scale,
    count: int,
    shows_wrong: bool,
) -> Ints:
    """Each pixel's level among `count`. The next four stand for no state, the agent, the cursor and wrong."""
    nothing, agent, cursor, wrong = range(count, count + 4)
    exists = states >= 0
    shown = exists & ~state_map.layout.terminal[states] & ~np.isnan(values[states])
    counts = pool(shown, *blocks)
    sums = pool(np.where(shown, values[states].clip(scale.low, scale.high), 0), *blocks)
    levels = scale.levels(sums / np.maximum(counts, 1), count)
    levels[counts == 0] = nothing
    if shows_wrong and state_map.wrong is not None:
        levels[pool(state_map.wrong[states] & exists, *blocks) > 0] = wrong
    for code, state in ((agent, state_map.marks.agent), (cursor, state_map.marks.selected)):
        levels[pool((states == state) & exists, *blocks) > 0] = code
    return np.pad(levels, ((0, len(levels) % 2), (0, 0)), constant_values=nothing)


def _characters(levels: Ints, colours: Sequence[Style], palette: Palette) -> tuple[Any, Any]:
    """The glyph and the style for each pair of pixels, one above the other."""
    looks = [*colours, Style(), *(palette.tiles[role] for role in ("agent", "cursor", "loss"))]
    pairs, which = np.unique(levels[::2] * len(looks) + levels[1::2], return_inverse=True)
    tops, bottoms = np.divmod(pairs, len(looks))
    drawn = [_pixel_pair(top, bottom, looks, palette) for top, bottom in zip(tops, bottoms, strict=True)]
    glyphs, styles = zip(*drawn, strict=True)
    return np.array(glyphs, object)[which], np.array(styles, object)[which]


def _pixel_pair(top: int, bottom: int, looks: list[Style], palette: Palette) -> tuple[str, Style | None]:
    """The last four of `looks` are for no state, the agent, the cursor and a wrong action."""
    count = len(looks) - 4
    if not palette.coloured:
        level = max(top, bottom) if max(top, bottom) > count else min(top, bottom)
        return ".░▒▓█"[level * 5 // count] if level < count else " @?x"[level - count], None
    return half_blocks(looks[top].bgcolor, looks[bottom].bgcolor)
