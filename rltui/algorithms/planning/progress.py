"""Where a planner stands, and what it wrote down about its latest backup."""

import numpy as np

from rltui.arrays import Record
from rltui.jit import inline

# How a sweep ended.
UNFINISHED, GOING_ON, CONVERGED, STALLED = range(4)

PROGRESS = np.dtype(
    [
        ("position", "i8"),  # Of the next state in the sweep.
        ("largest", "f8"),  # Change, so far in this sweep.
        ("total", "f8"),  # The sum of the sizes of the changes.
        ("scale", "f8"),  # The largest size of a value.
        ("old", "f8"),
        ("new", "f8"),
        ("ending", "i8"),  # UNFINISHED unless the latest backup was a sweep's last.
        ("current", "?"),  # The latest backup was made in the world as it is now.
        ("swept", "?"),  # So was a whole sweep, whose results follow.
        ("change", "f8"),
        ("bound", "f8"),  # On the error of the values; infinite at gamma 1.
        ("sweeps", "i8"),  # This and the rest are for policy iteration: evaluation sweeps in this round.
        ("rounds", "i8"),
        ("switches", "i8"),  # States whose actions this improvement has changed.
        ("improving", "?"),
        ("improved", "?"),  # The latest step was an improvement.
        ("hopeless", "?"),
    ],
    align=True,
)

STALL = np.dtype([("lowest", "f8"), ("sweeps", "i8")])


@inline
def stalled_sweeps(stall: Record, total_change: float, sweeps: int) -> int:
    """For how many sweeps the total change has failed to reach a new low. At gamma 1 that can be for ever."""
    if stall["lowest"] == 0 or total_change < stall["lowest"] * (1 - 1e-9):
        stall["lowest"], stall["sweeps"] = total_change, 0
    else:
        stall["sweeps"] += sweeps
    count: int = stall["sweeps"]
    return count
