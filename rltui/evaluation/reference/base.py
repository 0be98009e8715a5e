"""The right answer that a run is measured against, and the scores and verdicts that follow from it."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.algorithms.parts.explanation import ReferenceValue
from rltui.arrays import Floats
from rltui.evaluation.rollouts import EPISODES, episode_returns
from rltui.run.engine import Engine
from rltui.solvers.solution import TOLERANCE, Poll
from rltui.worlds.spaces import StateKey
from rltui.worlds.world import World

SMALL_WORLD = 20_000  # States. Beyond it, the app solves nothing that the screen can do without.


class GreedyValue(NamedTuple):
    value: float
    exact: bool  # Otherwise it is a mean over rollouts.
    undiscounted: float | None = None  # Their mean undiscounted return, in a world without a model.


class Bounds(NamedTuple):
    """Some policy earns `lower` from the start, and none earns more than `upper`."""

    lower: float
    upper: float

    @property
    def meet(self) -> bool:
        return self.upper - self.lower <= TOLERANCE


@dataclass(frozen=True)
class Reference:
    """What a run's values should reach. This base is for a world with no known answer."""

    world: World
    stage: int = 0  # The step at which the world last changed by itself.
    policy: str | None = None  # The aim is the values of this policy, and not those of the best.

    @property
    def label(self) -> str:
        """What errors are measured against."""
        return "the policy's values" if self.policy else "Q*"

    def solve(self, cancelled: Poll = None) -> str:
        """Find the exact answer, once. Returns why there is none, or ""."""
        return f"{self.world.name} has no table of transitions, so its best policy is not known"

    def prepare(self, cancelled: Poll = None) -> None:
        """Do now all that is slow and that a screen will ask for."""

    @property
    def notes(self) -> tuple[str, ...]:
        """On exact values that are missing or would surprise."""
        return ()

    @property
    def optimal_value(self) -> float | None:
        """The exact value of the start under the best policy."""
        return None

    @property
    def bounds(self) -> Bounds | None:
        """On that value, if the agent cannot see the state."""
        return None

    @property
    def attainable_value(self) -> float | None:
        """The most that some policy is known to earn."""
        return self.optimal_value

    @property
    def approximate_value(self) -> float | None:
        """Something near that, where it cannot be known exactly."""
        return None

    def estimate_at(self, keys: Any) -> Estimate | None:
        """The answer for an array of states' keys, if it is one that a learner's values should match."""
        return None

    def beside(self, key: StateKey, action: int) -> ReferenceValue | None:
        """The answer for one step's state and action, to stand beside the learner's update."""
        return None

    def differences(self, values: Floats) -> Floats:
        """The signed error of each state that is scored. `values` may have a row for each of many checks."""
        return values[..., :0]

    def rms_errors(self, values: Floats) -> Floats:
        """For each row of values; NaN if no state is scored."""
        squares = np.square(self.differences(values))
        count = squares.shape[-1]
        return np.asarray(np.sqrt(squares.sum(-1) / (count or math.nan)))

    def rms_error(self, estimate: Estimate) -> float:
        return float(self.rms_errors(estimate.values))

    def greedy_value(
        self, engine: Engine, estimate: Estimate, quick: bool = False, final: bool = False
    ) -> GreedyValue:
        """The start value of the engine's greedy policy, with ties split evenly.

        There are fewer rollouts if it must be `quick`, and more for a `final` score.
        """
        returns = episode_returns(engine, _episodes_to_play(engine, quick, final))
        return GreedyValue(float(returns.discounted.mean()), False, float(returns.undiscounted.mean()))

    @property
    def why_no_verdict(self) -> str:
        """Why `is_optimal` can never be true, or "" if it can."""
        if self.policy:
            return "this algorithm only evaluates a policy, so it never finds an optimal one"
        return self.solve()

    def is_optimal(self, engine: Engine, estimate: Estimate) -> bool:
        return False

    def falls_short(self, engine: Engine, estimate: Estimate, value: float) -> bool:
        """Whether a greedy policy of this value is known to be much worse than the best."""
        return False


def _episodes_to_play(engine: Engine, quick: bool, final: bool) -> int | None:
    """None is the usual number."""
    world = engine.world
    if not world.states.finite:
        return (20 if world.compiled else 3) if quick else None
    if quick and not world.compiled:
        return min(3 + engine.steps // 20, EPISODES)
    return 10 * EPISODES if final else None


R = TypeVar("R", bound=Reference)


def shared(reference: R) -> R:
    """The one kept instance among references that are equal, so that an answer is worked out once."""
    return cast(R, _first_equal(reference))


@lru_cache(maxsize=4)
def _first_equal(reference: Reference) -> Reference:
    return reference
