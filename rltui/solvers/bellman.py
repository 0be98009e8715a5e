"""One step of looking ahead, from every state and action."""

import inspect
from typing import Any, NamedTuple

import numpy as np

from rltui.arrays import Bools, Floats, Ints, unsigned
from rltui.jit import inline, kernel, replaced, specialise, subroutine
from rltui.worlds.mdp import Mdp

ROUNDING = 2.0**-52


class BellmanBackup(NamedTuple):
    q: Floats  # NaN where an action is unavailable.
    values: Floats  # Of choosing epsilon-greedily by `q`; 0 at terminal states.
    action: Ints  # The first of the best.


def bellman_backup(mdp: Mdp, gamma: float, values: Floats, epsilon: float = 0.0) -> BellmanBackup:
    size = len(values)
    backup = BellmanBackup(np.empty((size, mdp.max_actions)), np.zeros(size), np.zeros(size, np.int32))
    _bellman_backup(mdp, float(gamma), float(epsilon), values, *backup)
    return backup


def best_within(mdp: Mdp, gamma: float, epsilon: float, steps: int) -> Ints:
    """The best actions when only `steps` are left."""
    values = np.zeros(len(mdp.terminal))
    q, following, action = bellman_backup(mdp, gamma, values, epsilon)
    # On a small world, checking the types for each call would cost more than the call.
    examples = mdp, gamma, epsilon, values, q, following, action
    back_up = specialise(inspect.unwrap(_bellman_backup), *examples)
    for _ in range(steps - 1):
        values, following = following, values
        back_up(mdp, gamma, epsilon, values, q, following, action)
    return action


class RewardSummary(NamedTuple):
    means: Floats  # By state and action; minus infinity where the action is unavailable.
    size: float  # The largest mean of any action's rewards without their signs.
    outcomes: int  # The most that any action has.


def summarise_rewards(mdp: Mdp) -> RewardSummary:
    means = np.empty((len(mdp.terminal), mdp.max_actions))
    return RewardSummary(means, *_summarise_rewards(mdp, means.ravel()))


@kernel
def _summarise_rewards(mdp: Mdp, means: Floats) -> tuple[float, int]:
    return _summarise(mdp, means)


@subroutine(fastmath=True)
def _summarise(mdp: Mdp, means: Floats) -> tuple[float, int]:
    largest = 0.0
    most = 0
    for row in range(np.uint64(len(means))):
        start, stop = mdp.indptr[row], mdp.indptr[row + np.uint64(1)]
        mean = size = 0.0
        for outcome in range(np.uint64(start), np.uint64(stop)):
            term = mdp.probability[outcome] * mdp.reward[outcome]
            mean += term
            size += abs(term)
        means[row] = mean if start < stop else -np.inf
        largest = max(largest, size)
        most = max(most, unsigned(stop - start))
    return largest, most


def expectation(mdp: Mdp, amounts: Floats | Bools) -> Floats:
    """The mean, for each state and action, of something given for each outcome."""
    return bellman_backup(replaced(mdp, reward=amounts.astype(np.float64)), 0, np.zeros(len(mdp.terminal))).q


@kernel
def _bellman_backup(
    mdp: Mdp,
    gamma: float,
    epsilon: float,
    values: Floats,
    q: Floats,
    backed_up: Floats,
    greedy: Ints,
) -> None:
    for state in range(len(values)):
        best = -np.inf
        total = 0.0
        choice = 0
        for action in range(mdp.max_actions):
            row = np.uint64(state * mdp.max_actions + action)
            value = action_value(mdp, gamma, values, row)
            offered = mdp.indptr[row] < mdp.indptr[row + np.uint64(1)]
            q[state, action] = value if offered else np.nan
            if offered:
                total += value
                best, choice = (value, action) if value > best else (best, choice)
        if not mdp.terminal[state]:
            backed_up[state] = mix(best, total / mdp.n_actions[state], epsilon)
            greedy[state] = choice


@inline
def action_value(mdp: Mdp, gamma: float, values: Floats, row: Any) -> float:
    """Σ p(s′,r|s,a)·[r + γ·V(s′)], where `row` is `state * width + action`, unsigned."""
    total = 0.0
    for outcome in range(mdp.indptr[row], mdp.indptr[row + np.uint64(1)]):
        total += mdp.probability[outcome] * (mdp.reward[outcome] + gamma * values[mdp.successor[outcome]])
    return total


@inline
def dot(weight: Floats, target: Ints, values: Floats, start: Any, stop: Any) -> float:
    """A sparse row times `values`. It keeps two sums, so that an addition need not wait for the last."""
    one = np.uint64(1)
    entry = np.uint64(start)
    even = odd = 0.0
    while entry + one < stop:
        even += weight[entry] * values[target[entry]]
        odd += weight[entry + one] * values[target[entry + one]]
        entry += one + one
    if entry < stop:
        even += weight[entry] * values[target[entry]]
    return even + odd


@inline
def mix(best: float, mean: float, epsilon: float) -> float:
    return (1 - epsilon) * best + epsilon * mean if epsilon > 0 and best > mean else best


def advantages(
    mdp: Mdp, gamma: float, policy: Floats, values: Floats, remainder: Floats
) -> tuple[Floats, Floats]:
    """Q - V for the values `values + remainder` (0 where unavailable), and its mean under `policy`.

    They are summed with about 32 digits: rounding here is multiplied by the length of an episode.
    """
    gains = np.empty((len(values), mdp.max_actions))
    means = np.empty(len(values))
    _advantages(mdp, gamma, policy, values, remainder, gains, means)
    return gains, means


@kernel
def _advantages(
    mdp: Mdp, gamma: float, policy: Floats, values: Floats, remainder: Floats, gains: Floats, means: Floats
) -> None:
    for state in range(len(values)):
        mean = mean_lost = 0.0
        for action in range(mdp.max_actions):
            row = state * mdp.max_actions + action
            gain = lost = 0.0
            for outcome in range(mdp.indptr[row], mdp.indptr[row + 1]):
                successor = mdp.successor[outcome]
                term, small = _add_product(
                    -values[state], -remainder[state], gamma, values[successor], remainder[successor]
                )
                term, small = _add_product(term, small, 1.0, mdp.reward[outcome], 0.0)
                gain, lost = _add_product(gain, lost, mdp.probability[outcome], term, small)
            gains[state, action] = gain + lost
            if policy[state, action] > 0:
                mean, mean_lost = _add_product(mean, mean_lost, policy[state, action], gain, lost)
        means[state] = mean + mean_lost


@inline
def _add_product(total: float, lost: float, a: float, b: float, b_lost: float) -> tuple[float, float]:
    """`(total + lost) + a * (b + b_lost)`, as its rounded value and what rounding lost."""
    # Dekker's product: halves of 26 bits multiply exactly.
    a_scaled = a * 134217729.0
    b_scaled = b * 134217729.0
    a_high = a_scaled - (a_scaled - a)
    b_high = b_scaled - (b_scaled - b)
    a_low = a - a_high
    b_low = b - b_high
    product = a * b
    lost += ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low + a * b_lost
    # Knuth's two-sum.
    result = total + product
    part = result - total
    return result, lost + ((total - (result - part)) + (product - part))
