"""The ways of estimating a return or an advantage from a rollout: the right ones, and the usual mistakes.

All are cases of GAE (Schulman et al., 2016): A = r + γ·V(s′) − V(s) + γλ·A′.
With no critic, V is 0 and λ is 1.
"""

from enum import Enum
from typing import NamedTuple

import numpy as np

from rltui.check.record import Array

OWN, NEXT, FOLLOWING = range(3)  # The columns of a rollout's values.

# Whether each episode's rewards are summed from its first step, and whether the sums are then turned round.
_MISORDERED = {
    "episodes reversed": (False, True),
    "episodes forward": (True, False),
    "episodes forward and reversed": (True, True),
}


class Ending(Enum):
    """What an estimate does at the end of an episode: the value that it takes, and whether A′ is added."""

    STOPS = None, False
    BOOTSTRAPS = NEXT, False
    BOOTSTRAPS_FROM_RESET = FOLLOWING, False
    IGNORED = FOLLOWING, True
    CARRIES = None, True
    BOOTSTRAPS_AND_CARRIES = NEXT, True


class Cut(Enum):
    """What an estimate does where a rollout stops within an episode."""

    BOOTSTRAPS = 0
    STOPS = 1
    LEAVES_OUT = 2  # The last step has an advantage of 0.


class RolloutSteps(NamedTuple):
    """Rollouts, end to end."""

    reward: Array
    values: Array  # 0 where they were not worked out.
    terminated: Array
    truncated: Array
    age: Array  # How many steps of its episode came before.
    is_cut: Array


class Estimator(NamedTuple):
    code: str | None = None  # If it is a mistake.
    form: str = "gae"
    at_termination: Ending = Ending.STOPS
    at_time_limit: Ending = Ending.STOPS
    at_cut: Cut = Cut.BOOTSTRAPS

    @property
    def has_lambda(self) -> bool:
        return self.form not in _MISORDERED

    def corrected(self) -> "Estimator":
        """Itself, without its mistake."""
        if self.code is None:
            return self
        form = self.form if Estimator(form=self.form) in RIGHT else "gae"
        return Estimator(form=form, at_time_limit=self.at_time_limit)

    def terms(self, steps: RolloutSteps, gamma: float, lam: float) -> Array:
        """For each step, the parts of its advantage: from the rewards, the values, a 1 on every step, and
        a 1 on termination. The last two stand for changes that a script makes to its rewards.
        """
        if self.form in _MISORDERED:
            return _misordered_returns(steps, gamma, *_MISORDERED[self.form])
        if self.form == "forward":
            flipped = RolloutSteps._make(
                items[::-1] for items in steps._replace(is_cut=np.roll(steps.is_cut, 1))
            )
            return self._replace(form="gae", at_cut=Cut.STOPS).terms(flipped, gamma, lam)[::-1]
        next_value, carries = self._links(steps)
        own_value = steps.values[:, OWN]
        ones = np.ones(len(own_value))
        deltas = np.column_stack([steps.reward, gamma * next_value - own_value, ones, steps.terminated])
        if self.at_cut is Cut.LEAVES_OUT:
            deltas[steps.is_cut] = 0
        terms = discounted_sums(deltas, gamma * lam * carries)
        if self.form == "whole episode":
            return terms[_starts(~carries)]
        if self.form == "discounted from start":
            return np.asarray(terms * gamma ** steps.age[:, None])
        if self.form in ("reversed", "reversed returns"):
            mirrored = _mirrored(steps.is_cut)
            terms = terms[mirrored]
            if self.form == "reversed returns":
                terms[:, 1] += own_value[mirrored] - own_value
        return terms

    def _links(self, steps: RolloutSteps) -> tuple[Array, Array]:
        """For each step, the value that it bootstraps from, and whether the next advantage is added."""
        next_value = steps.values[:, OWN if self.form == "own state" else NEXT].copy()
        carries = np.ones(len(next_value), bool)
        terminated = steps.terminated
        truncated = steps.truncated
        if self.form == "inverted":
            terminated = ~(terminated | truncated)
        if self.form == "late mask":
            has_ended = terminated | truncated
            next_value[has_ended] = steps.values[has_ended, FOLLOWING]
            terminated = np.roll(has_ended & ~steps.is_cut, 1)
            truncated = np.zeros_like(truncated)
        for where, ending in ((terminated, self.at_termination), (truncated, self.at_time_limit)):
            column, is_carried = ending.value
            next_value[where] = 0 if column is None else steps.values[where, column]
            carries[where] = is_carried
        if self.at_cut is Cut.STOPS:
            next_value[steps.is_cut] = 0
        return next_value, carries & ~steps.is_cut


RIGHT = [Estimator(), Estimator(form="whole episode"), Estimator(form="discounted from start")]
MISTAKES = [
    Estimator("bootstraps-terminal", at_termination=Ending.BOOTSTRAPS),
    Estimator("bootstraps-terminal", at_termination=Ending.BOOTSTRAPS_FROM_RESET),
    Estimator("bootstraps-terminal", "discounted from start", Ending.BOOTSTRAPS),
    Estimator("returns-cross-episodes", at_termination=Ending.IGNORED),
    Estimator("returns-cross-episodes", at_termination=Ending.CARRIES),
    Estimator("returns-cross-episodes", at_termination=Ending.BOOTSTRAPS_AND_CARRIES),
    Estimator("returns-cross-episodes", "late mask"),
    Estimator("inverted-mask", "inverted"),
    Estimator("wrong-next-state", "own state"),
    Estimator("wrong-returns", "reversed"),
    Estimator("wrong-returns", "reversed returns"),
    Estimator("wrong-returns", "forward"),
    *(Estimator("wrong-returns", form) for form in _MISORDERED),
]


def discounted_sums(items: Array, discounts: Array) -> Array:
    """The rows x with x[t] = items[t] + discounts[t]·x[t + 1]. Each pass sums twice as many."""
    sums = items.copy()
    factors = np.array(discounts, float)
    reach = 1
    while reach < len(sums) and factors.any():
        sums[:-reach] += factors[:-reach, None] * sums[reach:]
        factors[:-reach] *= factors[reach:]
        factors[-reach:] = 0
        reach *= 2
    return sums


def _starts(is_last: Array) -> Array:
    """For each step, the first of its stretch."""
    is_first = np.roll(is_last, 1)
    return np.asarray(np.flatnonzero(is_first)[np.cumsum(is_first) - 1])


def _mirrored(is_last: Array) -> Array:
    """For each step, the one that is as far from the end of its stretch as it is from the start."""
    ends = np.flatnonzero(is_last)[np.cumsum(is_last) - is_last]
    return np.asarray(_starts(is_last) + ends - np.arange(len(is_last)))


def _misordered_returns(steps: RolloutSteps, gamma: float, is_forward: bool, is_reversed: bool) -> Array:
    """The terms of return − V(s), where each episode's returns are in the wrong order."""
    is_last = steps.terminated | steps.truncated | steps.is_cut
    mirrored = _mirrored(is_last)
    zeros = np.zeros(len(is_last))
    paid = np.column_stack([steps.reward, zeros, zeros + 1, steps.terminated])
    terms = discounted_sums(paid[mirrored] if is_forward else paid, gamma * ~is_last)
    if is_forward != is_reversed:
        terms = terms[mirrored]
    terms[:, 1] = -steps.values[:, OWN]
    return terms
