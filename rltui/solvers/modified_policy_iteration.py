"""Modified policy iteration for a tangled MDP.

Where states mix quickly, all errors soon become one common error, which only the discount wears down.
Shifting every value by an estimate of it after each sweep leaves just the quick part.
"""

from typing import Any

import numpy as np

from rltui.arrays import Bools, Floats, Ints, unsigned
from rltui.jit import compiled, kernel
from rltui.solvers.bellman import dot, mix
from rltui.solvers.problem import Approximation, Problem
from rltui.solvers.solution import Poll, check_cancelled
from rltui.worlds.mdp import Mdp

_MAX_ROUNDS = 100
_MAX_SWEEPS = 50
# Actions are skipped once fewer than this share change, times the number of outcomes of an action.
# Before that, the jumps and mispredicted branches cost more than the sums that they save.
_SKIP_BELOW = 0.003
_ONE = np.uint64(1)


@compiled
class _Greedy:
    """The greedy policy. The moves from state `s` are `first[s] .. stop[s] - 1`, with room to spare."""

    action: Ints
    residual: Floats  # What a backup adds to each value.
    first: Ints
    stop: Ints
    target: Ints
    weight: Floats  # Probability times gamma, or 0 if the move ends the episode.
    leak: Floats  # The weight that each state loses to ending and discounting.

    def choose(self, mdp: Mdp, gamma: float, epsilon: float, state: Any, choice: Any) -> None:
        width = np.uint64(mdp.max_actions)
        end = np.uint64(self.first[state])
        kept = 0.0
        low, high = (np.uint64(0), width) if epsilon > 0 else (choice, choice + _ONE)
        for action in range(low, high):
            share = gamma * ((1 - epsilon) * (action == choice) + epsilon / mdp.n_actions[state])
            row = state * width + action
            for outcome in range(mdp.indptr[row], mdp.indptr[row + _ONE]):
                successor = mdp.successor[outcome]
                weight = share * mdp.probability[outcome] * (not mdp.terminal[successor])
                self.target[end] = successor
                self.weight[end] = weight
                kept += weight
                end += _ONE
        self.action[state] = choice
        self.stop[state] = end
        self.leak[state] = 1 - kept

    def passed_on(self, values: Floats, state: Any) -> float:
        """The discounted mean of the next state's value."""
        return dot(self.weight, self.target, values, self.first[state], self.stop[state])


def modified_policy_iteration(problem: Problem, cancelled: Poll) -> Approximation:
    """Each policy is evaluated only roughly, until the bound is met or stops falling."""
    mdp = problem.mdp
    size = len(mdp.terminal)
    live = ~mdp.terminal
    rewards = problem.reward_summary.means
    q = np.empty(rewards.shape)
    values, change, following, residual, leak = np.zeros((5, size))
    action, first, stop = np.zeros((3, size), np.uint32)
    room = len(mdp.successor)
    greedy = _Greedy(action, residual, first, stop, np.empty(room, np.uint32), np.empty(room), leak)
    _begin(mdp, problem.gamma, problem.epsilon, rewards, q, greedy)
    largest = abs(residual).max()
    before = np.inf
    changed = 1.0
    found = problem.approximation(values, action, largest)
    for _ in range(_MAX_ROUNDS):
        check_cancelled(cancelled)
        if found.bound <= problem.tolerance or not 0 < largest < before * (100 if changed > 0.001 else 0.9):
            break
        # Digits are worth more the fewer actions change, and cost less the more actions there are to skip.
        precision = max(
            min(changed, 0.3) * min(5 / mdp.max_actions**2, 1),
            0.5 * problem.tolerance / found.steps / largest,
        )
        total = residual.copy()
        if problem.reward_summary.outcomes == 1 and problem.epsilon == 0:
            _add_by_doubling(greedy, live, precision, total)
        else:
            _add_by_sweeps(greedy, live, largest, 0.3 * precision, total, change, following)
        values += total
        highest = total.max()
        rise = problem.gamma * highest + 4 * problem.rounding(found.size + max(highest, -total.min()))
        if problem.epsilon > 0 or changed > _SKIP_BELOW * problem.reward_summary.outcomes:
            rise = np.inf
        before = largest
        largest, changed = _improve(mdp, problem.gamma, problem.epsilon, rewards, values, rise, q, greedy)
        found = problem.approximation(values, action, largest)
    return found


