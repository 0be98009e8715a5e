"""A `StateMap` as heat maps and charts, for figures and for files of their numbers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import singledispatch

import numpy as np

from rltui.arrays import Bools, Floats, Ints
from rltui.formatting import joined
from rltui.views.axes import choices, state_axes
from rltui.views.chart import Chart, HeatMap, Series
from rltui.views.layouts import GridLayout, LatticeLayout, Layout, ListLayout, PlaneLayout, TaxiLayout
from rltui.views.state_map import Quantity, StateMap
from rltui.worlds.taxi import SIDE, TaxiState

MAX_LAYERS = 4  # Of a grid.
MAX_NAMED = 10  # Actions that get a colour or a tick each.
MAX_WITH_TEXT = 24  # Cells along the longer side.
_TAXI_TRIPS = ((0, 1), (2, 3), (4, 1), (4, 3))  # Places of the passenger, each with a destination.


def heat_maps(state_map: StateMap) -> list[HeatMap]:
    """A map for each slice or layer. There are none if the states lie on no plane."""
    assert state_map.visited_values is not None
    return _heat_maps(state_map.layout, state_map, state_map.visited_values.astype(float))


def _meaning(state_map: StateMap) -> str:
    return state_map.quantity.name[:1].upper() + state_map.quantity.name[1:]


@singledispatch
def _heat_maps(layout: Layout, state_map: StateMap, values: Floats) -> list[HeatMap]:
    return []


@_heat_maps.register
def _of_plane(layout: PlaneLayout, state_map: StateMap, values: Floats) -> list[HeatMap]:
    left, bottom = layout.axes.low
    right, top = layout.axes.high
    rows, columns = layout.shape
    x = np.linspace(left, right, 2 * columns + 1)[1::2]
    y = np.linspace(top, bottom, 2 * rows + 1)[1::2]
    across, upward = layout.axes.names
    cells = np.where(layout.known, values, np.nan).reshape(layout.shape)
    return [HeatMap(joined(state_map.label, layout.held), across, upward, x, y, cells, _meaning(state_map))]


@_heat_maps.register
def _of_grid(layout: GridLayout, state_map: StateMap, values: Floats) -> list[HeatMap]:
    world = layout.world
    y, x = (np.arange(size, dtype=float) for size in world.shape)
    maps = []
    for number in range(min(1 << len(world.items), MAX_LAYERS)):  # On a racetrack, only at rest.
        layer = replace(layout, layer=number)
        title = joined(state_map.label, world.states.layer_name(number))
        cells = np.where(layer.cells == "#", np.nan, layer.shown(values))
        grid = replace(state_map, layout=layer)
        maps.append(HeatMap(title, "column", "row", x, y, cells, _meaning(state_map), grid=grid))
    return maps


@_heat_maps.register
def _of_lattice(layout: LatticeLayout, state_map: StateMap, values: Floats) -> list[HeatMap]:
    axes = layout.axes
    y, x = axes.ticks[:2]
    down, across = axes.names[:2]
    meaning = _meaning(state_map)
    return [
        HeatMap(
            joined(state_map.label, axes.slice_title(at)), across, down, x, y, cells, meaning, axes.downward
        )
        for at, cells in enumerate(axes.arranged(np.where(layout.terminal, np.nan, values)))
        if (axes.states[at] >= 0).any()
    ]


@_heat_maps.register
def _of_taxi(layout: TaxiLayout, state_map: StateMap, values: Floats) -> list[HeatMap]:
    places = np.arange(SIDE, dtype=float)
    maps = []
    for passenger, destination in _TAXI_TRIPS:
        trip = replace(layout, focus=TaxiState(0, 0, passenger, destination))
        cells = np.where(trip.states < 0, np.nan, values[trip.states]).reshape(SIDE, SIDE)
        title = joined(state_map.label, trip.focus.trip)
        maps.append(
            HeatMap(title, "column", "row", places, places, cells, _meaning(state_map), downward=True)
        )
    return maps


def policy_maps(state_map: StateMap) -> list[HeatMap]:
    """The action in each place of `heat_maps`. A grid needs none, as its values have arrows."""
    if state_map.policy is None or state_map.layout.splits_actions:
        return []
    if state_map.means is not None:
        return heat_maps(state_map.of_mean_action())
    if isinstance(state_map.layout, PlaneLayout):
        return [_policy_on_plane(state_map, state_map.layout, state_map.policy)]
    chosen = choices(state_map.world, state_map.policy)
    low, high = chosen.numbers[[0, -1]].tolist()
    reach = max(-low, high)
    has_both_signs = low < 0 < high
    actions = heat_maps(replace(state_map, values=chosen.numbers[chosen.first], quantity=Quantity("action")))
    ties = heat_maps(replace(state_map, values=chosen.tied))
    maps = []
    for found, tied in zip(actions, ties, strict=True):
        texts = np.where(tied.cells > 1, "=", "")
        if chosen.numeric:
            texts = np.char.add(np.char.mod("%g", found.cells), texts)
        maps.append(
            replace(
                found,
                names=chosen.names if not chosen.numeric and len(chosen.names) <= MAX_NAMED else (),
                extent=(-reach, reach) if has_both_signs else (low, high),
                colours="RdBu_r" if has_both_signs else "cividis",
                texts=texts if max(texts.shape) <= MAX_WITH_TEXT else None,
                note="Where actions tie (=), the first is shown." if (tied.cells > 1).any() else "",
            )
        )
    return maps


def _policy_on_plane(state_map: StateMap, layout: PlaneLayout, policy: Floats | Bools) -> HeatMap:
    names = state_map.world.action_names()
    actions = np.where((policy > 0).sum(1) == 1, policy.argmax(1), np.nan)
    (found,) = heat_maps(replace(state_map, values=actions, quantity=Quantity("action")))
    return replace(
        found,
        names=names if len(names) <= MAX_NAMED else (),
        extent=(0, len(names) - 1),
        note="Where actions tie, none is shown." if np.isnan(actions[layout.known]).any() else "",
    )


def _along_a_line(layout: Layout) -> tuple[Ints, Floats, Chart]:
    """The states that a chart shows, the x of each, and the chart without its lines."""
    world = layout.world
    if axes := state_axes(world):
        states = axes.states[0, 0]
        return states, axes.ticks[0], Chart(x_label=axes.names[0], points=len(states) <= 40)
    states = layout.states if isinstance(layout, ListLayout) else np.flatnonzero(~layout.terminal)
    if len(states) > 20:
        return (
            states,
            states.astype(float),
            Chart(x_label="State, in the table's order", points=True, joined=False),
        )
    x = np.arange(1.0, len(states) + 1)
    ticks = tuple(zip(x.tolist(), map(world.state_name, states.tolist()), strict=True))
    return states, x, Chart(x_label="State", points=True, ticks=ticks)


def state_chart(state_maps: Sequence[StateMap]) -> Chart:
    """A line over the states for each of several maps of one world."""
    states, x, chart = _along_a_line(state_maps[0].layout)
    series = tuple(
        Series(each.label, x, each.values[states].astype(float), reference=each.is_reference)
        for each in state_maps
        if each.values is not None
    )
    return replace(chart, y_label=_meaning(state_maps[0]), series=series)


def policy_chart(state_maps: Sequence[StateMap]) -> Chart:
    """Over the same states, a dot for each action that a policy takes."""
    world = state_maps[0].world
    states, places, chart = _along_a_line(state_maps[0].layout)
    x = np.full(world.states.size, np.nan)
    x[states] = places
    series = []
    for each in state_maps:
        assert each.policy is not None
        chosen = choices(world, each.policy)
        series.append(Series(each.label, x[chosen.states], chosen.numbers[chosen.actions]))
    is_named = not chosen.numeric and len(chosen.names) <= MAX_NAMED
    low, high = chosen.numbers[[0, -1]].tolist()
    margin = max(0.5, 0.04 * (high - low))
    return replace(
        chart,
        y_label="Action",
        series=tuple(series),
        points=True,
        joined=False,
        y_ticks=tuple(zip(chosen.numbers.tolist(), chosen.names, strict=True)) if is_named else (),
        y_range=(low - margin, high + margin),
    )
