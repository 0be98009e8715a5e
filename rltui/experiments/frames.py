"""What a run has learned at one moment, and its values and policy as charts and maps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.arrays import Floats
from rltui.errors import RltuiError
from rltui.evaluation.value_map import ValueMap, dimension_pairs, value_map
from rltui.experiments.measures import Measure
from rltui.experiments.panels import Map, Panel, Series, joined
from rltui.experiments.results import Comparison
from rltui.run.engine import Engine
from rltui.worlds.axes import choices, state_axes
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.table import TableWorld
from rltui.worlds.world import World

MOST_INVENTORIES = 4
MOST_NAMED = 10  # Actions that get a colour or a tick each.
MOST_WITH_TEXT = 24  # Cells along the longer side.


@dataclass(frozen=True)
class Frame:
    """A world as it stood at one moment, and an estimate of it."""

    label: str
    world: World
    estimate: Estimate
    value_map: ValueMap | None = None  # In a world without a model, the estimate's rows are its points.
    exact: bool = False

    @classmethod
    def of(cls, engine: Engine, label: str = "", like: "Frame | None" = None) -> Self:
        """With `like`, a map that grows as states are visited has the axes of that frame's."""
        found = value_map(engine, area=like.value_map.axes if like and like.value_map else None)
        estimate = found.estimate if found else engine.estimate()
        return cls(label, engine.world.fixed_at(engine.steps), estimate, found)


def check_drawable(world: World) -> None:
    if not (isinstance(world, GridWorld | TableWorld) or dimension_pairs(world)):
        raise RltuiError(f"{world.name} has no map or table to draw values on; --curves draws its learning")


def final_frames(comparison: Comparison, measure: Measure) -> list[Frame]:
    """For each leading variant, its mean values and the actions that most of its runs prefer."""
    return [
        Frame(result.variant.label, result.variant.world.fixed_at(comparison.final_step), result.estimate)
        for result in comparison.leaders(measure)
        if result.estimate
    ]


def state_maps(frame: Frame, numbers: Floats, meaning: str) -> list[Map]:
    """A number for each state, as a map for each slice or inventory. None if the states lie on no plane."""
    world, axes = frame.world, state_axes(frame.world)
    if found := frame.value_map:
        (left, bottom), (right, top), (rows, columns) = found.axes.low, found.axes.high, found.shape
        x, y = np.linspace(left, right, 2 * columns + 1)[1::2], np.linspace(top, bottom, 2 * rows + 1)[1::2]
        across, down = found.axes.names
        cells = np.where(found.known, numbers, np.nan).reshape(found.shape)
        return [Map(joined(frame.label, found.held), across, down, x, y, cells, meaning)]
    if isinstance(world, GridWorld):
        y, x = (np.arange(size, dtype=float) for size in world.shape)
        estimate, maps = replace(frame.estimate, values=numbers), []
        for inventory in range(min(1 << len(world.items), MOST_INVENTORIES)):  # On a racetrack, only at rest.
            layer = numbers[inventory * world.cells.size :][: world.cells.size].reshape(world.shape)
            title = joined(frame.label, world.layer_name(inventory))
            cells = np.where(world.cells == "#", np.nan, layer)
            maps.append(Map(title, "column", "row", x, y, cells, meaning, grid=(world, inventory, estimate)))
        return maps
    if axes is None or len(axes.names) == 1:
        return []
    (y, x), (down, across) = axes.ticks[:2], axes.names[:2]
    slices = axes.arranged(np.where(world.mdp().terminal, np.nan, numbers))
    return [
        Map(joined(frame.label, axes.slice_title(at)), across, down, x, y, cells, meaning, axes.downward)
        for at, cells in enumerate(slices)
        if (axes.states[at] >= 0).any()
    ]


def state_chart(frames: Sequence[Frame], numbers: Sequence[Floats], meaning: str) -> Panel:
    """A line over the states for each frame."""
    world = frames[0].world
    axes = state_axes(world)
    states = axes.states[0, 0] if axes else np.flatnonzero(~world.mdp().terminal)
    x = axes.ticks[0] if axes else np.arange(1.0, len(states) + 1)
    series = tuple(
        Series(frame.label, x, each[states], reference=frame.exact)
        for frame, each in zip(frames, numbers, strict=True)
    )
    if axes:
        return Panel("", axes.names[0], meaning, series, points=len(states) <= 40)
    if len(states) > 20:
        series = tuple(replace(one, x=states.astype(float)) for one in series)
        return Panel("", "State, in the table's order", meaning, series, points=True, joined=False)
    ticks = tuple(zip(x.tolist(), map(world.state_name, states.tolist()), strict=True))
    return Panel("", "State", meaning, series, points=True, ticks=ticks)


def policy_maps(frame: Frame) -> list[Map]:
    """The action in each state of `state_maps`. A grid needs none, as its values have arrows."""
    world, policy = frame.world, frame.estimate.policy
    if frame.value_map:
        names = world.action_names(0)
        firsts = np.where((policy > 0).sum(1) == 1, policy.argmax(1), np.nan)
        (found,) = state_maps(frame, firsts, "Action")
        note = "Where actions tie, none is shown." if np.isnan(firsts[frame.value_map.known]).any() else ""
        named = names if len(names) <= MOST_NAMED else ()
        return [replace(found, names=named, extent=(0, len(names) - 1), note=note)]
    if not isinstance(world, TableWorld):
        return []
    chosen = choices(world, policy)
    low, high = chosen.numbers[[0, -1]].tolist()
    reach = max(-low, high)
    maps = []
    for found, tied in zip(
        state_maps(frame, chosen.numbers[chosen.first], "Action"),
        state_maps(frame, chosen.tied.astype(float), ""),
        strict=True,
    ):
        texts = np.where(tied.cells > 1, "=", "")
        if chosen.numeric:
            texts = np.char.add(np.char.mod("%g", found.cells), texts)
        maps.append(
            replace(
                found,
                names=chosen.names if not chosen.numeric and len(chosen.names) <= MOST_NAMED else (),
                extent=(-reach, reach) if low < 0 < high else (low, high),
                colours="RdBu_r" if low < 0 < high else "cividis",
                texts=texts if max(texts.shape) <= MOST_WITH_TEXT else None,
                note="Where actions tie (=), the first is shown." if (tied.cells > 1).any() else "",
            )
        )
    return maps


def policy_chart(frames: Sequence[Frame]) -> Panel:
    """For a table whose states lie along a line, a dot for each action that a frame's policy takes."""
    world = frames[0].world
    assert isinstance(world, TableWorld)
    # A chart of the states' own numbers says where each state lies.
    chart = state_chart(frames[:1], [np.arange(world.size, dtype=float)], "Action")
    x = np.full(world.size, np.nan)
    x[chart.series[0].y.astype(int)] = chart.series[0].x
    series = []
    for frame in frames:
        chosen = choices(world, frame.estimate.policy)
        series.append(Series(frame.label, x[chosen.states], chosen.numbers[chosen.actions]))
    named = not chosen.numeric and len(chosen.names) <= MOST_NAMED
    y_ticks = tuple(zip(chosen.numbers.tolist(), chosen.names, strict=True)) if named else ()
    low, high = chosen.numbers[[0, -1]].tolist()
    y_range = low - (margin := max(0.5, 0.04 * (high - low))), high + margin
    return replace(chart, series=tuple(series), points=True, joined=False, y_ticks=y_ticks, y_range=y_range)