@kernel
def _begin(mdp: Mdp, gamma: float, epsilon: float, rewards: Floats, q: Floats, greedy: _Greedy) -> None:
    """Fill in `q` and `greedy` for values of 0."""
    width = np.uint64(mdp.max_actions)
    end = 0
    for state in range(np.uint64(len(q))):
        greedy.first[state] = greedy.stop[state] = end
        if mdp.terminal[state]:
            continue
        best = -np.inf
        total = 0.0
        choice: Any = np.uint64(0)
        room = 0
        for action in range(np.uint64(mdp.n_actions[state])):
            value = q[state, action] = rewards[state, action]
            total += value
            best, choice = (value, action) if value > best else (best, choice)
            row = state * width + action
            count = unsigned(mdp.indptr[row + _ONE] - mdp.indptr[row])
            room = room + count if epsilon > 0 else max(room, count)
        greedy.choose(mdp, gamma, epsilon, state, choice)
        greedy.residual[state] = mix(best, total / mdp.n_actions[state], epsilon)
        end += room


@kernel
def _improve(
    mdp: Mdp,
    gamma: float,
    epsilon: float,
    rewards: Floats,
    values: Floats,
    rise: float,
    q: Floats,
    greedy: _Greedy,
) -> tuple[float, float]:
    """Renew `greedy`. Returns its largest residual, and the share of the states whose actions changed.

    No action value is more than `rise` above `q`. An action that so cannot be the best is skipped,
    and its `q` is then only an upper bound. With epsilon, `rise` must be infinite.
    """
    skips = rise < np.inf
    largest = 0.0
    changes = 0
    for state in range(np.uint64(len(values))):
        if mdp.terminal[state]:
            continue
        old = np.uint64(greedy.action[state])
        known = rewards[state, old] + greedy.passed_on(values, state) if skips else -np.inf
        q[state, old] = -np.inf  # So that it is skipped, if it is known.
        best = known
        total = 0.0
        choice: Any = old
        for action in range(np.uint64(mdp.n_actions[state])):
            value = q[state, action] + rise
            if value >= best or not skips:
                row = state * np.uint64(mdp.max_actions) + action
                ahead = dot(mdp.probability, mdp.successor, values, mdp.indptr[row], mdp.indptr[row + _ONE])
                value = rewards[state, action] + gamma * ahead
                total += value
                best, choice = (value, action) if value > best else (best, choice)
            q[state, action] = value
        if epsilon > 0:
            best = mix(best, total / mdp.n_actions[state], epsilon)
        if skips:
            q[state, old] = known
        if choice != old:
            greedy.choose(mdp, gamma, epsilon, state, choice)
            changes += 1
        greedy.residual[state] = best - values[state]
        largest = max(largest, abs(best - values[state]))
    return largest, changes / len(values)


def _add_by_doubling(greedy: _Greedy, live: Bools, precision: float, total: Floats) -> None:
    """Add the later effects of the residuals, if each state has one move. Each pass looks twice as far."""
    target = np.zeros(len(live), np.intp)
    weight = np.zeros(len(live))
    target[live] = greedy.target[greedy.first[live]]
    weight[live] = greedy.weight[greedy.first[live]]
    for _ in range(_MAX_SWEEPS):
        total += weight * total[target]
        weight *= weight[target]
        target = target[target]
        if weight.max() < precision:
            break


@kernel
def _add_by_sweeps(
    greedy: _Greedy,
    live: Bools,
    scale: float,
    precision: float,
    total: Floats,
    change: Floats,
    following: Floats,
) -> None:
    """The same for any policy, a step further with each sweep. `scale` is that of the residuals."""
    count = 0
    lost = 0.0
    for state in range(np.uint64(len(total))):
        change[state] = total[state]
        count += live[state]
        lost += greedy.leak[state]
    shift = 0.0
    for _ in range(_MAX_SWEEPS):
        summed = squares = 0.0
        for state in range(np.uint64(len(total))):
            if live[state]:
                # The last shift is passed on like any other change, but was not earned by a backup.
                value = greedy.passed_on(change, state) - shift * greedy.leak[state]
                following[state] = value
                total[state] += value + shift
                summed += value
                squares += (value * (1 / scale)) ** 2
        shift = summed / lost - summed / count
        change, following = following, change
        if squares / count - (summed / count / scale) ** 2 < precision**2:
            break
    for state in range(np.uint64(len(total))):
        total[state] += shift * live[state]
