"""Samples of a run at marks chosen beforehand. The loop takes them, so that it need not return to Python."""

import numpy as np

from rltui.algorithms.parts.records import Clock
from rltui.arrays import Floats, Ints
from rltui.jit import compiled
from rltui.run.curves import Bins
from rltui.run.stop import FOREVER

# The columns of `totals`. RETURNS and LENGTHS are sums over finished episodes; REWARD has every step's.
COLUMNS = STEPS, UPDATES, EPISODES, RETURNS, LENGTHS, REWARD = range(6)


@compiled
class Samples:
    """A run's totals at each mark, and a copy of its table at some of them."""

    marks: Ints  # Rising.
    by_steps: bool  # Otherwise the marks are numbers of episodes, and the totals end at EPISODES.
    taken: Ints  # One number: how many marks have been reached.
    totals: Floats
    updates: Ints  # One number: the learner's own count of its updates.
    table: Floats  # The learner's own.
    copy_at: Ints  # For each mark, its place in `copies`, or -1.
    copies: Floats  # By action, place and state: numpy is slow to reduce along a short last axis.

    def next_mark(self) -> tuple[int, int]:
        """In steps and in episodes. One of the two is never reached."""
        mark = self.marks[self.taken[0]] if self.taken[0] < len(self.marks) else FOREVER
        return (mark, FOREVER) if self.by_steps else (FOREVER, mark)

    def take_if_due(self, clock: Clock, bins: Bins) -> None:
        steps, episodes = self.next_mark()
        if clock.steps < steps and clock.episodes < episodes:
            return
        row = self.taken[0]
        self.taken[0] = row + 1
        self.totals[row, STEPS] = clock.steps
        self.totals[row, UPDATES] = self.updates[0]
        self.totals[row, EPISODES] = clock.episodes
        if self.by_steps:
            returns = 0.0
            lengths = 0.0
            for place in range(len(bins.sums)):
                returns += bins.sums[place, 0]
                lengths += bins.sums[place, 1]
            self.totals[row, RETURNS] = returns
            self.totals[row, LENGTHS] = lengths
            self.totals[row, REWARD] = returns + clock.episode_return
        if self.copy_at[row] >= 0:
            for action in range(self.table.shape[1]):
                for state in range(len(self.table)):
                    self.copies[action, self.copy_at[row], state] = self.table[state, action]


NO_SAMPLES = Samples(
    marks=np.zeros(0, np.int64),
    by_steps=True,
    taken=np.zeros(1, np.int64),
    totals=np.zeros((0, len(COLUMNS))),
    updates=np.zeros(1, np.int64),
    table=np.zeros((0, 0)),
    copy_at=np.zeros(0, np.int64),
    copies=np.zeros((0, 0, 0)),
)
