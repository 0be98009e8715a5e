"""Which actions are equally good, such that splitting evenly among them earns the values."""

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.solvers.bellman import ROUNDING, expectation
from rltui.solvers.policy_evaluation import policy_values
from rltui.solvers.policy_iteration import Optimum
from rltui.solvers.problem import Approximation, Problem
from rltui.solvers.solution import TOLERANCE
from rltui.solvers.value_iteration import sweep

_TIED = 64 * ROUNDING  # Relative to the rewards behind a value: 0.1 + 0.2 ties with 0.3.


def slack(problem: Problem, optimum: Optimum) -> Floats:
    """How far each action may fall short of the best, and still tie."""
    steps = 1 / (1 - problem.gamma) if problem.gamma < 1 else optimum.policy_values.steps.max(initial=1)
    best = optimum.gains.argmax(1)[:, None]
    noise, scale = (part + np.take_along_axis(part, best, 1) for part in (optimum.noise, optimum.scale))
    return np.asarray(noise + np.minimum(_TIED * scale, 0.1 * TOLERANCE / steps))


@np.errstate(all="ignore")
def best_actions(problem: Problem, optimum: Optimum) -> Bools:
    best = _within(optimum.gains, slack(problem, optimum)) & problem.mdp.available
    if problem.gamma < 1:
        return best
    # Without a discount, tied actions can add up to a policy that never arrives, or arrives so late that
    # tiny shortfalls count. Where that happens, go back to the one policy known to earn the value.
    zero_reward_cycle, improper, _, _ = problem.terminations
    stopped = optimum.taken.sum(1) == 0
    known = np.where(stopped[:, None], zero_reward_cycle, optimum.taken)
    best[improper] = False
    while (differs := (best != known).any(1)).any():
        earned = policy_values(problem.mdp, 1.0, problem.policy(best), None).values
        allowed = 0.5 * TOLERANCE + _TIED * optimum.policy_values.size
        short = differs & ~(earned >= optimum.policy_values.values - allowed)
        if not short.any():
            break
        culprits = short & stopped if (short & stopped).any() else short
        best[culprits] = known[culprits]
    return best | problem.mdp.available & improper[:, None]


@np.errstate(all="ignore")
def best_by_sweeping(problem: Problem, found: Approximation, sweeps: float) -> Bools | None:
    """Sweep on until only rounding is left, if that can be done: values good to 1e-6 cannot tell ties."""
    values = found.values.copy()
    tolerance = 8 * ROUNDING * abs(values).max(where=np.isfinite(values), initial=1e-280) / found.steps
    if not (found.swept and sweep(problem, values, tolerance, sweeps, None)):
        return None
    if problem.baseline == 0:
        # Values fade towards 0, where floats have digits to spare. They count for nothing, so do not insist.
        sweep(problem, values, 1e-300, 100, None)
    return best_ahead_of(problem, values, 0.5 * TOLERANCE / found.steps)


def best_ahead_of(problem: Problem, values: Floats, widest: float) -> Bools:
    """The actions that tie one step before `values`, to within rounding and at most `widest`."""
    mdp = problem.mdp
    scale = expectation(mdp, abs(mdp.reward) + problem.gamma * abs(values)[mdp.successor])
    return _within(problem.bellman_backup(values).q, np.minimum(2 * _TIED * scale, widest))


def _within(q: Floats, slack: Floats) -> Bools:
    return np.asarray(q + slack >= np.fmax.reduce(q, 1, keepdims=True))
