"""Choosing an action from a state's values."""

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.records import EXPLORING, GREEDY
from rltui.arrays import Floats, Rng
from rltui.jit import compiled, inline
from rltui.settings.setting import Settings


@inline
def highest(values: Floats) -> float:
    best: float = values[0]
    for action in range(1, len(values)):
        best = max(best, values[action])
    return best


@inline
def pick_greedy(values: Floats, draw: float) -> int:
    """One of the best actions, each equally often for a `draw` uniform in [0, 1)."""
    best, ties, choice = highest(values), 0, 0
    for action in range(len(values)):
        ties += values[action] == best
        choice = action if values[action] == best else choice
    if ties > 1:
        skip = int(draw * ties)
        for action in range(len(values)):
            skip -= values[action] == best
            if skip < 0:
                return action
    return choice


@compiled
class EpsilonGreedy:
    epsilon: float

    def choose(self, values: Floats, state: int, rng: Rng) -> tuple[int, int]:
        # One draw serves twice: on either side of epsilon, what is left of it is still uniform.
        draw = rng.random()
        if draw < self.epsilon:
            return min(int(draw / self.epsilon * len(values)), len(values) - 1), EXPLORING
        return pick_greedy(values, (draw - self.epsilon) / (1 - self.epsilon)), GREEDY

    def expect(self, values: Floats, state: int) -> float:
        total = 0.0
        for action in range(len(values)):
            total += values[action]
        return (1 - self.epsilon) * highest(values) + self.epsilon * total / len(values)


def explorer_for(setup: Setup) -> EpsilonGreedy:
    return EpsilonGreedy(setup.settings["epsilon"])


def final_epsilon(settings: Settings) -> float:
    """The share of random actions that a run ends up taking; 0 if it explores in some other way."""
    return float(settings["epsilon"])
