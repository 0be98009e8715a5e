"""Telling what a script's values are, without importing the libraries that they come from."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable
from math import nan
from numbers import Real
from typing import Any


class _Types(dict):  # type: ignore[type-arg]
    """A test of types that remembers its answers. `isinstance` is too slow to ask each time."""

    def __init__(self, test: Callable[[type], bool]) -> None:
        self._test = test

    def __missing__(self, kind: type) -> bool:
        self[kind] = passes = self._test(kind)
        return passes


def _derives_from(*names: str) -> _Types:
    return _Types(lambda kind: any(base.__name__ in names for base in kind.__mro__))


IS_NUMBER = _Types(lambda kind: issubclass(kind, Real) or kind.__name__ in ("bool", "bool_"))
IS_CONTAINER = _derives_from("dict", "list", "ndarray")
IS_TENSOR = _derives_from("Tensor")
IS_FRAME = _derives_from("DataFrame")
BY_LABEL = _derives_from("_LocIndexer", "_AtIndexer")  # `frame.loc` and `frame.at`.
BY_POSITION = _derives_from("_iLocIndexer", "_iAtIndexer")


def is_array(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))


def as_array(value: Any) -> Any:
    """A tensor as an array, which shares its memory unless it is on a GPU. Anything else as it is."""
    return value.detach().cpu().numpy() if IS_TENSOR[type(value)] else value


def as_number(value: Any, position: int = 0, count: int = 1) -> float:
    """The number in a value, or NaN. From an array of `count` numbers, it is the one at `position`."""
    if IS_NUMBER[type(value)]:
        return float(value)
    value = as_array(value)
    if not (is_array(value) and value.dtype.kind in "biuf" and value.size in (1, count)):
        return nan
    return float(value.item(position % value.size))


def as_float32(tensor: Any) -> Any:
    """A tensor as an array, from whichever device it is on."""
    if tensor.is_cpu and tensor.dtype is sys.modules["torch"].float32:  # The usual case is far quicker.
        return (tensor.detach() if tensor.requires_grad else tensor).numpy()
    return tensor.detach().float().numpy(force=True)


def tensor_bytes(tensor: Any) -> bytes:
    data: bytes = as_float32(tensor).tobytes()
    return data


def plain(value: Any) -> Any:
    """A copy of a value, with lists in place of arrays."""
    value = as_array(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, dict):
        return {key if isinstance(key, str) else repr(key): plain(part) for key, part in value.items()}
    if isinstance(value, (set, frozenset)):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, (tuple, list, deque)):
        return [plain(part) for part in value]
    kind = next((kind for kind in (bool, int, float, str) if isinstance(value, kind)), None)
    return kind(value) if kind else None
