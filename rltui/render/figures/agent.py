"""Where the agent is, in a frame of an animation."""

from dataclasses import replace

import numpy as np

from rltui.run.engine import Engine
from rltui.views.chart import Chart, HeatMap
from rltui.views.layouts import Layout, PlaneLayout
from rltui.views.projections import heat_maps, state_chart
from rltui.views.state_map import StateMap


def agent_place(engine: Engine, layout: Layout) -> int:
    """Its index in the arrays of a `StateMap` with this layout; -1 if there is no agent."""
    if engine.agent is None:
        return -1
    if not isinstance(layout, PlaneLayout):
        return int(engine.agent.env_state)
    low = np.array(layout.axes.low)
    across, up = (layout.path[-1] - low) / (np.array(layout.axes.high) - low)
    rows, columns = layout.shape
    return int(np.ravel_multi_index((int((1 - up) * rows), int(across * columns)), layout.shape, "clip"))


def maps_with_agent(state_map: StateMap) -> list[HeatMap]:
    """`heat_maps`, with the agent's cell in the one that has it."""
    maps = heat_maps(state_map)
    if state_map.marks.agent < 0:
        return maps
    for index, found in enumerate(heat_maps(_agent_alone(state_map))):
        for row, column in np.argwhere(found.cells == 1).tolist():
            maps[index] = replace(maps[index], agent=(row, column))
    return maps


def chart_with_agent(state_map: StateMap) -> Chart:
    """`state_chart`, with a vertical line at the agent."""
    (found,) = state_chart([_agent_alone(state_map)]).series
    return replace(state_chart([state_map]), events=tuple(found.x[found.y == 1].tolist()))


def _agent_alone(state_map: StateMap) -> StateMap:
    """A map that is 1 at the agent and 0 elsewhere. Its picture shows where the agent's state is drawn."""
    assert state_map.values is not None
    values = np.arange(len(state_map.values)) == state_map.marks.agent
    return replace(state_map, values=values.astype(float), unvisited=None)
