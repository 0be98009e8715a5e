"""A chain's linear equations, solved by eliminating one node after another.

Each pivot is the sum of the weights that leave a node, not one minus the weight that stays (the device of
Grassmann, Taksar and Heyman). Nothing is subtracted, so tiny values and very long episodes keep their
digits, and a pivot is exactly 0 at the last node of a loop that is never left.
"""

import numpy as np

from rltui.arrays import Floats, Ints
from rltui.errors import RltuiError
from rltui.jit import compiled, inline, kernel
from rltui.solvers.chain import Chain, loop_total
from rltui.solvers.solution import Poll, check_cancelled

_SMALL = 2000  # Up to here, finding a good order costs more than it saves.
_WORK_PER_CALL = 20_000_000
_TINY = 1e-300  # Weights stop here: a move that underflowed to 0 would vanish from the graph.
_MOST_ENTRIES = 250_000_000  # 3 GB.


@compiled
class Factors:
    """Row `k` is node `order[k]`: entries from `first[k]` name earlier rows, from `middle[k]` to later."""

    order: Ints
    first: Ints
    middle: Ints
    column: Ints
    weight: Floats
    pivot: Floats


def factorise(chain: Chain, cancelled: Poll) -> Factors:
    size = len(chain.states)
    order, rank = _order(chain), np.empty(size, np.int64)
    rank[order] = np.arange(size)
    first, middle, heap = np.zeros((3, size + 1), np.int64)
    pivot, leak, work = np.zeros((3, size))
    factors = Factors(order, first, middle, np.empty(0, np.uint32), np.empty(0), pivot)
    done, room = 0, min(size, 32) * size
    while done < size:
        check_cancelled(cancelled)
        used = first[done]
        if used + size > len(factors.column):
            if used > _MOST_ENTRIES:
                raise RltuiError(
                    f"This world's {size:,} states are too entangled to solve: use a lower gamma."
                )
            column, weight = np.empty(room, np.uint32), np.empty(room)
            column[:used], weight[:used] = factors.column[:used], factors.weight[:used]
            factors, room = Factors(order, first, middle, column, weight, pivot), 2 * room
        done = _eliminate(chain, factors, done, rank, leak, work, heap)
    return factors


def substitute(factors: Factors, rewards: Floats) -> Floats:
    """Each node's expected discounted total of `rewards`."""
    result, rows, sizes = np.empty((3, len(rewards)))
    _substitute(factors, rewards, rows, sizes, result)
    return result


def _order(chain: Chain) -> Ints:
    size = len(chain.states)
    if size <= _SMALL:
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


@kernel
def _eliminate(
    chain: Chain, factors: Factors, row: int, rank: Ints, leak: Floats, work: Floats, heap: Ints
) -> int:
    """Go on from `row` until time or room runs out. `work` is the row in hand; `heap` has its columns."""
    column, weight = factors.column, factors.weight
    effort = 0
    while row < len(rank) and effort < _WORK_PER_CALL and factors.first[row] + len(rank) <= len(column):
        node, end = factors.order[row], factors.first[row]
        lost = chain.leak[node]
        heap[0] = 0
        work[row] = 1.0  # What comes back to this node is never read, and so stays off the heap.
        for move in range(chain.first[node], chain.first[node + 1]):
            _add(work, heap, rank[chain.target[move]], chain.weight[move])
        while heap[0] > 0 and heap[1] < row:
            earlier = _pop(heap)
            share = work[earlier]
            work[earlier] = 0.0
            column[end], weight[end] = earlier, share
            end += 1
            if leak[earlier] > 0:
                lost += share * leak[earlier] + _TINY
            start, stop = factors.middle[earlier], factors.first[earlier + 1]
            for entry in range(np.uint64(start), np.uint64(stop)):
                _add(work, heap, column[entry], share * weight[entry])
            effort += stop - start + 20
        pivot = lost
        for place in range(1, heap[0] + 1):
            pivot += work[heap[place]]
        factors.middle[row] = end
        for place in range(1, heap[0] + 1):
            column[end], weight[end] = heap[place], work[heap[place]] / pivot
            work[heap[place]] = 0.0
            end += 1
        work[row] = 0.0
        factors.pivot[row] = pivot
        leak[row] = lost / pivot if pivot > 0 else 1.0
        row += 1
        factors.first[row] = end
    return row


@inline
def _add(work: Floats, heap: Ints, column: int, weight: float) -> None:
    if work[column] == 0:
        work[column] = _TINY
        heap[0] += 1
        place = heap[0]
        while place > 1 and heap[place >> 1] > column:
            heap[place] = heap[place >> 1]
            place >>= 1
        heap[place] = column
    work[column] += weight


@inline
def _pop(heap: Ints) -> int:
    least: int = heap[1]
    last = heap[heap[0]]
    heap[0] -= 1
    place = 1
    while 2 * place <= heap[0]:
        child = 2 * place + (heap[2 * place + 1] < heap[2 * place])
        if heap[child] >= last:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = last
    return least


@kernel
def _substitute(factors: Factors, rewards: Floats, rows: Floats, sizes: Floats, result: Floats) -> None:
    for row in range(len(rewards)):
        total = rewards[factors.order[row]]
        size = abs(total)
        for entry in range(factors.first[row], factors.middle[row]):
            total += factors.weight[entry] * rows[factors.column[entry]]
            size += factors.weight[entry] * sizes[factors.column[entry]]
        pivot = factors.pivot[row]
        rows[row], sizes[row] = total / pivot if pivot > 0 else loop_total(total, size), size / pivot
    for row in range(len(rewards) - 1, -1, -1):
        total = rows[row]
        for entry in range(factors.middle[row], factors.first[row + 1]):
            total += factors.weight[entry] * rows[factors.column[entry]]
        rows[row] = result[factors.order[row]] = total
