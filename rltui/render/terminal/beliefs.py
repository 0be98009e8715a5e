"""A belief as bars, and the α-vectors of a world with two states as lines over the belief."""

import math
from collections.abc import Callable

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment

from rltui.arrays import Floats
from rltui.evaluation.reference.base import Bounds
from rltui.formatting import counted
from rltui.render.terminal.chart import AXIS_WIDTH, draw_chart, series_style
from rltui.render.terminal.lines import Lines, fitted, flowed, mark, printable
from rltui.render.terminal.palette import Palette
from rltui.views.chart import Chart

_MAX_NAME_WIDTH = 20
_FIGURE_WIDTH = 7


def bounds_text(bounds: Bounds, figure: Callable[[float], str]) -> str:
    """For bounds that do not meet."""
    if math.isfinite(bounds.lower):
        return f"{figure(bounds.lower)} to {figure(bounds.upper)}"
    return f"at most {figure(bounds.upper)}" if math.isfinite(bounds.upper) else "unknown"


def draw_belief(
    name: Callable[[int], str], belief: Floats, true_state: int, width: int, height: int, palette: Palette
) -> Lines:
    """A bar for each state or, without room for all, for the true state and the likeliest others."""
    states = list(range(len(belief)))
    if len(states) > height:
        ranks = np.where(np.arange(len(belief)) == true_state, np.inf, belief)
        kept = np.argsort(-ranks, kind="stable")[: max(height - 1, 1)]
        states = sorted(kept.tolist(), key=lambda state: -belief[state])
    name_width = min(max(cell_len(name(state)) for state in states), _MAX_NAME_WIDTH)
    bar_width = max(width - name_width - _FIGURE_WIDTH - 4, 1)
    styles = palette.styles
    lines: Lines = []
    for state in states:
        filled = round(belief[state] * bar_width)
        lines.append(
            [
                Segment("@ " if state == true_state else "  ", styles["hidden"]),
                Segment(fitted(name(state), name_width)),
                Segment(f"{belief[state]:{_FIGURE_WIDTH}.3f} "),
                Segment("━" * filled, styles["warning"]),
                Segment("┈" * (bar_width - filled), styles["faint"]),
            ]
        )
    if rest := len(belief) - len(states):
        share = max(1 - belief[states].sum(), 0)
        lines.append([Segment(f"  {share:.3f} in {counted(rest, 'other state')}", styles["dim"])])
    return lines


def draw_alpha_vectors(chart: Chart, width: int, height: int, palette: Palette) -> Lines:
    """The chart of `alpha_chart`, with a legend of its actions below."""
    styles = {one.label: series_style(one, 0, palette) for one in chart.series if one.label}
    entries = [mark(Segment("━", style), printable(action), palette) for action, style in styles.items()]
    legend = [[Segment(" " * (AXIS_WIDTH - 1)), *line] for line in flowed(entries, width - AXIS_WIDTH + 1)]
    lines = draw_chart(chart, width, height - len(legend), palette)
    return lines + legend if lines else []
