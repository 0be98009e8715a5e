"""The panes of the compare screen."""

from dataclasses import dataclass
from typing import Any

from rich.segment import Segment
from textual.app import App
from textual.events import Click
from textual.message import Message

from rltui.experiments.results import MAX_DRAWN
from rltui.formatting import counted
from rltui.render.terminal import comparison_charts as charts
from rltui.render.terminal.chart import draw_labelled_chart, y_title
from rltui.render.terminal.comparison_table import comparison_table, table_notes
from rltui.render.terminal.lines import Line, Lines, fitted, indented, printable, side_by_side, wrapped
from rltui.render.terminal.palette import Palette
from rltui.settings.parse import spelled
from rltui.tui.comparison import ComparisonState
from rltui.tui.pane import Drawing, Scroll
from rltui.tui.panes.base import AppPane
from rltui.tui.state import AppState
from rltui.views.chart import Chart

_BAR = 12
_SIGNS = "arrow: the action that most runs prefer"


def is_roomy(app: App[Any]) -> bool:
    return app.size.width >= 130 and app.size.height >= 34


class ComparisonStatus(AppPane):
    framed = False

    def draw(self, width: int, height: int) -> Drawing:
        state = self.app_state.comparison
        job = state.job
        plan = state.job.plan
        styles = self.palette.styles
        done = job.latest.done
        total = job.latest.total
        left = job.seconds_left
        right = [Segment("done ", styles["good"] + styles["bold"])]
        if job.running:
            filled = _BAR * done // total
            time = "" if left is None else f" {left // 60:.0f}:{left % 60:02.0f} left"
            right = [Segment("━" * filled, styles["accent"]), Segment("─" * (_BAR - filled), styles["faint"])]
            right.append(Segment(f" {100 * done // total}%{time} "))
        elif done < total:
            right = [Segment(f"stopped at {done:,} of {total:,} ", styles["warning"] + styles["bold"])]
        name = fitted(f" {plan.world.name}", 21).rstrip()
        about = f" · {counted(plan.runs, 'run')} of {plan.length:,} {plan.counting}"
        about += f" · {spelled(plan.shared)}" if plan.shared else ""
        line = [Segment(name, styles["accent"] + styles["bold"])]
        room = width - Segment.get_line_length(line + right) - 1
        return Drawing([[*line, Segment(fitted(about, room) + " "), *right]])


