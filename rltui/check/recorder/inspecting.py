"""Looking inside an environment: its attributes, its random generators and its source."""

from __future__ import annotations

import math
import random
import sys
from collections.abc import Iterator
from typing import Any

from .values import plain

MAX_ITEMS = 1000  # Of an attribute that is looked at.
MAX_DEPTH = 6
_PLAIN_KINDS = (bool, int, float, str, tuple, list, dict, set, frozenset)


def _members(holder: Any) -> dict[str, Any]:
    """Its attributes, with those of its class that it has not yet set for itself."""
    of_classes = {name: value for kind in type(holder).__mro__[::-1] for name, value in vars(kind).items()}
    members = of_classes | getattr(holder, "__dict__", {})
    return {name: value for name, value in members.items() if not name.startswith(("__", "_np_random"))}


def _all_members(env: Any) -> Iterator[tuple[str, Any]]:
    """Those of an environment, and of the objects of the user's own classes that it holds."""
    for name, value in _members(env).items():
        yield name, value
        if hasattr(value, "__dict__") and not _is_from_library(type(value)):
            yield from ((f"{name}.{inner}", part) for inner, part in _members(value).items())


def _is_from_library(kind: type) -> bool:
    package = kind.__module__.partition(".")[0]
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    return package in ("builtins", "collections", "enum", "random") or "site-packages" in path


def attributes(env: Any) -> dict[str, str]:
    """The small ones that hold data, as text."""
    found = {}
    for name, value in _all_members(env):
        is_data = isinstance(value, _PLAIN_KINDS) or hasattr(value, "tolist") or hasattr(value, "popleft")
        if is_data and not isinstance(value, type) and _size(value) <= MAX_ITEMS:
            found[name] = repr(plain(value))
    return found


def _size(value: Any) -> int:
    """Roughly how many items it has at all depths. The first part of a container stands for the others."""
    size = 1
    for _ in range(MAX_DEPTH):
        if hasattr(value, "shape"):
            return size * math.prod(value.shape)
        if not hasattr(value, "__len__") or not hasattr(value, "__iter__") or not len(value):
            break
        size *= len(value)
        if isinstance(value, str):
            break
        value = next(iter(value.values() if isinstance(value, dict) else value))
    return size


def seed_generators(env: Any, seed: int) -> None:
    """Seed all that an environment is likely to draw from, whether or not its `reset` does."""
    random.seed(seed)
    numpy = sys.modules.get("numpy")
    if numpy:
        numpy.random.seed(seed)
    module_variables = getattr(type(env).step, "__globals__", {}).values()
    members = [value for _, value in _all_members(env)]
    members += [*module_variables, getattr(env, "np_random", None)]
    for value in members:
        if isinstance(value, type):
            continue
        if hasattr(value, "bit_generator"):
            value.bit_generator.state = type(value.bit_generator)(seed).state
        elif hasattr(value, "seed") and (hasattr(value, "randint") or hasattr(value, "sample")):
            value.seed(seed)


def method_places(env: Any) -> dict[str, tuple[str, int]]:
    """The file and the first line of `step` and of `reset`."""
    places = {}
    for name in ("step", "reset"):
        method = getattr(type(env), name, None)
        if getattr(method, "__module__", "") == "gymnasium.core":  # The oldest API has `_step` and `_reset`.
            method = getattr(type(env), f"_{name}", method)
        if code := getattr(method, "__code__", None):
            places[name] = code.co_filename, code.co_firstlineno
    return places
