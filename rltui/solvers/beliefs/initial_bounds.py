"""Bounds with one α-vector for each action, which need no search.

They are from Hauskrecht (2000), "Value-function approximations for partially observable Markov decision
processes". Each is an array Q[s, a], and is still a bound if `should_stop` ends it early.
"""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from scipy.sparse import csr_array

from rltui.arrays import Floats
from rltui.solvers.beliefs.horizon import horizon
from rltui.solvers.solution import Poll
from rltui.worlds.pomdp_model import PomdpModel

MAX_SWEEPS = 100_000
PRECISION = 1e-10  # As a fraction of the largest total that the rewards allow.


def blind_bound(model: PomdpModel, should_stop: Poll = None) -> Floats:
    """A lower bound: the value of repeating one action for ever."""
    n_actions = len(model.actions)
    moves = model.transition.tocoo()
    same_action = moves.col * n_actions + moves.row % n_actions
    repeat = csr_array((moves.data, (moves.row, same_action)), shape=(moves.shape[0], moves.shape[0]))
    least = partial(np.min, axis=0)  # Each action's vector is independent of the others.
    return _iterate(model, lambda q: repeat @ q.ravel(), model.expected_reward, least, should_stop)


def qmdp_bound(model: PomdpModel, should_stop: Poll = None) -> Floats:
    """An upper bound: the value if the state could be seen from the next step on."""
    return _iterate(model, lambda q: model.transition @ q.max(1), model.expected_reward, np.max, should_stop)


def fast_informed_bound(model: PomdpModel, should_stop: Poll = None) -> Floats:
    """An upper bound, below QMDP's: the value if each state were revealed one step late."""
    outcomes = model.outcomes
    n_observations = len(model.observations)
    pairs = outcomes.state.astype(np.int64) * len(model.actions) + outcomes.action
    # A row for each (s, a, o) that can happen.
    triples, rows = np.unique(pairs * n_observations + outcomes.observation, return_inverse=True)
    joint = csr_array(
        (outcomes.probability, (rows, outcomes.successor)), shape=(len(triples), len(model.states))
    )
    pair_of_row = triples // n_observations

    def next_value(q: Floats) -> Floats:
        # One action at a time, as all at once could fill memory.
        best = reduce(np.maximum, (joint @ vector for vector in q.T))
        return np.bincount(pair_of_row, best).astype(float)

    return _iterate(model, next_value, qmdp_bound(model, should_stop), np.max, should_stop)


def _iterate(
    model: PomdpModel,
    next_value: Callable[[Floats], Floats],
    q: Floats,
    extreme: Callable[[Floats], float | Floats],
    should_stop: Poll,
) -> Floats:
    """Iterate Q ← R + γ·next_value(Q), and return MacQueen's bound on the limit.

    That adds the `extreme` change, the least or the greatest, for every step to come.
    """
    steps = horizon(model)[:, None]
    enough = PRECISION * abs(model.expected_reward).max()
    for sweep in range(1, MAX_SWEEPS + 1):
        change = model.expected_reward + model.gamma * next_value(q).reshape(q.shape) - q
        is_uniform = abs(change - extreme(change)).max() <= enough
        if is_uniform or sweep == MAX_SWEEPS or (should_stop and should_stop()):
            break
        q = q + change
    return q + extreme(change) * steps
