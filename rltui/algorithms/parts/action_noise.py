"""Noise for real-valued actions, which may be correlated from one step to the next."""

import math

from rltui.algorithms.parts.setup import Setup
from rltui.arrays import Floats, Rng
from rltui.jit import compiled


@compiled
class ActionNoise:
    """An Ornstein-Uhlenbeck process for each dimension (Lillicrap et al. 2016), with a variance of 1.

    It runs on from one episode into the next.
    """

    values: Floats
    theta: float  # The share that is forgotten in a step. At 1, the draws are independent.

    def draw(self, dimension: int, rng: Rng) -> float:
        kept = 1 - self.theta
        value: float = kept * self.values[dimension] + math.sqrt(1 - kept * kept) * rng.standard_normal()
        self.values[dimension] = value
        return value


def make_action_noise(setup: Setup, dimensions: int) -> ActionNoise:
    theta = setup.settings["ou_theta"] if setup.settings["explore"] == "ou" else 1.0
    return ActionNoise(setup.state.array("action noise", dimensions), theta)
