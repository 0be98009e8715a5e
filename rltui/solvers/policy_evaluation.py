"""The exact values of a given policy: `policy[state, action]` is the probability of the action."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.errors import RltuiError
from rltui.jit import replaced
from rltui.solvers import notes
from rltui.solvers.approximate import Approximation, approximate
from rltui.solvers.bellman import ROUNDING, advantages, bellman_backup
from rltui.solvers.chain import Chain, induced_chain
from rltui.solvers.elimination import factorise, substitute
from rltui.solvers.graph import Graph, mixes_fast
from rltui.solvers.krylov import PRECISION, Iteration, Stalled
from rltui.solvers.problem import Problem
from rltui.solvers.solution import TOLERANCE, Poll, Solution
from rltui.worlds.mdp import Mdp

T = TypeVar("T")
_SMALL = 500  # Nodes. Up to here elimination is quick however tangled they are.


class Equations(NamedTuple):
    totals: Callable[[Floats], Floats]  # From each node's reward to its value.
    relative_error: float  # Of any total, whatever the length of an episode; infinite if not known.


class PolicyValues(NamedTuple):
    values: Floats
    advantages: Floats  # Of the values before they were rounded.
    error: Floats  # A bound, before rounding.
    bound: float  # On the error of any finite value, after rounding.
    size: Floats  # The value if every reward were positive: the scale of rounding.
    steps: Floats  # The expected number of steps, discounted.


def _with_equations(chain: Chain, job: Callable[[Equations], T], cancelled: Poll) -> T:
    """Do `job` with whichever way of solving suits the chain."""
    if len(chain.states) > _SMALL and mixes_fast(1, chain.first, chain.target):
        with suppress(Stalled):
            return job(Equations(Iteration(chain, cancelled).totals, np.inf))
    factors = factorise(chain, cancelled)
    # Changing one row's weights by a small share changes any total by at most twice that share.
    updates = int(factors.first[-1]) + len(chain.target) + len(chain.states)
    return job(Equations(partial(substitute, factors), 8 * ROUNDING * updates))


def policy_values(mdp: Mdp, gamma: float, policy: Floats, cancelled: Poll) -> PolicyValues:
    chain = induced_chain(mdp, gamma, policy, np.flatnonzero(~mdp.terminal))
    return _with_equations(chain, partial(_refine, mdp, float(gamma), policy, chain), cancelled)


def plain_values(mdp: Mdp, gamma: float, policy: Floats, chain: Chain) -> Floats:
    """The values of the chain's states to about 15 digits, with no bound; 0 elsewhere."""

    def job(equations: Equations) -> Floats:
        if equations.relative_error == np.inf:
            return _refine(mdp, float(gamma), np.ascontiguousarray(policy, float), chain, equations).values
        values = np.zeros(len(policy))
        values[chain.states] = equations.totals(chain.reward)
        return values

    return _with_equations(chain, job, None)


@np.errstate(all="ignore")
def _refine(mdp: Mdp, gamma: float, policy: Floats, chain: Chain, equations: Equations) -> PolicyValues:
    """Solve, solve again for what rounding left over, and measure what is left after that."""

    def totals(rewards: Floats) -> Floats:
        result = np.zeros(len(policy))
        result[chain.states] = equations.totals(rewards)
        return result

    rough, size, steps = totals(chain.reward), totals(abs(chain.reward)), totals(np.ones(len(chain.states)))
    inexact = np.isfinite(rough) & (size != 0)
    _, residual = advantages(mdp, gamma, policy, rough, np.zeros(len(policy)))
    correction = totals(np.where(inexact, residual, 0)[chain.states])
    # In very long episodes a correction would add more rounding than it removes.
    corrected = inexact & ~(np.isfinite(steps) & (steps > 1e14))
    correction = np.where(corrected, correction, 0)
    values = rough + correction
    remainder = np.where(inexact, correction - (values - rough), 0)
    gains, residual = advantages(mdp, gamma, policy, values, remainder)
    error = 2 * totals(np.where(inexact, abs(residual) + 16 * ROUNDING**2 * size, 0)[chain.states])
    if equations.relative_error == np.inf:
        error += np.sqrt(PRECISION) * error[inexact].max(initial=0)
    error = np.where(inexact, np.fmin(error, equations.relative_error * size + abs(correction)), 0)
    underflowed = (np.isfinite(steps) & (steps > 1e250)).any()  # The chance of ending is too small to hold.
    bound = np.inf if underflowed else float((error + abs(remainder)).max())
    return PolicyValues(values, gains, error, bound, size, steps)


