"""One state's action values. Compiled code cannot return a slice of an array, but it can return this."""

from rltui.arrays import Floats, unsigned
from rltui.jit import compiled


@compiled
class Row:
    q: Floats
    state: int
    size: int  # The number of actions on offer.

    def at(self, action: int) -> float:
        value: float = self.q[self.state, unsigned(action)]
        return value

    def highest(self) -> float:
        best = self.at(0)
        for action in range(1, self.size):
            best = max(best, self.at(action))
        return best

    def mean(self) -> float:
        total = 0.0
        for action in range(self.size):
            total += self.at(action)
        return total / self.size

    def count_equal(self, value: float) -> int:
        count = 0
        for action in range(self.size):
            count += self.at(action) == value
        return count

    def pick_weighted(self, draw: float) -> int:
        """For a row of probabilities. Rounding never leads to an action that has none."""
        choice = 0
        for action in range(self.size):
            choice = action if (draw >= 0) & (self.at(action) > 0) else choice
            draw -= self.at(action)
        return choice

    def pick_greedy(self, draw: float) -> int:
        """One of the best actions, each equally often for a `draw` uniform in [0, 1)."""
        best, choice, tied = self.at(0), 0, False
        for action in range(1, self.size):
            value = self.at(action)
            tied |= value == best
            choice = action if value > best else choice
            best = max(best, value)
        if tied:
            skip = int(draw * self.count_equal(best))
            for action in range(self.size):
                skip -= self.at(action) == best
                if skip < 0:
                    return action
        return choice
