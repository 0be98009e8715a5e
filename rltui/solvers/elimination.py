"""A chain's linear equations, solved by eliminating one node after another.

Each pivot is the sum of the weights that leave a node, not one minus the weight that stays (the device of
Grassmann, Taksar and Heyman). Nothing is subtracted, so tiny values and very long episodes keep their
digits, and a pivot is exactly 0 at the last node of a loop that is never left.
"""

import numpy as np

from rltui.arrays import Floats, Ints, unsigned
from rltui.errors import RltuiError
from rltui.jit import compiled, kernel
from rltui.solvers.chain import Chain, loop_total
from rltui.solvers.solution import Poll, check_cancelled

_SMALL = 2000  # Up to here, finding a good order costs more than it saves.
_WORK_PER_CALL = 20_000_000
_TINY = 1e-300  # Weights stop here: a move that underflowed to 0 would vanish from the graph.
_MAX_ENTRIES = 250_000_000  # 3 GB.


@compiled
class Factors:
    """Row `k` is node `order[k]`: entries from `first[k]` name earlier rows, from `middle[k]` to later."""

    order: Ints
    first: Ints
    middle: Ints
    column: Ints
    weight: Floats
    pivot: Floats


def factorise(chain: Chain, cancelled: Poll, order: Ints | None = None) -> Factors:
    """The `order` of a similar chain over the same nodes saves finding one."""
    size = len(chain.states)
    order = _order(chain) if order is None else order
    rank = np.empty(size, np.uint32)
    rank[order] = np.arange(size)
    first, middle, heap, seen, pruned = np.zeros((5, size + 1), np.uint32)
    pivot, leak, weights = np.zeros((3, size))
    factors = Factors(order, first, middle, np.empty(0, np.uint32), np.empty(0), pivot)
    done = 0
    room = min(size, 32) * size
    while done < size:
        check_cancelled(cancelled)
        used = int(first[done])
        if used + size > len(factors.column):
            if used > _MAX_ENTRIES:
                raise RltuiError(
                    f"This world's {size:,} states are too entangled to solve: use a lower gamma."
                )
            column = np.empty(room, np.uint32)
            weight = np.empty(room)
            column[:used], weight[:used] = factors.column[:used], factors.weight[:used]
            factors = Factors(order, first, middle, column, weight, pivot)
            room = 2 * room
        done = _eliminate(chain, factors, done, rank, leak, pruned, _Row(weights, heap, seen))
    return factors


def substitute(factors: Factors, rewards: Floats) -> Floats:
    """Each node's expected discounted total of `rewards`."""
    result, rows, sizes = np.empty((3, len(rewards)))
    _substitute(factors, rewards, rows, sizes, result)
    return result


def _order(chain: Chain) -> Ints:
    size = len(chain.states)
    if size <= _SMALL or len(chain.target) == 0:
        return np.arange(size - 1, -1, -1)
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import spilu

    # Hubs, such as the start that every cliff leads to, make the search quadratic. They go last anyway.
    source = np.repeat(np.arange(size), np.diff(chain.first))
    hub = np.bincount(source, minlength=size) + np.bincount(chain.target, minlength=size) > 500
    kept = ~(hub[source] | hub[chain.target])
    pattern = csc_array((chain.weight[kept], (chain.target[kept], source[kept])), (size, size))
    # scipy offers its minimum-degree order only with a factorisation, so ask for one that drops everything.
    rough = spilu(
        (pattern + 4 * eye_array(size)).tocsc(), drop_tol=1, fill_factor=1, permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0, relax=1, panel_size=1, options={"SymmetricMode": True},
    )  # fmt: skip
    return np.argsort(rough.perm_c + size * hub)


