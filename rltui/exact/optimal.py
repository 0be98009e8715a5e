"""The optimal values."""

from collections.abc import Callable

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.exact.backups import ROUNDING, action_values, advantages, expectation
from rltui.exact.errors import Cancelled, Poll, Unbounded, check
from rltui.exact.evaluation import worth
from rltui.exact.graph import Graph
from rltui.exact.reach import loop_state
from rltui.exact.solution import Solution
from rltui.worlds.mdp import Mdp

__all__ = ["Cancelled", "Unbounded", "solve"]


@np.errstate(all="ignore")
def solve(
    mdp: Mdp,
    gamma: float,
    *,
    epsilon: float = 0.0,
    name: Callable[[int], str] = str,
    cancelled: Poll = None,
) -> Solution:
    """The best values, or with `epsilon` those of the best epsilon-greedy policy."""
    gamma, available = float(gamma), mdp.available
    states = np.arange(len(available))
    graph = Graph(mdp.width, mdp.first, mdp.successor)
    usable, resting = available, np.zeros(len(states), np.bool_)
    if gamma == 1:
        free = expectation(mdp, mdp.reward) == 0
        resting = ~graph.spread(~free.any(1) & ~mdp.terminal, free, forced=True).found
    while True:
        near = graph.spread(mdp.terminal | resting, usable)
        if gamma < 1:
            break
        risky = graph.spread(~near.found, usable, forced=True).touched
        if not risky.any():
            break
        usable = usable & ~risky
    doomed = ~near.found & (gamma == 1)
    source = np.repeat(states, np.diff(mdp.first[:: mdp.width]))
    closer = expectation(mdp, (near.distance[mdp.successor] < near.distance[source]).astype(float))
    action = np.where(usable, closer, -1).argmax(1)
    stopped = resting | doomed | mdp.terminal
    uniform = available / mdp.choices[:, None]
    while True:
        check(cancelled)
        policy = epsilon * uniform
        policy[states, action] += 1 - epsilon
        policy[stopped] = 0
        found = worth(mdp, gamma, policy, cancelled)
        if not np.isfinite(found.values).all():
            state = loop_state(mdp, policy, np.flatnonzero(~np.isfinite(found.values))) or 0
            raise Unbounded(
                f"Values are unbounded at gamma 1: a loop through {name(state)} earns reward for ever. "
                "Use a gamma below 1."
            )
        gain = np.where(usable, advantages(mdp, gamma, found.values, found.remainder), -np.inf)
        slack = 64 * ROUNDING * found.size
        better = gain.max(1) > np.where(stopped, 0, gain[states, action]) + slack
        if not better.any():
            break
        action, stopped = np.where(better, gain.argmax(1), action), stopped & ~better
    values = np.where(doomed, -np.inf, found.values)
    best: Bools = available & (gain >= (gain.max(1) - slack)[:, None])
    notes = (f"No policy is sure to end from {name(int(doomed.argmax()))}.",) if doomed.any() else ()
    left: Floats = np.where(usable.any(1), gain.max(1) - gain[states, action], 0).clip(0) * ~stopped
    bound = float((found.error + abs(found.remainder)).max() + left.max() * found.steps.max())
    return Solution(
        values,
        mdp.mean_over_starts(values),
        bound,
        notes,
        lambda: action_values(mdp, gamma, values),
        lambda: best,
    )
