"""The lower bound: α-vectors from point-based backups (Pineau, Gordon and Thrun, 2003).

Each vector is at most its action's reward plus the discounted values of its successors, which are one vector
for each observation. While those are all kept, the greedy policy earns at least the bound, by induction on
the steps. So a vector that others have beaten is only retired from the backups, to keep them quick. It is
deleted once no other needs it.
"""

import numpy as np
from scipy.sparse import csr_array

from rltui.arrays import Bools, Floats, Ints
from rltui.jit import compiled, kernel, subroutine
from rltui.solvers.beliefs.alpha_vectors import AlphaVectors, best_vector
from rltui.solvers.beliefs.sparse_beliefs import BeliefDynamics, SparseRows, expand

MIN_ROOM = 64


@compiled
class LowerBound:
    """The retired vectors come first, then the active ones, and then room for more."""

    n_retired: int
    n_active: Ints  # One element.
    values: Floats  # At [s, vector].
    action: Ints
    successors: Ints  # At [vector, o].
    witnesses: SparseRows  # The belief at which each active vector was made.
    scores: Floats  # This and the rest are working space.
    choices: Ints
    next_values: Floats

    def size(self) -> int:
        size: int = self.n_retired + self.n_active[0]
        return size

    def is_full(self) -> bool:
        return not self.witnesses.has_room(self.n_active[0], len(self.values))

    def best(self, beliefs: SparseRows, row: int) -> tuple[int, float]:
        """The active vector that is best at a belief, and its value there."""
        place = best_vector(self.values, self.n_retired, self.scores[: self.n_active[0]], beliefs, row)
        return self.n_retired + place, self.scores[place]

    def policy(self) -> AlphaVectors:
        return AlphaVectors(self.values[:, : self.size()].T, self.action[: self.size()])


def blind_lower_bound(q: Floats, start: Floats, n_observations: int) -> LowerBound:
    """The bound of repeating each action for ever, so that each vector is its own successor."""
    actions = np.arange(q.shape[1])
    successors = np.tile(actions[:, None], n_observations)
    witnesses = csr_array(np.tile(start, (len(actions), 1)))
    return _with_room(q, actions, actions, successors, witnesses)


def _with_room(
    values: Floats, kept: Ints, action: Ints, successors: Ints, witnesses: csr_array
) -> LowerBound:
    """A bound with the `kept` columns of `values`. Those that have witnesses are the last, and are active."""
    n_active, n_states = witnesses.shape
    room = max(MIN_ROOM, n_active // 2)
    return LowerBound(
        n_retired=len(kept) - n_active,
        n_active=np.array([n_active]),
        values=values.take(np.pad(kept, (0, room)), axis=1),
        action=np.pad(action.astype(np.int32), (0, room)),
        successors=np.pad(successors.astype(np.int32), ((0, room), (0, 0))),
        witnesses=SparseRows.of(witnesses, room),
        scores=np.zeros(n_active + room),
        choices=np.zeros(successors.shape[1], np.int32),
        next_values=np.zeros(n_states),
    )


@subroutine()
def back_up_lower(
    bound: LowerBound, model: BeliefDynamics, beliefs: SparseRows, row: int, min_gain: float
) -> None:
    """Add the best vector for a belief, if that raises its value by more than `min_gain`."""
    new = bound.size()
    present, value = bound.best(beliefs, row)
    best_q = value + min_gain
    is_better = False
    for action in range(model.n_actions):
        expand(model, beliefs, row, action)
        q = beliefs.dot(row, model.reward[action])
        bound.choices[:] = present  # Any vector may follow an observation that cannot happen here.
        for observation in range(model.n_observations):
            if len(model.children.entries(observation)):
                bound.choices[observation], next_value = bound.best(model.children, observation)
                q += model.gamma * next_value
        if q > best_q:
            best_q = q
            is_better = True
            bound.action[new] = action
            for observation in range(model.n_observations):
                bound.successors[new, observation] = bound.choices[observation]
    if is_better:
        _evaluate(bound, model, new)
        bound.witnesses.write_belief(bound.n_active[0], beliefs, row)
        bound.n_active[0] += 1


@subroutine()
def _evaluate(bound: LowerBound, model: BeliefDynamics, vector: int) -> None:
    """Set α(s) = R(s,a) + γ·Σ T(s′|s,a)·O(o|s′,a)·αₒ(s′), from a vector's action and successors."""
    action = bound.action[vector]
    for state in range(model.n_states):
        total = 0.0
        for seen in model.observation.entries(state * model.n_actions + action):
            successor = bound.successors[vector, model.observation.column[seen]]
            total += model.observation.weight[seen] * bound.values[state, successor]
        bound.next_values[state] = total
    for state in range(model.n_states):
        next_value = model.transition.dot(state * model.n_actions + action, bound.next_values)
        bound.values[state, vector] = model.reward[action, state] + model.gamma * next_value


def prune_lower(bound: LowerBound, best_at_start: int) -> LowerBound:
    """The same bound at the start and at every witness, with fewer vectors and new room."""
    size = bound.size()
    best = np.zeros(bound.n_active[0], np.int64)
    is_dominated = np.ones(len(best), np.bool_)
    _compare_at_witnesses(bound, best, is_dominated)
    active = np.union1d(best, [best_at_start])

    # A vector that is at least as good in every state can replace another as a successor.
    replacement = np.arange(size)
    replacement[bound.n_retired :][is_dominated] = best[is_dominated]
    successors = replacement[bound.successors[:size]]
    retired = np.setdiff1d(_reachable(successors, active), active)

    kept = np.concatenate([retired, active])
    renumbered = np.zeros(size, np.int32)
    renumbered[kept] = np.arange(len(kept))
    witnesses = bound.witnesses.to_csr(len(best), len(bound.values))[active - bound.n_retired]
    return _with_room(bound.values, kept, bound.action[kept], renumbered[successors[kept]], witnesses)


@kernel
def _compare_at_witnesses(bound: LowerBound, best: Ints, is_dominated: Bools) -> None:
    """For each active vector, find the best at its witness, and whether that is as good in every state."""
    for place in range(len(best)):
        best[place] = bound.best(bound.witnesses, place)[0]
    for values in bound.values:
        for place in range(len(best)):
            is_dominated[place] &= values[best[place]] >= values[bound.n_retired + place]


def _reachable(successors: Ints, vectors: Ints) -> Ints:
    """`vectors`, their successors, and so on."""
    is_found = np.zeros(len(successors), np.bool_)
    while len(vectors):
        is_found[vectors] = True
        following = successors[vectors]
        vectors = np.unique(following[~is_found[following]])
    return np.flatnonzero(is_found)