class ComparisonChart(AppPane):
    """The chosen view; with the id "policies", always that one."""

    shows_best = False

    def __init__(self, app_state: AppState, id: str) -> None:
        super().__init__(app_state, id)
        self.scroll = Scroll()

    def draw(self, width: int, height: int) -> Drawing:
        state = self.app_state.comparison
        view = "policies" if self.id == "policies" else state.view
        views = {"table": self._table, "figure": self._figure, "sweep": self._sweep, "curves": self._curves}
        drawing = views.get(view, self._policies)(state, width - 1, height)
        styles = self.palette.styles
        if view != "table" and not (state.job.latest.done and drawing.lines):
            waiting = "Starting. An algorithm's first use compiles it, which takes some seconds."
            text = waiting if state.job.running and not state.job.latest.done else "There is nothing to draw."
            drawing.lines = [[] for _ in range(height // 2 - 1)]
            drawing.lines += (
                [Segment(line[0].text.center(width), styles["dim"])] for line in wrapped(text, width - 4)
            )
        if view == state.view:
            drawing.aside = [
                Segment(f" {name} ", styles["chosen" if name == view else "dim"]) for name in state.views
            ]
        return drawing

    def _table(self, state: ComparisonState, width: int, height: int) -> Drawing:
        comparison = state.job.latest
        measure = state.measure
        palette = self.palette
        notes = wrapped(" ".join(table_notes(comparison, measure)), width - 1, palette.styles["dim"])
        lines = [*comparison_table(comparison, measure, width, palette, selected=state.selected), [], *notes]
        shown = indented(self.scroll.shown(lines, height))
        return Drawing(shown, "Every number", footer=self.scroll.hint(len(lines), height, palette))

    def _figure(self, state: ComparisonState, width: int, height: int) -> Drawing:
        """A lesson's charts, side by side."""
        assert state.figure
        palette = self.palette
        footer = []
        if self.shows_best:  # The table is hidden.
            selected = Segment(printable(state.result.variant.label), palette.styles["chosen"])
            footer = [selected, Segment("  ↑↓ selects; enter opens one of its runs", palette.styles["dim"])]
        panels = [panel for panel in state.figure(state.job.latest) if isinstance(panel, Chart)]
        if not panels:
            return self._policies(state, width, height)
        if len(panels) == 1:
            return Drawing(
                draw_labelled_chart(panels[0], width, height, palette), y_title(panels[0]), footer=footer
            )
        each = width // len(panels)
        drawn = []
        for panel in panels:
            heading = [Segment(fitted(f" {y_title(panel)}", each), palette.styles["bold"])]
            drawn.append([heading, *draw_labelled_chart(panel, each - 1, height - 1, palette)])
        return Drawing(side_by_side(drawn, len(panels), each), "Figure", footer=footer)

    def _sweep(self, state: ComparisonState, width: int, height: int) -> Drawing:
        lines = charts.sweep(state.job.latest, state.measure, width, height, self.palette, state.result)
        at = next((row for row, line in enumerate(lines) if any("▸" in part.text for part in line)), 0)
        shown = self.scroll.shown(lines, height, at)
        return Drawing(
            shown, state.measure.score, footer=_best(state, self.palette) if self.shows_best else []
        )

    def _curves(self, state: ComparisonState, width: int, height: int) -> Drawing:
        comparison = state.job.latest
        measure = comparison.with_a_curve(state.measure)
        some = f"the best {MAX_DRAWN}: " if len(comparison.results) > MAX_DRAWN else ""
        footer = [Segment(f"{some}means, between dotted 95% limits", self.palette.styles["dim"])]
        return Drawing(
            charts.curves(comparison, measure, width, height, self.palette), measure.curve, footer=footer
        )

    def _policies(self, state: ComparisonState, width: int, height: int) -> Drawing:
        comparison = state.job.latest
        only = []
        if state.view == "sweep" or len(comparison.results) > MAX_DRAWN:
            only = list(dict.fromkeys((state.result, comparison.best(state.measure) or state.result)))
        lines = indented(charts.policies(comparison, state.measure, width, height, self.palette, only))
        title = "Final policies: the selected one and the leader" if len(only) == 2 else "Final policies"
        return Drawing(lines, title, footer=[Segment(_SIGNS, self.palette.styles["dim"])])


class VariantTable(AppPane):
    @dataclass
    class Selected(Message):
        index: int

    def __init__(self, app_state: AppState, id: str) -> None:
        super().__init__(app_state, id)
        self.scroll = Scroll()

    def draw(self, width: int, height: int) -> Drawing:
        state = self.app_state.comparison
        comparison = state.job.latest
        measure = state.measure
        palette = self.palette
        count = len(comparison.results)
        room = max(height - 2, 1)
        rows = self.scroll.window(count, room, state.selected)
        lines = comparison_table(
            comparison,
            measure,
            width - 2,
            palette,
            wrap=False,
            keyed=state.view != "sweep" and not (state.view == "figure" and state.job.plan.is_sweep),
            selected=state.selected,
            rows=slice(rows.start, rows.stop),
        )
        hint = self.scroll.hint(count, room, palette)
        return Drawing(indented(lines), "Variants", hint, _best(state, palette))

    def on_click(self, event: Click) -> None:
        if 3 <= event.y < self.size.height - 1:
            self.post_message(self.Selected(self.scroll.top + event.y - 3))


class ComparisonNotice(AppPane):
    framed = False

    def draw(self, width: int, height: int) -> Drawing:
        notice = self.app_state.notice
        styles = self.palette.styles
        lines: Lines = []
        if notice and notice.text:
            lines = wrapped(notice.text, width - 2, styles["bad" if notice.is_error else "accent"])
        return Drawing(indented(lines[:4] or self.notes(width)))

    def notes(self, width: int) -> Lines:
        state = self.app_state.comparison
        styles = self.palette.styles
        if state.job.problem:
            return wrapped(state.job.problem, width - 2, styles["bad"])[:4]
        if state.view == "table" or not is_roomy(self.app):
            return []
        return wrapped(" ".join(table_notes(state.job.latest, state.measure)), width - 2, styles["dim"])[:4]


def _best(state: ComparisonState, palette: Palette) -> Line:
    comparison = state.job.latest
    score = state.measure.score
    styles = palette.styles
    if len(comparison.results) == 1 or not comparison.done:
        return []
    if (best := comparison.winner(state.measure)) is None:
        return [Segment(printable(comparison.why_no_winner(state.measure)), styles["dim"])]
    by = Segment(f" is best by {score[0].lower()}{score[1:]}", styles["dim"])
    return [Segment("★ ", styles["warning"]), Segment(printable(best.variant.label)), by]
