"""The panes of a state's history: its values over the run, its changes, and its latest update."""

import re
import textwrap
from dataclasses import dataclass
from typing import ClassVar

from rich.segment import Segment
from textual.binding import Binding, BindingType
from textual.events import Click
from textual.message import Message

from rltui.evaluation.state_report import StateReport
from rltui.render.history import change_lines, history_chart, value_lines
from rltui.render.lines import Lines, indented, key_hints, mark, printable, wrapped
from rltui.render.value_map import (
    GUTTER,
    draw_map,
    map_layer,
    map_marks,
)
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane
from rltui.tui.panes.inspector import explanation_lines
from rltui.tui.pictures.grid import STEPS
from rltui.tui.state import AppState

_MOVES_ACROSS = 20  # Presses of an arrow from one edge of a continuous map to the other.


class MapPane(AppPane, can_focus=True):
    """The map of values of a world without a model, on which the arrows or a click select a state."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding(key, f"press('{key}')", show=False) for key in STEPS]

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

    def draw(self, width: int, height: int) -> Drawing:
        snapshot, palette = self.app_state.snapshot, self.palette
        if (found := snapshot.value_map) is None:
            return Drawing([], "Values and policy")
        names, layer = snapshot.world.action_names(0), map_layer(found)
        lines = draw_map(found, layer, names, (width - 1, height), palette)
        self._cells = (Segment.get_line_length(lines[0]) - GUTTER, len(lines) - 1) if lines else (0, 0)
        cursor = mark(Segment("@", palette.tiles["agent"]), "selected", palette)
        self.marks = [cursor, *map_marks(layer, names, palette)]
        held = [Segment(printable(part)) for part in re.split("(?=, )", found.held) if part]
        return Drawing(lines, "Values and policy", footer=held)

    def action_press(self, key: str) -> None:
        if found := self.app_state.snapshot.value_map:
            (left, bottom), (right, top), (rows, columns) = found.axes.low, found.axes.high, STEPS[key]
            x, y = (1, 1) if found.whole else ((right - left) / _MOVES_ACROSS, (top - bottom) / _MOVES_ACROSS)
            self.post_message(self.Moved(columns * x, -rows * y))

    def on_click(self, event: Click) -> None:
        (columns, rows), column, row = self._cells, event.x - 1 - GUTTER, event.y - 1
        if (found := self.app_state.snapshot.value_map) and 0 <= column < columns and 0 <= row < rows:
            (left, bottom), (right, top) = found.axes.low, found.axes.high
            x, y = (column + 0.5) / columns, (row + 0.5) / rows
            self.post_message(self.Clicked(left + x * (right - left), top - y * (top - bottom)))


class _ReportPane(AppPane):
    @property
    def report(self) -> StateReport | None:
        history = self.app_state.snapshot.history
        return history if isinstance(history, StateReport) else None

    def dim(self, text: str, width: int) -> Lines:
        return indented(wrapped(text, width - 2, self.palette.styles["dim"]))


class ValuesPane(_ReportPane):
    def draw(self, width: int, height: int) -> Drawing:
        snapshot, report, dim = self.app_state.snapshot, self.report, self.palette.styles["dim"]
        if report is None:
            problem = str(snapshot.history)
            return Drawing(
                self.dim(f"{problem[:1].upper()}{problem[1:]}." if problem else "", width), "History"
            )
        table = value_lines(report, width - 1, self.palette)
        lines = history_chart(report, width - 1, height - len(table), self.palette)
        reference = snapshot.reference
        aside = f"exact: {reference.label}" if reference and report.exact is not None else ""
        aside = "approx: Q* from a fine grid" if report.approximate is not None else aside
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
        report, palette = self.report, self.palette
        if report is None or report.link is None:
            keys = indented([key_hints([("n", "runs to its first one")], palette)])
            return Drawing(keys if report else [], "Its latest update")
        lines = explanation_lines(report.explanation, width, palette, height)
        used = indented(wrapped(report.used, width - 2, palette.styles["hidden"]))
        whose = "Another state's" if report.indirect else "Its"
        title = f"{whose} update at step {report.link.step:,}"
        if len(lines) + len(used) < height:
            return Drawing([*lines, [], *used], title)
        brief = textwrap.shorten(printable(report.used), max(width - 2, 2), placeholder=" …")
        return Drawing(lines, title, footer=[Segment(brief, palette.styles["hidden"])])
