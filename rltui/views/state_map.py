"""A number and a policy for each state of a world, as data. The terminal and figures both paint it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from rltui.arrays import Bools, Floats, Ints
from rltui.views.axes import Choices, choices
from rltui.views.layouts import Layout
from rltui.views.scale import Range, Scale, finite_range
from rltui.worlds.real_actions import RealActions
from rltui.worlds.spaces import Cell
from rltui.worlds.world import World

_HEADROOM = 5  # The scale is at most this many times as wide as the values on show.


class Quantity(NamedTuple):
    """What the colours measure."""

    name: str
    signed: bool = False  # Zero is the middle of the scale.
    counts: bool = False  # Whole numbers, on a logarithmic scale.
    limits: Range | None = None  # The ends of the scale, if they are fixed.


VALUE = Quantity("value")


@dataclass(frozen=True)
class Marks:
    """The states that are picked out. -1 stands for none."""

    agent: int = -1
    selected: int = -1
    updated: int = -1
    action: int = -1  # The one taken there.
    source: int = -1  # The state that the update learned from.
    path: frozenset[int] = frozenset()
    alike: Bools | None = None  # Those that look like the agent's.
    overlay: Mapping[int, float] = field(default_factory=dict)
    routes: Mapping[Cell, str] = field(default_factory=dict)  # Cells on the greedy path, the best, or both.
    cursor: Cell | None = None  # On a map, where it may also be on a wall.


@dataclass(frozen=True)
class StateMap:
    """Arrays are by state. With none of them, it is the bare world."""

    layout: Layout
    values: Floats | Ints | None = None
    quantity: Quantity = VALUE
    policy: Floats | Bools | None = None
    means: Floats | None = None  # A Gaussian policy's mean action, by dimension.
    label: str = ""  # The moment or the run that it is of, among several.
    is_reference: bool = False  # It is the right answer, to set beside the others.
    exact: Floats | None = None  # What `values` should reach. The scale leaves room for it.
    q: Floats | None = None  # Written in the cells where they are large enough.
    q_is_probability: bool = False
    by_action: bool = False  # Show each action's `q`, rather than the state's value.
    wrong: Bools | None = None  # States whose greedy action is not optimal.
    unvisited: Bools | None = None  # These get no colour, lest an initial value look like the best.
    marks: Marks = field(default_factory=Marks)
    steady: bool = False  # The ends of the scale are rounded, so that they do not move in every frame.

    @property
    def world(self) -> World:
        return self.layout.world

    @cached_property
    def visited_values(self) -> Floats | Ints | None:
        """`values`, with NaN where the agent has not been."""
        if self.values is None or self.unvisited is None:
            return self.values
        return np.where(self.unvisited, np.nan, self.values)

    @cached_property
    def span(self) -> Range:
        """The lowest and the highest of the numbers that are shown by a colour."""
        return self._range_of(self.q if self.by_action else self.visited_values)

    @cached_property
    def scale(self) -> Scale:
        quantity = self.quantity
        if quantity.limits:
            return Scale(*quantity.limits)
        low, high = self.span
        if self.exact is not None:
            # Or the first value to fall would turn all the untouched ones the colour of the best.
            high = max(high, min(self._range_of(self.exact)[1], low + _HEADROOM * (high - low)))
        if self.steady and 1e-300 < high - low < math.inf:
            step = 2.0 ** math.floor(math.log2(high - low) - 2)
            low = math.floor(low / step) * step
            high = math.ceil(high / step) * step
        if quantity.signed:
            return Scale(-max(-low, high), max(-low, high), signed=True)
        return Scale(0.0, high, log=True) if quantity.counts else Scale(low, high)

    @cached_property
    def choices(self) -> Choices | None:
        """The policy as a number for each state; None if there is none, or nothing to choose."""
        if self.policy is None or self.policy.shape[1] < 2:
            return None
        return choices(self.world, self.policy)

    def of_mean_action(self) -> "StateMap":
        """This map, coloured by the first dimension of `means`."""
        actions = self.world.actions
        assert self.means is not None and isinstance(actions, RealActions)
        name = actions.box.names[0]
        low = actions.box.low[0]
        high = actions.box.high[0]
        quantity = Quantity(f"mean {name}", signed=low == -high, limits=(low, high))
        return replace(self, values=self.means[:, 0], quantity=quantity)

    def is_unvisited(self, state: int) -> bool:
        return self.unvisited is not None and bool(self.unvisited[state])

    def taken(self, state: int) -> list[str]:
        """The names of the actions that the policy takes in a state."""
        return (
            [] if self.policy is None else list(compress(self.world.action_names(state), self.policy[state]))
        )

    def _range_of(self, numbers: Floats | Ints | None) -> Range:
        return (0.0, 0.0) if numbers is None else finite_range(self.layout.coloured(numbers))
