"""Gymnasium's observations as rows of numbers and, where they can be listed, as numbered states."""

import ast
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import filterfalse, islice
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from rltui.arrays import Floats
from rltui.errors import RltuiError
from rltui.worlds.checks import LayoutError, one_line
from rltui.worlds.spaces import Box, States

MAX_DIMENSIONS = 4096
MAX_STATES = 1_000_000  # With more, whole numbers are treated like real ones.


class Dimension(NamedTuple):
    name: str
    low: float
    high: float
    whole: bool


@dataclass(frozen=True)
class Encoding:
    """The numbers in an observation, in the order in which `numbers` gives them."""

    dimensions: tuple[Dimension, ...]

    @staticmethod
    def of(space: spaces.Space[Any]) -> "Encoding":
        found = list(islice(_dimensions(space), MAX_DIMENSIONS + 1))
        if not 0 < len(found) <= MAX_DIMENSIONS:
            raise LayoutError(f"an observation must have from 1 to {MAX_DIMENSIONS:,} numbers")
        return Encoding(tuple(each._replace(name=each.name or f"s[{at}]") for at, each in enumerate(found)))

    def as_real(self) -> "Encoding":
        """This encoding, with whole numbers treated like real ones."""
        return Encoding(tuple(each._replace(whole=False) for each in self.dimensions))

    @cached_property
    def shape(self) -> tuple[int, ...] | None:
        """How many values each dimension has, if the states can be listed."""
        if len(self.dimensions) > 32 or not all(each.whole for each in self.dimensions):
            return None
        shape = tuple(int(each.high - each.low) + 1 for each in self.dimensions)
        return shape if math.prod(shape) <= MAX_STATES else None

    @cached_property
    def bounds(self) -> Box:
        """As the environment declares them, so they may be infinite."""
        names, low, high, _ = zip(*self.dimensions, strict=True)
        return Box(names, tuple(map(float, low)), tuple(map(float, high)))

    def row(self, observation: Any) -> list[float]:
        try:
            row = numbers(observation)
        except (TypeError, ValueError):
            row = []
        if len(row) != len(self.dimensions) or not math.isfinite(sum(row)):
            raise LayoutError(one_line(f"{observation!r:.60} is not {len(self.dimensions)} finite numbers"))
        return row

    def write(self, observation: Any, row: Floats) -> None:
        """Put the numbers of `row` into an array, without the cost of a list."""
        try:
            given = _flat(observation)
            row[:] = given
            if len(given) == len(row) and math.isfinite(row.dot(row)):
                return
        except (TypeError, ValueError):
            pass
        row[:] = 0.0  # It must be left finite if the observation is refused.
        row[:] = self.row(observation)

    def key(self, observation: Any) -> tuple[float, ...]:
        """The numbers as a tuple. They are checked only if they are nested."""
        if isinstance(observation, int | np.integer):
            return (int(observation),)
        is_array = isinstance(observation, np.ndarray)
        return tuple(observation.ravel().tolist() if is_array else self.row(observation))

    def check(self, observation: Any) -> None:
        """Refuse one that is not finite or, if the states can be listed, is not among them."""
        self.row(observation)
        if self.shape:
            self.state(observation)

    def state(self, observation: Any) -> int:
        try:
            return self._cached_state(observation)
        except TypeError:  # An array or a dict.
            return self._cached_state(self.key(observation))

    @cached_property
    def _cached_state(self) -> Callable[[Any], int]:
        return cache(self._state)

    def __getstate__(self) -> dict[str, Any]:
        return {"dimensions": self.dimensions}

    def _state(self, observation: Any) -> int:
        state = 0
        for number, (_, low, high, _) in zip(self.row(observation), self.dimensions, strict=True):
            if not low <= number <= high or number % 1:
                raise LayoutError(one_line(f"{observation!r:.60} is outside the observation space"))
            state = state * int(high - low + 1) + int(number - low)
        return state


def numbers(observation: Any) -> list[float]:
    """All the numbers in an observation, however it is nested. A dict goes by its sorted keys."""
    if isinstance(observation, int):
        return [float(observation)]
    row: list[float] = _flat(observation).tolist()
    return row


def _flat(observation: Any) -> NDArray[Any]:
    if isinstance(observation, np.ndarray):
        return observation.ravel()
    if isinstance(observation, dict):
        observation = [observation[key] for key in sorted(observation)]
    if isinstance(observation, tuple | list):
        return np.concatenate([_flat(part) for part in observation if not isinstance(part, str)])
    return np.array([float(observation)])


def text_parts(space: spaces.Space[Any]) -> list[str]:
    """The keys of an observation that hold text, which is left out."""
    parts = space.spaces if isinstance(space, spaces.Dict) else {}
    return [one_line(str(key)) for key, part in parts.items() if _is_text(part)]


def _is_text(space: spaces.Space[Any]) -> bool:
    return space.dtype is not None and space.dtype.kind == "U"


def _dimensions(space: spaces.Space[Any], name: str = "") -> Iterator[Dimension]:
    if isinstance(space, spaces.Tuple):
        for part in filterfalse(_is_text, space.spaces):
            yield from _dimensions(part)
    elif isinstance(space, spaces.Dict):
        for key in sorted(space.spaces):
            if not _is_text(space[key]):
                yield from _dimensions(space[key], one_line(str(key)))
    elif math.prod(space.shape or ()) > MAX_DIMENSIONS:
        shape = "×".join(map(str, space.shape or ()))
        raise LayoutError(
            f"its observations are arrays of {shape}, past the limit of {MAX_DIMENSIONS:,} numbers; "
            "give it smaller images, or the numbers behind them"
        )
    else:
        low, high, whole = _bounds(space)
        for at, bounds in enumerate(zip(numbers(low), numbers(high), strict=True)):
            yield Dimension(f"{name}[{at}]" if name and np.size(low) > 1 else name, *bounds, whole)


def _bounds(space: spaces.Space[Any]) -> tuple[Any, Any, bool]:
    if isinstance(space, spaces.Discrete):
        return space.start, space.start + space.n - 1, True
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + space.nvec - 1, True
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape), True
    if not isinstance(space, spaces.Box):
        raise LayoutError(f"its observations are {type(space).__name__}, and rltui needs numbers")
    return space.low.astype(float), space.high.astype(float), space.low.dtype.kind in "iub"


@dataclass(frozen=True)
class EncodedStates(States):
    """Every combination of the whole numbers in an observation."""

    encoding: Encoding
    bounds: Box

    @property
    def shape(self) -> tuple[int, ...]:
        assert self.encoding.shape
        return self.encoding.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def box(self) -> Box:
        return self.bounds

    def observations(self) -> Floats:
        return self.observations_of(np.arange(self.size))

    def observations_of(self, keys: Any) -> Floats:
        rows: Floats = np.column_stack(np.unravel_index(keys, self.shape)) + np.array(self.bounds.low)
        return rows

    def from_observation(self, observation: Any) -> int:
        return self.encoding.state(observation)

    def name(self, key: int) -> str:
        positions = np.unravel_index(key, self.shape)
        parts = [str(int(position + low)) for position, low in zip(positions, self.bounds.low, strict=True)]
        return parts[0] if len(parts) == 1 else f"({','.join(parts)})"

    def find(self, name: str) -> int:
        try:
            return self.encoding.state(ast.literal_eval(name.strip()))
        except (ValueError, SyntaxError, TypeError, RltuiError):
            message = f"{self.world_name} has no state {name!r:.40}; name one like {self.name(0)}"
            raise RltuiError(one_line(message)) from None
