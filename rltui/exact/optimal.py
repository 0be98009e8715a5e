"""The optimal values."""

from collections.abc import Callable

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.errors import RltuiError
from rltui.exact import notes, ties
from rltui.exact.errors import Cancelled, Poll, Unbounded, check
from rltui.exact.estimate import estimate
from rltui.exact.improvement import Optimum, improve, leads
from rltui.exact.problem import Problem
from rltui.exact.solution import TOLERANCE, Solution
from rltui.worlds.mdp import Mdp

__all__ = ["Cancelled", "Unbounded", "solve"]


def solve(
    mdp: Mdp,
    gamma: float,
    *,
    epsilon: float = 0.0,
    horizon: int | None = None,
    name: Callable[[int], str] = str,
    cancelled: Poll = None,
) -> Solution:
    """The best values, or with `epsilon` those of the best epsilon-greedy policy.

    With `horizon`, episodes stop after that many steps, and `q` and `best` are for the first of them.
    `name` names a state in messages. Raises `Unbounded`, and `Cancelled` once `cancelled()` is true.
    """
    for label, value in ("gamma", gamma), ("epsilon", epsilon):
        if not 0 <= value <= 1:
            raise RltuiError(f"{label} must be from 0 to 1, not {value}.")
    problem = Problem(mdp, float(gamma), float(epsilon))
    if horizon is not None:
        return _within(problem, horizon, cancelled)
    sweeps = 100 + 2 * len(mdp.terminal) ** 0.5  # About the cost of a few eliminations.
    if 3 * sweeps * (1 - gamma) > 20:  # The discount alone settles everything before three times that.
        sweeps *= 3
    found = estimate(problem, sweeps, cancelled)
    hint = None if found is None else found.action
    if found is not None and found.bound <= TOLERANCE:

        def find_best() -> Bools:
            best = ties.best_by_sweeping(problem, found, sweeps)
            return ties.best_actions(problem, improve(problem, hint, name, None)) if best is None else best

        faint = notes.faint(problem, found.values) if found.swept else ()
        return _solution(problem, found.values, found.bound, faint, find_best, name)

    optimum = improve(problem, hint, name, cancelled)
    values = optimum.worth.values
    remarks = notes.faint(problem, values)
    bound: float | None = optimum.bound
    if gamma == 1:
        values = np.where(problem.endings.doomed, -np.inf, values)
        remarks = _cancelling_loops(problem, optimum, name)
        bound = bound if optimum.bound - optimum.worth.bound <= TOLERANCE else None
    return _solution(problem, values, bound, remarks, lambda: ties.best_actions(problem, optimum), name)


def _solution(
    problem: Problem,
    values: Floats,
    bound: float | None,
    remarks: tuple[str, ...],
    find_best: Callable[[], Bools],
    name: Callable[[int], str],
) -> Solution:
    remarks += notes.doomed(values == -np.inf, name) + notes.imprecise(bound)
    start = problem.mdp.mean_over_starts(values)
    return Solution(values, start, bound, remarks, lambda: problem.look_ahead(values).q, find_best)


@np.errstate(all="ignore")
def _cancelling_loops(problem: Problem, optimum: Optimum, name: Callable[[int], str]) -> tuple[str, ...]:
    """A loop of tied actions gains nothing in a round. If it pays along the way, its total never settles."""
    tied = leads(problem, optimum.gains, optimum.taken) >= -problem.explored(ties.slack(problem, optimum))
    paying = tied & (problem.rewards > 0)
    if not (paying.any() and (paying & problem.graph.staying(problem.lumped(tied))).any()):
        return ()
    states = (paying & problem.graph.loops(problem.lumped(tied))[0]).any(1)
    if (hopeless := states & problem.endings.doomed).any():
        place = name(int(hopeless.argmax()))
        raise Unbounded(
            f"At gamma 1 the values are undefined: the rewards on a loop through {place} cancel and never "
            "settle, and no policy is sure to end from there. Use a gamma below 1."
        )
    return notes.cancelling(int(states.argmax()), name) if states.any() else ()


def _within(problem: Problem, horizon: int, cancelled: Poll) -> Solution:
    """Backward induction."""
    if horizon < 1:
        raise RltuiError(f"horizon must be at least 1, not {horizon}.")
    values, error = np.zeros(len(problem.mdp.terminal)), 0.0
    for left in range(horizon, 0, -1):
        check(cancelled)
        ahead, outlook = values, problem.look_ahead(values)
        values, rounding = outlook.values, problem.rounding(abs(ahead).max())
        error = problem.gamma * error + rounding
        if (values == ahead).all():
            error += rounding * min(left - 1, 1 / max(1 - problem.gamma, 1e-300))
            break
    return Solution(
        values,
        problem.mdp.mean_over_starts(values),
        error,
        notes.imprecise(error),
        lambda: outlook.q,
        lambda: ties.best_ahead_of(problem, ahead, np.inf),
    )
