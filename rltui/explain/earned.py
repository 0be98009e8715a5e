"""What a learner predicts for its latest episodes, beside what they really earned."""

import math

import numpy as np

from rltui.arrays import Bools, Floats, Ints, Records
from rltui.run.engine import Engine


def predicted_and_earned(engine: Engine) -> tuple[float, float]:
    """The mean value of the episodes' first states, and their mean discounted return.

    The episodes are those that the run still holds in full. With none, both numbers are NaN.
    """
    steps = engine.recent.latest(len(engine.recent.records))
    starts, returns = whole_episodes(steps, engine.world.gamma, is_from_start=len(steps) == engine.steps)
    if not engine.world.states.finite:
        is_kept = _still_observed(steps, starts, engine)
        starts = starts[is_kept]
        returns = returns[is_kept]
    if not len(starts):
        return math.nan, math.nan
    values = engine.estimate_at(engine.env.keys_of(steps["env_state"][starts].astype(np.int64))).values
    return float(values.mean()), float(returns.mean())


def whole_episodes(steps: Records, gamma: float, is_from_start: bool) -> tuple[Ints, Floats]:
    """Where each episode that begins and ends in `steps` begins, and its discounted return."""
    is_end = steps["terminated"] | steps["truncated"]
    is_start = np.append(True, is_end[:-1])
    starts = np.flatnonzero(is_start)
    episodes = np.cumsum(is_start) - 1
    ages = np.arange(len(steps)) - starts[episodes]
    returns = np.bincount(episodes, steps["reward"] * float(gamma) ** ages)
    whole = slice(0 if is_from_start else 1, int(is_end.sum()))
    return starts[whole], returns[whole].astype(float)


def _still_observed(steps: Records, starts: Ints, engine: Engine) -> Bools:
    """In a continuous world a state is a row of a ring, which a later observation may have taken."""
    positions = np.arange(len(steps))
    last_used = np.zeros(len(engine.visits), int)
    np.maximum.at(last_used, steps["env_state"], positions)
    np.maximum.at(last_used, steps["next_env_state"], positions)
    if engine.agent is not None:
        last_used[engine.agent.env_state] = len(steps)
    is_kept: Bools = last_used[steps["env_state"][starts]] == starts
    return is_kept
