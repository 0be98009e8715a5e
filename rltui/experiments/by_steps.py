"""The curves and scores of runs whose length is a number of steps."""

import numpy as np

from rltui.arrays import Floats, Ints
from rltui.experiments.plan import Plan
from rltui.experiments.trial import Trial, share_out
from rltui.run.samples import EPISODES, LENGTHS, RETURNS, REWARD


def score_by_steps(trials: list[Trial], plan: Plan, marks: Ints) -> None:
    """A point is the mean of the episodes that ended since the last; if none did, of the next to end."""
    rows = np.searchsorted(trials[0].samples.marks, [0, *marks])
    totals = np.array([trial.samples.totals for trial in trials]).take(rows, 1)
    episodes = totals[..., EPISODES]
    rewards = totals[..., REWARD]
    curves = {"reward": rewards[:, 1:], "episodes": episodes[:, 1:]}
    scores = {"total_reward": rewards[:, -1], "episodes_finished": episodes[:, -1]}
    if trials[0].mistakes:
        mistakes = np.array([trial.mistakes for trial in trials]).take(rows, 1)
        curves["best-action"] = 1 - np.diff(mistakes) / np.diff(marks, prepend=0)
        scores["best_action"] = 1 - mistakes[:, -1] / plan.length

    counts = np.diff(episodes)
    nearest = _nearest_positive(counts)
    # The last stretch begins early enough to hold an episode.
    first = np.minimum(np.searchsorted(marks, plan.length - plan.last, "right"), nearest[:, -1])
    in_last = np.arange(len(marks)) >= first[:, None]
    for name, column, mean in ("return", RETURNS, "online"), ("length", LENGTHS, "mean_length"):
        gains = np.diff(totals[..., column])
        curves[name] = np.take_along_axis(gains / counts, nearest, 1)
        scores[mean] = totals[:, -1, column] / episodes[:, -1]
        scores[f"last_{name}"] = (gains * in_last).cumsum(1)[:, -1] / (counts * in_last).sum(1)
    share_out(trials, scores, {name: curve for name, curve in curves.items() if name in plan.recorded})


def _nearest_positive(counts: Floats) -> Ints:
    """For each place in each row, the next place that is above 0, or else the last that is."""
    places = np.arange(counts.shape[1])
    last = np.where(counts > 0, places, 0).max(1, keepdims=True)
    return np.minimum.accumulate(np.where(counts > 0, places, last)[:, ::-1], axis=1)[:, ::-1]
