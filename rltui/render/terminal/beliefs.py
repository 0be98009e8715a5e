"""A belief as bars, and the α-vectors of a world with two states as lines over the belief."""

import math
from collections.abc import Callable

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment

from rltui.algorithms.parts.observer import Belief
from rltui.arrays import Floats
from rltui.evaluation.reference.base import Bounds
from rltui.formatting import counted
from rltui.render.terminal.chart import draw_chart, series_style
from rltui.render.terminal.lines import Lines, fitted, flowed, mark, printable
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.y_axis import AXIS_WIDTH
from rltui.views.chart import Chart
from rltui.worlds.world import World

_WIDTH_FOR_TERMS = 44  # Besides the names. With less, only the results are written.


def bounds_text(bounds: Bounds, figure: Callable[[float], str]) -> str:
    """For bounds that do not meet."""
    if math.isfinite(bounds.lower):
        return f"{figure(bounds.lower)} to {figure(bounds.upper)}"
    return f"at most {figure(bounds.upper)}" if math.isfinite(bounds.upper) else "unknown"


def draw_belief(
    world: World, belief: Belief, true_state: int, is_updated: bool, width: int, height: int, palette: Palette
) -> Lines:
    """A bar for each state that there is room for. If it `is_updated`, with the numbers of Bayes' rule."""
    styles = palette.styles
    probabilities = belief.probabilities
    states = _states_shown(probabilities, true_state, height - 1)
    name_width = min(max(cell_len(world.state_name(state)) for state in states), width // 4)
    has_room = width - name_width >= _WIDTH_FOR_TERMS
    heading = [Segment("  at the start of an episode", styles["dim"])]
    if is_updated:
        heading = [Segment(printable(f"  observes {world.observation_names[belief.observation]}"))]
    if is_updated and has_room:
        heading.append(Segment(": b = P(o|s′) × prior / P(o)", styles["dim"]))
    lines = [heading]
    for state in states:
        terms = f"{belief.likelihood[state]:.3f} × {belief.prior[state]:.3f} / {belief.evidence:.3f} = "
        if not has_room:
            terms = ""
        line = [
            Segment("@ " if state == true_state else "  ", styles["hidden"]),
            Segment(f"{fitted(world.state_name(state), name_width)}  "),
            Segment(terms if is_updated else " " * len(terms), styles["dim"]),
            Segment(f"{probabilities[state]:.3f} "),
        ]
        room = max(width - Segment.get_line_length(line) - 1, 0)
        filled = round(probabilities[state] * room)
        bar = [Segment("━" * filled, styles["warning"]), Segment("┈" * (room - filled), styles["faint"])]
        lines.append(line + bar)
    if rest := len(probabilities) - len(states):
        share = max(1 - probabilities[states].sum(), 0)
        lines.append([Segment(f"  {share:.3f} in {counted(rest, 'other state')}", styles["dim"])])
    return lines


def _states_shown(probabilities: Floats, true_state: int, rows: int) -> list[int]:
    """All of them, or else the true state and the likeliest others, which leave a row for the rest."""
    states = np.arange(len(probabilities))
    if len(states) > rows:
        ranks = np.where(states == true_state, np.inf, probabilities)
        states = np.sort(np.argsort(-ranks, kind="stable")[: max(rows - 1, 1)])
    return list(states.tolist())


def draw_alpha_vectors(chart: Chart, width: int, height: int, palette: Palette) -> Lines:
    """The chart of `alpha_chart`, with a legend of its actions below."""
    styles = {one.label: series_style(one, 0, palette) for one in chart.series if one.label}
    entries = [mark(Segment("━", style), printable(action), palette) for action, style in styles.items()]
    legend = [[Segment(" " * (AXIS_WIDTH - 1)), *line] for line in flowed(entries, width - AXIS_WIDTH + 1)]
    lines = draw_chart(chart, width, height - len(legend), palette)
    return lines + legend if lines else []
