"""The product of two small matrices, without the cost of calling a library."""

from rltui.algorithms.nn.simd import (
    LANES,
    Floats32,
    Vector,
    broadcast,
    fits_one_register,
    is_positive,
    load,
    maximum,
    reduce_sum,
    spread,
    store,
    transpose_block,
)
from rltui.arrays import Ints, unsigned
from rltui.jit import compiled, subroutine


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

    def spread(self, row: int, column: int) -> Vector:
        return spread(self.numbers, self.offset(row, column))

    def load(self, row: int, column: int) -> Vector:
        """For a `column_step` of 1."""
        return load(self.numbers, self.offset(row, 0) + column)

    def from_row(self, row: int) -> "Matrix":
        return Matrix(self.numbers, self.offset(row, 0), self.row_step, self.column_step)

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


@compiled
class _Pair:
    """Two vectors of a row."""

    first: Vector
    second: Vector

    def plus(self, factor: Vector, other: "_Pair") -> "_Pair":
        return _Pair(self.first + factor * other.first, self.second + factor * other.second)


# What follows a product: nothing, ReLU, or ReLU's derivative at the same place of `Product.outputs`.
LINEAR, RELU, RELU_BACKWARD = range(3)


@compiled
class Product:
    """out = activation(left · right), where the columns of `left` that are not in `inner` are zero."""

    left: Matrix
    right: Matrix  # Its rows, and those of `out`, are whole vectors.
    out: Matrix
    inner: Selection
    activation: int
    outputs: Floats32

    def five_rows(self, rows: Selection, first: int, column: int, across: int) -> None:
        """Two vectors in each row, `across` columns apart. Their sums keep the processor busy.

        Where `across` is 0, the compiler leaves out the second.
        """
        left = self.left
        last = rows.size - 1
        r0 = rows.at(first)
        r1 = rows.at(first + 1)
        r2 = rows.at(first + 2)
        r3 = rows.at(min(first + 3, last))
        r4 = rows.at(min(first + 4, last))
        a = b = c = d = e = _Pair(broadcast(0.0), broadcast(0.0))
        for place in range(self.inner.size):
            index = self.inner.at(place)
            pair = _Pair(self.right.load(index, column), self.right.load(index, column + across))
            a = a.plus(left.spread(r0, index), pair)
            b = b.plus(left.spread(r1, index), pair)
            c = c.plus(left.spread(r2, index), pair)
            d = d.plus(left.spread(r3, index), pair)
            e = e.plus(left.spread(r4, index), pair)
        self._store_pair(r0, column, across, a)
        self._store_pair(r1, column, across, b)
        self._store_pair(r2, column, across, c)
        self._store_pair(r3, column, across, d)
        self._store_pair(r4, column, across, e)

    def one_row(self, row: int, column: int, across: int) -> None:
        """Four vectors, `across` columns apart."""
        right = self.right
        a = b = c = d = broadcast(0.0)
        for place in range(self.inner.size):
            index = self.inner.at(place)
            factor = self.left.spread(row, index)
            a += factor * right.load(index, column)
            b += factor * right.load(index, column + across)
            c += factor * right.load(index, column + 2 * across)
            d += factor * right.load(index, column + 3 * across)
        self._store(row, column, a)
        self._store(row, column + across, b)
        self._store(row, column + 2 * across, c)
        self._store(row, column + 3 * across, d)

    def _store_pair(self, row: int, column: int, across: int, pair: _Pair) -> None:
        self._store(row, column, pair.first)
        if across:
            self._store(row, column + across, pair.second)

    def _store(self, row: int, column: int, vector: Vector) -> None:
        offset = self.out.offset(row, 0) + column
        if self.activation == RELU:
            vector = maximum(broadcast(0.0), vector)
        elif self.activation == RELU_BACKWARD:
            vector = vector * is_positive(load(self.outputs, offset))
        store(self.out.numbers, offset, vector)


@subroutine()
def matmul(product: Product, rows: Selection, width: int) -> None:
    """The first `width` columns of some `rows` of a product."""
    done = 0
    wide = width - width % (4 * LANES)
    paired = width - width % (2 * LANES) if fits_one_register() else 0
    while done + 3 <= rows.size:  # With three or four left, the last is repeated.
        for column in range(0, paired, 2 * LANES):
            product.five_rows(rows, done, column, LANES)
        for column in range(paired, width, LANES):
            product.five_rows(rows, done, column, 0)
        done += 5
    for place in range(done, rows.size):
        for column in range(0, wide, 4 * LANES):
            product.one_row(rows.at(place), column, LANES)
        for column in range(wide, width, LANES):
            product.one_row(rows.at(place), column, 0)


@subroutine()
def dot_rows(left: Matrix, right: Matrix, out: Matrix, rows: int, columns: int) -> None:
    """out = left · rightᵀ, over the whole length of the rows of `right`."""
    for column in range(columns):
        for row in range(rows):
            total = broadcast(0.0)
            first = left.offset(row, 0)
            second = right.offset(column, 0)
            for inner in range(0, right.row_step, LANES):
                total += load(left.numbers, first + inner) * load(right.numbers, second + inner)
            out.numbers[unsigned(out.offset(row, column))] = reduce_sum(total)


@subroutine()
def transpose(source: Matrix, out: Matrix, rows: int, columns: int) -> None:
    """The first `columns` of `source` become rows of `out`, which are filled up with zeros.

    Both must have room for `columns` to be rounded up to a multiple of 4.
    """
    whole = rows - rows % 4
    for column in range(0, columns, 4):
        if rows < out.row_step:
            for row in range(column, column + 4):
                store(out.numbers, out.offset(row + 1, -LANES), broadcast(0.0))
        for row in range(0, whole, 4):
            start = source.offset(row, column)
            out_start = out.offset(column, row)
            transpose_block(source.numbers, start, source.row_step, out.numbers, out_start, out.row_step)
    for row in range(whole, rows):
        for column in range(columns):
            out.numbers[unsigned(out.offset(column, row))] = source.at(row, column)
