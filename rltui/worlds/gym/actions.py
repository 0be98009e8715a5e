"""Gymnasium's actions: whole numbers from a `Discrete` space, or real ones from a `Box`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rltui.worlds.checks import LayoutError
from rltui.worlds.real_actions import RealActions
from rltui.worlds.spaces import Box

MAX_DIMENSIONS = 128
UNBOUNDED = 1e6  # A bound this large stands for none.
# As an episode's record holds an action. An array could not be compared or saved as easily.
Action = int | tuple[float, ...]


def action_range(space: spaces.Space[Any]) -> range:
    if isinstance(space, spaces.Discrete):
        return range(int(space.start), int(space.start + space.n))
    raise LayoutError(f"its actions are {type(space).__name__}, and rltui needs Discrete or Box ones")


def real_actions(space: spaces.Space[Any]) -> RealActions | None:
    """Those of a `Box`. A missing bound lies 2 from the other; with neither, they are -1 and 1."""
    if not isinstance(space, spaces.Box):
        return None
    low = space.low.ravel().astype(float)
    high = space.high.ravel().astype(float)
    if not 0 < len(low) <= MAX_DIMENSIONS:
        raise LayoutError(f"an action must have from 1 to {MAX_DIMENSIONS} numbers")
    has_high = high < UNBOUNDED
    low = np.where(low > -UNBOUNDED, low, np.where(has_high, high - 2, -1.0))
    high = np.where(has_high, high, low + 2)
    names = tuple(f"a[{at}]" for at in range(len(low))) if len(low) > 1 else ("action",)
    box = Box(names, tuple(low.tolist()), tuple(high.tolist()))
    return RealActions(box, shape=space.shape, dtype=str(space.dtype))


def has_unbounded_actions(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Box) and bool(np.abs([space.low, space.high]).max() >= UNBOUNDED)


def recorded(action: Any) -> Action:
    """An action that the environment takes, in the form of an episode's record."""
    return tuple(action.ravel().tolist()) if isinstance(action, np.ndarray) else int(action)


def random_actions(space: spaces.Space[Any], count: int) -> list[Action]:
    """The same ones every time."""
    rng = np.random.default_rng(0)
    if real := real_actions(space):
        rows = rng.uniform(real.box.low, real.box.high, (count, real.dimensions))
        return [recorded(real.as_array(row)) for row in rows]
    return list(rng.choice(action_range(space), count).tolist())


def extreme_actions(space: spaces.Space[Any]) -> Sequence[Action]:
    """Those to hold down in a trial: every discrete one, or the lowest and the highest real one."""
    real = real_actions(space)
    return (real.box.low, real.box.high) if real else action_range(space)
