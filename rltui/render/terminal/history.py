"""A state's history and a run's timeline, as styled lines."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from rich.cells import cell_len
from rich.segment import Segment

from rltui.arrays import Floats
from rltui.explain.milestones import Mark
from rltui.explain.state_report import StateReport
from rltui.formatting import number, short
from rltui.render.terminal.chart import draw_chart
from rltui.render.terminal.lines import Line, Lines, fitted
from rltui.render.terminal.palette import MAX_COLOURED_ACTIONS, Palette
from rltui.render.terminal.table import draw_table
from rltui.views.chart import Chart, Series
from rltui.views.scale import finite_range
from rltui.views.table import Column, Entry, Table

LINEAR_STEPS = 5000
_CURVES_END = 0.84  # Of a chart's width. The exact values have the rest.
_LOG_UNIT = 100  # Steps. The logarithmic scale is nearly linear below this.
# The glyph and the colour of each kind of mark.
MARKS = {
    "edit": ("E", "warning"),
    "setting": ("S", "hidden"),
    "reward": ("R", "warning"),
    "optimal": ("*", "good"),
}


class StepAxis(NamedTuple):
    """Steps along a line. It is logarithmic for a long run, most of whose learning is near its start."""

    first: int
    last: int

    @property
    def logarithmic(self) -> bool:
        return self.last - self.first > LINEAR_STEPS

    def share(self, steps: ArrayLike) -> Floats:
        """From 0 at the first step to 1 at the last."""
        taken = np.asarray(steps, float) - self.first
        span = max(self.last - self.first, 1)
        return np.asarray(
            np.log1p(taken / _LOG_UNIT) / math.log1p(span / _LOG_UNIT) if self.logarithmic else taken / span
        )

    def step_at(self, share: float) -> int:
        share = min(max(share, 0.0), 1.0)
        span = self.last - self.first
        taken = (
            _LOG_UNIT * math.expm1(share * math.log1p(span / _LOG_UNIT)) if self.logarithmic else share * span
        )
        return self.first + round(taken)

    def labels(self, width: int) -> str:
        """The two ends, and between them the powers of ten that fit, or else what is counted."""
        left, right = f"{self.first:,}", f"step {self.last:,}"
        text = left.ljust(width - len(right)) + right
        powers = range(2, 16) if self.logarithmic else ()
        for power in powers:
            label = short(10**power, 4 if power < 3 else power % 3 + 2, 0)
            at = round(float(self.share(max(10**power, self.first))) * (width - 1)) - len(label) // 2
            if at > 0 and text[at - 1 : at + len(label) + 1] == " " * (len(label) + 2):
                text = text[:at] + label + text[at + len(label) :]
        return text


def history_chart(report: StateReport, width: int, height: int, palette: Palette) -> Lines:
    """A line for each of the state's values, and beyond its end a short one at the exact value."""
    axis = StepAxis(int(report.steps[0]), report.step)
    shares = axis.share(report.steps) * _CURVES_END
    rows = report.values
    # A value holds until its next update, so the lines are steps and not slopes.
    x = np.linspace(0, _CURVES_END, 4 * width)
    rows = rows[np.searchsorted(shares, x + 1e-12, "right") - 1]
    series = []
    (label, reference) = _reference(report)
    for column, colour in reversed(_colours(report, palette).items()):
        if reference is not None:
            series.append(Series("", np.array([0.9, 1.0]), np.full(2, reference[column]), colour=colour))
        series.append(Series(report.labels[column], x, rows[:, column], colour=colour))
    # One very bad action would otherwise flatten the two that the answer is about.
    columns = _columns_at_fault(report) or list(_colours(report, palette))
    shown = report.values if reference is None else np.vstack([report.values, reference])
    chart = Chart(series=tuple(series), x_range=(0, 1), y_range=finite_range(shown[:, columns]))
    lines = draw_chart(chart, width, height, palette)
    if not lines:
        return []
    labels = " " * 6 + axis.labels(min(round(_CURVES_END * (width - 6)), width - 7 - len(label)))
    return [*lines[:-1], [Segment(labels + label.rjust(width - len(labels)), palette.styles["dim"])]]


def _reference(report: StateReport) -> tuple[str, Floats | None]:
    """The values that the learned ones are set against, and what to call them."""
    if report.reference is None:
        return "", None
    return "exact" if report.reference_is_exact else "approx", report.reference


