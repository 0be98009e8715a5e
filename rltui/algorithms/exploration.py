"""Choosing an action from a state's values."""

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.records import EXPLORING, GREEDY
from rltui.algorithms.row import Row
from rltui.arrays import Rng
from rltui.jit import compiled
from rltui.settings.setting import Settings


@compiled
class EpsilonGreedy:
    epsilon: float

    def choose(self, values: Row, state: int, rng: Rng) -> tuple[int, int]:
        # One draw serves twice: on either side of epsilon, what is left of it is still uniform.
        draw = rng.random()
        if draw < self.epsilon:
            return min(int(draw / self.epsilon * values.size), values.size - 1), EXPLORING
        return values.pick_greedy((draw - self.epsilon) / (1 - self.epsilon)), GREEDY

    def expect(self, values: Row, state: int) -> float:
        return (1 - self.epsilon) * values.highest() + self.epsilon * values.mean()


def explorer_for(setup: Setup) -> EpsilonGreedy:
    return EpsilonGreedy(setup.settings["epsilon"])


def final_epsilon(settings: Settings) -> float:
    """The share of random actions that a run ends up taking; 0 if it explores in some other way."""
    return float(settings["epsilon"])
