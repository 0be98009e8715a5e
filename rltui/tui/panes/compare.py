"""The panes of the compare screen."""

from dataclasses import dataclass
from typing import Any

from rich.segment import Segment
from textual.app import App
from textual.events import Click
from textual.message import Message

from rltui.experiments.panels import Panel
from rltui.experiments.results import MOST_DRAWN
from rltui.render import comparison_charts as charts
from rltui.render.comparison_panel import panel_lines, y_title
from rltui.render.comparison_table import comparison_table, table_notes
from rltui.render.lines import Line, Lines, fitted, indented, printable, wrapped
from rltui.render.palette import Palette
from rltui.settings.parse import spelled
from rltui.tui.comparison import ComparisonState
from rltui.tui.pane import Drawing, Scroll
from rltui.tui.panes.base import AppPane
from rltui.tui.state import AppState

_BAR = 12
_SIGNS = "arrow: the action that most runs prefer"


def is_roomy(app: App[Any]) -> bool:
    return app.size.width >= 130 and app.size.height >= 34


class ComparisonStatus(AppPane):
    framed = False

    def draw(self, width: int, height: int) -> Drawing:
        state = self.app_state.comparison
        job, plan, styles = state.job, state.job.plan, self.palette.styles
        done, total, left = job.latest.done, job.latest.total, job.seconds_left
        right = [Segment("done ", styles["good"] + styles["bold"])]
        if job.running:
            filled = _BAR * done // total
            time = "" if left is None else f" {left // 60:.0f}:{left % 60:02.0f} left"
            right = [Segment("━" * filled, styles["accent"]), Segment("─" * (_BAR - filled), styles["faint"])]
            right.append(Segment(f" {100 * done // total}%{time} "))
        elif done < total:
            right = [Segment(f"stopped at {done:,} of {total:,} ", styles["warning"] + styles["bold"])]
        name = fitted(f" {plan.world.name}", 21).rstrip()
        about = f" · {plan.runs:,} run{'s' * (plan.runs > 1)} of {plan.length:,} {plan.counting}"
        about += f" · {spelled(plan.shared)}" * bool(plan.shared)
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
        comparison, measure, palette = state.job.latest, state.measure, self.palette
        drawn, dim = comparison.with_a_curve(measure), palette.styles["dim"]
        footer: Line = []
        if view == "table":
            title, lines = (
                "Every number",
                comparison_table(comparison, measure, width - 1, palette, selected=state.selected),
            )
            lines = indented(
                [*lines, [], *wrapped(" ".join(table_notes(comparison, measure)), width - 2, dim)]
            )
            shown = self.scroll.window(len(lines), height)
            footer, lines = self.scroll.hint(len(lines), height, palette), [lines[row] for row in shown]
        elif view == "figure" and state.figure:
            panels = [panel for panel in state.figure(comparison) if isinstance(panel, Panel)]
            title, lines = _figure(panels, width - 1, height, palette)
            if self.shows_best:  # The table is hidden.
                selected = Segment(printable(state.result.variant.label), palette.styles["chosen"])
                footer = [selected, Segment("  ↑↓ selects; enter opens one of its runs", dim)]
        elif view == "sweep":
            title, lines = (
                measure.score,
                charts.sweep(comparison, measure, width - 1, height, palette, state.result),
            )
            at = next((row for row, line in enumerate(lines) if any("▸" in part.text for part in line)), 0)
            shown = self.scroll.window(len(lines), height, at)
            footer, lines = _best(state, palette) if self.shows_best else [], [lines[row] for row in shown]
        elif view == "curves":
            title, lines = drawn.curve, charts.curves(comparison, drawn, width - 1, height, palette)
            some = f"the best {MOST_DRAWN}: " * (len(comparison.results) > MOST_DRAWN)
            footer = [Segment(f"{some}means, with 95% bands", dim)]
        else:
            title, footer = "Final policies", [Segment(_SIGNS, dim)]
            pair = dict.fromkeys((state.result, comparison.best(measure) or state.result))
            only = list(pair) if state.view == "sweep" or len(comparison.results) > MOST_DRAWN else []
            title += ": the selected one and the leader" * (len(only) == 2)
            lines = indented(charts.policies(comparison, measure, width - 1, height, palette, only))
        if view != "table" and not (comparison.done and lines):
            waiting = "Starting. An algorithm's first use compiles it, which takes some seconds."
            text = waiting if state.job.running and not comparison.done else "There is nothing to draw."
            lines = [
                *[[]] * (height // 2 - 1),
                *([Segment(line[0].text.center(width), dim)] for line in wrapped(text, width - 4)),
            ]
        tabs = [
            Segment(f" {name} ", palette.styles["chosen" if name == view else "dim"])
            for name in state.views * (view == state.view)
        ]
        return Drawing(lines, title, tabs, footer)


def _figure(panels: list[Panel], width: int, height: int, palette: Palette) -> tuple[str, Lines]:
    """The pane's title, and a lesson's charts side by side."""
    if len(panels) < 2:
        return next(((y_title(one), panel_lines(one, width, height, palette)) for one in panels), ("", []))
    each = width // len(panels)
    drawn = [
        [
            [Segment(fitted(f" {y_title(one)}", each), palette.styles["bold"])],
            *panel_lines(one, each - 1, height - 1, palette),
        ]
        for one in panels
    ]
    return "Figure", charts.side_by_side(drawn, len(panels), each)


class VariantTable(AppPane):
    @dataclass
    class Selected(Message):
        index: int

    def __init__(self, app_state: AppState, id: str) -> None:
        super().__init__(app_state, id)
        self.scroll = Scroll()

    def draw(self, width: int, height: int) -> Drawing:
        state = self.app_state.comparison
        comparison, measure, palette = state.job.latest, state.measure, self.palette
        count, room = len(comparison.results), max(height - 2, 1)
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
        return Drawing(
            indented(lines), "Variants", self.scroll.hint(count, room, palette), _best(state, palette)
        )

    def on_click(self, event: Click) -> None:
        if 3 <= event.y < self.size.height - 1:
            self.post_message(self.Selected(self.scroll.top + event.y - 3))


class ComparisonNotice(AppPane):
    framed = False

    def draw(self, width: int, height: int) -> Drawing:
        notice, styles = self.app_state.notice, self.palette.styles
        lines: Lines = []
        if notice and notice.text:
            lines = wrapped(notice.text, width - 2, styles["bad" if notice.is_error else "accent"])
        return Drawing(indented(lines[:4] or self.notes(width)))

    def notes(self, width: int) -> Lines:
        state, styles = self.app_state.comparison, self.palette.styles
        if state.job.problem:
            return wrapped(state.job.problem, width - 2, styles["bad"])[:4]
        notes = table_notes(state.job.latest, state.measure) * (is_roomy(self.app) and state.view != "table")
        return wrapped(" ".join(notes), width - 2, styles["dim"])[:4] if notes else []


def _best(state: ComparisonState, palette: Palette) -> Line:
    comparison, score, styles = state.job.latest, state.measure.score, palette.styles
    if len(comparison.results) == 1 or not comparison.done:
        return []
    if (best := comparison.winner(state.measure)) is None:
        return [Segment(printable(comparison.why_no_winner(state.measure)), styles["dim"])]
    by = f" is best by {score[0].lower()}{score[1:]}"
    return [
        Segment("★ ", styles["warning"]),
        Segment(printable(best.variant.label)),
        Segment(by, styles["dim"]),
    ]
