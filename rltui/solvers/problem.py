"""An MDP to be solved, and what can be said of it before solving."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from rltui.arrays import Bools, Floats, Ints
from rltui.solvers.bellman import (
    ROUNDING,
    BellmanBackup,
    RewardSummary,
    bellman_backup,
    expectation,
    summarise_rewards,
)
from rltui.solvers.graph import Graph, Reach
from rltui.solvers.solution import TOLERANCE
from rltui.worlds.mdp import Mdp


class Terminations(NamedTuple):
    """Where values can be finite at gamma 1."""

    zero_reward_cycle: Bools  # The actions that pay nothing, after which nothing need ever be paid.
    improper: Bools  # The states from which no policy is sure to end, or to enter such a cycle.
    usable: Bools  # The actions that keep a state as it is, improper or not.
    near: Reach  # From the ends and the places of rest.


class Approximation(NamedTuple):
    values: Floats
    action: Ints
    bound: float
    steps: float  # By how much an error in one backup can be multiplied.
    size: float  # Of the largest finite value.
    swept: bool = False


@dataclass(frozen=True, eq=False)
class Problem:
    mdp: Mdp
    gamma: float
    epsilon: float = 0.0

    def bellman_backup(self, values: Floats) -> BellmanBackup:
        return bellman_backup(self.mdp, self.gamma, values, self.epsilon)

    def policy(self, greedy: Bools) -> Floats:
        """Epsilon-greedy, evenly among a state's `greedy` actions. Where there are none, it stops."""
        count = greedy.sum(1, keepdims=True)
        explore = self.mdp.available * (count > 0) / self.mdp.n_actions[:, None]
        return np.asarray((1 - self.epsilon) * greedy / count.clip(1) + self.epsilon * explore)

    def explored(self, amounts: Floats) -> Floats:
        """For each action, the mean amount when it is the greedy one."""
        if self.epsilon == 0:
            return amounts
        mean = np.where(self.mdp.available, amounts, 0).sum(1) / self.mdp.n_actions
        return np.asarray((1 - self.epsilon) * amounts + self.epsilon * mean[:, None])

    @cached_property
    def state_graph(self) -> Graph:
        """A state's actions count as one."""
        return Graph(1, self.mdp.indptr[:: self.mdp.max_actions], self.mdp.successor)

    @cached_property
    def graph(self) -> Graph:
        """With exploration every action may lead wherever any does, so that is the `state_graph`."""
        mdp = self.mdp
        return self.state_graph if self.epsilon > 0 else Graph(mdp.max_actions, mdp.indptr, mdp.successor)

    def as_graph_actions(self, actions: Bools) -> Bools:
        """`actions` as the graph counts them."""
        return np.asarray(actions.any(1, keepdims=True)) if self.epsilon > 0 else actions

    @cached_property
    def rewards(self) -> Floats:
        """The expected reward for each greedy action: exactly 0 if only rounding is left of it."""
        mean, size = (self.explored(expectation(self.mdp, f(self.mdp.reward))) for f in (np.asarray, np.abs))
        return np.where(abs(mean) <= 4 * ROUNDING * size, 0, mean)

    @cached_property
    def terminations(self) -> Terminations:
        graph = self.graph
        terminal = self.mdp.terminal
        available = self.mdp.available
        free = self.rewards == 0
        zero_reward_cycle = (
            free & graph.reach(~free.any(1) & ~terminal, self.as_graph_actions(free), forced=True).safe
        )
        ends = terminal | zero_reward_cycle.any(1)
        sure = self.as_graph_actions(available)
        while True:
            near = graph.reach(ends, sure)
            safe = graph.reach(~near.found, sure, forced=True).safe
            if (safe == sure).all():
                break
            sure = safe
        improper = ~near.found
        if improper.any():
            sure = sure | graph.staying(self.as_graph_actions(available & improper[:, None]))
        return Terminations(zero_reward_cycle, improper, sure & available, near)

    @cached_property
    def baseline(self) -> float:
        """The value of a state far from everything: that of being paid a low ordinary reward for ever."""
        size = len(self.mdp.terminal)
        live = np.flatnonzero(~self.mdp.terminal)
        states = live[:: len(live) // 1000 + 1]
        rewards = self.reward_summary.means[states].T
        best = reduce(np.maximum, rewards)
        if self.epsilon > 0:
            mean = rewards.sum(0, where=rewards > -np.inf) / self.mdp.n_actions[states]
            best += self.epsilon * (mean - best)
        sample = np.sort(best)
        return float(sample[len(sample) // 10]) / max(1 - self.gamma, 0.25 / size)

    @cached_property
    def lift(self) -> Floats:
        """How much one step adds to the baseline. It is greatest beside a goal."""
        level = np.where(self.mdp.terminal, 0, self.baseline)
        return self.bellman_backup(level).values - level

    @cached_property
    def from_goals(self) -> Reach:
        return self.state_graph.reach(self.lift > 0.1 * self.lift.max())

    @cached_property
    def _cost(self) -> tuple[float, float]:
        """The least that a step costs if it does not end the episode, and the most that an end pays."""
        ends = self.mdp.terminal[self.mdp.successor]
        reward = self.mdp.reward
        return -reward.max(where=~ends, initial=-np.inf), reward.max(where=ends, initial=0)

    def most_steps(self, value: float) -> float:
        """A bound on the expected, discounted steps of any policy that is worth at least `value`."""
        steps = 1 / (1 - self.gamma) if self.gamma < 1 else np.inf
        if steps > 1e3:  # Otherwise a pass over the rewards costs more than it saves.
            cost, prize = self._cost
            if cost > 0:
                return min(steps, max(prize - value, 0) / cost + 1)
        return steps

    def approximation(self, values: Floats, action: Ints, residual: float) -> Approximation:
        """A backup that moves no value by more than `residual` leaves that much error for each step."""
        lowest = values.min(initial=0)
        if lowest == -np.inf:
            lowest = values.min(where=values != -np.inf, initial=0)
        size = float(max(values.max(), -lowest))
        steps = self.most_steps(lowest - 1)
        bound = float((residual + self.rounding(size)) * steps)
        # The count of steps took the greedy policy to be worth no less than these values minus 1.
        return Approximation(values, action, bound if bound < 1 else np.inf, steps, size)

    def rounding(self, value: float) -> float:
        """A bound on the rounding in one backup from values no larger than `value`."""
        terms = self.reward_summary.outcomes + self.mdp.max_actions * (self.epsilon > 0)
        return (terms + 4) * ROUNDING * (value + self.reward_summary.size)

    @property
    def tolerance(self) -> float:
        """The error to aim for: less where all rewards are small."""
        return TOLERANCE * min(self.reward_summary.size or 1, 1)

    @cached_property
    def reward_summary(self) -> RewardSummary:
        return summarise_rewards(self.mdp)
