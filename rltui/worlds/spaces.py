"""The states and the actions of a world. Each kind names and parses its own, so that callers need not."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rltui.arrays import Floats
from rltui.errors import RltuiError
from rltui.settings.setting import Setting
from rltui.worlds.checks import one_line
from rltui.worlds.names import listing, numbers_in, observation_name, plain_name, read_observation

NO_ACTION = -1
MAX_TILED = 4  # Real numbers in an observation. With more, a network does better than tiles.
Cell = tuple[int, int]  # A row and a column of a map.
# What stands for a state for as long as a run lasts: its number, or in a continuous world its observation.
StateKey = int | tuple[float, ...]
StateData = list[int] | list[float] | str  # A state in JSON: a row and a column, an observation, or a name.


class Box(NamedTuple):
    """The dimensions of an observation. The bounds are finite, and an observation may fall outside them."""

    names: tuple[str, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class States(ABC):
    """The states of a world. Two are equal if a number means the same state in both."""

    finite: ClassVar[bool] = True  # Otherwise a state's number is a row of a ring, which is later reused.
    noun: ClassVar[str] = "state"
    first_axes: ClassVar[tuple[int, int]] = (0, 1)  # The dimensions that make the most telling map.

    world_name: str = field(default="this world", compare=False)  # For messages.

    @property
    @abstractmethod
    def size(self) -> int:
        """How many numbers there are for states."""

    @abstractmethod
    def name(self, key: Any) -> str:
        """A state's name, as users type it and as files hold it."""

    @abstractmethod
    def find(self, name: str) -> int:
        """The number of the state that a user means by `name`."""

    def parse(self, text: str) -> StateKey:
        return self.find(text)

    def label(self, key: Any) -> str:
        """A state's name in an explanation, where it need not be one that can be typed."""
        return self.name(key)

    def exact_name(self, key: Any) -> str:
        """A name from which `parse` gives the very same key."""
        return self.name(key)

    def as_data(self, key: Any) -> StateData:
        return self.name(key)

    def from_observation(self, observation: Any) -> StateKey:
        """The key for an observation as its Gymnasium environment gives it, or for a state's name."""
        if isinstance(observation, str):
            return self.find(observation)
        if not isinstance(observation, int) and np.ndim(observation):
            return self.find(",".join(str(int(part)) for part in observation))
        return self._from_number(observation)

    def _from_number(self, number: Any) -> int:
        if not 0 <= number < self.size or number % 1:
            raise RltuiError(f"{self.world_name} has no state number {number}")
        return int(number)

    @property
    def map_shape(self) -> tuple[int, int] | None:
        """The numbers of rows and columns, if the states are the cells of a map."""
        return None

    def coordinates(self, key: Any) -> Cell | None:
        """A state's place on that map."""
        return None

    @property
    def box(self) -> Box | None:
        """The dimensions of an observation, if states are numbers."""
        return None

    def observations(self) -> Floats | None:
        """A row of numbers for each state, if they are finite and have a `box`."""
        return None

    @property
    def points(self) -> Floats | None:
        """`observations`, but NaN for a state that has no numbers of its own."""
        return self.observations()

    @property
    def has_named_parts(self) -> bool:
        """Whether the names in `box` say what the numbers are."""
        return True

    def observations_of(self, keys: Any) -> Floats:
        """The observation of each of an array of keys."""
        observations = self.observations()
        assert observations is not None
        rows: Floats = observations[keys]
        return rows

    def keys_at(self, observations: Floats) -> Any:
        """The reverse of `observations_of`, where states are every combination of whole numbers in `box`."""
        assert self.box
        counts = np.subtract(self.box.high, self.box.low).astype(int) + 1
        positions = (observations - self.box.low).round().astype(int)
        return np.ravel_multi_index(tuple(positions.T), counts)

    @property
    def map_box(self) -> Box | None:
        """The dimensions over which values are drawn."""
        return self.box

    def to_map(self, observations: Floats) -> Floats:
        """Rows of observations as points of `map_box`."""
        return observations

    def from_map(self, points: Floats) -> Floats:
        return points

    def unit_coordinates(self) -> Floats | None:
        """A row of numbers from 0 to 1 for each of the finite states, from which features can be made."""
        observations = self.observations()
        if observations is None or self.box is None:
            return None
        low, per_unit = unit_scale(self.box)
        return (observations - low) * per_unit

    def features(self) -> Floats | None:
        """The world's own features for linear methods, a row for each state."""
        return None


@dataclass(frozen=True)
class NamedStates(States):
    """A list of states. If their names are like `7` or `(3,4)`, those numbers are their observations."""

    names: tuple[str, ...]
    live_count: int  # The first so many offer actions. The rest may have any name, such as `end`.
    parts: tuple[str, ...] = field(default=(), compare=False)  # What each number in a name is.
    feature_rows: Floats | None = field(default=None, compare=False)
    from_gymnasium: bool = field(default=False, compare=False)  # A name is then an observation.

    @property
    def size(self) -> int:
        return len(self.names)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def points(self) -> Floats | None:
        points = None
        for state, name in enumerate(self.names):
            numbers = numbers_in(name)
            if numbers and points is None:
                points = np.full((self.size, len(numbers)), np.nan)
            if points is not None and len(numbers) == points.shape[1]:
                points[state] = numbers
            elif state < self.live_count:
                return None
        return points

    @cached_property
    def box(self) -> Box | None:
        if self.points is None:
            return None
        live = self.points[: self.live_count]
        count = live.shape[1]
        numbered = tuple(f"part {number}" for number in range(1, count + 1))
        names = self.parts or (numbered if count > 1 else ("state",))
        return Box(names, tuple(live.min(0).tolist()), tuple(live.max(0).tolist()))

    def observations(self) -> Floats | None:
        if self.points is None:
            return None
        return np.where(np.isnan(self.points), self.points[0], self.points)

    @property
    def has_named_parts(self) -> bool:
        return bool(self.parts)

    def features(self) -> Floats | None:
        return self.feature_rows

    def name(self, key: int) -> str:
        return self.names[key]

    def find(self, name: str) -> int:
        typed = name.strip()
        for spelling in (typed, plain_name(typed)):
            if spelling in self.numbers:
                return self.numbers[spelling]
        numbers = numbers_in(typed)
        if self.points is not None and len(numbers) == self.points.shape[1]:
            found = np.flatnonzero((self.points == numbers).all(axis=1))
            if len(found) == 1:
                return int(found[0])
        raise RltuiError(f"{self.world_name} has no state {name!r:.40}; its states are {listing(self.names)}")

    def _from_number(self, number: Any) -> int:
        return self.find(str(number)) if self.from_gymnasium else super()._from_number(number)


