"""Policies: ways of choosing an action from a state's values."""

import math
from typing import Any

import numpy as np

from rltui.algorithms.parts.action_noise import ActionNoise, make_action_noise
from rltui.algorithms.parts.equations import by_action_line
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.records import EXPLORING, GREEDY, SAMPLED
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.step_size import Schedule, make_schedule
from rltui.algorithms.parts.values import Row
from rltui.arrays import Floats, Ints, Rng
from rltui.errors import RltuiError
from rltui.formatting import number
from rltui.jit import compiled
from rltui.settings.algorithms import SETTINGS
from rltui.settings.setting import Settings
from rltui.worlds.real_actions import RealActions
from rltui.worlds.real_env import nearest_bin

EXPLORATION_SETTINGS = (
    "explore",
    "epsilon",
    "temperature",
    "uncertainty",
    "schedule",
    "decay_to",
    "decay_steps",
    "action_noise",
    "ou_theta",
)
LISTED_EXPLORATION = ("epsilon-greedy", "boltzmann", "ucb", "thompson")  # The rest need real actions.


class Policy:
    """A behaviour policy. Unless it says otherwise, it samples from `probs`."""

    def choose(self, values: Row, state: int, rng: Rng) -> tuple[int, int]:
        """An action and the reason for it."""
        return self.probs(values, state).sample(rng.random()), SAMPLED

    def probs(self, values: Row, state: int) -> Row:
        """The probability of each action, good until the policy is next used."""
        raise NotImplementedError

    def expected_value(self, values: Row, state: int) -> float:
        """The mean value of the action that it would choose."""
        probs = self.probs(values, state)
        total = 0.0
        for action in range(values.size):
            total += probs.at(action) * values.at(action)
        return total

    def describe(self, values: Row, state: int, names: Names) -> list[str]:
        probs = self.probs(values, state)
        return [by_action_line("chance", names, state, (f"{probs.at(a):.1%}" for a in range(probs.size)))]


@compiled
class FixedPolicy(Policy):
    """Given probabilities, whatever the values."""

    policy: Floats

    def probs(self, values: Row, state: int) -> Row:
        return Row(self.policy, state, self.policy.shape[1])


@compiled
class EpsilonGreedy(Policy):
    """ε-greedy, with ties broken at random. Sutton & Barto, section 2.2."""

    epsilon: Schedule
    scratch: Floats  # One row.

    def choose(self, values: Row, state: int, rng: Rng) -> tuple[int, int]:
        # One draw serves twice: on either side of epsilon, what is left of it is still uniform.
        draw = rng.random()
        epsilon = self.epsilon.value()
        if draw < epsilon:
            return min(int(draw / epsilon * values.size), values.size - 1), EXPLORING
        return values.argmax((draw - epsilon) / (1 - epsilon)), GREEDY

    def probs(self, values: Row, state: int) -> Row:
        epsilon = self.epsilon.value()
        best = values.max()
        share = (1 - epsilon) / values.count_equal(best)
        for action in range(values.size):
            self.scratch[0, action] = epsilon / values.size + share * (values.at(action) == best)
        return Row(self.scratch, 0, values.size)

    def expected_value(self, values: Row, state: int) -> float:
        epsilon = self.epsilon.value()
        return (1 - epsilon) * values.max() + epsilon * values.mean()


@compiled
class Boltzmann(Policy):
    """Softmax: probabilities in proportion to exp(value / temperature)."""

    temperature: Schedule
    scratch: Floats

    def probs(self, values: Row, state: int) -> Row:
        inverse_temperature = 1 / max(self.temperature.value(), 1e-100)
        best = values.max()
        total = 0.0
        for action in range(values.size):
            self.scratch[0, action] = math.exp(max((values.at(action) - best) * inverse_temperature, -600.0))
            total += self.scratch[0, action]
        for action in range(values.size):
            self.scratch[0, action] /= total
        return Row(self.scratch, 0, values.size)


@compiled
class Ucb(Policy):
    """Upper confidence bounds. Sutton & Barto, section 2.7."""

    uncertainty: float
    counts: Ints  # How often it has chosen each action.
    scratch: Floats

    def choose(self, values: Row, state: int, rng: Rng) -> tuple[int, int]:
        return self.take_top(values, self.upper_bounds(values, state), state, rng)

    def take_top(self, values: Row, scores: Row, state: int, rng: Rng) -> tuple[int, int]:
        action = scores.argmax(rng.random())
        self.counts[state, action] += 1
        return action, GREEDY if values.at(action) == values.max() else EXPLORING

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

    def probs(self, values: Row, state: int) -> Row:
        bounds = self.upper_bounds(values, state)
        best = bounds.max()
        share = 1 / bounds.count_equal(best)
        for action in range(values.size):
            self.scratch[0, action] = share * (bounds.at(action) == best)
        return bounds

    def describe(self, values: Row, state: int, names: Names) -> list[str]:
        bounds = map(number, self.upper_bounds(values, state).q[0])
        return [self._counts_line(state, names), by_action_line("upper bound", names, state, bounds)]

    def _counts_line(self, state: int, names: Names) -> str:
        return by_action_line("times chosen", names, state, self.counts[state])


