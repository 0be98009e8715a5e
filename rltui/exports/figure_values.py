"""Figures of values and policies, in the picture that suits the world."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rltui.errors import RltuiError
from rltui.experiments.frames import Frame, check_drawable, policy_chart, policy_maps, state_chart, state_maps
from rltui.experiments.panels import Map, Panel, Range
from rltui.exports.figure_maps import extent_of
from rltui.exports.figure_panels import draw_rows, in_rows
from rltui.exports.figure_tables import draw_tables, is_small_table
from rltui.render.scale import finite_range
from rltui.worlds.table import TableWorld

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_MAPS = 128


def draw_values(figure: "Figure", frames: Sequence[Frame], extent: Range | None = None) -> None:
    """Every frame on one scale, which `extent` fixes. Each row of values has its policies below it."""
    if not frames:
        raise RltuiError("there are no values to draw: no run has finished")
    world, extent = frames[0].world, extent or value_range(frames)  # Their worlds differ only in rules.
    if is_small_table(world):
        return draw_tables(figure, frames, extent)
    values: list[Panel | Map] = []
    policies: list[Panel | Map] = []
    for frame in frames:
        if maps := state_maps(frame, frame.estimate.values, "Value"):
            values += (replace(one, extent=extent) for one in maps)
            policies += policy_maps(frame)
        else:
            margin = 0.05 * (extent[1] - extent[0]) or 1
            chart = state_chart([frame], [frame.estimate.values], "Value")
            y_range = extent[0] - margin, extent[1] + margin
            values.append(replace(chart, title=frame.label, y_range=y_range, legend=None))
            policies.append(replace(policy_chart([frame]), legend=None))
    if len(values) > MOST_MAPS:
        raise RltuiError(f"the figure would need {len(values):,} maps; the limit is {MOST_MAPS}")
    if not policies or (isinstance(world, TableWorld) and len(set().union(*world.actions)) == 1):
        draw_rows(figure, in_rows(values))
    elif len(values) == 1 and isinstance(values[0], Map):
        draw_rows(figure, [values + policies])
    else:
        pairs = zip(in_rows(values), in_rows(policies), strict=True)
        draw_rows(figure, [row for pair in pairs for row in pair])


def value_range(frames: Sequence[Frame]) -> Range:
    """Of the values that are drawn, which leaves out those of walls and terminal states."""
    check_drawable(frames[0].world)
    if maps := [one for frame in frames for one in state_maps(frame, frame.estimate.values, "")]:
        return extent_of(maps)
    live = ~frames[0].world.mdp().terminal
    return finite_range(np.array([frame.estimate.values[live] for frame in frames]))
