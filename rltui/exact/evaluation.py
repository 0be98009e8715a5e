"""The exact value of a given policy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rltui.arrays import Floats
from rltui.exact.backups import ROUNDING, action_values, advantages
from rltui.exact.chain import follow
from rltui.exact.elimination import factorise, totals
from rltui.exact.errors import Poll
from rltui.exact.graph import Graph
from rltui.exact.reach import endless
from rltui.exact.solution import Solution
from rltui.worlds.mdp import Mdp


class Worth(NamedTuple):
    """A policy's values are `values + remainder`, give or take `error`."""

    values: Floats
    remainder: Floats
    error: Floats
    size: Floats  # The value if every reward were positive: the scale of rounding.
    steps: Floats  # The expected number of steps, discounted.


def evaluate(
    mdp: Mdp, gamma: float, policy: Floats, *, name: Callable[[int], str] = str, cancelled: Poll = None
) -> Solution:
    """The values of taking each action with probability `policy[state, action]`."""
    found = worth(mdp, gamma, policy, cancelled)
    values = found.values
    bound = float((found.error + abs(found.remainder)).max())
    taken = (policy > 0) & mdp.available
    return Solution(
        values,
        mdp.mean_over_starts(values),
        bound,
        (),
        lambda: action_values(mdp, gamma, values),
        lambda: taken,
    )


def start_value(mdp: Mdp, gamma: float, policy: Floats) -> float:
    """The policy's mean value over the starts: infinite or NaN if a loop's rewards have no total."""
    chain = follow(mdp, gamma, policy, mdp.starts)
    values = np.empty(len(mdp.terminal))
    values[chain.states] = totals(factorise(chain), chain.reward)[:, 0]
    with np.errstate(invalid="ignore"):
        return mdp.mean_over_starts(values)


def always_ends(mdp: Mdp, policy: Floats) -> bool:
    """Whether an episode from the starts ends with probability 1."""
    chain = follow(mdp, 1.0, policy, mdp.starts)
    return not endless(chain, Graph(1, chain.first, chain.target)).any()


@np.errstate(all="ignore")
def worth(mdp: Mdp, gamma: float, policy: Floats, cancelled: Poll) -> Worth:
    """Solve the policy's equations, then solve again for what rounding left over."""
    chain = follow(mdp, gamma, policy, np.flatnonzero(~mdp.terminal))
    factors = factorise(chain, cancelled)
    values, size, steps, correction, error = np.zeros((5, len(mdp.terminal)))
    values[chain.states], size[chain.states], steps[chain.states] = totals(factors, chain.reward).T
    residual = np.where(policy > 0, policy * advantages(mdp, float(gamma), values, correction), 0).sum(1)
    residual[~np.isfinite(values) | (size == 0)] = 0
    correction[chain.states], error[chain.states], _ = totals(factors, residual[chain.states]).T
    error = 64 * ROUNDING * (error + ROUNDING * size * steps)
    correction[~(error < ROUNDING * size)] = 0
    finite = np.isfinite(values)
    better = values + correction
    return Worth(
        better, np.where(finite, correction - (better - values), 0), np.where(finite, error, 0), size, steps
    )
