"""States that are single numbers: the values as a line, and the actions that the policy takes."""

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Ints
from rltui.render.terminal.canvas import Canvas, dots_between
from rltui.render.terminal.lines import Lines, mark
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.state_map.painting import Painting
from rltui.render.terminal.y_axis import AXIS_WIDTH, YAxis, axis_row
from rltui.views.axes import Choices
from rltui.views.layouts import LineLayout
from rltui.views.scale import Scale, finite_range
from rltui.views.state_map import StateMap

_MIN_STACKED_ROWS = 14  # With fewer, bars and values share the rows, each with its own axis.


def paint_line(
    layout: LineLayout, state_map: StateMap, width: int, height: int, palette: Palette
) -> Painting:
    if width < 2 * AXIS_WIDTH or height < 4:
        return Painting([])
    rows = height - 1
    chosen = state_map.choices
    has_bars = chosen is not None and len(chosen.names) > rows // 2
    is_shared = has_bars and rows < _MIN_STACKED_ROWS and state_map.values is not None
    plot = _LinePlot(layout, state_map, width, height, palette, has_right_axis=is_shared and width > 20)
    if chosen is None:
        marks = plot.draw_values(rows)
    elif plot.has_right_axis:
        policy_marks = plot.draw_bars(chosen, 0, rows)
        marks = plot.draw_values(rows) + policy_marks
    else:
        below = rows // 2 if has_bars else len(chosen.names)
        gap = int(height > 14)
        marks = plot.draw_values(rows - below - gap)
        marks += (plot.draw_bars if has_bars else plot.draw_rows)(chosen, rows - below, below)
    plot.draw_x_axis(rows)
    if state_map.marks.agent >= 0:
        marks.append(mark(Segment("┊", palette.styles["hidden"]), "agent", palette))
    return Painting.of(plot.canvas, marks=marks, order=plot.states[None])


class _LinePlot:
    def __init__(
        self,
        layout: LineLayout,
        state_map: StateMap,
        width: int,
        height: int,
        palette: Palette,
        has_right_axis: bool,
    ) -> None:
        self.has_right_axis = has_right_axis
        self.canvas = Canvas(width, height)
        self.states = states = layout.axes.states[0, 0]
        self._axes = layout.axes
        self._map = state_map
        self._palette = palette
        self._columns = width - AXIS_WIDTH * (1 + has_right_axis)
        ticks = layout.axes.ticks[0]
        self._x = np.zeros(layout.world.size, int)  # Each state's column of dots.
        self._x[states] = Scale.of(ticks).levels(ticks, 2 * self._columns)

        nearest = np.interp(2 * np.arange(self._columns) + 0.5, self._x[states], np.arange(len(states)))
        self.canvas.states[:, AXIS_WIDTH : AXIS_WIDTH + self._columns] = states[nearest.round().astype(int)]
        for state, role in ((state_map.marks.agent, "hidden"), (state_map.marks.selected, "warning")):
            if state in states:
                column = AXIS_WIDTH + self._x[state] // 2
                self.canvas.glyphs[:-1, column] = "┊"
                self.canvas.styles[:-1, column] = palette.styles[role]

    def draw_values(self, rows: int) -> Lines:
        """Returns the legend."""
        state_map = self._map
        styles = self._palette.styles
        best = "estimated" if state_map.world.estimated else "exact"
        curves = [(state_map.exact, best, "dim"), (state_map.values, state_map.quantity.name, "accent")]
        drawn = [
            (values[self.states], label, styles[role]) for values, label, role in curves if values is not None
        ]
        everything = np.concatenate([np.zeros(0), *(values for values, _, _ in drawn)])
        axis = YAxis.around(*finite_range(everything), rows)
        self._y_axis(0, rows, axis.labels(), styles["accent" if self.has_right_axis else "dim"])
        for values, _, style in drawn:
            if (finite := np.isfinite(values)).any():
                heights = Scale(axis.low, axis.high).levels(values, 4 * rows)
                x, y = dots_between(np.column_stack([self._x[self.states], heights])[finite]).T
                self._dots(0, rows, x, y, style)
        return [mark(Segment("⠒⠒", style), label, self._palette) for _, label, style in reversed(drawn)]

    def draw_rows(self, chosen: Choices, top: int, rows: int) -> Lines:
        """A row for each action, marked where the policy takes it. Returns the legend."""
        self._y_axis(top, rows, dict(enumerate(reversed(chosen.names))), self._palette.styles["dim"])
        middle = 4 * chosen.actions + 1
        self._action_dots(top, rows, np.tile(chosen.states, 2), np.append(middle, middle + 1))
        return self._legend("⠶", "the policy's actions")

    def draw_bars(self, chosen: Choices, top: int, rows: int) -> Lines:
        """A bar up to each state's lowest greedy action, and a dot for each that ties. Returns the legend."""
        styles = self._palette.styles
        labels = {0: chosen.names[-1], rows - 1: chosen.names[0]}
        if self.has_right_axis:
            for row in range(rows):
                text = f"├{labels[row]}" if row in labels else "│"
                self.canvas.write(row, AXIS_WIDTH + self._columns, text, styles["good"])
        else:
            self._y_axis(top, rows, labels, styles["dim"])
        heights = Scale.of(chosen.numbers).levels(chosen.numbers, 4 * rows)
        self._dots(top, rows, self._x[chosen.states], heights[chosen.actions], styles["dim"])
        acting = np.flatnonzero(chosen.tied)
        y, bars = np.nonzero(np.arange(4 * rows)[:, None] <= heights[chosen.first[acting]])
        self._action_dots(top, rows, acting[bars], y)
        ties = mark(Segment("⠪", styles["dim"]), "tied with it", self._palette)
        return [*self._legend("⣶", "the policy's action"), ties]

    def _action_dots(self, top: int, rows: int, states: Ints, y: Ints) -> None:
        styles = self._palette.styles
        self._dots(top, rows, self._x[states], y, styles["good"])
        if self._map.wrong is not None:
            wrong = self._map.wrong[states]
            self._dots(top, rows, self._x[states[wrong]], y[wrong], styles["bad"])

    def _legend(self, sign: str, meaning: str) -> Lines:
        styles = self._palette.styles
        marks = [mark(Segment(sign, styles["good"]), meaning, self._palette)]
        if self._map.wrong is not None:
            marks.append(mark(Segment(sign, styles["bad"]), "not optimal", self._palette))
        return marks

    def draw_x_axis(self, row: int) -> None:
        name = self._axes.names[0]
        ticks = self._axes.ticks[0]
        last = f" {ticks[-1]:g}"
        dim = self._palette.styles["dim"]
        self.canvas.write(row, AXIS_WIDTH + (self._columns - cell_len(name)) // 2, name, dim)
        self.canvas.write(row, AXIS_WIDTH, f"{ticks[0]:g} ", dim)
        self.canvas.write(row, AXIS_WIDTH + self._columns - len(last), last, dim)

    def _y_axis(self, top: int, rows: int, labels: dict[int, str], style: Style) -> None:
        for row in range(rows):
            self.canvas.write(top + row, 0, axis_row(labels.get(row)), style)

    def _dots(self, top: int, rows: int, x: Ints, y: Ints, style: Style) -> None:
        """`y` counts dots from the bottom."""
        dots = np.zeros((4 * rows, 2 * self._columns), bool)
        dots[4 * rows - 1 - y, x] = True
        self.canvas.write_dots(top, AXIS_WIDTH, dots, style)
