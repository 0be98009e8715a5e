"""The array and record types used throughout."""

import inspect
from collections.abc import Callable
from functools import reduce
from operator import itemgetter
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, cast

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


Index = Annotated[int, "u4"]
Int32 = Annotated[int, "i4"]
Int8 = Annotated[int, "i1"]
Byte = Annotated[int, "u1"]

if TYPE_CHECKING:
    _Void = object
else:
    _Void = np.void


class Struct(_Void):
    """One row of a structured array. A subclass's annotations are its fields, and give its `DTYPE`.

    Python and compiled code both use fields as attributes. numpy's own `record` is ten times as slow.
    """

    __slots__ = ()
    DTYPE: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        kinds = inspect.get_annotations(cls)
        fields = [(name, getattr(kind, "__metadata__", [kind])[0]) for name, kind in kinds.items()]
        cls.DTYPE = np.dtype((cls, np.dtype(fields, align=True)))
        for name in kinds:
            setattr(cls, name, property(itemgetter(name)))

    if not TYPE_CHECKING:
        __setattr__ = np.void.__setitem__


def within(numbers: Any, count: Any) -> bool:
    """Whether each of `numbers` is an index into `count` things."""
    return bool(np.all((numbers >= 0) & (numbers < count)))


def evenly(chosen: Bools) -> Floats:
    """Probabilities that split each row among its chosen actions; all 0 where there are none."""
    shares = chosen.astype(float)
    # Column by column, because numpy is slow to reduce short rows.
    shares /= np.maximum(reduce(np.add, shares.T), 1)[:, None]
    return shares
