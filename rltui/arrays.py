"""Names for the array types used throughout."""

from collections.abc import Callable
from functools import reduce
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Records = NDArray[Any]
Record = Any  # One row of a structured array, read and written as record["field"].
Rng = np.random.Generator

# An index that cannot be negative spares compiled code the check for counting from the end.
unsigned = cast(Callable[[int], int], np.uint32)


def within(numbers: Any, count: Any) -> bool:
    """Whether each of `numbers` is an index into `count` things."""
    return bool(np.all((numbers >= 0) & (numbers < count)))


def evenly(chosen: Bools) -> Floats:
    """Probabilities that split each row among its chosen actions; all 0 where there are none."""
    shares = chosen.astype(float)
    # Column by column, because numpy is slow to reduce short rows.
    shares /= np.maximum(reduce(np.add, shares.T), 1)[:, None]
    return shares
