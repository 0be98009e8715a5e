"""A table whose states are numbers: a line plot for one part, and a heat map for two or more."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Bools, Floats, Ints
from rltui.formatting import range_ticks, short
from rltui.render.canvas import Canvas, joined
from rltui.render.chart import AXIS_WIDTH, y_axis
from rltui.render.lines import Line, Lines, fitted, mark
from rltui.render.palette import SHADES, Palette, shaded
from rltui.render.pixels import half_blocks
from rltui.render.scale import Scale, finite_range
from rltui.worlds.axes import Choices, StateAxes, choices
from rltui.worlds.table import TableWorld

TIED, TERMINAL = "=", "■"
_VALUE_WIDTH = 5


@dataclass(frozen=True)
class Plot:
    """What to show of a table. Arrays are by state."""

    world: TableWorld
    heat: Floats | None = None
    policy: Floats | None = None
    quantity: str = "value"
    signed: bool = False  # Zero is the middle of the scale.
    exact: Floats | None = None
    wrong: Bools | None = None
    agent: int = -1
    cursor: int = -1

    @cached_property
    def choices(self) -> Choices | None:
        """None if there is no policy to show, or nothing to choose."""
        if self.policy is None or self.policy.shape[1] < 2:
            return None
        return choices(self.world, self.policy)

    @cached_property
    def values(self) -> Floats:
        return np.zeros(self.world.size) if self.heat is None else self.heat

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.values[: len(self.world.actions)], self.signed)

    def colours(self, palette: Palette) -> list[Style]:
        """For each state."""
        colours = (Style(),) if self.heat is None else palette.scale(self.signed)
        return [colours[level] for level in self.scale.levels(self.values, len(colours)).tolist()]

    def legend(self, palette: Palette) -> Line:
        return [] if self.heat is None else self.scale.legend(self.quantity, palette)


@dataclass
class Plotted:
    canvas: Canvas
    scale: Line = field(default_factory=list)
    marks: Lines = field(default_factory=list)  # What its signs mean.
    order: Ints | None = None  # The states in the rows and columns that they are drawn in.


def draw_plot(plot: Plot, axes: StateAxes, index: int, width: int, height: int, palette: Palette) -> Plotted:
    """`index` is the slice to show."""
    if width < 2 * AXIS_WIDTH or height < 4:
        return Plotted(Canvas(0, 0))
    if len(axes.names) == 1:
        return _line_plot(plot, axes, width, height, palette)
    return _heat_map(plot, axes, index, width, height, palette)


def _line_plot(plot: Plot, axes: StateAxes, width: int, height: int, palette: Palette) -> Plotted:
    """The values above, and below them a dot for each action that the policy takes."""
    canvas, styles, chosen = Canvas(width, height), palette.styles, plot.choices
    states, ticks, columns = axes.states[0, 0], axes.ticks[0], width - AXIS_WIDTH
    places = np.zeros(plot.world.size, int)
    places[states] = Scale.of(ticks).levels(ticks, 2 * columns)
    nearest = np.interp(2 * np.arange(columns) + 0.5, places[states], np.arange(len(states)))
    canvas.states[:, AXIS_WIDTH:] = states[nearest.round().astype(int)]
    for state, role in ((plot.agent, "hidden"), (plot.cursor, "warning")):
        if state in states:
            canvas.glyphs[:-1, AXIS_WIDTH + places[state] // 2] = "┊"
            canvas.styles[:-1, AXIS_WIDTH + places[state] // 2] = styles[role]

    def panel(top: int, rows: int, labels: dict[int, str]) -> None:
        for row in range(rows):
            canvas.write(top + row, 0, y_axis(labels.get(row)), styles["dim"])

    def dots(top: int, rows: int, x: Ints, y: Ints, style: Style) -> None:
        """`y` counts dots from the bottom."""
        drawn = np.zeros((4 * rows, 2 * columns), bool)
        drawn[4 * rows - 1 - y, x] = True
        canvas.write_dots(top, AXIS_WIDTH, drawn, style)

    by_name = chosen is not None and len(chosen.names) <= (height - 1) // 2
    below = 0 if chosen is None else len(chosen.names) if by_name else (height - 1) * 2 // 5
    rows = height - 1 - below - (below > 0 and height > 14)
    curves = [(plot.exact, "exact", styles["dim"]), (plot.heat, plot.quantity, styles["accent"])]
    drawn = [(values[states], label, style) for values, label, style in curves if values is not None]
    scale = Scale.of(np.concatenate([np.zeros(0), *(values for values, _, _ in drawn)]))
    panel(0, rows, dict(zip((rows - 1, 0), range_ticks(scale.low, scale.high), strict=True)))
    for values, _, style in drawn:
        if (finite := np.isfinite(values)).any():
            x, y = joined(np.column_stack([places[states], scale.levels(values, 4 * rows)])[finite]).T
            dots(0, rows, x, y, style)
    marks = [mark(Segment("⠒⠒", style), label, palette) for _, label, style in reversed(drawn)]

    if chosen is not None:
        top, x = height - 1 - below, places[chosen.states]
        wrong = np.zeros(len(x), bool) if plot.wrong is None else plot.wrong[chosen.states]
        if by_name:
            panel(top, below, dict(enumerate(reversed(chosen.names))))
            x, wrong = np.tile(x, 2), np.tile(wrong, 2)
            y = np.append(4 * chosen.actions + 1, 4 * chosen.actions + 2)
        else:
            panel(top, below, {0: chosen.names[-1], below - 1: chosen.names[0]})
            y = Scale.of(chosen.numbers).levels(chosen.numbers[chosen.actions], 4 * below)
        dots(top, below, x, y, styles["good"])
        dots(top, below, x[wrong], y[wrong], styles["bad"])
        marks.append(mark(Segment("⠪", styles["good"]), "the policy's actions", palette))
        if plot.wrong is not None:
            marks.append(mark(Segment("⠪", styles["bad"]), "not optimal", palette))
    first, last = f"{ticks[0]:g}", f"{ticks[-1]:g}"
    canvas.write(
        height - 1, AXIS_WIDTH + (columns - cell_len(axes.names[0])) // 2, axes.names[0], styles["dim"]
    )
    canvas.write(height - 1, AXIS_WIDTH, f"{first} ", styles["dim"])
    canvas.write(height - 1, width - len(last) - 1, f" {last}", styles["dim"])
    if plot.agent >= 0:
        marks.append(mark(Segment("┊", styles["hidden"]), "agent", palette))
    return Plotted(canvas, [], marks, states[None])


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


def _heat_map(plot: Plot, axes: StateAxes, index: int, width: int, height: int, palette: Palette) -> Plotted:
    """In cells if they fit, even if that takes swapping the axes, and otherwise in pixels."""
    order = slice(None, None, 1 if axes.downward else -1)
    labels = [[f"{value:g}" for value in ticks] for ticks in axes.ticks[:2]]
    parts = [
        _Slice(states[order], labels[up][order], labels[1 - up], axes.names[up], axes.names[1 - up])
        for up, states in enumerate((axes.states[index], axes.states[index].T))
    ]
    for part in parts[: 1 if axes.downward else 2]:
        across = min((width - part.gutter) // len(part.columns), 14)
        down = min((height - 1) // len(part.rows), 3)
        if down and across >= max([2, *map(cell_len, _signs(plot.choices, across - 1))]):
            plotted = _cells(plot, part, across, down, width, palette)
            break
    else:
        plotted = _pixels(plot, part := parts[0], width, height, palette)
    arrows = (("↓" if axes.downward else "↑", part.row_name), ("→", part.column_name))
    marks = [mark(Segment(arrow, palette.styles["bold"]), name, palette) for arrow, name in arrows]
    return replace(plotted, marks=marks + plotted.marks, order=part.states)


def _signs(chosen: Choices | None, room: int) -> list[str]:
    """For each action its name if all fit, or else its initial if those differ, or else its number."""
    names = list(chosen.names) if chosen else []
    if not chosen or chosen.numeric or max(map(cell_len, names)) <= room:
        return names
    initials = [name[0].upper() for name in names]
    return initials if len(set(initials)) == len(names) else [str(n) for n in range(1, len(names) + 1)]


def _cells(plot: Plot, part: _Slice, across: int, down: int, width: int, palette: Palette) -> Plotted:
    """Each state is a cell, coloured by its value, that names its action and, if there is room, the value."""
    chosen, styles, (rows, columns) = plot.choices, palette.styles, part.states.shape
    beside = down == 1 and across >= _VALUE_WIDTH + 2 + max([-1, *map(cell_len, _signs(chosen, 0))])
    signs = _signs(chosen, across - 1 - beside * (_VALUE_WIDTH + 1))
    valued = plot.heat is not None and (beside or ((down > 1 or not chosen) and across > 3))
    left = part.gutter + (width - part.gutter - across * columns) // 2
    canvas, colours = Canvas(width, rows * down + 1), plot.colours(palette)
    for (row, column), state in np.ndenumerate(part.states):
        if state < 0:
            continue
        style, sign = colours[state], ""
        if state >= len(plot.world.actions):
            style, sign = styles["dim"], TERMINAL
        elif chosen and chosen.tied[state]:
            sign = signs[chosen.first[state]] if chosen.tied[state] == 1 else TIED
            if sign == TIED and palette.fine:  # Faint and chequered, as such cells often have one value.
                style = (shaded(style) if (row + column) % 2 else style) + Style(dim=True)
        elif not valued and not palette.coloured:
            sign = SHADES[int(plot.scale.levels(plot.values[state], len(SHADES)))] * across
        value = short(plot.values[state], min(across - 1, 6)) if valued and sign != TERMINAL else ""
        texts = (
            [f"{sign} {value:>{_VALUE_WIDTH}}" if sign and value else sign or value]
            if down == 1
            else [sign, value]
        )
        if plot.wrong is not None and plot.wrong[state]:
            style = palette.tiles["loss"] + Style(underline=not palette.coloured)
        if state in (plot.agent, plot.cursor):
            style = palette.tiles["cursor" if state == plot.cursor else "agent"]
        x, y = left + column * across, row * down
        for line in range(down):
            text = texts[line] if line < len(texts) else ""
            indent = max(across - cell_len(text) + (across == 2), 0) // 2
            canvas.write(y + line, x, fitted(" " * indent + text, across), style)
        canvas.states[y : y + down, x : x + across] = state
    for row, label in enumerate(part.rows):
        canvas.write(row * down + (down - 1) // 2, left - len(label) - 1, label, styles["dim"])
    every = math.ceil((max(map(len, part.columns)) + 1) / across)
    for column, label in list(enumerate(part.columns))[::every]:
        indent = max(across - len(label) + (across == 2), 0) // 2
        canvas.write(rows * down, left + column * across + indent, label, styles["dim"])

    named = zip(signs, chosen.names if chosen else (), strict=True)
    marks = [mark(Segment(sign, styles["bold"]), name, palette) for sign, name in named if sign != name]
    if chosen and chosen.numeric:
        marks.append([Segment("cells show the action" + ", then the value" * valued, styles["dim"])])
    if plot.wrong is not None:
        marks.append(mark(Segment(" ", palette.tiles["loss"]), "not optimal", palette))
    if chosen:
        marks.append(mark(Segment(TIED, styles["bold"]), "tied actions", palette))
    if plot.agent >= 0:
        marks.append(mark(Segment(" ", palette.tiles["agent"]), "agent", palette))
    if (part.states >= len(plot.world.actions)).any():
        marks.append(mark(Segment(TERMINAL, styles["dim"]), "terminal", palette))
    return Plotted(canvas, plot.legend(palette), marks)


def _pixels(plot: Plot, part: _Slice, width: int, height: int, palette: Palette) -> Plotted:
    """Two states to a character, or the mean of several: the values, and beside them the actions."""
    chosen, dim = plot.choices, palette.styles["dim"]
    panels = [(plot.values, plot.scale)]
    marks: Lines = []
    if chosen:
        scale = Scale(*finite_range(chosen.numbers), signed=True)
        panels.append((np.where(chosen.tied == 1, chosen.numbers[chosen.first], np.nan), scale))
        ends = chosen.names[0], chosen.names[-1]
        marks += [scale.legend("right map: action", palette, ends), mark(Segment("·", dim), "tied", palette)]
    room = (width - part.gutter + 2) // len(panels) - 2, 2 * (height - 1)
    # For each pixel, the first state of its block. A block is one state where they are enlarged.
    rows, columns = part.states.shape
    wide, tall = (room_ // count * count or room_ for room_, count in zip(room, (columns, rows), strict=True))
    ys, xs = np.arange(tall) * rows // tall, np.arange(wide) * columns // wide
    left = part.gutter + (width - part.gutter - (wide + 2) * len(panels) + 2) // 2
    canvas, lines = Canvas(width, (tall + 1) // 2 + 1), (tall + 1) // 2

    def pooled(amounts: Any) -> Floats:
        return np.add.reduceat(np.add.reduceat(amounts.astype(float), ys), xs, axis=1)

    for position, (values, scale) in enumerate(panels):
        shown = (part.states >= 0) & (part.states < len(plot.world.actions)) & ~np.isnan(values[part.states])
        counts, colours = pooled(shown), palette.scale(scale.signed)
        sums = pooled(np.where(shown, values[part.states].clip(scale.low, scale.high), 0))
        levels = scale.levels(sums / np.maximum(counts, 1), len(colours))
        looks = [*colours, Style(), *(palette.tiles[role] for role in ("agent", "cursor", "loss"))]
        levels[counts == 0] = len(colours)
        if position and plot.wrong is not None:
            levels[pooled(plot.wrong[part.states] & (part.states >= 0)) > 0] = len(colours) + 3
        for code, state in enumerate((plot.agent, plot.cursor), len(colours) + 1):
            levels[pooled((part.states == state) & (state >= 0)) > 0] = code
        levels = np.pad(levels, ((0, tall % 2), (0, 0)), constant_values=len(colours))
        area = np.s_[:lines, left + position * (wide + 2) : left + position * (wide + 2) + wide]
        pairs, which = np.unique(levels[::2] * len(looks) + levels[1::2], return_inverse=True)
        drawn = [
            _pixel_pair(pair // len(looks), pair % len(looks), looks, palette) for pair in pairs.tolist()
        ]
        canvas.glyphs[area], canvas.styles[area] = (
            np.array(one, object)[which] for one in zip(*drawn, strict=True)
        )
        canvas.states[area] = part.states[np.ix_(ys[::2], xs)]
        tied = (levels[::2] == len(colours)) & (levels[1::2] == len(colours)) & (canvas.states[area] >= 0)
        canvas.glyphs[area][tied], canvas.styles[area][tied] = "·" if position else " ", dim
        canvas.write(lines, area[1].start, part.columns[0], dim)
        canvas.write(lines, area[1].stop - len(part.columns[-1]), part.columns[-1], dim)
    for row, label in ((0, part.rows[0]), (lines - 1, part.rows[-1])):
        canvas.write(row, left - len(label) - 1, label, dim)
    return Plotted(canvas, plot.legend(palette), marks)


def _pixel_pair(top: int, bottom: int, looks: list[Style], palette: Palette) -> tuple[str, Style | None]:
    """The last four of `looks` are for no state, the agent, the cursor and a wrong action."""
    count = len(looks) - 4
    if not palette.coloured:
        level = max(top, bottom) if max(top, bottom) > count else min(top, bottom)
        return ".░▒▓█"[level * 5 // count] if level < count else " @?x"[level - count], None
    return half_blocks(looks[top].bgcolor, looks[bottom].bgcolor)
