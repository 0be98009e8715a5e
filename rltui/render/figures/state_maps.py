"""The matplotlib painter of `StateMap`: values and policies, in the picture that suits their layout."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rltui.errors import RltuiError
from rltui.render.figures.agent import chart_with_agent, maps_with_agent
from rltui.render.figures.maps import extent_of
from rltui.render.figures.panels import draw_rows, in_rows
from rltui.render.figures.tables import draw_in_full, fits_in_full
from rltui.views.axes import choices
from rltui.views.chart import Chart, HeatMap
from rltui.views.projections import heat_maps, policy_chart, policy_maps
from rltui.views.scale import Range, finite_range
from rltui.views.state_map import StateMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_MAPS = 128


def draw_state_maps(figure: "Figure", state_maps: Sequence[StateMap], extent: Range | None = None) -> None:
    """Maps of one world on one scale, which `extent` fixes. Each row of values has its policies below it."""
    if not state_maps:
        raise RltuiError("there are no values to draw: no run has finished")
    extent = extent or value_range(state_maps)
    if fits_in_full(state_maps[0].layout):
        return draw_in_full(figure, state_maps, extent)
    values: list[Chart | HeatMap] = []
    policies: list[Chart | HeatMap] = []
    for state_map in state_maps:
        if maps := maps_with_agent(state_map):
            values += (replace(one, extent=extent) for one in maps)
            policies += policy_maps(state_map) if _has_choices(state_map) else []
        else:
            margin = 0.05 * (extent[1] - extent[0]) or 1
            y_range = extent[0] - margin, extent[1] + margin
            values.append(
                replace(chart_with_agent(state_map), title=state_map.label, y_range=y_range, legend=None)
            )
            policies += [replace(policy_chart([state_map]), legend=None)] if _has_choices(state_map) else []
    if len(values) > MAX_MAPS:
        raise RltuiError(f"the figure would need {len(values):,} maps; the limit is {MAX_MAPS}")
    if not policies:
        draw_rows(figure, in_rows(values))
    elif len(values) == 1 and isinstance(values[0], HeatMap):
        draw_rows(figure, [values + policies])
    else:
        pairs = zip(in_rows(values), in_rows(policies), strict=True)
        draw_rows(figure, [row for pair in pairs for row in pair])


def value_range(state_maps: Sequence[StateMap]) -> Range:
    """Of the values that are drawn, which leaves out those of walls and terminal states."""
    if maps := [one for state_map in state_maps for one in heat_maps(state_map)]:
        return extent_of(maps)
    shown = [each.layout.coloured(each.values) for each in state_maps if each.values is not None]
    return finite_range(np.concatenate(shown))


def _has_choices(state_map: StateMap) -> bool:
    """Whether there is a policy to draw, and more than one action."""
    policy = state_map.policy
    if policy is None:
        return False
    return policy.shape[1] > 1 or (
        state_map.world.states.finite and len(choices(state_map.world, policy).names) > 1
    )
