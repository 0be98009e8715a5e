"""States that are single numbers: the values as a line, and below it a dot for each action that is taken."""

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from rltui.arrays import Ints
from rltui.formatting import range_ticks
from rltui.render.terminal.canvas import Canvas, dots_between
from rltui.render.terminal.chart import AXIS_WIDTH, y_axis
from rltui.render.terminal.lines import Lines, mark
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.state_map.painting import Painting
from rltui.views.axes import Choices
from rltui.views.layouts import LineLayout
from rltui.views.scale import Scale
from rltui.views.state_map import StateMap


def paint_line(
    layout: LineLayout, state_map: StateMap, width: int, height: int, palette: Palette
) -> Painting:
    if width < 2 * AXIS_WIDTH or height < 4:
        return Painting([])
    plot = _LinePlot(layout, state_map, width, height, palette)
    chosen = state_map.choices
    # Each action has a row of its own, if there is room.
    by_name = chosen is not None and len(chosen.names) <= (height - 1) // 2
    below = 0 if chosen is None else len(chosen.names) if by_name else (height - 1) * 2 // 5
    gap = int(below > 0 and height > 14)
    marks = plot.draw_values(height - 1 - below - gap)
    if chosen is not None:
        marks += plot.draw_actions(chosen, height - 1 - below, below, by_name)
    plot.draw_x_axis(height - 1)
    if state_map.marks.agent >= 0:
        marks.append(mark(Segment("┊", palette.styles["hidden"]), "agent", palette))
    return Painting.of(plot.canvas, marks=marks, order=plot.states[None])


class _LinePlot:
    def __init__(
        self, layout: LineLayout, state_map: StateMap, width: int, height: int, palette: Palette
    ) -> None:
        self.canvas = Canvas(width, height)
        self.states = states = layout.axes.states[0, 0]
        self._axes = layout.axes
        self._map = state_map
        self._palette = palette
        self._columns = width - AXIS_WIDTH
        ticks = layout.axes.ticks[0]
        self._x = np.zeros(layout.world.size, int)  # Each state's column of dots.
        self._x[states] = Scale.of(ticks).levels(ticks, 2 * self._columns)

        nearest = np.interp(2 * np.arange(self._columns) + 0.5, self._x[states], np.arange(len(states)))
        self.canvas.states[:, AXIS_WIDTH:] = states[nearest.round().astype(int)]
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
        scale = Scale.of(np.concatenate([np.zeros(0), *(values for values, _, _ in drawn)]))
        low, high = range_ticks(scale.low, scale.high)
        self._y_axis(0, rows, {rows - 1: low, 0: high})
        for values, _, style in drawn:
            if (finite := np.isfinite(values)).any():
                corners = np.column_stack([self._x[self.states], scale.levels(values, 4 * rows)])
                x, y = dots_between(corners[finite]).T
                self._dots(0, rows, x, y, style)
        return [mark(Segment("⠒⠒", style), label, self._palette) for _, label, style in reversed(drawn)]

    def draw_actions(self, chosen: Choices, top: int, rows: int, by_name: bool) -> Lines:
        """Returns the legend."""
        styles = self._palette.styles
        x = self._x[chosen.states]
        wrong = np.zeros(len(x), bool) if self._map.wrong is None else self._map.wrong[chosen.states]
        if by_name:
            self._y_axis(top, rows, dict(enumerate(reversed(chosen.names))))
            x = np.tile(x, 2)  # Two dots, in the middle of the action's row.
            wrong = np.tile(wrong, 2)
            y = np.append(4 * chosen.actions + 1, 4 * chosen.actions + 2)
        else:
            self._y_axis(top, rows, {0: chosen.names[-1], rows - 1: chosen.names[0]})
            y = Scale.of(chosen.numbers).levels(chosen.numbers[chosen.actions], 4 * rows)
        self._dots(top, rows, x, y, styles["good"])
        self._dots(top, rows, x[wrong], y[wrong], styles["bad"])
        marks = [mark(Segment("⠪", styles["good"]), "the policy's actions", self._palette)]
        if self._map.wrong is not None:
            marks.append(mark(Segment("⠪", styles["bad"]), "not optimal", self._palette))
        return marks

    def draw_x_axis(self, row: int) -> None:
        name = self._axes.names[0]
        ticks = self._axes.ticks[0]
        last = f" {ticks[-1]:g}"
        dim = self._palette.styles["dim"]
        self.canvas.write(row, AXIS_WIDTH + (self._columns - cell_len(name)) // 2, name, dim)
        self.canvas.write(row, AXIS_WIDTH, f"{ticks[0]:g} ", dim)
        self.canvas.write(row, AXIS_WIDTH + self._columns - len(last), last, dim)

    def _y_axis(self, top: int, rows: int, labels: dict[int, str]) -> None:
        for row in range(rows):
            self.canvas.write(top + row, 0, y_axis(labels.get(row)), self._palette.styles["dim"])

    def _dots(self, top: int, rows: int, x: Ints, y: Ints, style: Style) -> None:
        """`y` counts dots from the bottom."""
        dots = np.zeros((4 * rows, 2 * self._columns), bool)
        dots[4 * rows - 1 - y, x] = True
        self.canvas.write_dots(top, AXIS_WIDTH, dots, style)
