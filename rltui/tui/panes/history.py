"""The panes of a state's history: its values over the run, its changes, and its latest update."""

import textwrap
from dataclasses import dataclass

from rich.segment import Segment
from textual.events import Click
from textual.message import Message

from rltui.evaluation.state_report import StateReport
from rltui.render.history import change_lines, history_chart, value_lines
from rltui.render.lines import Lines, indented, key_hints, printable, wrapped
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane
from rltui.tui.panes.inspector import explanation_lines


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
        if snapshot.running and report.step < snapshot.steps - 100:
            aside = "pause to bring it up to date"
        title = f"History of {snapshot.world.state_name(report.state)}"
        return Drawing([*lines, *indented(table)], title, [Segment(aside, dim)] * bool(aside))


class ChangesPane(_ReportPane):
    @dataclass
    class Clicked(Message):
        step: int

    def draw(self, width: int, height: int) -> Drawing:
        lines = change_lines(self.report, width - 1, height, self.palette) if self.report else []
        return Drawing(indented(lines), "Its updates, by step")

    def on_click(self, event: Click) -> None:
        if (report := self.report) and 1 <= event.y <= min(len(report.changes), self.size.height - 2):
            self.post_message(self.Clicked(int(report.changes[-event.y]["step"])))


class UpdatePane(_ReportPane):
    def draw(self, width: int, height: int) -> Drawing:
        report, palette = self.report, self.palette
        if report is None or report.link is None:
            keys = indented([key_hints([("n", "runs to its first one")], palette)])
            return Drawing(keys if report else [], "Its latest update")
        lines = explanation_lines(report.explanation, width, palette)
        used = indented(wrapped(report.used, width - 2, palette.styles["hidden"]))
        title = f"Its update at step {report.link.step:,}"
        if len(lines) + len(used) < height:
            return Drawing([*lines, [], *used], title)
        brief = textwrap.shorten(printable(report.used), max(width - 2, 2), placeholder=" …")
        return Drawing(lines, title, footer=[Segment(brief, palette.styles["hidden"])])
