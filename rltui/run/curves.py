"""Learning curves in bounded memory: when the bins run out, neighbours merge."""

from dataclasses import dataclass

import numpy as np

from rltui.algorithms.parts.records import Clock
from rltui.arrays import Floats, Ints
from rltui.jit import compiled

EARLY_SHAPE = 32, 16, 3  # For each of so many widths, the first few bins.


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
    early: Floats  # The first bins as they were before each merge, so that early learning keeps its detail.

    def add_episode(self, clock: Clock) -> None:
        sums = self.sums
        count = len(self.sums)
        if clock.episodes >> self.merges[0] == count:
            for row in range(min(count, self.early.shape[1]) if self.merges[0] < len(self.early) else 0):
                for column in range(3):
                    self.early[self.merges[0], row, column] = sums[row, column]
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
        ends = np.minimum(np.arange(0, episodes, width) + width, episodes)
        return _means(ends, self.sums[: len(ends)])

    def detailed_curve(self, episodes: int) -> Curve:
        """With narrower bins toward the start, for a logarithmic axis."""
        merges = int(self.merges[0])
        kept = self.early.shape[1]
        if merges > len(self.early) or not self.early[:merges, :, 1].all():  # Saved without them.
            return self.curve(episodes)
        # Each width goes on from where the narrower one ended, which is half way through its own bins.
        levels = [*self.early[:merges], self.sums[: -(-episodes >> merges)]]
        skipped = [kept // 2 * (level > 0) for level in range(len(levels))]
        sums = np.concatenate([bins[skip:] for bins, skip in zip(levels, skipped, strict=True)])
        widths = np.repeat(1 << np.arange(len(levels)), np.array(list(map(len, levels))) - skipped)
        return _means(np.minimum(widths.cumsum(), episodes), sums)


def _means(ends: Ints, sums: Floats) -> Curve:
    returns, lengths, errors = sums.T
    counts = np.diff(ends, prepend=0)
    return Curve(ends, returns / counts, lengths / counts, errors / lengths)
