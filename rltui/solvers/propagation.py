"""Passing gains on from state to state. A round of policy iteration alone moves them only one step."""

from typing import Any

import numpy as np

from rltui.arrays import Bools, Floats, Ints
from rltui.jit import kernel
from rltui.solvers.bellman import ROUNDING, dot, mix
from rltui.solvers.problem import Problem
from rltui.solvers.solution import Poll, check_cancelled
from rltui.worlds.mdp import Mdp

_BACKUPS = 20  # For each state, on average. More save hardly any rounds.
_MAX_SWEEPS = 300


def propagate(
    problem: Problem,
    rewards: Floats,
    values: Floats,
    slack: Floats,
    waiting: Bools,
    action: Ints,
    cancelled: Poll,
) -> Ints:
    """The actions after some backups, which begin at the `waiting` states and keep only gains above `slack`.

    `rewards` are by state and action, and minus infinity for an action that must not be used.
    Advantages with values of 0 give the same actions, and keep the digits of the tiniest gains.
    """
    graph = problem.state_graph
    values = values.copy()
    waiting = waiting.copy()
    action = action.copy()
    left = _BACKUPS * len(values)
    for sweep in range(_MAX_SWEEPS):
        check_cancelled(cancelled)
        backups = _sweep(
            problem.mdp, problem.gamma, problem.epsilon, rewards, graph.into, graph.rows,
            values, slack, action, waiting, sweep % 2 == 1,
        )  # fmt: skip
        left -= backups
        if backups == 0 or left <= 0:
            break
    return action


@kernel
def _sweep(
    mdp: Mdp,
    gamma: float,
    epsilon: float,
    rewards: Floats,
    into: Ints,
    sources: Ints,
    values: Floats,
    slack: Floats,
    action: Ints,
    waiting: Bools,
    backwards: bool,
) -> int:
    """Back up the `waiting` states, and count them. An action changes only when its state's value rises.

    They go in the order of memory, which is four times as fast as a queue.
    """
    backups = 0
    for index in range(len(values)):
        state = np.uint32(len(values) - 1 - index if backwards else index)
        if not waiting[state]:
            continue
        waiting[state] = False
        backups += 1
        best = -np.inf
        total = 0.0
        choice: Any = np.uint64(0)
        for candidate in range(np.uint64(mdp.n_actions[state])):
            row = state * np.uint64(mdp.max_actions) + candidate
            ahead = dot(
                mdp.probability, mdp.successor, values, mdp.indptr[row], mdp.indptr[row + np.uint64(1)]
            )
            value = rewards[state, candidate] + gamma * ahead
            total += value
            best, choice = (value, candidate) if value > best else (best, choice)
        if epsilon > 0:
            best = mix(best, total / mdp.n_actions[state], epsilon)
        rounding = 64 * ROUNDING * (abs(best) + abs(rewards[state, choice]))
        if best - rounding > values[state] + slack[state]:
            values[state] = best
            action[state] = choice
            for entry in range(into[state], into[state + np.uint64(1)]):
                waiting[sources[entry]] = True
    return backups
