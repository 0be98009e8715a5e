"""Policy iteration, which solves any world however slowly its values settle.

At gamma 1 it starts from a policy that always ends, and may stop an episode wherever the agent can rest or
is improper. A strict improvement can then fail to end only by finding a loop that pays.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from rltui.arrays import Bools, Floats, Ints
from rltui.solvers.bellman import ROUNDING, best_within, expectation
from rltui.solvers.chain import looping
from rltui.solvers.policy_evaluation import PolicyValues, policy_values, rough_values
from rltui.solvers.problem import Problem
from rltui.solvers.propagation import propagate
from rltui.solvers.solution import TOLERANCE, Poll, Unbounded, check_cancelled

STOP = -1
_MAX_ROUNDS = 1000
_PATIENCE = 30_000  # Outcomes gone through before it is worth compiling `propagate`.
_FEW = 0.005  # Once no more than this share of the actions change, the values are worth refining.
_REORDER = 0.2  # The share of actions that may change before elimination finds a new order.
_LONGEST = 1e12  # At gamma 1, the bound takes it that no best policy needs more steps than this.


class Optimum(NamedTuple):
    taken: Bools  # At most one action in each state.
    policy_values: PolicyValues
    gains: Floats  # The advantages; minus infinity for an action that is not usable.
    noise: Floats  # How far each may be out.
    scale: Floats  # The size of the rewards behind each.
    bound: float


@np.errstate(all="ignore")
def policy_iteration(
    problem: Problem, hint: Ints | None, name: Callable[[int], str], cancelled: Poll
) -> Optimum:
    """The best policy, starting from the actions in `hint`."""
    mdp = problem.mdp
    gamma = problem.gamma
    size = len(mdp.terminal)
    columns = np.arange(mdp.max_actions)
    if gamma < 1:
        usable = mdp.available
        may_stop = mdp.terminal
        longest = 1 / (1 - gamma)
        if hint is None:  # A round costs as much as some fifty backups, and these save most rounds.
            hint = best_within(mdp, gamma, problem.epsilon, min(size, 50))
        action = np.where(may_stop, STOP, hint)
    else:
        zero_reward_cycle, improper, usable, _ = problem.terminations
        may_stop = mdp.terminal | zero_reward_cycle.any(1) | improper
        longest = _LONGEST
        action = _ending_policy(problem, may_stop, hint)
    previous = action
    cancelling = np.zeros(size)
    gain = np.zeros(size)
    order = None
    ordered_for = action
    rough_first = len(mdp.successor) > _PATIENCE
    for rounds in range(1, _MAX_ROUNDS + 1):
        check_cancelled(cancelled)
        taken = action[:, None] == columns
        policy = problem.policy(taken)
        if np.mean(action != ordered_for) > _REORDER:
            order = None
            ordered_for = action.copy()
        rough = rough_values(mdp, gamma, policy, cancelled, order) if rough_first else None
        if rough:  # While there are gains that rounding cannot explain, refining the values is wasted.
            order = rough.order
            rewards = np.where(usable, problem.reward_summary.means, -np.inf)
            improved = propagate(
                problem, rewards, rough.values, 2 * rough.error, ~mdp.terminal, action, cancelled
            )
            if (improved != action).any():
                previous = action
                action = improved
                rough_first = rounds < _MAX_ROUNDS / 10 and np.mean(action != previous) > _FEW
                continue
        rough_first = False
        found = rough.refined() if rough else policy_values(mdp, gamma, policy, cancelled, order)
        order = found.order
        if gamma == 1 and np.isinf(found.steps).any():
            loops = looping(mdp, policy, np.flatnonzero(np.isinf(found.steps)))
            if len(paying := loops[found.values[loops] == np.inf]):
                state = paying[problem.rewards[paying, action[paying]].argmax()]
                raise Unbounded(
                    f"At gamma 1 the values are unbounded: a loop through {name(int(state))} pays for ever. "
                    "Use a gamma below 1."
                )
            if len(loops):
                # The rewards cancel, as 0.1 + 0.2 - 0.3 does, so what looked like a gain was rounding.
                cancelling[loops] = np.maximum(cancelling[loops], 2 * abs(gain[loops]))
                action[loops] = previous[loops]
                continue
        if not abs(found.values).max() < 1e290:
            raise Unbounded("The values are too large to hold. Use a lower gamma or smaller rewards.")
        gains = np.where(usable, found.advantages, -np.inf)
        uncertainty = np.minimum(found.error, 32 * ROUNDING * found.size)
        noise = uncertainty[:, None] + expectation(mdp, uncertainty[mdp.successor])
        scale = expectation(mdp, abs(mdp.reward) + gamma * found.size[mdp.successor])
        lead = advantage_over_taken(problem, gains, taken)
        sure = np.where(usable, lead - problem.explored(noise), -np.inf)
        choice = sure.argmax(1)
        gain = sure.max(1)
        stopping = np.where(may_stop, -found.values - uncertainty, -np.inf)
        choice = np.where(stopping > gain, STOP, choice)
        gain = np.maximum(gain, stopping)
        negligible = np.minimum(ROUNDING * found.size, 0.1 * TOLERANCE / longest)
        better = (gain > negligible + cancelling) & (choice != action)

        left = np.where(lead > cancelling[:, None], lead, 0).max()
        bound = float(found.bound + left * longest)
        optimum = Optimum(taken, found, gains, noise, scale, bound)
        if not better.any():
            break
        previous = action
        action = np.where(better, choice, action)
        if rounds * len(mdp.successor) > _PATIENCE and rounds < _MAX_ROUNDS / 2 and not cancelling.any():
            slack = 2 * reduce(np.fmax, noise.T) + negligible
            action = propagate(problem, gains, np.zeros(size), slack, better, action, cancelled)
    return optimum


def advantage_over_taken(problem: Problem, gains: Floats, taken: Bools) -> Floats:
    """What one step gains if each action is the greedy one, in place of the one taken or of stopping."""
    over_taken = (1 - problem.epsilon) * (gains - np.where(taken, gains, 0).sum(1, keepdims=True))
    return np.where(taken.any(1, keepdims=True), over_taken, problem.explored(gains))


def _ending_policy(problem: Problem, may_stop: Bools, hint: Ints | None) -> Ints:
    """Follow `hint` where it can end; elsewhere take the action most likely to get nearer to an end."""
    mdp = problem.mdp
    usable = problem.terminations.usable
    distance = problem.terminations.near.distance
    nearer = distance[mdp.successor] < np.repeat(distance, np.diff(mdp.indptr[:: mdp.max_actions]))
    action = np.where(usable, expectation(mdp, nearer), -1).argmax(1)
    if hint is not None:
        hinted = usable & (hint[:, None] == np.arange(mdp.max_actions))
        action = np.where(problem.graph.reach(may_stop, problem.as_graph_actions(hinted)).found, hint, action)
    return np.where(may_stop, STOP, action)
