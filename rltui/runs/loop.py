"""The one loop that drives every algorithm, compiled or interpreted."""

import math
from dataclasses import dataclass
from typing import Protocol

from rltui.algorithms.memory import Ring
from rltui.arrays import Record, Rng
from rltui.jit import inline
from rltui.runs.curves import Bins

FOREVER = 2**62
# Far above any true value, and far enough below overflow that the step before is still sound.
DIVERGED = 1e30


class Source(Protocol):
    """Where steps come from: an agent in a world, a file of transitions, or a planner."""

    def tick(self, step: Record, rng: Rng) -> None: ...


@dataclass(frozen=True)
class Until:
    """Reasons to stop early. Any one is enough."""

    episodes: int = FOREVER  # This many have finished since the run began.
    state: int = -1  # This state is entered.
    reward: float = math.nan  # A reward of at least this is paid; if negative, of at most this.
    td_error: float = DIVERGED  # The TD error is larger than this, either way.
    settled: bool = False  # A planner has converged.

    def limits(self) -> tuple[int, int, float, float, float, bool]:
        floor, ceiling = (self.reward, math.nan) if self.reward < 0 else (math.nan, self.reward)
        return (
            int(self.episodes),
            int(self.state),
            float(floor),
            float(ceiling),
            float(min(self.td_error, DIVERGED)),
            self.settled,
        )


def loop(
    source: Source,
    steps: Ring,
    clock: Record,
    bins: Bins,
    rng: Rng,
    count: int,
    limits: tuple[int, int, float, float, float, bool],
) -> bool:
    """Take `count` steps, or fewer if one of the limits is reached, which gives True."""
    episodes, state, floor, ceiling, td_error, settled = limits
    for _ in range(count):
        step = steps.add()
        source.tick(step, rng)
        reward, error = step["reward"], abs(step["td_error"])
        # Without short circuits, so that the usual case costs one branch. NaN fails every comparison.
        stop = (step["arrival"] == state) | (reward <= floor) | (reward >= ceiling) | (not error <= td_error)
        clock["steps"] += 1
        clock["episode_steps"] += 1
        clock["episode_return"] += reward
        clock["episode_error"] += error
        if step["terminated"] | step["truncated"]:
            bins.add_episode(clock)
            clock["episodes"] += 1
            clock["terminations"] += step["terminated"]
            reset_episode(clock)
            stop |= (clock["episodes"] >= episodes) | (settled & step["settled"])
        if stop:
            return True
    return False


@inline
def reset_episode(clock: Record) -> None:
    clock["episode_steps"], clock["episode_return"], clock["episode_error"] = 0, 0.0, 0.0