@compiled
class Thompson(Ucb):
    """Thompson sampling, from Gaussians that narrow with their counts. `probs` has no closed form."""

    def choose(self, values: Row, state: int, rng: Rng) -> tuple[int, int]:
        for action in range(values.size):
            spread = self.uncertainty / math.sqrt(self.counts[state, action] + 1)
            self.scratch[0, action] = values.at(action) + spread * rng.standard_normal()
        return self.take_top(values, Row(self.scratch, 0, values.size), state, rng)

    def describe(self, values: Row, state: int, names: Names) -> list[str]:
        spreads = map(number, self.uncertainty / np.sqrt(self.counts[state] + 1))
        return [self._counts_line(state, names), by_action_line("spread", names, state, spreads)]


@compiled
class NoisyGreedy(Policy):
    """The level of a real-valued action that is nearest to the greedy one plus noise. It has no `probs`."""

    noise: ActionNoise
    std: float
    levels: Floats  # Scaled so that the bounds are -1 and 1.
    bins: int

    def choose(self, values: Row, state: int, rng: Rng) -> tuple[int, int]:
        greedy = values.argmax(rng.random())
        action = 0
        for at in range(self.levels.shape[1]):
            noisy = self.levels[greedy, at] + self.std * self.noise.draw(at, rng)
            action = action * self.bins + nearest_bin(noisy, self.bins)
        return action, GREEDY if action == greedy else EXPLORING

    def describe(self, values: Row, state: int, names: Names) -> list[str]:
        shares = "/".join(f"{self.std * value:+.0%}" for value in self.noise.values)
        return [f"noise now: {shares} of half the range"]


def _noisy_greedy(setup: Setup) -> NoisyGreedy:
    actions = setup.world.actions
    if not isinstance(actions, RealActions):
        raise RltuiError(
            f"explore must be one of {', '.join(LISTED_EXPLORATION)}, since {setup.world.name} "
            "has no real-valued actions"
        )
    noise = make_action_noise(setup, actions.dimensions)
    return NoisyGreedy(noise, setup.settings["action_noise"], actions.scaled_levels, actions.bins)


def make_policy(setup: Setup) -> Policy:
    if setup.policy is not None:
        return FixedPolicy(setup.policy)
    kind, epsilon, temperature, uncertainty, schedule, end, steps, *_ = _chosen(setup.settings)
    if kind in ("gaussian", "ou"):
        return _noisy_greedy(setup)
    scratch = np.zeros((1, setup.env.max_actions()))
    if kind in ("ucb", "thompson"):
        counts = setup.state.array("choice counts", setup.table_shape, np.int64)
        return (Ucb if kind == "ucb" else Thompson)(uncertainty, counts, scratch)
    if kind == "boltzmann":
        return Boltzmann(make_schedule(schedule, temperature, end, steps, setup.clock), scratch)
    if schedule != "constant" and end > 1:
        raise RltuiError(f"decay-to must be from 0 to 1 for epsilon, not {end:g}")
    return EpsilonGreedy(make_schedule(schedule, epsilon, min(end, epsilon), steps, setup.clock), scratch)


def make_policy_among(setup: Setup, kinds: tuple[str, ...], need: str) -> Policy:
    """For an algorithm that cannot work with every way of exploring."""
    if setup.settings["explore"] not in kinds:
        raise RltuiError(f"this algorithm needs {need}: explore must be one of {', '.join(kinds)}")
    return make_policy(setup)


def final_epsilon(settings: Settings) -> float:
    """The share of random actions that a run ends up taking; 0 if it explores in some other way."""
    kind, epsilon, _, _, schedule, end, *_ = _chosen(settings)
    return (
        0.0 if kind != "epsilon-greedy" else float(epsilon if schedule == "constant" else min(end, epsilon))
    )


def _chosen(settings: Settings) -> list[Any]:
    return [settings.get(name, SETTINGS[name].default) for name in EXPLORATION_SETTINGS]
