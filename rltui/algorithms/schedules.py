"""Numbers that change with the steps taken."""

import math

from rltui.arrays import Record
from rltui.jit import compiled

_HUNDREDFOLD = math.log(100)


@compiled
class Schedule:
    """Constant."""

    start: float

    def level(self) -> float:
        return self.start


@compiled
class Linear(Schedule):
    end: float
    steps: int
    clock: Record

    def level(self) -> float:
        left: float = max(0.0, 1 - self.clock["steps"] / self.steps)
        return self.end + (self.start - self.end) * left


@compiled
class Exponential(Linear):
    """A hundredth of the way is left after `steps`."""

    def level(self) -> float:
        # Capped, because exp is slow where it underflows.
        periods = min(self.clock["steps"] / self.steps, 100.0)
        return self.end + (self.start - self.end) * math.exp(-_HUNDREDFOLD * periods)


@compiled
class Harmonic(Schedule):
    clock: Record

    def level(self) -> float:
        return self.start / float(self.clock["steps"] + 1)


def schedule_for(kind: str, start: float, end: float, steps: int, clock: Record) -> Schedule:
    if kind == "constant":
        return Schedule(start)
    return {"linear": Linear, "exponential": Exponential}[kind](start, end, steps, clock)
