"""What the loop and the algorithms write down as they go. Explanations only format it."""

import numpy as np

# Why an action was taken.
GREEDY, EXPLORING, SAMPLED, BY_HAND, LOGGED = range(5)
NO_ACTION = -1

STEP = np.dtype(
    [
        ("reward", "f8"),
        ("td_error", "f8"),
        ("state", "u4"),  # As the learner sees it.
        ("after", "u4"),
        ("origin", "u4"),  # The true state, which differs only under partial observation.
        ("arrival", "u4"),
        ("action", "i4"),  # NO_ACTION for a planner's backup.
        ("next_action", "i4"),  # NO_ACTION unless the learner commits to it before learning.
        ("reason", "u1"),
        ("slip", "i1"),
        ("terminated", "?"),  # For a planner, the end of a sweep.
        ("truncated", "?"),
        ("settled", "?"),  # A planner has nothing left to do.
    ],
    align=True,
)

# One change to a table: target = reward + discount × bootstrap,
# new = old + alpha × (target - old + momentum).
UPDATE = np.dtype(
    [
        ("state", "u4"),
        ("action", "i4"),
        ("reward", "f8"),
        ("discount", "f8"),
        ("bootstrap", "f8"),
        ("target", "f8"),
        ("old", "f8"),
        ("alpha", "f8"),
        ("momentum", "f8"),  # 0 except with Adam.
        ("new", "f8"),
    ],
    align=True,
)

# Counts of what is finished: while an algorithm learns from the first step, `steps` is 0.
CLOCK = np.dtype(
    [
        ("steps", "i8"),
        ("episodes", "i8"),
        ("terminations", "i8"),
        ("episode_steps", "i8"),
        ("episode_return", "f8"),
        ("episode_error", "f8"),
    ],
    align=True,
)
