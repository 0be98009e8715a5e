"""The panes for a watched script: its findings, its source and what it prints."""

from bisect import bisect_right
from itertools import islice
from pathlib import Path
from typing import cast

from rich.segment import Segment

from rltui.check.findings import Paragraph
from rltui.check.playback.explain import site_at
from rltui.check.playback.recording import ScriptRecording
from rltui.check.record import Site, locate, place_text
from rltui.check.recorder.notebook import is_cell_mark, is_notebook
from rltui.check.text import findings_paragraphs, verdict_paragraphs
from rltui.formatting import counted
from rltui.render.terminal.code import code_rows, highlighted
from rltui.render.terminal.findings import paragraph_lines
from rltui.render.terminal.lines import Lines, indented, key_hints, printable, wrapped
from rltui.tui.pane import MOVE_BINDINGS, Drawing
from rltui.tui.panes.base import AppPane
from rltui.tui.panes.inspector import ScrollingPane, StepPane
from rltui.tui.panes.world import WorldPane
from rltui.tui.state import AppState

GUTTER = 6  # For a line's number and its sign.


def recording_of(app_state: AppState) -> ScriptRecording:
    return cast(ScriptRecording, app_state.snapshot.algorithm.build)


def _current_site(app_state: AppState) -> Site:
    """Before the first step, the line that will make the first update."""
    trajectory = recording_of(app_state).trajectory
    steps = app_state.snapshot.steps
    if trajectory.report.checks and not steps:
        return trajectory.report.checks.updates.site
    return site_at(trajectory, max(steps - 1, 0))


class FindingsPane(ScrollingPane):
    def draw(self, width: int, height: int) -> Drawing:
        report = recording_of(self.app_state).report
        styles = self.palette.styles
        # The finding that the run stands at comes first.
        findings = sorted(report.findings, key=lambda finding: finding.step != self.app_state.snapshot.steps)
        paragraphs = [Paragraph(report.summary, "bold"), *verdict_paragraphs(report)]
        steps = self.app_state.snapshot.steps
        paragraphs += findings_paragraphs(findings, report.record.sources, lambda note: note.step == steps)
        rule = report.checks.rule if report.checks else None
        if rule and rule.alters_reward and self.app_state.snapshot.mdp:
            altered = "The script alters its rewards. The exact values are for the environment's."
            paragraphs += [Paragraph(""), Paragraph(altered, "dim")]
        paragraphs += [Paragraph(""), Paragraph(report.learning.sentences, "dim")]
        flush = [paragraph._replace(indent=0) for paragraph in paragraphs]
        lines = indented(paragraph_lines(flush, width - 2, self.palette))
        bugs = sum(finding.severity == "bug" for finding in findings)
        counts = [(bugs, "bug", "bad"), (len(findings) - bugs, "note", "warning")]
        aside = [Segment(f" {counted(count, noun)}", styles[role]) for count, noun, role in counts if count]
        aside[:1] = [part._replace(text=part.text.strip()) for part in aside[:1]]
        shown = self._scroll.shown(lines, height)
        return Drawing(shown, "Findings", aside, key_hints([("x", "full report")], self.palette))


class SourcePane(ScrollingPane):
    """The script around the line of the latest update, with the lines of findings marked."""

    _followed: tuple[str, int] | None = None

    def draw(self, width: int, height: int) -> Drawing:
        report = recording_of(self.app_state).report
        site = _current_site(self.app_state)
        text = report.record.sources[site.path]
        styles = self.palette.styles
        marks = {one.line: one.severity for one in report.findings[::-1] if one.file == site.path}
        steps = self.app_state.snapshot.steps
        here = (one.line for one in report.findings if one.file == site.path and one.step == steps)
        followed = next(here, site.line)
        lines: Lines = []
        shown = range(0)
        label = 0  # In a notebook, each cell's lines are numbered from 1.
        for number, code in enumerate(highlighted(text, self.palette), 1):
            role = {"bug": "bad", "note": "warning"}.get(marks.get(number, ""), "")
            sign = "►" if number == site.line else "✗" if role == "bad" else " "
            label = (
                0
                if is_notebook(site.path) and is_cell_mark("".join(part.text for part in code))
                else label + 1
            )
            gutter = Segment(
                f"{label or '':>3} {sign} ", styles[role or ("accent" if sign == "►" else "dim")]
            )
            rows = code_rows(code, width - GUTTER, is_whole=sign != " " or bool(role))
            if number == followed:
                shown = range(len(lines), len(lines) + len(rows))
            lines += [[gutter, *rows[0]], *([Segment(" " * GUTTER), *row] for row in rows[1:])]
        if shown and (site.path, followed) != self._followed:
            self._followed = site.path, followed
            for row in (min(shown[-1] + height // 3, len(lines) - 1), shown[-1], shown[0]):
                self._scroll.window(len(lines), height, row)
        cell = locate(report.record.sources, site.path, followed)[0]
        title = Path(site.path).name + (f", cell {cell}" if cell else "")
        return Drawing([lines[row] for row in self._scroll.window(len(lines), height)], printable(title))


class OutputPane(AppPane):
    """What the script had printed by the step that the run stands at."""

    can_focus = True
    BINDINGS = MOVE_BINDINGS
    _above = 0  # Lines scrolled up from the end.

    def move(self, rows: int) -> None:
        self._above = max(0, self._above - rows)

    def draw(self, width: int, height: int) -> Drawing:
        output = recording_of(self.app_state).report.record.output
        dim = self.palette.styles["dim"]
        count = bisect_right(output, self.app_state.snapshot.steps, key=lambda line: line[0])
        self._above = min(self._above, max(count - height, 0))
        texts = islice(output, max(count - self._above - height, 0), count - self._above)
        lines = [line for _, text in texts for line in wrapped(text.expandtabs(4), width - 2)]
        return Drawing(indented(lines[-height:] or wrapped("Nothing printed yet.", width - 2, dim)), "Output")


class ScriptWorldPane(WorldPane):
    def draw(self, width: int, height: int) -> Drawing:
        drawing = super().draw(width, height)
        if self.app_state.snapshot.mdp is None:  # Nor can its policy be scored by rollouts.
            drawing.footer = [Segment("no exact solution", self.palette.styles["dim"])]
        network = recording_of(self.app_state).trajectory.network
        if network and (step := network.step_of_weights(self.app_state.snapshot.steps)):
            drawing.footer = [Segment(f"with the weights of step {step:,}", self.palette.styles["dim"])]
        return drawing


class ScriptStepPane(StepPane):
    def draw(self, width: int, height: int) -> Drawing:
        app_state = self.app_state
        if not (app_state.snapshot.steps or app_state.inspecting):
            hints = [
                ("s    ", "one step, beside its rule"),
                ("space", "watch it learn"),
                ("enter", "go to a finding"),
                ("A    ", "run it again, after an edit"),
            ]
            return Drawing(indented([key_hints([hint], self.palette) for hint in hints]), "Start here")
        drawing = super().draw(width, height)
        site = _current_site(app_state)
        if drawing.title == "This step":
            sources = recording_of(app_state).report.record.sources
            drawing.title = printable(f"This step, {place_text(sources, site.path, site.line)}")
        return drawing
