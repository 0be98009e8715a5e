"""What can be seen of a network as it learns, as plain data, and what a source of that data provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, NamedTuple

from rltui.arrays import Floats


class LayerActivity(NamedTuple):
    """One layer during an update. NaN stands for a number that is not known or does not apply."""

    name: str
    units: int
    activity: float = math.nan  # The mean size of its outputs, after the activation function.
    dead: float = math.nan  # The share of its units, from 0 to 1, that gave 0 for the whole batch.
    grad_norm: float = math.nan  # Of its weights and biases, before clipping.


class BatchRow(NamedTuple):
    """One sample of a batch. NaN stands for a number that is not known or does not apply."""

    state: str | Sequence[float]  # Its name, or the observation.
    action: str
    reward: float  # With an n-step target, the discounted sum of the n rewards.
    prediction: float = math.nan  # Q(s,a) or V(s), before the update.
    target: float = math.nan
    advantage: float = math.nan
    ratio: float = math.nan  # The action's probability, over the one that it had when it was taken.
    clipped: bool = False

    @property
    def error(self) -> float:
        return self.target - self.prediction


@dataclass(frozen=True)
class NetworkUpdate:
    """One update: a gradient step on a batch, or all the epochs on one rollout."""

    number: int | None  # Counting from 1. None if it is not known.
    step: int  # How many steps had been taken when it was made.
    rows: Sequence[BatchRow]
    layers: Sequence[LayerActivity] = ()
    values_before: Floats | None = None  # One for each state of the value map.
    values_after: Floats | None = None


class NetworkMeasure(StrEnum):
    """A number that is followed through a run."""

    LOSS = auto()  # That of the values: DQN's, or a critic's.
    PREDICTED = auto()  # The value that the network gives to an episode's first state.
    EARNED = auto()  # The discounted return of that episode.
    EPSILON = auto()
    ENTROPY = auto()  # Of the policy, in nats.
    KL = auto()  # From the policy before an update to the one after it.
    CLIPPED = auto()  # The share of an update's samples, from 0 to 1.


class Samples(NamedTuple):
    """One measure's values, and the steps at which they were taken, in rising order."""

    steps: Floats
    values: Floats


MeasureHistory = Mapping[NetworkMeasure, Samples]


class NetworkSource(ABC):
    """A network in a run. Each method answers for the step at which the run now stands."""

    @abstractmethod
    def steps_to_update(self) -> int:
        """How many more steps bring the next update. It is at least 1."""

    @abstractmethod
    def network_update(self, map_states: Any) -> NetworkUpdate | None:
        """The latest update, or None before the first.

        `map_states` is an array of the keys of the value map's states, as for `Engine.estimate_at`.
        """

    @abstractmethod
    def measure_history(self) -> MeasureHistory:
        """The measures that it has, up to this step. One with no samples yet still gets its chart."""
