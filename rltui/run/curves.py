"""Learning curves in bounded memory: when the bins run out, neighbours merge."""

from dataclasses import dataclass

import numpy as np

from rltui.algorithms.parts.records import Clock
from rltui.arrays import Floats, Ints
from rltui.jit import compiled


@dataclass(frozen=True)
class Curve:
    """Means over bins of consecutive episodes."""

    episodes: Ints  # How many had finished at the end of each bin.
    returns: Floats  # Undiscounted.
    lengths: Floats
    td_errors: Floats  # Mean size, over the steps.


@compiled
class Bins:
    """Sums over bins of consecutive episodes."""

    sums: Floats  # Return, length and size of TD error, for an even number of bins.
    merges: Ints  # One number: a bin holds 2 ** merges episodes.

    def add_episode(self, clock: Clock) -> None:
        sums, count = self.sums, len(self.sums)
        if clock.episodes >> self.merges[0] == count:
            self.merges[0] += 1
            for row in range(count):
                for column in range(3):
                    sums[row, column] = (
                        sums[2 * row, column] + sums[2 * row + 1, column] if 2 * row < count else 0.0
                    )
        row = clock.episodes >> self.merges[0]
        sums[row, 0] += clock.episode_return
        sums[row, 1] += clock.episode_steps
        sums[row, 2] += clock.episode_error

    def curve(self, episodes: int) -> Curve:
        width = 1 << int(self.merges[0])
        starts = np.arange(0, episodes, width)
        ends = np.minimum(starts + width, episodes)
        returns, lengths, errors = self.sums[: len(ends)].T
        return Curve(ends, returns / (ends - starts), lengths / (ends - starts), errors / lengths)