def _colours(report: StateReport, palette: Palette) -> dict[int, int]:
    """The colour of each column's line. Of many actions, only the highest and those at fault have a line."""
    ranks = report.values[-1].copy()
    ranks[_columns_at_fault(report)] = np.inf
    shown = sorted(np.argsort(-ranks, kind="stable")[: len(palette.series)].tolist())
    if len(ranks) <= MAX_COLOURED_ACTIONS:
        return {column: column for column in shown}
    return {column: colour for colour, column in enumerate(shown)}


def _columns_at_fault(report: StateReport) -> list[int]:
    """Those of the wrong greedy action and of the best one."""
    wrong = report.answer.wrong
    return [wrong.taken, wrong.best] if wrong and len(report.labels) > 1 else []


def value_lines(report: StateReport, width: int, palette: Palette) -> Lines:
    """The values now above the exact ones, in the colours of the chart. The largest are in bold."""
    colours = _colours(report, palette)
    answer_name, answer = _reference(report)
    margin = max(len(answer_name), 5)
    room = min((width - margin) // len(colours), 12)
    columns = [Column("", margin)]
    columns += [
        Column(report.labels[column], room, right=True, role=colour) for column, colour in colours.items()
    ]
    rows = []
    for name, values in (("now", report.values[-1]), (answer_name, answer)):
        if values is not None:
            best = np.isclose(values, values.max(), rtol=1e-9, atol=0) & (len(values) > 1)
            entries = (
                Entry(_fitting(values[at], room - 1), "bold" if best[at] else "plain") for at in colours
            )
            rows.append([Entry(name, "dim"), *entries])
    return draw_table(Table(columns, rows), palette)


def _fitting(value: float, width: int) -> str:
    return text if len(text := number(value)) <= width else short(value, width, 3)


def change_lines(report: StateReport, width: int, count: int, palette: Palette) -> Lines:
    """The latest changes, newest first. Where there is little room, only the new values."""
    changes = report.changes[::-1][:count].tolist()
    styles = palette.styles
    if not changes:
        return [[Segment("None has changed it yet.", styles["dim"])]]
    colours = {column: palette.colour(colour) for column, colour in _colours(report, palette).items()}
    size = max(len(number(value)) for change in changes for value in change[2:4])
    followed = report.link and report.link.step
    digits = len(f"{changes[0][0]:,}")
    names = max(min(max(map(cell_len, report.labels)), width - digits - size - len("  →  flip")), 1)
    roomy = digits + names + 2 * size + 10 <= width
    return [
        [
            Segment(f"{step:>{digits},} ", styles["bold" if step == followed else "dim"]),
            Segment(fitted(report.labels[column], names), colours.get(column)),
            Segment(f" {number(old):>{size}}" if roomy else ""),
            Segment(f" → {number(new):>{size}}"),
            Segment(" flip" if flipped else "", styles["warning"]),
        ]
        for step, column, old, new, flipped in changes
    ]


def update_title(report: StateReport) -> str:
    """Whose update the report follows back."""
    link = report.link
    assert link is not None
    if report.indirect:
        return f"Another state's update at step {link.step:,}"
    if link.column is None:
        return f"Its update at step {link.step:,}"
    return f"Its update of {report.labels[link.column]} at step {link.step:,}"


def timeline_bar(axis: StepAxis, step: int, marks: Sequence[Mark], width: int, palette: Palette) -> Line:
    """Exactly `width` cells: the part that is past is bright, and marks that meet move apart."""
    styles = palette.styles

    def place(at: int) -> int:
        return round(float(axis.share(min(max(at, axis.first), axis.last))) * (width - 1))

    now = place(step)
    cells = [("━", styles["accent"])] * now + [("•", styles["accent"] + styles["bold"])]
    cells += [("─", styles["faint"])] * (width - now - 1)
    taken: set[int] = set()
    for mark in sorted(marks):
        at = place(mark.step)
        at = next((free for free in (at, at + 1, at - 1) if 0 <= free < width and free not in taken), at)
        glyph, role = MARKS[mark.kind]
        cells[at] = glyph, styles[role] + styles["bold"] + (styles["chosen"] if at == now else None)
        taken.add(at)
    return list(Segment.simplify(Segment(glyph, style) for glyph, style in cells))
