"""Sixteen float32 numbers worked on at once: a small array in Python, vector registers once compiled.

The compiler cannot find these by itself in a network's short loops. They take + - * / with each other.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rltui.jit import inline

LANES = 16
Floats32 = NDArray[np.float32]
Vector = Any


class _Value(np.ndarray[Any, Any]):
    """Like a register, it is replaced by += and never changed, so two names can start from one."""

    def __iadd__(self, other: Any) -> Any:  # type: ignore[misc]
        return self + other


def load(array: Floats32, start: int) -> Vector:
    return array[start : start + LANES].copy()


def store(array: Floats32, start: int, vector: Vector) -> None:
    array[start : start + LANES] = vector


def broadcast(number: float) -> Vector:
    return np.full(LANES, number, np.float32).view(_Value)


def spread(array: Floats32, index: int) -> Vector:
    """One number of an array, in every lane."""
    return broadcast(array[index])


def fits_one_register() -> bool:
    """Whether a vector does, as with AVX-512. There are then registers for twice as many sums."""
    return True


def transpose_block(
    source: Floats32, start: int, step: int, out: Floats32, out_start: int, out_step: int
) -> None:
    """Transpose 4 rows of 4 numbers. The rows are `step` apart in `source`, and `out_step` in `out`."""
    rows, columns = np.ogrid[:4, :4]
    out[out_start + columns * out_step + rows] = source[start + rows * step + columns]


def nonzero_bits(vector: Vector) -> int:
    """A bit for each lane that is not 0, the first lane's lowest."""
    return int((vector != 0) @ (1 << np.arange(LANES)))


def is_positive(vector: Vector) -> Vector:
    """1 or 0. Multiplying by it is far quicker than the masked store that choosing compiles to."""
    return (vector > 0).astype(np.float32)


def sqrt(vector: Vector) -> Vector:
    return np.sqrt(vector)


def maximum(left: Vector, right: Vector) -> Vector:
    return np.where(left > right, left, right)


def reduce_sum(vector: Vector) -> float:
    return float(vector.sum())


def reduce_max(vector: Vector) -> float:
    return float(vector.max())


@inline
def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned(size: int) -> Floats32:
    """Zeros that start on a cache line, so that no load straddles two."""
    spare = np.zeros(size + LANES, np.float32)
    skip = -spare.ctypes.data // 4 % LANES
    return spare[skip : skip + size]
