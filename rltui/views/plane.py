"""Frames of a run. One without a model is sampled over two of its dimensions, the others being held still."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from rltui.algorithms.parts.estimate import Estimate, Overlay
from rltui.algorithms.parts.records import BY_HAND
from rltui.arrays import Bools, Floats, Ints, Records
from rltui.evaluation.reference.base import Reference
from rltui.run.engine import Engine
from rltui.views.frame import Frame, frame_of_estimate, listing_visited
from rltui.views.layouts import ListLayout, PlaneLayout
from rltui.worlds.gym.visited import MAX_DIMENSIONS
from rltui.worlds.spaces import Box, StateKey, States
from rltui.worlds.world import World

SHAPE = 32, 64  # Rows and columns of points, in a continuous world.
PATH_STEPS = 120


def frame_of(engine: Engine, label: str = "", like: Frame | None = None) -> Frame:
    """The run as it stands. With `like`, a layout that grows as states are visited is that frame's."""
    layout = like.layout if like else None
    area = layout.axes if isinstance(layout, PlaneLayout) else None
    if frame := plane_frame(engine, area=area):
        return replace(frame, label=label, unvisited=None)  # A series of figures shows the whole function.
    frame = frame_of_estimate(engine.world, engine.steps, engine.estimate(), label)
    visits = engine.visits.copy()
    layout = layout if isinstance(layout, ListLayout) else listing_visited(frame.layout, visits)
    return replace(frame, layout=layout, visits=visits)


def dimension_pairs(world: World) -> list[tuple[int, int]]:
    """Each choice of x and y, the most telling first. A world with a model has other pictures."""
    states = world.states
    if states.box is None or world.model() or (states.finite and len(states.box.names) == 1):
        return []
    pairs = list(combinations(range(min(len(_map_box(states).names), MAX_DIMENSIONS)), 2)) or [(0, 0)]
    return sorted(pairs, key=lambda pair: pair != states.first_axes)


def plane_frame(
    engine: Engine,
    choice: int = 0,
    *,
    through_agent: bool = False,
    reference: Reference | None = None,
    overlay: Overlay | None = None,
    selected: StateKey | None = None,
    area: Box | None = None,
) -> Frame | None:
    """For one of the `dimension_pairs`. The other dimensions are the agent's, or else nearest to 0.

    A `selected` state takes the place of the agent. `area` is the `axes` of a plane that it should match.
    """
    world = engine.world
    if not dimension_pairs(world):
        return None
    states = world.states
    box = _map_box(states)
    pair = _pair(world, choice)
    walked = engine.env.keys_of(_walked(engine)) if selected is None else np.array([selected])
    observations = states.observations_of(walked)
    path = states.to_map(observations)
    through_agent = through_agent or selected is not None
    held = path[-1] if through_agent else np.clip(0.0, box.low, box.high)
    axes, shape = _axes(engine, pair, path, area)

    points = states.from_map(_points(axes, shape, pair, held))
    keys = states.keys_at(points)
    estimate = engine.estimate_at(keys)
    visits = engine.visits[keys] if states.finite else None
    known = np.ones(len(points), bool) if visits is None else visits > 0
    held_text = _held_text(box, pair, held, through_agent)
    spread = overlay.at(points) if overlay and overlay.at else None
    return Frame(
        PlaneLayout(world, axes, shape, held_text, known, path[:, pair], observations[-1]),
        estimate,
        visits=visits,
        unvisited=None if states.finite else _unvisited(engine, estimate, pair, states.to_map(points)),
        spread=None if spread is None else np.where(spread > 0, spread, np.nan),
        approximate=reference.estimate_at(keys) if reference else None,
        here=engine.estimate_at(states.keys_at(observations[-1:])),
        keys=keys,
    )


