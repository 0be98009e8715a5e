"""Quick ways to the values of a large world. They prove nothing: the bound is worked out afterwards."""

import numpy as np

from rltui.arrays import Floats
from rltui.solvers.graph import mixes_fast
from rltui.solvers.modified_policy_iteration import modified_policy_iteration
from rltui.solvers.problem import Approximation, Problem
from rltui.solvers.solution import Poll
from rltui.solvers.value_iteration import sweep

_LARGE = 4000  # Outcomes. Below this, the quick ways are not worth the wait for compiling them.


@np.errstate(all="ignore")
def approximate(problem: Problem, sweeps: float, cancelled: Poll) -> Approximation | None:
    """The best found with the work of about `sweeps` sweeps, or None if no bound could be given."""
    mdp = problem.mdp
    if len(mdp.successor) < _LARGE or problem.most_steps(0) == np.inf:
        return None
    if mixes_fast(mdp.max_actions, mdp.indptr, mdp.successor):
        return modified_policy_iteration(problem, cancelled) if problem.gamma < 1 else None
    values = np.where(mdp.terminal, 0, problem.baseline)
    if problem.gamma == 1:
        values[problem.terminations.improper] = -np.inf
    steps = 10.0 * (problem.from_goals.distance.max() + 10)  # A guess, put right if the bound is missed.
    steps = min(steps, problem.most_steps(-np.inf))
    for _ in range(2):
        settled = sweep(problem, values, 0.9 * problem.tolerance / steps, sweeps, cancelled)
        found = _bounded(problem, values)
        if found.bound <= problem.tolerance or not settled or found.steps <= steps:
            break
        steps = 2 * found.steps
    return found._replace(swept=True)


def _bounded(problem: Problem, values: Floats) -> Approximation:
    backup = problem.bellman_backup(values)
    residual = abs(backup.values - values).max(where=values != -np.inf, initial=0)
    return problem.approximation(values, backup.action, residual)
