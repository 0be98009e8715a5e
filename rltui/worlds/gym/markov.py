"""A test of the Markov property: whether a step's outcome depends on more than its state and action."""

from typing import NamedTuple

import numpy as np

from rltui.arrays import Bools, Ints

_SHUFFLES = 12
_DEVIATIONS = 10  # By which the steps as they were must stand out from the shuffled ones.


class ObservedStep(NamedTuple):
    state: int
    action: int
    next_state: int
    terminated: bool
    reward: float
    elapsed: int  # The steps before it in its episode.


def depends_on_history(steps: list[ObservedStep]) -> bool:
    """Whether outcomes depend on the step before, on the time in the episode, or on the time in all.

    It is a permutation test. Were they independent, shuffling each action's outcomes would change nothing.
    """
    state, action, next_state, terminated, reward, elapsed = map(np.array, zip(*steps, strict=True))
    pair = _numbered(state, action)
    mean_reward = np.bincount(pair, reward) / np.bincount(pair)
    outcome = _numbered(next_state, terminated, reward > mean_reward[pair])

    rng = np.random.default_rng(0)
    by_pair = np.argsort(pair, kind="stable")
    shuffles = np.empty((_SHUFFLES, len(steps)), int)
    for shuffled in shuffles:
        shuffled[by_pair] = outcome[np.argsort(pair + rng.random(len(steps)))]

    previous = np.where(elapsed > 0, np.roll(pair, 1), -1)
    doublings = np.log2(elapsed + 1).astype(int)
    quarter = 4 * np.arange(len(steps)) // len(steps)
    for history in (previous, doublings, quarter):
        group = _numbered(pair, history)
        by_chance = np.array([_agreement(group, shuffled) for shuffled in shuffles])
        if _agreement(group, outcome) > by_chance.mean() + _DEVIATIONS * max(float(by_chance.std()), 1.0):
            return True
    return False


def _agreement(group: Ints, outcome: Ints) -> float:
    """How many outcomes would be guessed rightly by drawing one from the same group."""
    width = int(outcome.max()) + 1
    cells, counts = np.unique(group * width + outcome, return_counts=True)
    return float((counts**2 / np.bincount(group)[cells // width]).sum())


def _numbered(*columns: Ints | Bools) -> Ints:
    """A number from 0 for each distinct row."""
    numbers = np.zeros(len(columns[0]), int)
    for column in columns:
        codes = np.unique(column, return_inverse=True)[1]
        numbers = np.unique(numbers * (codes.max() + 1) + codes, return_inverse=True)[1]
    return numbers
