"""Values and policy over two dimensions of a world without a model, the others being held still."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rltui.algorithms.parts.estimate import Estimate, Overlay
from rltui.algorithms.parts.records import BY_HAND
from rltui.arrays import Bools, Floats, Ints, Records
from rltui.evaluation.approximation import Approximation
from rltui.run.engine import Engine
from rltui.run.stop import AnyState
from rltui.worlds.continuous import RingEnv
from rltui.worlds.control import FASTEST_1, FASTEST_2, problem_of
from rltui.worlds.env import Space
from rltui.worlds.world import World

SHAPE = 32, 64  # Rows and columns of points, in a continuous world.
PATH_STEPS = 120
# An arm's angles make a better map than the sines and cosines that the agent observes.
_ARM = Space(
    ("θ1", "θ2", "spin 1", "spin 2"),
    (-np.pi, -np.pi, -FASTEST_1, -FASTEST_2),
    (np.pi, np.pi, FASTEST_1, FASTEST_2),
)
_FIRST_PAIR = {"cart-pole": (2, 3), "acrobot": (0, 2)}


@dataclass(frozen=True)
class ValueMap:
    """Its points go row by row, from the top left. In `axes` and `path`, x comes before y."""

    axes: Space  # At the edges of the map.
    shape: tuple[int, int]
    whole: bool  # Each point is a state, and the numbers on its axes are whole.
    held: str  # The other dimensions, in words.
    estimate: Estimate
    known: Bools  # False at a state that has never been visited.
    approximate: Estimate | None
    spread: Floats | None  # How much of the latest update each point got, from 0 to 1.
    path: Floats  # This episode's latest observations, ending where the agent is.
    observation: Floats  # There, in full.
    here: Estimate  # One row, for that observation.


def dimension_pairs(world: World) -> list[tuple[int, int]]:
    """Each choice of x and y, the most telling first. A world with a model has other pictures."""
    space = _space(world)
    if space is None or world.model() or not (world.continuous or len(space.names) > 1):
        return []
    pairs = list(combinations(range(min(len(space.names), 16)), 2)) or [(0, 0)]
    return sorted(pairs, key=lambda pair: pair != _FIRST_PAIR.get(problem_of(world) or ""))


def value_map(
    engine: Engine,
    choice: int = 0,
    through_agent: bool = False,
    approximation: Approximation | None = None,
    overlay: Overlay | None = None,
    selected: AnyState | None = None,
    area: Space | None = None,
) -> ValueMap | None:
    """For one of the `dimension_pairs`. The other dimensions are the agent's, or else nearest to 0.

    A `selected` state takes the place of the agent. `area` is the `axes` of a map that it should match.
    """
    world, space = engine.world, _space(engine.world)
    if space is None or not dimension_pairs(world):
        return None
    pair, low, high = _pair(world, choice), np.array(space.low), np.array(space.high)
    rows = engine.env.observations if isinstance(engine.env, RingEnv) else world.observations()
    assert rows is not None
    walked = rows[_walked(engine)] if selected is None else _observation(world, selected)[None]
    path, whole = _to_map(world, walked), not world.continuous
    through_agent |= selected is not None
    held = path[-1] if through_agent else np.clip(0.0, low, high)
    left, right, shape = low[pair], high[pair], SHAPE
    if whole:  # A space often has room for states that never occur.
        seen = np.vstack([rows[engine.visits > 0], path])[:, pair]
        left, right = np.array([area.low, area.high] if area else [seen.min(0) - 0.5, seen.max(0) + 0.5])
        shape = int(right[1] - left[1]), int(right[0] - left[0])
    y, x = (np.indices(shape).reshape(2, -1) + 0.5) / np.array(shape)[:, None]
    points = np.tile(held, (len(x), 1))
    points[:, pair[1]] = right[1] - y * (right[1] - left[1])
    points[:, pair[0]] = left[0] + x * (right[0] - left[0])
    points = _from_map(world, points)
    if whole:
        states = _numbers(space, points)
        estimate, here = map(engine.method.estimate_at, (states, _numbers(space, walked[-1:])))
        known = engine.visits[states] > 0
    else:
        estimate, here = map(engine.estimate_at, (points, walked[-1:]))
        known = np.ones(len(points), bool)
    others = [f"{name} = {held[at] + 0.0:.2g}" for at, name in enumerate(space.names) if at not in pair]
    if len(others) > 2:
        others = ["others as now" if through_agent else "others nearest 0"]
    return ValueMap(
        axes=Space(tuple(space.names[at] for at in pair), tuple(left), tuple(right)),
        shape=shape,
        whole=whole,
        held=", ".join(others),
        estimate=estimate,
        known=known,
        approximate=approximation.estimate_at(points) if approximation else None,
        spread=overlay.at(points) if overlay and overlay.at else None,
        path=path[:, pair],
        observation=walked[-1],
        here=here,
    )


def map_position(world: World, choice: int, state: AnyState) -> Floats:
    """A state's x and y on the map."""
    return _to_map(world, _observation(world, state)[None])[0, _pair(world, choice)]


def state_on_map(world: World, choice: int, state: AnyState, position: tuple[float, float]) -> AnyState:
    """The state at this x and y that is otherwise like `state`."""
    space, point = _space(world), _to_map(world, _observation(world, state)[None]).astype(float)
    assert space
    for dimension, value in reversed(list(zip(_pair(world, choice), position, strict=True))):
        rounded = float(f"{value:.3g}") if world.continuous else value  # So that its name is exact.
        point[0, dimension] = np.clip(rounded, space.low[dimension], space.high[dimension])
    return tuple(_from_map(world, point)[0].tolist()) if world.continuous else int(_numbers(space, point)[0])


def _pair(world: World, choice: int) -> list[int]:
    pairs = dimension_pairs(world)
    return list(pairs[choice % len(pairs)])


def _observation(world: World, state: AnyState) -> Floats:
    if isinstance(state, tuple):
        return np.array(state)
    rows = world.observations()
    assert rows is not None
    return np.array(rows[state])


def _numbers(space: Space, observations: Floats) -> Ints:
    """The states of a finite world that have these observations."""
    counts = np.subtract(space.high, space.low).astype(int) + 1
    return np.asarray(np.ravel_multi_index(tuple((observations - space.low).round().astype(int).T), counts))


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


def _space(world: World) -> Space | None:
    return _ARM if problem_of(world) == "acrobot" else world.space


def _to_map(world: World, observations: Floats) -> Floats:
    if _space(world) is not _ARM:
        return observations
    return np.column_stack(
        [np.arctan2(observations[:, [1, 3]], observations[:, [0, 2]]), observations[:, 4:]]
    )


def _from_map(world: World, points: Floats) -> Floats:
    if _space(world) is not _ARM:
        return points
    first, second = points[:, 0], points[:, 1]
    return np.column_stack([np.cos(first), np.sin(first), np.cos(second), np.sin(second), points[:, 2:]])
