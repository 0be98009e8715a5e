"""Trials: paths of beliefs from the start, which are then backed up from the end.

A guided trial is that of HSVI (Smith and Simmons, 2004, "Heuristic search value iteration for POMDPs"). It
goes where the bounds are furthest apart, and makes them meet. A sampled trial follows the lower bound's own
policy, so it spends its backups on the beliefs that the policy meets, and raises that bound much sooner.
"""

import numpy as np
from scipy.sparse import csr_array

from rltui.arrays import Floats, Ints, Rng
from rltui.jit import compiled, kernel, subroutine
from rltui.solvers.beliefs.alpha_vectors import argmax, best_vector
from rltui.solvers.beliefs.lower_bound import LowerBound, back_up_lower
from rltui.solvers.beliefs.sparse_beliefs import BeliefDynamics, SparseRows, expand
from rltui.solvers.beliefs.upper_bound import UpperBound, back_up_upper, optimistic_action, upper_value

MAX_DEPTH = 2_000
EPSILON = 0.1  # The chance of a random action in a sampled trial.
_END = -1  # In place of an observation.


@compiled
class Path:
    """The beliefs of a trial. Row 0 is the start."""

    length: Ints  # One element.
    beliefs: SparseRows
    q: Floats  # Upper bounds, at [row, a].
    # A backup shrinks errors by `contraction`, in the maximum norm that is weighted by `state_weights`.
    # With a discount below 1, those are the discount and all ones.
    contraction: float
    state_weights: Floats

    @staticmethod
    def at(start: Floats, n_actions: int, horizon: Floats) -> "Path":
        longest = max(1.0, float(horizon.max()))
        return Path(
            length=np.array([1]),
            beliefs=SparseRows.of(csr_array(start[None]), MAX_DEPTH),
            q=np.zeros((MAX_DEPTH + 1, n_actions)),
            contraction=1 - 1 / longest,
            state_weights=horizon / longest,
        )

    def allowed_gap(self, target: float, depth: int, beliefs: SparseRows, row: int) -> float:
        """The gap between the bounds at a belief that is worth `target` at the start."""
        return target * beliefs.dot(row, self.state_weights) / self.contraction**depth


@compiled
class Trial:
    is_guided: bool
    target: float  # The gap at the start that the trial works towards.
    min_gain: float  # A backup that gains no more is not kept.


@kernel
def bounds_at_start(lower: LowerBound, upper: UpperBound, path: Path) -> tuple[int, float, float]:
    """The best vector, and the lower and upper bounds."""
    vector, value = lower.best(path.beliefs, 0)
    return vector, value, upper_value(upper, path.beliefs, 0)


@kernel
def extend(
    model: BeliefDynamics,
    lower: LowerBound,
    upper: UpperBound,
    path: Path,
    trial: Trial,
    steps: int,
    rng: Rng,
) -> bool:
    """Add at most `steps` beliefs to the path. Returns whether it has ended."""
    for _ in range(steps):
        row = path.length[0] - 1
        best_vector(upper.informed, 0, path.q[row], path.beliefs, row)
        if trial.is_guided:
            observation = _guided_step(model, lower, upper, path, trial.target)
        else:
            observation = _sampled_step(model, lower, path, trial.target, rng)
        if observation == _END or not path.beliefs.has_room(row + 1, model.n_states):
            return True
        path.beliefs.write_belief(row + 1, model.children, observation)
        path.length[0] += 1
    return False


@subroutine()
def _guided_step(
    model: BeliefDynamics, lower: LowerBound, upper: UpperBound, path: Path, target: float
) -> int:
    """Expand the optimistic action, and return the observation that adds most to the excess gap."""
    row = path.length[0] - 1
    expand(model, path.beliefs, row, optimistic_action(upper, model, path.beliefs, row, path.q[row]))
    children = model.children
    chosen = _END
    most = 0.0
    for observation in range(model.n_observations):
        if len(children.entries(observation)):
            gap = upper_value(upper, children, observation) - lower.best(children, observation)[1]
            excess = gap - path.allowed_gap(target, row + 1, children, observation)
            if excess > most:
                chosen = observation
                most = excess
    return chosen


@subroutine()
def _sampled_step(model: BeliefDynamics, lower: LowerBound, path: Path, target: float, rng: Rng) -> int:
    """Expand an ε-greedy action, and draw an observation."""
    row = path.length[0] - 1
    vector, value = lower.best(path.beliefs, row)
    q = path.q[row]
    if q[argmax(q)] - value <= path.allowed_gap(target, row, path.beliefs, row):
        return _END
    action = int(rng.random() * model.n_actions) if rng.random() < EPSILON else lower.action[vector]
    expand(model, path.beliefs, row, action)
    draw = rng.random()
    for observation in range(model.n_observations):
        draw -= model.children.total(observation)
        if draw < 0:
            return observation
    return _END


@kernel
def back_up(
    model: BeliefDynamics, lower: LowerBound, upper: UpperBound, path: Path, trial: Trial, steps: int
) -> None:
    """Back up and remove at most `steps` beliefs from the end of the path, while the bounds have room."""
    for _ in range(steps):
        if path.length[0] == 0 or lower.is_full() or upper.is_full():
            return
        path.length[0] -= 1
        row = path.length[0]
        back_up_lower(lower, model, path.beliefs, row, trial.min_gain)
        if trial.is_guided:
            back_up_upper(upper, model, path.beliefs, row, path.q[row], trial.min_gain)
