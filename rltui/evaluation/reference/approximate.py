"""Near-optimal values for a continuous world of two dimensions, from a fine grid. They are never exact."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np

from rltui.algorithms.parts.estimate import Estimate, greedy_estimate
from rltui.algorithms.parts.explanation import ReferenceValue
from rltui.arrays import Floats, Ints
from rltui.evaluation.reference.base import Reference
from rltui.jit import kernel
from rltui.solvers.solution import Poll
from rltui.worlds.control.world import ControlWorld
from rltui.worlds.spaces import Box, StateKey
from rltui.worlds.world import World

POINTS = 201  # Along each dimension.
_STARTS = 1000
_MAX_SWEEPS = 1000
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class ApproximateReference(Reference):
    """Values at the points of a grid over the world's map. Between those, they are interpolated."""

    world: ControlWorld

    @staticmethod
    def applies_to(world: World) -> TypeGuard[ControlWorld]:
        """It needs two dimensions and known dynamics."""
        return isinstance(world, ControlWorld) and len(_map_box(world).names) == 2

    @cached_property
    def _values(self) -> Floats:
        box = _map_box(self.world)
        axes = np.linspace(box.low, box.high, POINTS).T
        points = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 2)
        values = np.zeros(len(points))
        outcomes = _outcomes(self.world, self.world.states.from_map(points))
        _value_iteration(*outcomes, float(self.world.gamma), values)
        return values

    def prepare(self, cancelled: Poll = None) -> None:
        _ = self.approximate_value

    @cached_property
    def approximate_value(self) -> float:
        corners, weights = _interpolation(self.world, self.world.starts(_STARTS))
        return float((self._values[corners] * weights).sum(1).mean())

    def estimate_at(self, keys: Any) -> Estimate:
        """By one true step ahead, and the grid's value there."""
        actions = len(self.world.action_names())
        corners, weights, rewards, ended = _outcomes(self.world, keys)
        q = rewards + self.world.gamma * (1 - ended) * (self._values[corners] * weights).sum(1)
        return greedy_estimate(q.reshape(-1, actions), np.full(len(keys), actions))

    def beside(self, key: StateKey, action: int) -> ReferenceValue:
        q = self.estimate_at(np.array([key])).q
        assert q is not None
        return ReferenceValue(f"approximate Q* here is {q[0, action]:.1f}", is_exact=False)


def _map_box(world: ControlWorld) -> Box:
    assert world.states.map_box
    return world.states.map_box


def _interpolation(world: ControlWorld, observations: Floats) -> tuple[Ints, Floats]:
    """The four points around each observation, and their bilinear weights."""
    space = _map_box(world)
    points = world.states.to_map(observations)
    places = ((points - space.low) / np.subtract(space.high, space.low)).clip(0, 1) * (POINTS - 1)
    below = np.minimum(places.astype(np.int64), POINTS - 2)
    x, y = (places - below).T
    corners = (below @ (POINTS, 1))[:, None] + (0, 1, POINTS, POINTS + 1)
    return corners, np.column_stack([(1 - x) * (1 - y), (1 - x) * y, x * (1 - y), x * y])


def _outcomes(world: ControlWorld, observations: Floats) -> tuple[Ints, Floats, Floats, Ints]:
    """For each observation and then each action: `_interpolation` of the next, the reward, and the end."""
    count = len(world.action_names())
    actions = np.tile(np.arange(count), len(observations))
    moved, rewards, ended = world.successors(observations.repeat(count, 0), actions)
    return *_interpolation(world, moved), rewards, ended


@kernel
def _value_iteration(
    corners: Ints, weights: Floats, rewards: Floats, ended: Ints, gamma: float, values: Floats
) -> None:
    """In place, and in each direction by turns, so that a value travels far in one sweep."""
    points = len(values)
    actions = len(rewards) // len(values)
    for sweep in range(_MAX_SWEEPS):
        change = 0.0
        for count in range(points):
            point = count if sweep % 2 else points - 1 - count
            best = -math.inf
            for move in range(point * actions, (point + 1) * actions):
                ahead = 0.0
                for corner in range(4):
                    ahead += weights[move, corner] * values[corners[move, corner]]
                best = max(best, rewards[move] + gamma * (1 - ended[move]) * ahead)
            change = max(change, abs(best - values[point]))
            values[point] = best
        if change < _TOLERANCE:
            return
