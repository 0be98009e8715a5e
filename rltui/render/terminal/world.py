"""A whole world printed once: in full if it is small, and otherwise as a picture and a few of its states."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment

from rltui.algorithms.parts.estimate import Estimate
from rltui.formatting import counted, tick
from rltui.render.terminal.actions import BEST, ActionTable
from rltui.render.terminal.lines import LazyRenderable, Lines, fitted, flowed, printable, wrapped
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.scenes import draw_scene
from rltui.render.terminal.state_map import paint
from rltui.render.terminal.table import draw_table
from rltui.views.axes import StateAxes, state_axes
from rltui.views.layouts import GridLayout, LatticeLayout, LineLayout, layout_of
from rltui.views.state_map import StateMap
from rltui.views.state_tables import best_actions_table
from rltui.worlds.control.world import example_observation
from rltui.worlds.world import World

MAX_STATES = 200  # Of a world without a model.
_MAX_LAYERS = 8
_MAX_SLICES = 4
_MAX_DIMENSIONS = 16
_MAX_LINES = 120  # Of a table in full.
_MAX_LISTED = 60
_SAMPLED_STATES = 8


def render_world(world: World, estimate: Estimate | None, step: int) -> LazyRenderable:
    """The world as it is after `step` steps; with an estimate, its values and policy."""
    return LazyRenderable(partial(_lines, world.fixed_at(step), estimate))


def outline(world: World, width: int, height: int, palette: Palette) -> Lines:
    """The map or the transitions, in at most this much room."""
    if shape := world.states.map_shape:
        return paint(StateMap(layout_of(world)), width, min(height, 2 * shape[0] + 1), palette).lines
    return _lines(world, None, width, palette)[:height]


def _lines(world: World, estimate: Estimate | None, width: int, palette: Palette) -> Lines:
    if world.model() is None:
        return _spaces(world, width, palette)
    layout = layout_of(world)
    state_map = StateMap(layout, estimate.values, policy=estimate.policy) if estimate else StateMap(layout)
    if isinstance(layout, GridLayout):
        return _layers(layout, state_map, width, palette)
    return _table(state_map, estimate, width, palette)


def _layers(layout: GridLayout, state_map: StateMap, width: int, palette: Palette) -> Lines:
    states = layout.world.states
    height = 2 * min(states.shape[0], 100) + 1
    if state_map.values is None or states.layers == 1:
        return paint(state_map, width, height, palette).lines
    lines: Lines = []
    for layer in range(min(1 << len(states.items), _MAX_LAYERS)):  # Of the velocities, only that at rest.
        lines.append([Segment(printable(states.layer_name(layer)))])
        lines += paint(replace(state_map, layout=replace(layout, layer=layer)), width, height, palette).lines
    return lines


def _spaces(world: World, width: int, palette: Palette) -> Lines:
    """What the agent can do, and what it observes."""
    lines: Lines = []
    if (start := example_observation(world.states)) is not None:
        lines += draw_scene(world.states, start, min(width, 32), 8, palette)
    lines += wrapped(f"actions: {world.actions.describe()}", width)
    dimensions = list(zip(*world.states.box or (), strict=True))
    for name, low, high in dimensions[:_MAX_DIMENSIONS]:
        lines.append(
            [Segment(fitted(name, 12)), Segment(f" {tick(low)} to {tick(high)}", palette.styles["dim"])]
        )
    if (rest := len(dimensions) - _MAX_DIMENSIONS) > 0:
        lines += wrapped(f"and {rest:,} more numbers", width, palette.styles["dim"])
    return lines


def _table(state_map: StateMap, estimate: Estimate | None, width: int, palette: Palette) -> Lines:
    world = state_map.world
    mdp = world.mdp()
    live = np.flatnonzero(~mdp.terminal)
    pairs = int(mdp.n_actions[live].sum())
    if len(mdp.terminal) + pairs <= _MAX_LINES:
        lines = _in_full(world, estimate, range(len(mdp.terminal)), width, palette)
        if estimate and any(
            0 < len(state_map.taken(state)) < mdp.n_actions[state] for state in live.tolist()
        ):
            lines.append([Segment(f" {BEST} marks the policy's actions", palette.styles["dim"])])
        return lines

    axes = state_axes(world)
    spread = live[np.linspace(0, len(live) - 1, _SAMPLED_STATES).round().astype(int)].tolist()
    states = sorted({*spread, int(mdp.starts[0])})
    if estimate is None:
        lines = _in_full(world, None, states[:1], width, palette)[:12]
    else:
        lines = _slices(state_map, axes, min(width, 112), palette) if axes else []
        if not axes and len(live) <= _MAX_LISTED:
            states = live.tolist()
        lines += draw_table(best_actions_table(world, estimate, states), palette, width)
    size = f"{counted(len(live), 'state')} and {counted(pairs, 'state-action pair')}"
    return [*lines, [Segment(f" Of {size}; --json has them all.", palette.styles["dim"])]]


def _in_full(
    world: World, estimate: Estimate | None, states: Sequence[int], width: int, palette: Palette
) -> Lines:
    name_width = min(max(cell_len(world.state_name(state)) for state in states), 24)
    return ActionTable(world, world.mdp(), estimate, None, palette, name_width, is_final=True).lines(
        states, width
    )


def _slices(state_map: StateMap, axes: StateAxes, width: int, palette: Palette) -> Lines:
    world = state_map.world
    is_line = len(axes.names) == 1
    height = 18 if is_line else max(min(len(axes.ticks[0]) + 1, 32), 4)
    lines: Lines = []
    for index in range(min(len(axes.states), _MAX_SLICES)):
        layout = LineLayout(world, axes) if is_line else LatticeLayout(world, axes, index)
        painting = paint(replace(state_map, layout=layout), width, height, palette)
        if title := axes.slice_title(index):
            lines.append([Segment(printable(f" {title} ({index + 1} of {len(axes.states):,})"))])
        lines += painting.lines
    return [*lines, *flowed([painting.scale, *painting.marks], width), []]
