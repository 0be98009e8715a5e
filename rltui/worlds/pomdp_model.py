"""A finite POMDP as sparse arrays, and the Bayes update of a belief.

The notation is that of Kaelbling, Littman and Cassandra (1998), "Planning and acting in partially observable
stochastic domains".
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rltui.arrays import Floats, Ints
from rltui.errors import RltuiError
from rltui.worlds.mdp import Mdp


class BeliefUpdate(NamedTuple):
    """One use of Bayes' rule: `posterior = likelihood * prediction / normaliser`."""

    prediction: Floats  # Σ b(s)·T(s′|s,a), for each s′.
    likelihood: Floats  # O(o|s′,a), for each s′.
    normaliser: float  # P(o|b,a)
    posterior: Floats


class Outcomes(NamedTuple):
    """Every (s, a, s′, o) that can happen, in that order."""

    state: Ints
    action: Ints
    successor: Ints
    observation: Ints
    probability: Floats  # T(s′|s,a)·O(o|s′,a)


def observation_rows(transition: csr_array) -> Ints:
    """For each entry of a model's `transition`, the row of its `observation` that follows."""
    n_actions = transition.shape[0] // transition.shape[1]
    rows: Ints = transition.indices * n_actions + transition.tocoo().row % n_actions
    return rows


def list_outcomes(transition: csr_array, observation: csr_array) -> Outcomes:
    """The outcomes of a model with these two matrices."""
    n_actions = transition.shape[0] // transition.shape[1]
    moves = transition.tocoo()
    seen = observation[observation_rows(transition)].tocoo()
    state, action = np.divmod(moves.row[seen.row], n_actions)
    return Outcomes(state, action, moves.col[seen.row], seen.col, moves.data[seen.row] * seen.data)


@dataclass(frozen=True, eq=False)
class PomdpModel:
    """A finite POMDP. Every state offers every action. Rows sum to 1, and store no zeros."""

    states: tuple[str, ...]
    actions: tuple[str, ...]
    observations: tuple[str, ...]
    transition: csr_array  # T(s′|s,a), in row `s * len(actions) + a`.
    observation: csr_array  # O(o|s′,a), in row `s′ * len(actions) + a`.
    reward: Floats  # R(a,s,s′,o), for each of `outcomes`.
    start: Floats  # The first belief.
    gamma: float

    @cached_property
    def outcomes(self) -> Outcomes:
        return list_outcomes(self.transition, self.observation)

    @cached_property
    def expected_reward(self) -> Floats:
        """R(s,a), with a row for each state."""
        totals = np.add.reduceat(self.outcomes.probability * self.reward, self.mdp.indptr[:-1])
        return totals.reshape(len(self.states), len(self.actions))

    @cached_property
    def mdp(self) -> Mdp:
        """The hidden process, with the same numbers for its outcomes. None of its states is terminal."""
        outcomes = self.outcomes
        n_states = len(self.states)
        n_actions = len(self.actions)
        rows = outcomes.state * n_actions + outcomes.action
        starts = np.flatnonzero(self.start)
        cumulative = self.start[starts].cumsum()
        return Mdp(
            max_actions=n_actions,
            n_actions=np.full(n_states, n_actions, np.int32),
            terminal=np.zeros(n_states, np.bool_),
            indptr=np.searchsorted(rows, np.arange(n_states * n_actions + 1)).astype(np.uint32),
            successor=outcomes.successor.astype(np.uint32),
            probability=outcomes.probability,
            reward=self.reward,
            noise=np.zeros(0),
            slip=np.full(len(rows), -1, np.int8),
            starts=starts.astype(np.uint32),
            start_cumulative=cumulative / cumulative[-1],
        )

    def update_belief(self, belief: Floats, action: int, observation: int) -> BeliefUpdate:
        """The belief after taking `action` and seeing `observation`, with the numbers that lead to it."""
        rows = slice(action, None, len(self.actions))
        prediction = belief @ self.transition[rows]
        likelihood = self.observation[rows, [observation]].toarray().ravel()
        normaliser = float(likelihood @ prediction)
        if normaliser == 0:
            raise RltuiError(
                f"from this belief, {self.observations[observation]} cannot be observed"
                f" after {self.actions[action]}"
            )
        return BeliefUpdate(prediction, likelihood, normaliser, likelihood * prediction / normaliser)
