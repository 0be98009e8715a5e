"""Choosing an action from a state's values."""

import math
from typing import Any

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.records import EXPLORING, GREEDY, SAMPLED
from rltui.algorithms.row import Row
from rltui.algorithms.schedules import Schedule, schedule_for
from rltui.algorithms.wording import Names, by_action_line, number
from rltui.arrays import Floats, Ints, Rng
from rltui.errors import RltuiError
from rltui.jit import compiled
from rltui.settings import SETTINGS
from rltui.settings.setting import Settings

EXPLORATION_SETTINGS = (
    "explore",
    "epsilon",
    "temperature",
    "uncertainty",
    "schedule",
    "decay_to",
    "decay_steps",
)


class Explorer:
    def choose(self, values: Row, state: int, rng: Rng) -> tuple[int, int]:
        """An action and the reason for it."""
        return self.odds(values, state).pick_weighted(rng.random()), SAMPLED

    def odds(self, values: Row, state: int) -> Row:
        """The probability of each action, good until the explorer is next used."""
        raise NotImplementedError

    def expect(self, values: Row, state: int) -> float:
        """The mean value of the action that it would choose."""
        odds, total = self.odds(values, state), 0.0
        for action in range(values.size):
            total += odds.at(action) * values.at(action)
        return total

    def outlook(self, values: Row, state: int, names: Names) -> list[str]:
        odds = self.odds(values, state)
        return [by_action_line("chance", names, state, (f"{odds.at(a):.1%}" for a in range(odds.size)))]


@compiled
class FixedPolicy(Explorer):
    policy: Floats

    def odds(self, values: Row, state: int) -> Row:
        return Row(self.policy, state, self.policy.shape[1])


@compiled
class EpsilonGreedy(Explorer):
    epsilon: Schedule
    scratch: Floats  # One row.

    def choose(self, values: Row, state: int, rng: Rng) -> tuple[int, int]:
        # One draw serves twice: on either side of epsilon, what is left of it is still uniform.
        draw, epsilon = rng.random(), self.epsilon.level()
        if draw < epsilon:
            return min(int(draw / epsilon * values.size), values.size - 1), EXPLORING
        return values.pick_greedy((draw - epsilon) / (1 - epsilon)), GREEDY

    def odds(self, values: Row, state: int) -> Row:
        epsilon, best = self.epsilon.level(), values.highest()
        share = (1 - epsilon) / values.count_equal(best)
        for action in range(values.size):
            self.scratch[0, action] = epsilon / values.size + share * (values.at(action) == best)
        return Row(self.scratch, 0, values.size)

    def expect(self, values: Row, state: int) -> float:
        epsilon = self.epsilon.level()
        return (1 - epsilon) * values.highest() + epsilon * values.mean()


@compiled
class Boltzmann(Explorer):
    temperature: Schedule
    scratch: Floats

    def odds(self, values: Row, state: int) -> Row:
        coldness, best, total = 1 / max(self.temperature.level(), 1e-100), values.highest(), 0.0
        for action in range(values.size):
            self.scratch[0, action] = math.exp(max((values.at(action) - best) * coldness, -600.0))
            total += self.scratch[0, action]
        for action in range(values.size):
            self.scratch[0, action] /= total
        return Row(self.scratch, 0, values.size)


@compiled
class Ucb(Explorer):
    uncertainty: float
    counts: Ints  # How often it has chosen each action.
    scratch: Floats

    def choose(self, values: Row, state: int, rng: Rng) -> tuple[int, int]:
        return self.take_top(values, self.upper_bounds(values, state), state, rng)

    def take_top(self, values: Row, scores: Row, state: int, rng: Rng) -> tuple[int, int]:
        action = scores.pick_greedy(rng.random())
        self.counts[state, action] += 1
        return action, GREEDY if values.at(action) == values.highest() else EXPLORING

    def upper_bounds(self, values: Row, state: int) -> Row:
        time = 1
        for action in range(values.size):
            time += self.counts[state, action]
        log_time = math.log(time)
        for action in range(values.size):
            count = self.counts[state, action]
            bonus = self.uncertainty * math.sqrt(log_time / count) if count else math.inf
            self.scratch[0, action] = values.at(action) + bonus
        return Row(self.scratch, 0, values.size)

    def odds(self, values: Row, state: int) -> Row:
        bounds = self.upper_bounds(values, state)
        best = bounds.highest()
        share = 1 / bounds.count_equal(best)
        for action in range(values.size):
            self.scratch[0, action] = share * (bounds.at(action) == best)
        return bounds

    def outlook(self, values: Row, state: int, names: Names) -> list[str]:
        bounds = map(number, self.upper_bounds(values, state).q[0])
        return [self._counts_line(state, names), by_action_line("upper bound", names, state, bounds)]

    def _counts_line(self, state: int, names: Names) -> str:
        return by_action_line("times chosen", names, state, self.counts[state])


@compiled
class Thompson(Ucb):
    """Draws each value from a Gaussian that narrows with its count. Its odds have no closed form."""

    def choose(self, values: Row, state: int, rng: Rng) -> tuple[int, int]:
        for action in range(values.size):
            spread = self.uncertainty / math.sqrt(self.counts[state, action] + 1)
            self.scratch[0, action] = values.at(action) + spread * rng.standard_normal()
        return self.take_top(values, Row(self.scratch, 0, values.size), state, rng)

    def outlook(self, values: Row, state: int, names: Names) -> list[str]:
        spreads = map(number, self.uncertainty / np.sqrt(self.counts[state] + 1))
        return [self._counts_line(state, names), by_action_line("spread", names, state, spreads)]


def explorer_for(setup: Setup) -> Explorer:
    if setup.policy is not None:
        return FixedPolicy(setup.policy)
    kind, epsilon, temperature, uncertainty, schedule, end, steps = _chosen(setup.settings)
    scratch = np.zeros((1, setup.mdp.width))
    if kind in ("ucb", "thompson"):
        counts = setup.memory.array("choice counts", (len(setup.senses.choices), setup.mdp.width), np.int64)
        return (Ucb if kind == "ucb" else Thompson)(uncertainty, counts, scratch)
    if kind == "boltzmann":
        return Boltzmann(schedule_for(schedule, temperature, end, steps, setup.clock), scratch)
    if schedule != "constant" and end > 1:
        raise RltuiError(f"decay-to must be from 0 to 1 for epsilon, not {end:g}")
    return EpsilonGreedy(schedule_for(schedule, epsilon, min(end, epsilon), steps, setup.clock), scratch)


def explorer_among(setup: Setup, kinds: tuple[str, ...], need: str) -> Explorer:
    """For an algorithm that cannot work with every way of exploring."""
    if setup.settings["explore"] not in kinds:
        raise RltuiError(f"this algorithm needs {need}: explore must be one of {', '.join(kinds)}")
    return explorer_for(setup)


def final_epsilon(settings: Settings) -> float:
    """The share of random actions that a run ends up taking; 0 if it explores in some other way."""
    kind, epsilon, _, _, schedule, end, _ = _chosen(settings)
    return (
        0.0 if kind != "epsilon-greedy" else float(epsilon if schedule == "constant" else min(end, epsilon))
    )


def _chosen(settings: Settings) -> list[Any]:
    return [settings.get(name, SETTINGS[name].default) for name in EXPLORATION_SETTINGS]
