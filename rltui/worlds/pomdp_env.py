"""The environment of a POMDP. It keeps the belief that its actions and observations lead to."""

from typing import TYPE_CHECKING, Self

import numpy as np

from rltui.arrays import Floats, Ints, Rng
from rltui.jit import compiled, replaced
from rltui.worlds.env import GetOrCreate, MdpEnv

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from rltui.worlds.pomdp_model import PomdpModel

# Rounding must never rule out the true state, and numbers near underflow are slow.
LEAST_BELIEF = 1e-100
_RUN_STATE = ("belief", "before", "prior", "likelihood", "evidence", "observation")


@compiled
class Distributions:
    """A sparse matrix whose rows sum to 1."""

    indptr: Ints
    column: Ints
    probability: Floats

    def at(self, row: int, column: int) -> float:
        for entry in range(self.indptr[row], self.indptr[row + 1]):
            if self.column[entry] == column:
                probability: float = self.probability[entry]
                return probability
        return 0.0

    def add_row(self, row: int, weight: float, totals: Floats) -> None:
        for entry in range(self.indptr[row], self.indptr[row + 1]):
            totals[self.column[entry]] += weight * self.probability[entry]


@compiled
class PomdpEnv(MdpEnv):
    """Its states are the hidden ones. An observer gives the agent `observation` or `belief` instead."""

    transitions: Distributions  # T(s′|s,a), in row `s * max_actions + a`.
    sensor: Distributions  # O(o|s′,a), in row `s′ * max_actions + a`.
    observation_of: Ints  # By outcome of `mdp`.
    start: Floats
    expected_reward: Floats  # R(s,a)
    pays_expected: bool  # A step pays Σ b(s)·R(s,a), which has the same mean and far less variance.
    belief: Floats
    # The latest step's use of Bayes' rule. A reset leaves these as they are.
    before: Floats  # The belief that was acted on.
    prior: Floats  # Σ b(s)·T(s′|s,a), for each s′.
    likelihood: Floats  # O(o|s′,a), for each s′ that has a prior.
    evidence: Floats  # One number: P(o|b,a).
    observation: Ints  # One number.

    def bind_state(self, get_or_create: GetOrCreate) -> Self:
        arrays = {name: get_or_create(f"pomdp.{name}", getattr(self, name).copy) for name in _RUN_STATE}
        return replaced(self, **arrays)

    def reset(self, rng: Rng) -> int:
        for state in range(len(self.belief)):
            self.belief[state] = self.start[state]
        return self.mdp.draw_start(rng)

    def step(self, state: int, action: int, rng: Rng) -> tuple[int, float, bool, int]:
        outcome = self.mdp.draw_outcome(state, action, rng)
        reward = self.mean_reward(action) if self.pays_expected else self.mdp.reward[outcome]
        self.observation[0] = self.observation_of[outcome]
        self.predict(action)
        self.condition_on(action, self.observation[0])
        return self.mdp.successor[outcome], reward, False, -1

    def mean_reward(self, action: int) -> float:
        total = 0.0
        for state in range(len(self.belief)):
            total += self.belief[state] * self.expected_reward[state, action]
        return total

    def predict(self, action: int) -> None:
        for state in range(len(self.belief)):
            self.before[state] = self.belief[state]
            self.prior[state] = 0.0
        for state in range(len(self.belief)):
            if self.before[state] > 0:
                row = state * self.mdp.max_actions + action
                self.transitions.add_row(row, self.before[state], self.prior)

    def condition_on(self, action: int, observation: int) -> None:
        evidence = 0.0
        for state in range(len(self.belief)):
            row = state * self.mdp.max_actions + action
            self.likelihood[state] = self.sensor.at(row, observation) if self.prior[state] > 0 else 0.0
            evidence += self.likelihood[state] * self.prior[state]
        self.evidence[0] = evidence
        for state in range(len(self.belief)):
            joint = self.likelihood[state] * self.prior[state]
            self.belief[state] = max(joint / evidence, LEAST_BELIEF) if joint > 0 else 0.0


def pomdp_env(model: "PomdpModel", pays_expected: bool) -> PomdpEnv:
    count = len(model.states)
    return PomdpEnv(
        n_actions=model.mdp.n_actions,
        mdp=model.mdp,
        transitions=_distributions(model.transition),
        sensor=_distributions(model.observation),
        observation_of=np.asarray(model.outcomes.observation, np.int32),
        start=model.start,
        expected_reward=model.expected_reward,
        pays_expected=pays_expected,
        belief=model.start.copy(),
        before=model.start.copy(),
        prior=np.zeros(count),
        likelihood=np.zeros(count),
        evidence=np.ones(1),
        observation=np.zeros(1, np.int64),
    )


def _distributions(matrix: "csr_array") -> Distributions:
    indptr = np.asarray(matrix.indptr, np.int32)
    return Distributions(indptr, np.asarray(matrix.indices, np.int32), matrix.data)
