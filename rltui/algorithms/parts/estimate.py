"""What an algorithm shows of itself: its values and policy, and marks on the grid."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from rltui.arrays import Floats, Ints, evenly


@dataclass(frozen=True)
class Estimate:
    """A copy of what has been learned, a row for each state."""

    values: Floats
    policy: Floats  # Probabilities: the greedy actions with ties split evenly, or the policy being evaluated.
    q: Floats | None = None  # NaN where a state does not offer the action.
    probabilities: Floats | None = None  # What a policy-gradient method really samples from.
    true_states: bool = False  # The rows are the world's states, whatever the learner sees.
    weights: Floats | None = None  # Of linear values: feature by feature, and within each by action.
    gain: float | None = None  # The estimate of the average reward, if the method keeps one.
    # Of a Gaussian policy, by dimension. The means are within the bounds, and are its greedy actions.
    means: Floats | None = None
    stds: Floats | None = None

    @property
    def by_action(self) -> Floats | None:
        """Its number for each action, if it has one: a probability, or else Q."""
        return self.q if self.probabilities is None else self.probabilities

    def rows(self, states: Ints) -> "Estimate":
        """The estimate of only these states, in this order."""
        return Estimate(**{name: table[states] for name, table in self._tables().items()})

    @staticmethod
    def stacked(parts: Sequence["Estimate"]) -> "Estimate":
        """The rows of several estimates, one after another."""
        tables = [part._tables() for part in parts]
        joined: dict[str, Any] = {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
        return Estimate(**joined)

    def _tables(self) -> dict[str, Any]:
        """The fields that have a row for each state."""
        names = ("values", "policy", "q", "probabilities", "means", "stds")
        return {name: table for name in names if (table := getattr(self, name)) is not None}

    def with_infinities(self, values: Floats, q: Floats | None) -> "Estimate":
        """Where these exact values are not finite, they replace numbers that were running off for ever."""
        assert q is not None and self.q is not None
        values = np.where(np.isfinite(values), self.values, values)
        q = np.where(np.isfinite(q), self.q, q)
        return replace(self, values=values, q=q)


@dataclass(frozen=True)
class Overlay:
    """A hidden part of an algorithm, drawn on the grid: a strength from 0 to 1 for some states."""

    label: str
    strengths: Mapping[int, float]
    true_states: bool = False  # The states are the world's, whatever the learner sees.
    at: Callable[[Floats], Floats] | None = None  # In a continuous world: strengths for rows of observations.


def greedy_estimate(
    q: Floats, n_actions: Ints, true_states: bool = False, tie: float = 0.0, weights: Floats | None = None
) -> Estimate:
    q = q.astype(float)
    if n_actions.min() < q.shape[1]:
        q[np.arange(q.shape[1]) >= n_actions[:, None]] = np.nan
    # Column by column, because numpy is slow to reduce short rows.
    values = reduce(np.fmax, q.T)
    return Estimate(values, evenly(q >= (values - tie)[:, None]), q, true_states=true_states, weights=weights)


def softmax_estimate(values: Floats, preferences: Estimate) -> Estimate:
    """Of a softmax policy over the `q` of `preferences`."""
    assert preferences.q is not None
    weights = np.nan_to_num(np.exp(preferences.q - preferences.values[:, None]))
    probabilities = weights / np.maximum(reduce(np.add, weights.T), 1)[:, None]
    return replace(preferences, values=values, q=None, probabilities=probabilities)


def max_overlay(label: str, states: Ints, strengths: Floats) -> Overlay:
    """An overlay in which a state that appears more than once gets the highest of its strengths."""
    order = np.argsort(strengths)
    return Overlay(label, dict(zip(states[order].tolist(), strengths[order].tolist(), strict=True)))