def _unvisited(engine: Engine, estimate: Estimate, pair: list[int], points: Floats) -> Bools | None:
    """The points that the agent has not been near, or else those whose values no update has reached."""
    visited = engine.env.visited_at(pair, points) if engine.agent else None
    initial = engine.settings.get("initial_value")
    if initial is None or estimate.q is None:
        return None if visited is None else ~visited
    untouched = np.asarray(np.isclose(estimate.q, initial, rtol=1e-9, atol=0).all(1))
    return untouched if visited is None else untouched | ~visited


def _axes(engine: Engine, pair: list[int], path: Floats, area: Box | None) -> tuple[Box, tuple[int, int]]:
    """The edges of a plane, and its numbers of rows and columns."""
    states = engine.world.states
    box = _map_box(states)
    names = tuple(box.names[dimension] for dimension in pair)
    if not states.finite:
        return Box(names, tuple(np.array(box.low)[pair]), tuple(np.array(box.high)[pair])), SHAPE
    if area is None:  # A box often has room for states that never occur.
        seen = np.vstack([states.observations_of(np.flatnonzero(engine.visits)), path])[:, pair]
        area = Box(names, tuple(seen.min(0) - 0.5), tuple(seen.max(0) + 0.5))
    left, bottom = area.low
    right, top = area.high
    return area, (int(top - bottom), int(right - left))


def _points(axes: Box, shape: tuple[int, int], pair: list[int], held: Floats) -> Floats:
    """The middle of each cell of a plane, in all the map's dimensions."""
    left, bottom = axes.low
    right, top = axes.high
    down, across = (np.indices(shape).reshape(2, -1) + 0.5) / np.array(shape)[:, None]
    points = np.tile(held, (len(across), 1))
    points[:, pair[1]] = top - down * (top - bottom)
    points[:, pair[0]] = left + across * (right - left)
    return points


def _held_text(box: Box, pair: list[int], held: Floats, through_agent: bool) -> str:
    others = [f"{name} = {held[at] + 0.0:.2g}" for at, name in enumerate(box.names) if at not in pair]
    if len(others) > 2:
        return "others as now" if through_agent else "others nearest 0"
    return ", ".join(others)


def map_position(world: World, choice: int, state: StateKey) -> Floats:
    """A state's x and y on the plane."""
    return _point_of(world.states, state)[_pair(world, choice)]


def state_on_map(world: World, choice: int, state: StateKey, position: tuple[float, float]) -> StateKey:
    """The state at this x and y that is otherwise like `state`."""
    states = world.states
    box = _map_box(states)
    point = _point_of(states, state)
    for dimension, value in reversed(list(zip(_pair(world, choice), position, strict=True))):
        rounded = value if states.finite else float(f"{value:.3g}")  # So that its name is exact.
        point[dimension] = np.clip(rounded, box.low[dimension], box.high[dimension])
    key = states.keys_at(states.from_map(point[None]))[0].tolist()
    return int(key) if states.finite else tuple(key)


def _point_of(states: States, key: StateKey) -> Floats:
    point: Floats = states.to_map(states.observations_of(np.array([key])))[0].astype(float)
    return point


def _pair(world: World, choice: int) -> list[int]:
    pairs = dimension_pairs(world)
    return list(pairs[choice % len(pairs)])


def _map_box(states: States) -> Box:
    assert states.map_box
    return states.map_box


def latest_episode(steps: Records) -> Records:
    """Those of these steps that are in the same episode as the last."""
    ends = np.flatnonzero(steps["terminated"][:-1] | steps["truncated"][:-1])
    return steps[ends[-1] + 1 if len(ends) else 0 :]


def _walked(engine: Engine) -> Ints:
    """The latest states of this episode or, unless the user drives, of the one that has just ended."""
    steps = engine.recent.latest(PATH_STEPS)
    if not len(steps) or (steps[-1]["reason"] == BY_HAND and not engine.clock.episode_steps):
        return np.array([engine.agent.env_state if engine.agent else 0])
    steps = latest_episode(steps)
    # A terminal state has no values to show.
    return np.append(steps["env_state"], steps["next_env_state"][-1:][~steps["terminated"][-1:]])
