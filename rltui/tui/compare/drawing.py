"""What each pane of the compare screen shows."""

from typing import TYPE_CHECKING

from rich.segment import Segment

from rltui.experiments.results import MOST_DRAWN
from rltui.experiments.spelling import spelled
from rltui.tui.compare.actions import ACTIONS
from rltui.tui.pane import Drawing
from rltui.views import comparison_charts as charts
from rltui.views.comparison_table import comparison_table, table_notes
from rltui.views.lines import Line, Lines, fitted, fitting_hints, indented, key_hints, printable, wrapped

if TYPE_CHECKING:
    from rltui.tui.compare.screen import CompareScreen

_BAR = 12
_SIGNS = "arrow: the action that most runs prefer"


def status(screen: "CompareScreen", width: int, height: int) -> Drawing:
    job, plan, inks = screen.job, screen.job.plan, screen.status.palette.inks
    done, total, left = job.latest.done, job.latest.total, job.seconds_left
    right = [Segment("done ", inks["good"] + inks["bold"])]
    if job.running:
        filled = _BAR * done // total
        time = "" if left is None else f" {left // 60:.0f}:{left % 60:02.0f} left"
        right = [Segment("━" * filled, inks["accent"]), Segment("─" * (_BAR - filled), inks["faint"])]
        right.append(Segment(f" {100 * done // total}%{time} "))
    elif done < total:
        right = [Segment(f"stopped at {done:,} of {total:,} ", inks["warning"] + inks["bold"])]
    name = fitted(f" {plan.world.name}", 21).rstrip()
    about = f" · {plan.runs:,} run{'s' * (plan.runs > 1)} of {plan.length:,} {plan.counting}"
    about += f" · {spelled(plan.shared)}" * bool(plan.shared)
    line = [Segment(name, inks["accent"] + inks["bold"])]
    room = width - Segment.get_line_length(line + right) - 1
    return Drawing([[*line, Segment(fitted(about, room) + " "), *right]])


def chart(screen: "CompareScreen", view: str, width: int, height: int) -> Drawing:
    comparison, measure, palette = screen.job.latest, screen.measure, screen.chart.palette
    drawn, dim = measure if measure.curve else comparison.measure(), palette.inks["dim"]
    footer: Line = []
    if view == "table":
        title, lines = (
            "Every number",
            comparison_table(comparison, measure, width - 1, palette, selected=screen.selected),
        )
        lines = indented([*lines, [], *wrapped(" ".join(table_notes(comparison, measure)), width - 2, dim)])
        shown = screen.page.window(len(lines), height)
        footer, lines = screen.page.hint(len(lines), height, palette), [lines[row] for row in shown]
    elif view == "sweep":
        title, lines = (
            measure.score,
            charts.sweep(comparison, measure, width - 1, height, palette, screen.result),
        )
        at = next((row for row, line in enumerate(lines) if any("▸" in part.text for part in line)), 0)
        shown = screen.page.window(len(lines), height, at)
        footer, lines = [] if screen.table.display else _best(screen), [lines[row] for row in shown]
    elif view == "curves":
        title, lines = drawn.curve, charts.curves(comparison, drawn, width - 1, height, palette)
        some = f"the best {MOST_DRAWN}: " * (len(comparison.results) > MOST_DRAWN)
        footer = [Segment(f"{some}means, with 95% bands", dim)]
    else:
        title, footer = "Final policies", [Segment(_SIGNS, dim)]
        pair = dict.fromkeys((screen.result, comparison.best(measure) or screen.result))
        only = list(pair) if screen.view == "sweep" or len(comparison.results) > MOST_DRAWN else []
        title += ": the selected one and the best" * (len(only) == 2)
        lines = indented(charts.policies(comparison, measure, width - 1, height, palette, only))
    if view != "table" and not (comparison.done and lines):
        waiting = "Starting. An algorithm's first use compiles it, which takes some seconds."
        text = waiting if screen.job.running and not comparison.done else "There is nothing to draw."
        lines = [
            *[[]] * (height // 2 - 1),
            *([Segment(line[0].text.center(width), dim)] for line in wrapped(text, width - 4)),
        ]
    tabs = [
        Segment(f" {name} ", palette.inks["chosen" if name == view else "dim"])
        for name in screen.views * (view == screen.view)
    ]
    return Drawing(lines, title, tabs, footer)


def table(screen: "CompareScreen", width: int, height: int) -> Drawing:
    comparison, measure, palette = screen.job.latest, screen.measure, screen.table.palette
    count, room = len(comparison.results), max(height - 2, 1)
    rows = screen.rows.window(count, room, screen.selected)
    lines = comparison_table(
        comparison,
        measure,
        width - 2,
        palette,
        wrap=False,
        keyed=screen.view != "sweep",
        selected=screen.selected,
        rows=slice(rows.start, rows.stop),
    )
    return Drawing(indented(lines), "Variants", screen.rows.hint(count, room, palette), _best(screen))


def _best(screen: "CompareScreen") -> Line:
    comparison, score, inks = screen.job.latest, screen.measure.score, screen.chart.palette.inks
    best = comparison.best(screen.measure)
    if best is None or len(comparison.results) == 1:
        return []
    by = f" is best by {score[0].lower()}{score[1:]}"
    return [Segment("★ ", inks["warning"]), Segment(printable(best.variant.label)), Segment(by, inks["dim"])]


def message(screen: "CompareScreen", width: int) -> Drawing:
    notice, inks = screen.desk.notice, screen.desk.screen.grid.palette.inks
    lines: Lines = []
    if notice and notice.text:
        lines = wrapped(notice.text, width - 2, inks["bad" if notice.is_error else "accent"])
    elif screen.job.problem:
        lines = wrapped(screen.job.problem, width - 2, inks["bad"])
    elif screen.roomy and screen.view != "table":
        lines = wrapped(" ".join(table_notes(screen.job.latest, screen.measure)), width - 2, inks["dim"])
    return Drawing(indented(lines[:4]))


def hints(screen: "CompareScreen", width: int) -> Drawing:
    return Drawing(indented([key_hints(_hints(screen, width), screen.hints.palette)]))


def hint_at(screen: "CompareScreen", width: int, x: int) -> str:
    """The key that is shown at a column."""
    for key, does in _hints(screen, width):
        x -= len(key) + len(does) + 3
        if x < 0:
            return key
    return ""


def _hints(screen: "CompareScreen", width: int) -> list[tuple[str, str]]:
    shown = [(entry.keys[0], entry.hint) for entry in ACTIONS if entry.hint]
    if screen.job.plan.sweeps:
        shown.sort(key=lambda hint: hint[0] not in ("v", "b"))
    return fitting_hints(shown, width)
