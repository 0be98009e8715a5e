"""Where the best policy changes as a rule of the world does, found by bisection."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rltui.arrays import Bools, evenly
from rltui.exact.reach import reachable
from rltui.worlds.world import World

DIGITS = 6  # A switch is located to this many digits of the range that is swept.
PARTS = 8  # The range is cut into at least this many, as ties at its ends can hide all that lies between.
MAX_SOLVES = 600
MAX_OUTCOMES = 30_000_000  # In all of those.


class Point(NamedTuple):
    """One value of the rule, with the world and its tied best actions at that value."""

    value: Any
    world: World
    best: Bools


class StateSwitch(NamedTuple):
    state: str
    before: tuple[str, ...]  # Best at `low`, and none of them at `high`.
    after: tuple[str, ...]  # All that are best at `high`.
    reached: bool  # Whether a best policy at `low` can come here from the start.


class Switch(NamedTuple):
    """Some states must change their actions between two values, both of which were solved."""

    low: Any
    high: Any
    states: tuple[StateSwitch, ...]
    located: bool  # Whether bisection has narrowed it to `DIGITS`.


def find_switches(points: Sequence[Point], solve_at: Callable[[Any], Point], step: int) -> list[Switch]:
    """The switches along points whose worlds have the same states. Numbers must be in rising order.

    Each state keeps an action for as long as that is among its best, so a tie alone is no switch.
    A change that is undone before the next value is not seen.
    """
    low = points[0]
    kept = low.best
    waiting = list(points[:0:-1])
    solves = min(MAX_SOLVES, MAX_OUTCOMES // len(low.world.mdp(step).successor))
    switches = []
    while waiting:
        high = waiting[-1]
        still_best = kept & high.best
        lost = np.asarray(kept.any(1) & ~still_best.any(1))
        middle = _middle(low.value, high.value, points)
        if (
            middle is not None
            and solves > 0
            and (lost.any() or high.value - low.value > _span(points) / PARTS)
        ):
            solves -= 1
            waiting.append(solve_at(middle))
            continue
        if lost.any():
            states = _state_switches(low, high, kept, lost, step)
            located = middle is None and isinstance(low.value, float)
            switches.append(Switch(low.value, high.value, states, located))
        kept = np.where(lost[:, None], high.best, still_best)
        low = waiting.pop()
    return switches


def _span(points: Sequence[Point]) -> float:
    return float(points[-1].value - points[0].value)


def _middle(low: Any, high: Any, points: Sequence[Point]) -> Any:
    """A round number between two values. None if they are near enough, or are not real numbers."""
    if not isinstance(low, float):
        return None
    middle = round((low + high) / 2, DIGITS - math.ceil(math.log10(_span(points))))
    return middle + 0.0 if low < middle < high else None  # Adding 0 turns -0 into 0.


def _state_switches(low: Point, high: Point, kept: Bools, lost: Bools, step: int) -> tuple[StateSwitch, ...]:
    """Those that are reached come first."""
    world = low.world
    reached = reachable(world.mdp(step), evenly(low.best))

    def names(state: int, chosen: Bools) -> tuple[str, ...]:
        return tuple(
            name
            for name, is_chosen in zip(world.action_names(state), chosen[state], strict=False)
            if is_chosen
        )

    states = sorted(np.flatnonzero(lost).tolist(), key=lambda state: not reached[state])
    return tuple(
        StateSwitch(
            world.state_name(state), names(state, kept), names(state, high.best), bool(reached[state])
        )
        for state in states
    )
