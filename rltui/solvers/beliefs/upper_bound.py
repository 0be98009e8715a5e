"""The upper bound: the lesser of the fast informed bound and a sawtooth (Hauskrecht, 2000).

The optimal value is convex. So if at a point p it is `drop` below the plane through the bounds at the
corners, then at a belief b it is at least `drop * min(b / p)` below that plane.
"""

import numpy as np
from scipy.sparse import csr_array

from rltui.arrays import Floats, Ints
from rltui.jit import compiled, subroutine
from rltui.solvers.beliefs.alpha_vectors import argmax, best_vector
from rltui.solvers.beliefs.sparse_beliefs import BeliefDynamics, SparseRows, expand

MIN_ROOM = 64


@compiled
class UpperBound:
    informed: Floats  # The fast informed bound, at [s, a].
    corners: Floats  # The bound where the state is known.
    n_points: Ints  # One element.
    points: SparseRows
    drops: Floats  # 0 for a point that another has made useless.
    scores: Floats  # Working space.
    dense: Floats  # One belief at a time. All 0 between calls.

    def is_full(self) -> bool:
        return not self.points.has_room(self.n_points[0], len(self.corners))


def informed_upper_bound(q: Floats) -> UpperBound:
    """The bound with no points yet."""
    return _with_room(q, q.max(1), csr_array((0, len(q))), np.zeros(0))


def prune_upper(bound: UpperBound) -> UpperBound:
    """The same bound without its useless points, and with new room."""
    kept = np.flatnonzero(bound.drops)
    points = bound.points.to_csr(bound.n_points[0], len(bound.corners))
    return _with_room(bound.informed, bound.corners, points[kept], bound.drops[kept])


def _with_room(informed: Floats, corners: Floats, points: csr_array, drops: Floats) -> UpperBound:
    n_states, n_actions = informed.shape
    room = max(MIN_ROOM, len(drops) // 4)
    return UpperBound(
        informed=informed,
        corners=corners,
        n_points=np.array([len(drops)]),
        points=SparseRows.of(points, room),
        drops=np.pad(drops, (0, room)),
        scores=np.zeros(n_actions),
        dense=np.zeros(n_states),
    )


@subroutine()
def upper_value(bound: UpperBound, beliefs: SparseRows, row: int) -> float:
    """The bound at a belief. For a multiple of a belief it is that multiple of the bound."""
    plane = beliefs.dot(row, bound.corners)
    informed = bound.scores[best_vector(bound.informed, 0, bound.scores, beliefs, row)]
    drop = max(0.0, plane - informed)
    points = bound.points
    beliefs.copy_to(row, bound.dense)
    for point in range(bound.n_points[0]):
        least = np.inf
        for entry in points.entries(point):
            least = min(least, bound.drops[point] * bound.dense[points.column[entry]] / points.weight[entry])
            if least <= drop:
                break
        drop = max(drop, least)
    beliefs.erase_from(row, bound.dense)
    return float(plane - drop)


@subroutine()
def optimistic_action(
    bound: UpperBound, model: BeliefDynamics, beliefs: SparseRows, row: int, q: Floats
) -> int:
    """The action with the highest bound on its value at a belief.

    `q` holds earlier bounds on those values. Each that could be the highest is tightened by looking ahead.
    """
    best = first = argmax(q)
    best_q = -np.inf
    for offset in range(model.n_actions):
        action = (first + offset) % model.n_actions
        if q[action] > best_q:
            expand(model, beliefs, row, action)
            total = beliefs.dot(row, model.reward[action])
            for observation in range(model.n_observations):
                if len(model.children.entries(observation)):
                    total += model.gamma * upper_value(bound, model.children, observation)
            q[action] = min(q[action], total)
        if q[action] > best_q:
            best = action
            best_q = q[action]
    return best


@subroutine()
def back_up_upper(
    bound: UpperBound, model: BeliefDynamics, beliefs: SparseRows, row: int, q: Floats, min_gain: float
) -> None:
    """Add a belief as a point or a corner, if looking ahead lowers its value by more than `min_gain`."""
    value = q[optimistic_action(bound, model, beliefs, row, q)]
    if value >= upper_value(bound, beliefs, row) - min_gain:
        return
    if len(beliefs.entries(row)) == 1:
        _lower_corner(bound, beliefs.column[beliefs.indptr[row]], value)
    else:
        new = bound.n_points[0]
        bound.points.write_belief(new, beliefs, row)
        bound.drops[new] = bound.points.dot(new, bound.corners) - value
        bound.n_points[0] += 1
        _mark_useless(bound, new)


@subroutine()
def _lower_corner(bound: UpperBound, state: int, value: float) -> None:
    """The plane falls and the points keep their values, so their drops shrink."""
    bound.dense[state] = bound.corners[state] - value
    for point in range(bound.n_points[0]):
        bound.drops[point] = max(0.0, bound.drops[point] - bound.points.dot(point, bound.dense))
    bound.dense[state] = 0
    bound.corners[state] = value


@subroutine()
def _mark_useless(bound: UpperBound, new: int) -> None:
    """Find the earlier points at which the new one alone gives a bound as low as their own."""
    points = bound.points
    points.copy_to(new, bound.dense)
    for point in range(new):
        # It must be so by the ratio in each of the new point's states.
        remaining = len(points.entries(new))
        for entry in points.entries(point):
            weight = bound.dense[points.column[entry]]
            if bound.drops[new] * points.weight[entry] < bound.drops[point] * weight:
                break
            remaining -= weight > 0
        if remaining == 0:
            bound.drops[point] = 0
    points.erase_from(new, bound.dense)
