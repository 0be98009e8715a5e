"""The panes of a state's history: the answer, its values over the run, its changes, and one update."""

import re
import textwrap
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from rich.segment import Segment
from textual.binding import Binding, BindingType
from textual.events import Click
from textual.message import Message

from rltui.explain.state_report import StateReport
from rltui.render.terminal.explanation import explanation_lines
from rltui.render.terminal.history import change_lines, history_chart, update_title, value_lines
from rltui.render.terminal.lines import Lines, indented, key_hints, mark, printable, wrapped
from rltui.render.terminal.state_map.plane import GUTTER
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane
from rltui.tui.pictures.grid import ARROW_KEYS
from rltui.tui.pictures.without_model import paint_with_agent
from rltui.tui.state import AppState
from rltui.views.frame import View
from rltui.views.layouts import PlaneLayout

_MOVES_ACROSS = 20  # Presses of an arrow from one edge of a continuous map to the other.


class MapPane(AppPane, can_focus=True):
    """The map of values of a world without a model, on which the arrows or a click select a state."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"press('{key}')", show=False) for key in ARROW_KEYS
    ]

    @dataclass
    class Moved(Message):
        right: float
        up: float

    @dataclass
    class Clicked(Message):
        x: float
        y: float

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state, "grid")
        self.marks: Lines = []
        self._cells = 0, 0  # The map's columns and rows on the screen.

    @property
    def plane(self) -> PlaneLayout | None:
        layout = self.app_state.snapshot.frame.layout
        return layout if isinstance(layout, PlaneLayout) else None

    def draw(self, width: int, height: int) -> Drawing:
        if self.plane is None:
            return Drawing([], "Values and policy")
        palette = self.palette
        painting = paint_with_agent(self.app_state.snapshot.frame, View.VALUES, width - 1, height, palette)
        lines = painting.lines
        self._cells = (Segment.get_line_length(lines[0]) - GUTTER, len(lines) - 1) if lines else (0, 0)
        self.marks = [
            mark(Segment("@", palette.tiles["agent"]), "selected", palette),
            painting.scale,
            *painting.marks,
        ]
        held = [Segment(printable(part)) for part in re.split("(?=, )", self.plane.held) if part]
        return Drawing(lines, "Values and policy", footer=held)

    def action_press(self, key: str) -> None:
        if layout := self.plane:
            rows, columns = ARROW_KEYS[key]
            x, y = (1, 1) if layout.whole else np.subtract(layout.axes.high, layout.axes.low) / _MOVES_ACROSS
            self.post_message(self.Moved(columns * x, -rows * y))

    def on_click(self, event: Click) -> None:
        columns, rows = self._cells
        column = event.x - 1 - GUTTER
        row = event.y - 1
        if (layout := self.plane) and 0 <= column < columns and 0 <= row < rows:
            (left, bottom) = layout.axes.low
            (right, top) = layout.axes.high
            x = left + (column + 0.5) / columns * (right - left)
            y = top - (row + 0.5) / rows * (top - bottom)
            self.post_message(self.Clicked(x, y))


class _ReportPane(AppPane):
    @property
    def report(self) -> StateReport | None:
        history = self.app_state.snapshot.history
        return history if isinstance(history, StateReport) else None

    def dim(self, text: str, width: int) -> Lines:
        return indented(wrapped(text, width - 2, self.palette.styles["dim"]))


class AnswerPane(_ReportPane):
    """Whether the state's greedy action is wrong and, if so, why."""

    framed = False

    def rows(self, width: int) -> int:
        """Mostly two, so that the other panes stay still. None where no action can be wrong."""
        snapshot = self.app_state.snapshot
        if snapshot.mdp is None or snapshot.algorithm.is_prediction:
            return 0
        return min(max(len(self.draw(width, 0).lines), 2), 4)

    def draw(self, width: int, height: int) -> Drawing:
        if self.report is None:
            return Drawing([])
        answer = self.report.answer
        style = self.palette.styles["warning" if answer.wrong else "plain"]
        return Drawing(indented(wrapped(answer.text, width - 2, style)))


class ValuesPane(_ReportPane):
    def draw(self, width: int, height: int) -> Drawing:
        snapshot = self.app_state.snapshot
        report = self.report
        dim = self.palette.styles["dim"]
        if report is None:
            problem = str(snapshot.history)
            return Drawing(
                self.dim(f"{problem[:1].upper()}{problem[1:]}." if problem else "", width), "History"
            )
        table = value_lines(report, width - 1, self.palette)
        lines = history_chart(report, width - 1, height - len(table), self.palette)
        aside = ""
        if report.reference is not None:
            aside = (
                f"{snapshot.exact.kind}: {snapshot.exact.label}"
                if snapshot.exact
                else "approx: Q* from a fine grid"
            )
        if snapshot.running and report.step < snapshot.steps - 100:
            aside = "pause to bring it up to date"
        title = f"History of {report.name}"
        return Drawing([*lines, *indented(table)], title, [Segment(aside, dim)] if aside else [])


class ChangesPane(_ReportPane):
    @dataclass
    class Clicked(Message):
        step: int

    def draw(self, width: int, height: int) -> Drawing:
        lines = change_lines(self.report, width - 1, height, self.palette) if self.report else []
        return Drawing(indented(lines), "Its changes, by step")

    def on_click(self, event: Click) -> None:
        if (report := self.report) and 1 <= event.y <= min(len(report.changes), self.size.height - 2):
            self.post_message(self.Clicked(int(report.changes[-event.y]["step"])))


class UpdatePane(_ReportPane):
    def draw(self, width: int, height: int) -> Drawing:
        report = self.report
        palette = self.palette
        if report is None:
            return Drawing([], "Its latest update")
        if report.link is None:
            blamed = report.answer.blamed
            if blamed is not None and len(report.changes):
                lines = self.dim(f"No update has changed the value of {report.labels[blamed]} yet.", width)
            else:
                lines = indented([key_hints([("n", "runs to its first one")], palette)])
            return Drawing(lines, "Its latest update")
        lines = explanation_lines(report.explanation, width, palette, height)
        used = indented(wrapped(report.used, width - 2, palette.styles["hidden"]))
        title = update_title(report)
        if len(lines) + len(used) < height:
            return Drawing([*lines, [], *used], title)
        brief = textwrap.shorten(printable(report.used), max(width - 2, 2), placeholder=" …")
        return Drawing(lines, title, footer=[Segment(brief, palette.styles["hidden"])])
