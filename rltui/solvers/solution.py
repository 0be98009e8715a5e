"""Exact values, and the ways in which solving stops without them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from rltui.arrays import Bools, Floats
from rltui.errors import RltuiError

Poll = Callable[[], bool] | None


class Unbounded(RltuiError):
    """At gamma 1, the rewards of a loop have no finite total."""


class Cancelled(Exception):
    """The caller no longer wants the answer."""


def check_cancelled(cancelled: Poll) -> None:
    if cancelled is not None and cancelled():
        raise Cancelled


TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Solution:
    """`q` and `best` are worked out when first read, which takes a while on a large world."""

    values: Floats  # 0 at terminal states.
    start_value: float
    error_bound: float | None  # Holds for every finite value.
    notes: tuple[str, ...]
    find_q: Callable[[], Floats] = field(repr=False)
    find_best: Callable[[], Bools] = field(repr=False)

    @cached_property
    def q(self) -> Floats:
        """The value of each state and action; NaN where the action is unavailable."""
        return self.find_q()

    @cached_property
    def best(self) -> Bools:
        """The tied optimal actions, or those that an evaluated policy takes."""
        return self.find_best()
