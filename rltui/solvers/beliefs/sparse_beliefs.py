"""Sparse beliefs, and the Bayes update for compiled code."""

import numpy as np
from scipy.sparse import csr_array

from rltui.arrays import Floats, Ints, unsigned
from rltui.jit import compiled, subroutine
from rltui.worlds.pomdp_model import PomdpModel

# Smaller probabilities are dropped. They change no choice, and would soon underflow.
NEGLIGIBLE = 1e-14
SPARE_ENTRIES = 2_000_000


@compiled
class SparseRows:
    """A matrix in CSR form, with room for more rows. In a matrix of beliefs, the columns are states."""

    indptr: Ints
    column: Ints
    weight: Floats

    @staticmethod
    def of(matrix: csr_array, more_rows: int = 0) -> "SparseRows":
        """With room for `more_rows`, or for fewer if they are very long."""
        width = matrix.shape[1]
        size = matrix.nnz + min(more_rows * width, matrix.nnz + 2 * width + SPARE_ENTRIES)
        indptr = np.pad(matrix.indptr.astype(np.uint32), (0, more_rows))
        rows = SparseRows(indptr, np.zeros(size, np.uint32), np.zeros(size))
        rows.column[: matrix.nnz] = matrix.indices
        rows.weight[: matrix.nnz] = matrix.data
        return rows

    @property
    def nbytes(self) -> int:
        return self.column.nbytes + self.weight.nbytes

    def to_csr(self, rows: int, columns: int) -> csr_array:
        """The first `rows` rows."""
        end = self.indptr[rows]
        return csr_array((self.weight[:end], self.column[:end], self.indptr[: rows + 1]), (rows, columns))

    def entries(self, row: int) -> range:
        return range(self.indptr[row], self.indptr[row + 1])

    def total(self, row: int) -> float:
        total = 0.0
        for entry in self.entries(row):
            total += self.weight[entry]
        return total

    def dot(self, row: int, values: Floats) -> float:
        total = 0.0
        for entry in self.entries(row):
            total += self.weight[entry] * values[self.column[entry]]
        return total

    def copy_to(self, row: int, dense: Floats) -> None:
        for entry in self.entries(row):
            dense[self.column[entry]] = self.weight[entry]

    def erase_from(self, row: int, dense: Floats) -> None:
        for entry in self.entries(row):
            dense[self.column[entry]] = 0

    def has_room(self, row: int, entries: int) -> bool:
        """Whether `row` could be written next, with so many entries."""
        return bool(row + 1 < len(self.indptr) and self.indptr[row] + entries <= len(self.weight))

    def write_belief(self, row: int, source: "SparseRows", source_row: int) -> None:
        """Make `row` the last, and a normalised copy of `source_row`."""
        total = source.total(source_row)
        end = self.indptr[row]
        for entry in source.entries(source_row):
            if source.weight[entry] > NEGLIGIBLE * total:
                self.column[end] = source.column[entry]
                self.weight[end] = source.weight[entry] / total
                end = unsigned(end + 1)
        self.indptr[row + 1] = end


@compiled
class BeliefDynamics:
    """A `PomdpModel` for compiled code, with the arrays that `expand` works in."""

    n_states: int
    n_actions: int
    n_observations: int
    gamma: float
    transition: SparseRows
    observation: SparseRows
    reward: Floats  # R(s,a), at [a, s].
    children: SparseRows  # Row o is P(s′,o|b,a): the next belief, times the probability of o.
    prediction: Floats  # All 0 between calls.
    reached: Ints  # The states in the prediction.

    @staticmethod
    def of(model: PomdpModel) -> "BeliefDynamics":
        entries = model.observation.nnz
        indptr = np.zeros(len(model.observations) + 2, np.uint32)
        return BeliefDynamics(
            n_states=len(model.states),
            n_actions=len(model.actions),
            n_observations=len(model.observations),
            gamma=float(model.gamma),
            transition=SparseRows.of(model.transition),
            observation=SparseRows.of(model.observation),
            reward=model.expected_reward.T.copy(),
            children=SparseRows(indptr, np.zeros(entries, np.uint32), np.zeros(entries)),
            prediction=np.zeros(len(model.states)),
            reached=np.zeros(len(model.states), np.uint32),
        )


@subroutine()
def expand(model: BeliefDynamics, beliefs: SparseRows, row: int, action: int) -> None:
    """Fill `model.children` with the beliefs that can follow a belief and an action."""
    count = 0
    for entry in beliefs.entries(row):
        for move in model.transition.entries(beliefs.column[entry] * model.n_actions + action):
            successor = model.transition.column[move]
            probability = beliefs.weight[entry] * model.transition.weight[move]
            if model.prediction[successor] == 0 and probability > 0:
                model.reached[count] = successor
                count += 1
            model.prediction[successor] += probability

    # A counting sort by observation. Counts go two places up, so that filling moves each start into place.
    children = model.children
    children.indptr[:] = 0
    for successor in model.reached[:count]:
        for seen in model.observation.entries(successor * model.n_actions + action):
            children.indptr[model.observation.column[seen] + 2] += 1
    for observation in range(1, len(children.indptr)):
        children.indptr[observation] += children.indptr[observation - 1]
    for successor in model.reached[:count]:
        for seen in model.observation.entries(successor * model.n_actions + action):
            cursor = model.observation.column[seen] + 1
            entry = children.indptr[cursor]
            children.column[entry] = successor
            children.weight[entry] = model.prediction[successor] * model.observation.weight[seen]
            children.indptr[cursor] += 1
        model.prediction[successor] = 0
