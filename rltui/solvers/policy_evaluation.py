"""Policy evaluation: the linear equations of a policy, solved and refined to a known error."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from rltui.arrays import Floats, Ints
from rltui.solvers.bellman import ROUNDING, advantages
from rltui.solvers.chain import Chain, induced_chain
from rltui.solvers.elimination import Factors, factorise, substitute
from rltui.solvers.graph import mixes_fast
from rltui.solvers.krylov import PRECISION, Iteration, Stalled
from rltui.solvers.solution import Poll
from rltui.worlds.mdp import Mdp

T = TypeVar("T")
SMALL_CHAIN = 500  # Nodes. Up to here elimination is quick however tangled they are.


class Equations(NamedTuple):
    totals: Callable[[Floats], Floats]  # From each node's reward to its value.
    relative_error: float  # Of any total, whatever the length of an episode; infinite if not known.
    order: Ints | None = None  # Of elimination.


class PolicyValues(NamedTuple):
    values: Floats
    advantages: Floats  # Of the values before they were rounded.
    error: Floats  # A bound, before rounding.
    bound: float  # On the error of any finite value, after rounding.
    size: Floats  # The value if every reward were positive: the scale of rounding.
    steps: Floats  # The expected number of steps, discounted.
    order: Ints | None  # Worth passing on for a policy that differs little.


class RoughValues(NamedTuple):
    values: Floats
    error: Floats  # A bound.
    order: Ints
    refined: Callable[[], PolicyValues]  # It costs no second elimination.


def _with_equations(
    chain: Chain, job: Callable[[Equations], T], cancelled: Poll, order: Ints | None = None
) -> T:
    """Do `job` with whichever way of solving suits the chain."""
    if _is_tangled(chain):
        with suppress(Stalled):
            return job(Equations(Iteration(chain, cancelled).totals, np.inf))
    return job(_by_elimination(chain, factorise(chain, cancelled, order)))


def _is_tangled(chain: Chain) -> bool:
    return len(chain.states) > SMALL_CHAIN and mixes_fast(1, chain.first, chain.target)


def _by_elimination(chain: Chain, factors: Factors) -> Equations:
    # Changing one row's weights by a small share changes any total by at most twice that share.
    updates = int(factors.first[-1]) + len(chain.target) + len(chain.states)
    return Equations(partial(substitute, factors), 8 * ROUNDING * updates, factors.order)


def policy_values(
    mdp: Mdp, gamma: float, policy: Floats, cancelled: Poll, order: Ints | None = None
) -> PolicyValues:
    chain = induced_chain(mdp, gamma, policy, np.flatnonzero(~mdp.terminal))
    return _with_equations(chain, partial(_refine, mdp, float(gamma), policy, chain), cancelled, order)


@np.errstate(all="ignore")
def rough_values(
    mdp: Mdp, gamma: float, policy: Floats, cancelled: Poll, order: Ints | None
) -> RoughValues | None:
    """The values to about 8 digits, by elimination alone. None if that does not suit, or gives no number."""
    chain = induced_chain(mdp, gamma, policy, np.flatnonzero(~mdp.terminal))
    if _is_tangled(chain):
        return None
    factors = factorise(chain, cancelled, order)
    equations = _by_elimination(chain, factors)
    values, error = np.zeros((2, len(policy)))
    values[chain.states] = equations.totals(chain.reward)
    error[chain.states] = equations.relative_error * equations.totals(abs(chain.reward))
    if not (factors.pivot.all() and np.isfinite(error).all()):
        return None
    return RoughValues(
        values, error, factors.order, partial(_refine, mdp, float(gamma), policy, chain, equations)
    )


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

    rough = totals(chain.reward)
    size = totals(abs(chain.reward))
    steps = totals(np.ones(len(chain.states)))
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
    return PolicyValues(values, gains, error, bound, size, steps, equations.order)