_LARGE = 5000  # States. Below this, elimination takes no longer than sweeping.


@np.errstate(all="ignore")
def evaluate(
    mdp: Mdp, gamma: float, policy: Floats, *, name: Callable[[int], str] = str, cancelled: Poll = None
) -> Solution:
    """At gamma 1 a value is infinite or NaN where the policy may never end, and a note says so."""
    policy = np.where(mdp.available, policy, 0.0)
    wrong = ~mdp.terminal & ~((abs(policy.sum(1) - 1) < 1e-6) & (policy >= 0).all(1))
    if wrong.any():
        raise RltuiError(f"The policy's probabilities in {name(int(wrong.argmax()))} must add up to 1.")
    found = _approximate(mdp, gamma, policy, ~mdp.terminal, cancelled) or policy_values(
        mdp, gamma, policy, cancelled
    )
    values, bound = found.values, found.bound if found.bound < np.inf else None
    return Solution(
        values,
        mdp.mean_over_starts(values),
        bound,
        notes.endless(values, name) + notes.imprecise(bound),
        lambda: bellman_backup(mdp, gamma, values).q,
        lambda: policy > 0,
    )


def start_value(mdp: Mdp, gamma: float, policy: Floats) -> float:
    """The mean value over the starts: infinite or NaN if the rewards of an endless loop have no total."""
    chain = induced_chain(mdp, gamma, policy, mdp.starts)
    with np.errstate(all="ignore"):
        if len(chain.states) > _LARGE:
            met = np.zeros(len(policy), np.bool_)
            met[chain.states] = True
            if found := _approximate(mdp, gamma, policy, met, None):
                return mdp.mean_over_starts(found.values)
        try:
            return mdp.mean_over_starts(plain_values(mdp, gamma, policy, chain))
        except RltuiError:
            return np.nan


def always_ends(mdp: Mdp, policy: Floats) -> bool:
    """Whether an episode from the starts ends with probability 1."""
    chain = induced_chain(mdp, 1.0, policy, mdp.starts)
    return bool(Graph(1, chain.first, chain.target).reach(chain.leak > 0).found.all())


def _approximate(
    mdp: Mdp, gamma: float, policy: Floats, states: Bools, cancelled: Poll
) -> Approximation | None:
    """The values of many `states`, if they come quickly: those of an MDP whose one action is the policy."""
    if states.sum() <= _LARGE:
        return None
    policy = np.where(mdp.available & states[:, None], policy, 0.0)
    total, counts = policy.sum(1, keepdims=True), np.diff(mdp.first)
    chance = np.repeat((policy / total).ravel(), counts)
    kept = chance > 0
    first = np.append(0, np.cumsum((counts.reshape(policy.shape) * (policy > 0)).sum(1))).astype(np.uint32)
    single = replaced(
        mdp,
        width=1,
        n_actions=np.ones_like(mdp.n_actions),
        terminal=total[:, 0] == 0,
        first=first,
        successor=mdp.successor[kept],
        probability=(chance * mdp.probability)[kept],
        reward=mdp.reward[kept],
    )
    found = approximate(Problem(single, float(gamma)), 150, cancelled)
    return found if found is not None and found.bound <= TOLERANCE else None


def ending_chance(mdp: Mdp, policy: Floats, ends: Bools | None = None) -> float:
    """The probability that an episode ends; with `ends`, that it does so by one of those outcomes."""
    if ends is None and always_ends(mdp, policy):
        return 1.0
    ends = mdp.terminal[mdp.successor] if ends is None else ends
    return start_value(replaced(mdp, reward=ends.astype(float)), 1.0, policy)
