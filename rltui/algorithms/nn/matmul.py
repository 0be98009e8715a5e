"""The product of two small matrices, without the cost of calling a library."""

from rltui.algorithms.nn.simd import (
    LANES,
    Floats32,
    broadcast,
    gather,
    load,
    maximum,
    reduce_sum,
    spread,
    store,
)
from rltui.arrays import Ints, unsigned
from rltui.jit import compiled, inline, subroutine


@compiled
class Matrix:
    """A view of part of a flat array."""

    numbers: Floats32
    start: int
    row_step: int
    column_step: int

    def offset(self, row: int, column: int) -> int:
        return self.start + row * self.row_step + column * self.column_step

    def at(self, row: int, column: int) -> float:
        number: float = self.numbers[unsigned(self.offset(row, column))]
        return number

    def transposed(self) -> "Matrix":
        return Matrix(self.numbers, self.start, self.column_step, self.row_step)


@compiled
class Selection:
    """Some of a matrix's rows or columns."""

    indexes: Ints
    start: int
    size: int

    def at(self, place: int) -> int:
        index: int = self.indexes[unsigned(self.start + place)]
        return index


@subroutine()
def matmul(
    left: Matrix, right: Matrix, out: Matrix, rows: Selection, inner: Selection, width: int, floor: float
) -> None:
    """Some `rows` of out = max(left · right, floor), where the columns of `left` not in `inner` are zero.

    The rows of `right` and `out` are whole vectors, and `width` long.
    """
    whole, wide = rows.size - rows.size % 4, width - width % (4 * LANES)
    for place in range(0, whole, 4):
        four = rows.at(place), rows.at(place + 1), rows.at(place + 2), rows.at(place + 3)
        for column in range(0, width, LANES):
            _four_vectors(left, right, out, four, column, 0, inner, floor)
    for place in range(whole, rows.size):
        same = rows.at(place), rows.at(place), rows.at(place), rows.at(place)
        for column in range(0, wide, 4 * LANES):
            _four_vectors(left, right, out, same, column, LANES, inner, floor)
        for column in range(wide, width, LANES):
            _four_vectors(left, right, out, same, column, 0, inner, floor)


@inline
def _four_vectors(
    left: Matrix,
    right: Matrix,
    out: Matrix,
    rows: tuple[int, int, int, int],
    column: int,
    across: int,
    inner: Selection,
    floor: float,
) -> None:
    """A vector of the product in each of four rows, each `across` columns further than the last.

    Four sums keep the processor busy while each waits for its last addition, and they share their loads.
    """
    a = b = c = d = broadcast(0.0)
    for place in range(inner.size):
        index = inner.at(place)
        vector = right.offset(index, 0) + column
        a += spread(left.numbers, left.offset(rows[0], index)) * load(right.numbers, vector)
        b += spread(left.numbers, left.offset(rows[1], index)) * load(right.numbers, vector + across)
        c += spread(left.numbers, left.offset(rows[2], index)) * load(right.numbers, vector + 2 * across)
        d += spread(left.numbers, left.offset(rows[3], index)) * load(right.numbers, vector + 3 * across)
    store(out.numbers, out.offset(rows[0], 0) + column, maximum(broadcast(floor), a))
    store(out.numbers, out.offset(rows[1], 0) + column + across, maximum(broadcast(floor), b))
    store(out.numbers, out.offset(rows[2], 0) + column + 2 * across, maximum(broadcast(floor), c))
    store(out.numbers, out.offset(rows[3], 0) + column + 3 * across, maximum(broadcast(floor), d))


@subroutine()
def dot_rows(left: Matrix, right: Matrix, out: Matrix, rows: int, columns: int) -> None:
    """out = left · rightᵀ, over the whole length of the rows of `right`."""
    for column in range(columns):
        for row in range(rows):
            total, first, second = broadcast(0.0), left.offset(row, 0), right.offset(column, 0)
            for inner in range(0, right.row_step, LANES):
                total += load(left.numbers, first + inner) * load(right.numbers, second + inner)
            out.numbers[unsigned(out.offset(row, column))] = reduce_sum(total)


@subroutine()
def transpose(source: Matrix, out: Matrix, rows: int, columns: Selection) -> None:
    """Each of the `columns` of `source` becomes a row of `out`, which is filled up with zeros."""
    whole = rows - rows % LANES
    for place in range(columns.size):
        column = columns.at(place)
        for row in range(0, whole, LANES):
            vector = gather(source.numbers, source.offset(row, column), source.row_step)
            store(out.numbers, out.offset(column, row), vector)
        for row in range(whole, out.row_step, LANES):
            store(out.numbers, out.offset(column, row), broadcast(0.0))
        for row in range(whole, rows):
            out.numbers[unsigned(out.offset(column, row))] = source.at(row, column)
