"""Sixteen float32 numbers worked on at once: a small array in Python, vector registers once compiled.

The compiler cannot find these by itself in a network's short loops. They take + - * / with each other.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rltui.jit import extension

LANES = 16
Singles = NDArray[np.float32]
Lanes = Any


class _Value(np.ndarray[Any, Any]):
    """Like a register, it is replaced by += and never changed, so two names can start from one."""

    def __iadd__(self, other: Any) -> Any:  # type: ignore[misc]
        return self + other


def load(array: Singles, start: int) -> Lanes:
    return array[start : start + LANES].copy()


def store(array: Singles, start: int, lanes: Lanes) -> None:
    array[start : start + LANES] = lanes


def spread(number: float) -> Lanes:
    return np.full(LANES, number, np.float32).view(_Value)


def root(lanes: Lanes) -> Lanes:
    return np.sqrt(lanes)


def larger(left: Lanes, right: Lanes) -> Lanes:
    return np.where(left > right, left, right)


def total(lanes: Lanes) -> float:
    return float(lanes.sum())


def peak(lanes: Lanes) -> float:
    return float(lanes.max())


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned(size: int) -> Singles:
    """Zeros that start on a cache line, so that no load straddles two."""
    spare = np.zeros(size + LANES, np.float32)
    skip = -spare.ctypes.data // 4 % LANES
    return spare[skip : skip + size]


@extension
def _declare() -> None:
    from rltui.algorithms.deep import lanes_ir  # noqa: F401
