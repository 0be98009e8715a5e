"""Actions that are real numbers, such as a torque, and the evenly spaced levels that list some of them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rltui.arrays import Floats, Ints
from rltui.worlds.checks import LayoutError
from rltui.worlds.names import listing
from rltui.worlds.spaces import Actions, Box

MAX_LEVELS = 4096  # Over all dimensions together.
_MAX_DEFAULT_LEVELS = 256
_SIGNS = "⇐←·→⇒"


@dataclass(frozen=True)
class RealActions(Actions):
    """A number within `box` for each dimension. Where actions are numbered, a number stands for a level."""

    box: Box
    given_bins: int | None = None
    shape: tuple[int, ...] = (1,)  # Of the array that its Gymnasium environment takes.
    dtype: str = "float32"

    def __post_init__(self) -> None:
        if self.bins**self.dimensions > MAX_LEVELS:
            raise LayoutError(
                f"action-bins {self.bins} for each of {self.dimensions} numbers makes more than "
                f"{MAX_LEVELS:,} actions; use fewer, or ppo, which needs none"
            )

    @property
    def dimensions(self) -> int:
        return len(self.box.names)

    @property
    def bins(self) -> int:
        """The levels along each dimension. It is 1 if there are too many dimensions for more."""
        fitting = (bins for bins in (5, 3, 2) if bins**self.dimensions <= _MAX_DEFAULT_LEVELS)
        return self.given_bins or next(fitting, 1)

    @cached_property
    def centre(self) -> Floats:
        return np.asarray(np.add(self.box.high, self.box.low) / 2)

    @cached_property
    def half_range(self) -> Floats:
        return np.asarray(np.subtract(self.box.high, self.box.low) / 2)

    @cached_property
    def scaled_levels(self) -> Floats:
        """A row for each level, scaled so that the bounds are -1 and 1. The last dimension varies fastest."""
        steps = (2 * np.arange(self.bins) - (self.bins - 1)) / max(self.bins - 1, 1)
        return np.array(list(product(steps, repeat=self.dimensions)))

    def unscaled(self, scaled: Floats) -> Floats:
        """Scaled actions in the world's own units, and within its bounds."""
        return np.asarray((self.centre + self.half_range * scaled).clip(self.box.low, self.box.high))

    @cached_property
    def _level_names(self) -> tuple[str, ...]:
        levels = self.unscaled(self.scaled_levels)
        for digits in range(3, 18):
            names = tuple(action_name(level, digits) for level in levels)
            if len(set(names)) == len(names):
                break
        return names

    def names(self, key: Any = 0) -> tuple[str, ...]:
        return self._level_names

    def describe(self) -> str:
        ranges = (f"{name} from {low:.3g} to {high:.3g}" for name, low, high in zip(*self.box, strict=True))
        return f"real-valued, {', '.join(ranges)}; or the levels {listing(self.names())}"

    def parse(self, given: Any) -> list[str]:
        """A level may be typed without its plus sign."""
        unsigned = {name.replace("+", ""): name for name in self.names()}
        return [unsigned.get(name, name) for name in super().parse(given)]

    def values(self, actions: Any) -> Floats:
        """`actions` are the numbers of levels, or already rows of real numbers."""
        return self.unscaled(self.scaled_levels[actions]) if np.ndim(actions) == 1 else np.asarray(actions)

    def env_action(self, key: Any, action: Any) -> Any:
        """`action` is the number of a level, or a row of real numbers."""
        return self.as_array(self.values([action])[0])

    def as_array(self, values: Floats) -> NDArray[Any]:
        """Real numbers in the shape and the type that its Gymnasium environment takes."""
        if np.dtype(self.dtype).kind != "f":
            values = values.round()
        return values.astype(self.dtype).reshape(self.shape)

    def rules(self) -> dict[str, Any]:
        return {"action_bins": self.bins}

    @cached_property
    def signs(self) -> tuple[tuple[str, str], ...]:
        """Five signs cover the range of the first dimension."""
        values = np.linspace(self.box.low[0], self.box.high[0], len(_SIGNS))
        prefix = f"{self.box.names[0]} " if self.dimensions > 1 else ""
        labels = [f"{prefix}≈{action_name(value)}" for value in values[:, None]]
        places = (2 * self.scaled_levels[:, 0] + 2).round().astype(int)
        return tuple((_SIGNS[place], labels[place]) for place in places)


def nearest_levels(scaled: Floats, bins: int) -> Ints:
    """The number of the level that is nearest to each row of scaled actions."""
    places = np.floor((np.nan_to_num(scaled).clip(-1, 1) + 1) / 2 * (bins - 1) + 0.5)
    return np.asarray(places.astype(np.int64) @ bins ** np.arange(scaled.shape[1])[::-1])


def action_name(values: Floats, digits: int = 3) -> str:
    """An action in the world's own units. It has no comma, since commas separate a list of actions."""
    return "/".join(f"{value:+.{digits}g}" if value else "0" for value in values.tolist())
