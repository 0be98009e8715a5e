"""A value function as the maximum of α-vectors, and the policy that is greedy for it."""

from dataclasses import dataclass

import numpy as np

from rltui.arrays import Floats, Ints
from rltui.jit import inline, subroutine
from rltui.solvers.beliefs.sparse_beliefs import SparseRows


@dataclass(frozen=True, eq=False)
class AlphaVectors:
    vectors: Floats  # A row for each vector, with a value for each state.
    actions: Ints  # The action of each vector.

    @staticmethod
    def from_q(q: Floats) -> "AlphaVectors":
        """One vector for each action, from an array Q[s, a] such as QMDP's."""
        return AlphaVectors(q.T, np.arange(q.shape[1]))

    def value(self, belief: Floats) -> float:
        return float((self.vectors @ belief).max())

    def action(self, belief: Floats) -> int:
        return int(self.actions[(self.vectors @ belief).argmax()])


@subroutine(fastmath=True)
def best_vector(values: Floats, first: int, scores: Floats, beliefs: SparseRows, row: int) -> int:
    """Fill `scores` with a belief's value by each column of `values[s, vector]` from `first` on.

    Returns the place of the best in `scores`.
    """
    scores[:] = 0
    entry = np.int64(beliefs.indptr[row])
    end = beliefs.indptr[row + 1]
    # Four states at a time, because reading and writing the scores is what takes the time.
    while entry + 4 <= end:
        p0, p1, p2, p3 = beliefs.weight[entry : entry + 4]
        s0, s1, s2, s3 = beliefs.column[entry : entry + 4]
        v0, v1, v2, v3 = values[s0][first:], values[s1][first:], values[s2][first:], values[s3][first:]
        for vector in range(len(scores)):
            scores[vector] += p0 * v0[vector] + p1 * v1[vector] + p2 * v2[vector] + p3 * v3[vector]
        entry += 4
    for rest in range(entry, end):
        p0 = beliefs.weight[rest]
        v0 = values[beliefs.column[rest]][first:]
        for vector in range(len(scores)):
            scores[vector] += p0 * v0[vector]
    return argmax(scores)


@inline
def argmax(scores: Floats) -> int:
    """The place of the first greatest score. Unlike numba's own, it does not look for NaN."""
    best = 0
    best_score = scores[0]
    for place in range(1, len(scores)):
        if scores[place] > best_score:
            best = place
            best_score = scores[place]
    return best