@compiled
class _Row:
    """The row that is being eliminated."""

    weights: Floats  # By column. Zero between rows.
    heap: Ints  # Its length, then the columns that have a weight.
    seen: Ints  # For each column, 1 more than the last row to have a weight there.

    def include(self, row: int, column: int) -> None:
        if self.seen[column] <= row:
            self.seen[column] = row + 1
            self.weights[column] += _TINY
            self.heap[0] += 1
            heap = self.heap
            place = unsigned(self.heap[0])
            while place > 1 and heap[unsigned(place >> 1)] > column:
                heap[place] = heap[unsigned(place >> 1)]
                place = unsigned(place >> 1)
            heap[place] = column

    def pop(self) -> tuple[int, float]:
        """Take out the first column, with its weight."""
        heap = self.heap
        least = heap[1]
        last = heap[heap[0]]
        place = unsigned(1)
        heap[0] -= 1
        while 2 * place <= heap[0]:
            child = unsigned(2 * place + (heap[unsigned(2 * place + 1)] < heap[unsigned(2 * place)]))
            if heap[child] >= last:
                break
            heap[place] = heap[child]
            place = child
        heap[place] = last
        weight = self.weights[least]
        self.weights[least] = 0.0
        return least, weight


@kernel
def _eliminate(
    chain: Chain, factors: Factors, row: int, rank: Ints, leak: Floats, pruned: Ints, work: _Row
) -> int:
    """Go on from `row` until time or room runs out.

    Once a later row has taken over a row's columns, only those before `pruned` can be new to anyone
    (the symmetric pruning of Eisenstat and Liu).
    """
    column = factors.column
    weight = factors.weight
    effort = 0
    while row < len(rank) and effort < _WORK_PER_CALL and factors.first[row] + len(rank) <= len(column):
        node = factors.order[row]
        # numba's int() would leave it unsigned, and a range up to it would then have no one type.
        end = np.int64(factors.first[row])
        lost = chain.leak[node]
        work.seen[row] = row + 1  # What comes back to this node is never read.
        for move in range(chain.first[node], chain.first[node + 1]):
            work.include(row, rank[chain.target[move]])
            work.weights[rank[chain.target[move]]] += chain.weight[move]
        while work.heap[0] > 0 and work.heap[1] < row:
            earlier, share = work.pop()
            column[end] = earlier
            weight[end] = share
            end += 1
            if leak[earlier] > 0:
                lost += share * leak[earlier] + _TINY
            start = unsigned(factors.middle[earlier])
            stop = unsigned(factors.first[earlier + 1])
            for entry in range(start, pruned[earlier]):
                work.include(row, column[unsigned(entry)])
                if column[unsigned(entry)] == row:
                    pruned[earlier] = entry + 1
            for entry in range(np.uint64(start), np.uint64(stop)):
                work.weights[column[entry]] += share * weight[entry]
            effort += stop - start + 20
        pivot = lost
        factors.middle[row] = end
        while work.heap[0] > 0:
            column[end], weight[end] = work.pop()
            pivot += weight[end]
            end += 1
        for entry in range(factors.middle[row], end):
            weight[entry] /= pivot
        work.weights[row] = 0.0
        factors.pivot[row] = pivot
        pruned[row] = end
        leak[row] = lost / pivot if pivot > 0 else 1.0
        row += 1
        factors.first[row] = end
    return row


@kernel
def _substitute(factors: Factors, rewards: Floats, rows: Floats, sizes: Floats, result: Floats) -> None:
    for row in range(len(rewards)):
        total = rewards[factors.order[row]]
        size = abs(total)
        for entry in range(factors.first[row], factors.middle[row]):
            total += factors.weight[entry] * rows[factors.column[entry]]
            size += factors.weight[entry] * sizes[factors.column[entry]]
        pivot = factors.pivot[row]
        rows[row] = total / pivot if pivot > 0 else loop_total(total, size)
        sizes[row] = size / pivot
    for row in range(len(rewards) - 1, -1, -1):
        total = rows[row]
        for entry in range(factors.middle[row], factors.first[row + 1]):
            total += factors.weight[entry] * rows[factors.column[entry]]
        rows[row] = result[factors.order[row]] = total
