"""How often a run has taken one action in one state, counted by replaying it."""

from typing import NamedTuple

import numpy as np

from rltui.explain.history import GaveUp, Searching
from rltui.run.run import Run

# The longest runs that are replayed for a count.
MAX_COMPILED_STEPS = 1_000_000
MAX_PYTHON_STEPS = 10_000


class Tries(NamedTuple):
    times: int
    last_step: int  # 0 if it was never taken.


def count_tries(run: Run, state: int, action: int, progress: Searching | None = None) -> Tries | None:
    """None if the run is too long to replay at once, or its first steps are no longer kept."""
    now = run.engine.steps
    limit = MAX_COMPILED_STEPS if run.engine.all_compiled else MAX_PYTHON_STEPS
    if now > limit or run.timeline.beginning > 0:
        return None
    replay = run.fork(0)
    times = 0
    last_step = 0
    while (done := replay.engine.steps) < now:
        if done and progress and progress(done / now):
            raise GaveUp
        replay.advance(min(replay.engine.steps_kept, now - done))
        steps = replay.engine.recent.latest(replay.engine.steps - done)
        found = np.flatnonzero((steps["env_state"] == state) & (steps["action"] == action))
        if len(found):
            times += len(found)
            last_step = done + int(found[-1]) + 1
    return Tries(times, last_step)
