"""Near-optimal values for a continuous world of two dimensions, from a fine grid. They are never exact."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rltui.algorithms.parts.estimate import Estimate, greedy_estimate
from rltui.arrays import Floats, Ints
from rltui.jit import kernel
from rltui.run.engine import Engine
from rltui.worlds.continuous import RingEnv
from rltui.worlds.control import ControlWorld
from rltui.worlds.env import Space
from rltui.worlds.world import World

POINTS = 201  # Along each dimension.
_STARTS = 1000
_MOST_SWEEPS, _TOLERANCE = 1000, 1e-3


@dataclass(frozen=True, eq=False)
class Approximation:
    """The values at the grid's points. Between them, they are interpolated."""

    world: ControlWorld
    values: Floats
    start_value: float

    def estimate_at(self, observations: Floats) -> Estimate:
        """By one true step ahead, and the grid's value there."""
        actions = len(self.world.action_names())
        corners, weights, rewards, ended = _outcomes(self.world, observations)
        q = rewards + self.world.gamma * (1 - ended) * (self.values[corners] * weights).sum(1)
        return greedy_estimate(q.reshape(-1, actions), np.full(len(observations), actions))

    def lines(self, engine: Engine) -> list[str]:
        """What stands in for the exact answer beside the latest step."""
        if (t := engine.last_step) is None or not isinstance(engine.env, RingEnv):
            return []
        q = self.estimate_at(engine.env.observations[[t.env_state]]).q
        assert q is not None
        return [f"approximate Q* here is {q[0, t.action]:.1f}"]


@lru_cache(2)
def approximation_of(world: World) -> Approximation | None:
    """None unless the world has two dimensions and known dynamics."""
    if not isinstance(world, ControlWorld) or len(world.space.names) != 2:
        return None
    axes = np.linspace(world.space.low, world.space.high, POINTS).T
    points = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 2)
    values = np.zeros(len(points))
    _value_iteration(*_outcomes(world, points), float(world.gamma), values)
    corners, weights = _interpolation(world.space, world.starts(_STARTS))
    return Approximation(world, values, float((values[corners] * weights).sum(1).mean()))


def _interpolation(space: Space, observations: Floats) -> tuple[Ints, Floats]:
    """The four points around each observation, and their bilinear weights."""
    places = ((observations - space.low) / np.subtract(space.high, space.low)).clip(0, 1) * (POINTS - 1)
    below = np.minimum(places.astype(np.int64), POINTS - 2)
    x, y = (places - below).T
    corners = (below @ (POINTS, 1))[:, None] + (0, 1, POINTS, POINTS + 1)
    return corners, np.column_stack([(1 - x) * (1 - y), (1 - x) * y, x * (1 - y), x * y])


def _outcomes(world: ControlWorld, observations: Floats) -> tuple[Ints, Floats, Floats, Ints]:
    """For each observation and then each action: `_interpolation` of the next, the reward, and the end."""
    count = len(world.action_names())
    actions = np.tile(np.arange(count), len(observations))
    moved, rewards, ended = world.successors(observations.repeat(count, 0), actions)
    return *_interpolation(world.space, moved), rewards, ended


@kernel
def _value_iteration(
    corners: Ints, weights: Floats, rewards: Floats, ended: Ints, gamma: float, values: Floats
) -> None:
    """In place, and in each direction by turns, so that a value travels far in one sweep."""
    points, actions = len(values), len(rewards) // len(values)
    for sweep in range(_MOST_SWEEPS):
        change = 0.0
        for count in range(points):
            point, best = count if sweep % 2 else points - 1 - count, -math.inf
            for move in range(point * actions, (point + 1) * actions):
                ahead = 0.0
                for corner in range(4):
                    ahead += weights[move, corner] * values[corners[move, corner]]
                best = max(best, rewards[move] + gamma * (1 - ended[move]) * ahead)
            change, values[point] = max(change, abs(best - values[point])), best
        if change < _TOLERANCE:
            return