@dataclass(frozen=True)
class ContinuousStates(States):
    """States that are too many to list. A key is an observation."""

    finite = False

    bounds: Box
    ring_size: int
    seen: Box | None = None  # Where observations were seen to lie, if the bounds may be loose.
    unbounded: bool = False  # Some bounds are only guesses, which observations may pass by far.
    # Makes a row of numbers of an observation that may be nested.
    flatten: Callable[[Any], list[float]] | None = field(default=None, compare=False)

    @property
    def size(self) -> int:
        return self.ring_size

    @property
    def box(self) -> Box:
        return self.bounds

    def name(self, key: Iterable[float]) -> str:
        return observation_name(key)

    def exact_name(self, key: Iterable[float]) -> str:
        return f"({','.join(map(repr, key))})"

    def as_data(self, key: Iterable[float]) -> StateData:
        return list(key)

    def find(self, name: str) -> int:
        raise RltuiError(f"{self.world_name} is continuous, so its states have no names")

    def parse(self, text: str) -> StateKey:
        names = self.box.names
        low = np.array(self.box.low)
        high = np.array(self.box.high)
        numbers = read_observation(text)
        if len(numbers) != len(names):
            raise RltuiError(
                f"a state of {self.world_name} is an observation, such as {self.name((low + high) / 2)}: "
                f"{', '.join(names):.100}; not {text!r:.40}"
            )
        # The bounds of a speed are only the usual ones, so there is room beyond them.
        lowest = (2 * low - high).tolist()
        highest = (2 * high - low).tolist()
        return tuple(
            Setting(name, 0.0, "", *bounds).parse(number)
            for name, number, *bounds in zip(names, numbers, lowest, highest, strict=True)
        )

    def from_observation(self, observation: Any) -> StateKey:
        if self.flatten:
            return tuple(self.flatten(observation))
        row = np.asarray(observation)
        if row.dtype.kind not in "fiu" or row.shape != (len(self.box.names),) or not np.isfinite(row).all():
            raise RltuiError(one_line(f"{observation!r:.60} is not an observation of {self.world_name}"))
        return tuple(row.astype(float).tolist())

    def observations_of(self, keys: Any) -> Floats:
        observations: Floats = keys
        return observations

    def keys_at(self, observations: Floats) -> Any:
        return observations


@dataclass(frozen=True, kw_only=True)
class Actions(ABC):
    """The actions of a world. In each state they are numbered from 0."""

    # How the world's Gymnasium environment numbers them, where that may differ.
    env_numbers: Mapping[str, int] = field(default_factory=dict, compare=False)

    @abstractmethod
    def names(self, key: Any = 0) -> tuple[str, ...]:
        """Those that a state offers."""

    def describe(self) -> str:
        """Those of the first state, for a reader."""
        return ", ".join(self.names())

    def env_action(self, key: Any, action: Any) -> Any:
        """An action as the world's Gymnasium environment takes it."""
        return self.env_numbers.get(self.names(key)[action], action)

    def values(self, actions: Any) -> Any:
        """An array of actions as compiled dynamics take them."""
        return np.array(actions, np.int64)

    def rules(self) -> dict[str, Any]:
        """The rules of the world that decide which actions are listed."""
        return {}

    def parse(self, given: str | Sequence[str]) -> list[str]:
        """The names in a list of actions that a user has typed. They may have spaces and capitals."""
        if isinstance(given, str):
            return [name.strip() for name in given.split(",") if name.strip()]
        return list(given)

    @property
    def arrows(self) -> tuple[str, ...]:
        """A sign for each action, if they are moves on a map."""
        return ()

    @property
    def signs(self) -> tuple[tuple[str, str], ...]:
        """For each action, a character and what it means, if its name would not give one."""
        return ()


@dataclass(frozen=True)
class SameActions(Actions):
    """Actions that every state offers."""

    offered: tuple[str, ...]

    def names(self, key: Any = 0) -> tuple[str, ...]:
        return self.offered


@dataclass(frozen=True)
class ActionsByState(Actions):
    """A list of actions for each of the first states. The others are terminal."""

    offered: tuple[tuple[str, ...], ...]

    def names(self, key: int = 0) -> tuple[str, ...]:
        return self.offered[key] if key < len(self.offered) else ("none",)


def unit_scale(box: Box) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The low end of each dimension, and 1 over its range."""
    low = np.array(box.low, float)
    high = np.array(box.high, float)
    ranges = np.where(high > low, high - low, 1.0)
    return tuple(low.tolist()), tuple((1 / ranges).tolist())
