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
from rltui.arrays import unsigned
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


@subroutine()
def matmul(left: Matrix, right: Matrix, out: Matrix, rows: int, inner: int, width: int, floor: float) -> None:
    """out = max(left · right, floor). The rows of `right` and `out` are whole vectors, `width` long."""
    whole = rows - rows % 4
    for row in range(0, whole, 4):
        for column in range(0, width, LANES):
            _four_vectors(left, right, out, row, column, 1, 0, inner, floor)
    wide = width - width % (4 * LANES)
    for row in range(whole, rows):
        for column in range(0, wide, 4 * LANES):
            _four_vectors(left, right, out, row, column, 0, LANES, inner, floor)
        for column in range(wide, width, LANES):
            _four_vectors(left, right, out, row, column, 0, 0, inner, floor)


@inline
def _four_vectors(
    left: Matrix,
    right: Matrix,
    out: Matrix,
    row: int,
    column: int,
    down: int,
    across: int,
    inner: int,
    floor: float,
) -> None:
    """Four vectors of the product, each `down` rows and `across` columns from the last.

    Four sums keep the processor busy while each waits for its last addition, and they share their loads.
    """
    factor, apart, vector = left.offset(row, 0), down * left.row_step, right.start + column
    a = b = c = d = broadcast(0.0)
    for _ in range(inner):
        a += spread(left.numbers, factor) * load(right.numbers, vector)
        b += spread(left.numbers, factor + apart) * load(right.numbers, vector + across)
        c += spread(left.numbers, factor + 2 * apart) * load(right.numbers, vector + 2 * across)
        d += spread(left.numbers, factor + 3 * apart) * load(right.numbers, vector + 3 * across)
        factor, vector = factor + left.column_step, vector + right.row_step
    first, step = out.offset(row, 0) + column, down * out.row_step + across
    store(out.numbers, first, maximum(broadcast(floor), a))
    store(out.numbers, first + step, maximum(broadcast(floor), b))
    store(out.numbers, first + 2 * step, maximum(broadcast(floor), c))
    store(out.numbers, first + 3 * step, maximum(broadcast(floor), d))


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
def transpose(source: Matrix, out: Matrix, rows: int, columns: int) -> None:
    """Each column of `source` becomes a row of `out`, which is filled up with zeros."""
    whole = rows - rows % LANES
    for column in range(columns):
        for row in range(0, whole, LANES):
            vector = gather(source.numbers, source.offset(row, column), source.row_step)
            store(out.numbers, out.offset(column, row), vector)
        for row in range(whole, out.row_step, LANES):
            store(out.numbers, out.offset(column, row), broadcast(0.0))
        for row in range(whole, rows):
            out.numbers[unsigned(out.offset(column, row))] = source.at(row, column)
