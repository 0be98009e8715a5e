"""States that are too many to list: each is a row of a ring of recent observations."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from rltui.arrays import Floats, Ints
from rltui.jit import replaced
from rltui.worlds.checks import LayoutError
from rltui.worlds.env import Env, Keep, Space

SPARE_ROWS = 512  # After the ring, for asking an algorithm about any observation.
MOST_STEPS = 100_000  # Of an episode, all of which the ring must hold.


class RingEnv(Env):
    """An environment that writes each observation to the next row. A row outlives its episode."""

    observations: Floats
    written: Ints  # One number: how many rows have ever been written.

    def next_row(self) -> int:
        count: int = self.written[0]
        self.written[0] = count + 1
        return count & (len(self.observations) - SPARE_ROWS - 1)

    def kept_in(self, keep: Keep) -> Self:
        observations = keep("observations", lambda: self.observations)
        return replaced(
            self, observations=observations, written=keep("observations.written", lambda: self.written)
        )


def ring_rows(step_limit: int) -> int:
    """The number of states: a power of two that holds an episode, and the spare rows."""
    if step_limit > MOST_STEPS:
        raise LayoutError(f"a continuous world takes max-steps up to {MOST_STEPS:,}, not {step_limit:,}")
    return max(1024, 1 << (step_limit + 2).bit_length()) + SPARE_ROWS


def ring_fields(space: Space, actions: int, step_limit: int) -> dict[str, Any]:
    """The fields of an empty `RingEnv`."""
    rows = ring_rows(step_limit)
    return {
        "n_actions": np.full(rows, actions, np.int32),
        "observations": np.zeros((rows, len(space.names))),
        "written": np.zeros(1, np.int64),
    }


def observation_name(observation: Iterable[float]) -> str:
    return f"({', '.join(f'{number + 0.0:.3g}' for number in observation)})"


def exact_name(observation: Floats) -> str:
    """With every digit, so that `read_observation` gives the same numbers."""
    return f"({','.join(map(repr, observation.tolist()))})"


def read_observation(name: str) -> list[float]:
    """From numbers in brackets, as Python or numpy prints them."""
    try:
        return [float(part) for part in name.strip("()[] ").replace(",", " ").split()]
    except ValueError:
        raise LayoutError(
            f"a continuous state is a list of numbers like (0.5,-1), not {name!r:.40}"
        ) from None
