"""A table world printed once: in full if it is small, and otherwise as a picture and a few of its states."""

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment

from rltui.algorithms.parts.estimate import Estimate
from rltui.formatting import counted, six_decimals
from rltui.render.lines import Lines, fitted, flowed, printable
from rltui.render.palette import Palette
from rltui.render.plots import Plot, draw_plot
from rltui.render.states import BEST, action_table
from rltui.worlds.axes import StateAxes, state_axes
from rltui.worlds.table import TableWorld, listing
from rltui.worlds.world import World

MOST_LINES = 120  # Of a table in full.
MOST_STATES, SAMPLED_STATES, MOST_SLICES = 60, 8, 4


def table_sheet(world: World, estimate: Estimate | None, step: int, width: int, palette: Palette) -> Lines:
    mdp, dim = world.mdp(step), palette.styles["dim"]
    live = np.flatnonzero(~mdp.terminal)
    pairs = int(mdp.n_actions[live].sum())

    def in_full(states: list[int]) -> Lines:
        names = min(max(cell_len(world.state_name(state)) for state in states), 24)
        return action_table(
            world, mdp, states, estimate, None, width, palette, name_width=names, label="value"
        )

    if len(mdp.terminal) + pairs <= MOST_LINES:
        lines = in_full(list(range(len(mdp.terminal))))
        if any(line[0].text.startswith(f" {BEST} ") for line in lines):
            lines.append([Segment(f" {BEST} marks the policy's actions", dim)])
        return lines

    lines, axes = [], state_axes(world)
    if estimate and axes and isinstance(world, TableWorld):
        lines = _pictures(Plot(world, estimate.values, estimate.policy), axes, min(width, 112), palette)
    if estimate and not axes and len(live) <= MOST_STATES:
        states = live.tolist()
    else:
        spread = live[np.linspace(0, len(live) - 1, SAMPLED_STATES).round().astype(int)].tolist()
        states = sorted({*spread, int(mdp.starts[0])})
    lines += _best_actions(world, estimate, states, width, palette) if estimate else in_full(states[:1])[:12]
    size = f"{counted(len(live), 'state')} and {counted(pairs, 'state-action pair')}"
    return [*lines, [Segment(f" Of {size}; --json has them all.", dim)]]


def _pictures(plot: Plot, axes: StateAxes, width: int, palette: Palette) -> Lines:
    lines: Lines = []
    height = 18 if len(axes.names) == 1 else min(len(axes.ticks[0]) + 1, 32)
    for index in range(min(len(axes.states), MOST_SLICES)):
        plotted = draw_plot(plot, axes, index, width, max(height, 4), palette)
        if title := axes.slice_title(index):
            lines.append([Segment(printable(f" {title} ({index + 1} of {len(axes.states):,})"))])
        lines += plotted.canvas.lines()
    return [*lines, *flowed([plotted.scale, *plotted.marks], width), []]


def _best_actions(world: World, estimate: Estimate, states: list[int], width: int, palette: Palette) -> Lines:
    names = min(max(5, *(cell_len(world.state_name(state)) for state in states)), 24)
    lines = [[Segment(f" {'state':<{names}}{'value':>14}  policy", palette.styles["dim"])]]
    for state in states:
        offered = zip(world.action_names(state), estimate.policy[state], strict=False)
        taken = listing(tuple(name for name, chance in offered if chance > 0))
        text = f" {fitted(world.state_name(state), names)}{six_decimals(estimate.values[state]):>14}  "
        lines.append(
            [Segment(text), Segment(fitted(taken, width - cell_len(text)).rstrip(), palette.styles["accent"])]
        )
    return lines
