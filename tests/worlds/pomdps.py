"""POMDPs for tests: the tiger, and random ones as dense arrays."""

from typing import NamedTuple

import numpy as np

from rltui.formats.pomdp import read_pomdp

# Kaelbling, Littman and Cassandra (1998).
TIGER = """\
discount: 0.95
values: reward
states: left right
actions: listen open-left open-right
observations: hear-left hear-right
T: * uniform
T: listen identity
O: * uniform
O: listen
0.85 0.15
0.15 0.85
R: * : * : * : * 10
R: listen : * : * : * -1
R: open-left : left : * : * -100
R: open-right : right : * : * -100
"""


class Dense(NamedTuple):
    transition: np.ndarray  # At [a, s, s′].
    observation: np.ndarray  # At [a, s′, o].
    reward: np.ndarray  # At [a, s, s′, o].
    start: np.ndarray
    gamma: float

    @property
    def joint(self):
        """P(s′,o|s,a), at [a, s, s′, o]."""
        return self.transition[..., None] * self.observation[:, None]

    @property
    def expected_reward(self):
        """At [a, s]."""
        return (self.joint * self.reward).sum((2, 3))

    def model(self):
        n_actions, n_states, n_observations = self.observation.shape
        lines = [f"discount: {self.gamma} states: {n_states} actions: {n_actions}"]
        lines.append(f"observations: {n_observations} start: {_listed(self.start)}")
        for a in range(n_actions):
            lines.append(f"T: {a} {_listed(self.transition[a])} O: {a} {_listed(self.observation[a])}")
            lines += [f"R: {a} : {s} {_listed(self.reward[a, s])}" for s in range(n_states)]
        return read_pomdp("\n".join(lines))


def _listed(numbers):
    return " ".join(map(str, numbers.ravel()))


def distributions(rng, *shape):
    """Rows that sum to 1, with some zeros."""
    weights = rng.random(shape) ** 3
    weights[(rng.random(shape) < 0.3) & (weights < weights.max(-1, keepdims=True))] = 0
    return weights / weights.sum(-1, keepdims=True)


def random_pomdp(seed, gamma, n_states, n_actions, n_observations):
    rng = np.random.default_rng(seed)
    return Dense(
        transition=distributions(rng, n_actions, n_states, n_states),
        observation=distributions(rng, n_actions, n_states, n_observations),
        reward=rng.uniform(-1, 1, (n_actions, n_states, n_states, n_observations)),
        start=distributions(rng, n_states),
        gamma=gamma,
    )
