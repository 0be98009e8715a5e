"""The best that an agent who cannot see the state can do, between a lower and an upper bound."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from rltui.algorithms.parts.explanation import ReferenceValue
from rltui.errors import RltuiError
from rltui.evaluation.reference.base import Bounds
from rltui.evaluation.reference.exact import ExactReference
from rltui.evaluation.reference.grid_pomdp import Sensor, grid_pomdp, outcome_count
from rltui.formatting import number
from rltui.solvers.solution import TOLERANCE, Poll, check_cancelled
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.pomdp_world import PomdpWorld

if TYPE_CHECKING:
    from rltui.solvers.beliefs.solve import BeliefSolution
    from rltui.worlds.pomdp_model import PomdpModel

# The search is limited by its trials and not by time, so that every machine gives the same bounds.
MAX_TRIALS = 1000
MIN_TRIALS = 10
WORK = 300_000  # Trials × √outcomes × horizon. Most public problems then take under a second.
MAX_GRID_STATES = 2000
MAX_GRID_OUTCOMES = 200_000


@dataclass(frozen=True)
class BeliefReference(ExactReference):
    """Policies are scored against a search over beliefs. Values by state are still those of full sight."""

    def _search(self, cancelled: Poll) -> "BeliefSolution":
        raise NotImplementedError

    def _bounds_of(self, solution: "BeliefSolution") -> Bounds:
        return Bounds(solution.lower, solution.upper)

    def search(self, cancelled: Poll = None) -> "BeliefSolution | str":
        """The result of the search, which is done once; or why there is none."""
        if self.epsilon:
            return cast(BeliefReference, self.optimal).search(cancelled)
        found = vars(self)
        if "_searched" not in found:
            try:
                found["_searched"] = self._search(cancelled)
            except RltuiError as error:
                found["_searched"] = str(error)
        return cast("BeliefSolution | str", found["_searched"])

    def prepare(self, cancelled: Poll = None) -> None:
        self.search(cancelled)
        super().prepare(cancelled)

    @property
    def kind(self) -> str:
        return "full-sight"

    @cached_property
    def bounds(self) -> Bounds:
        full_sight = math.inf if self.optimal.solve() else self.optimal.solution.start_value
        found = self.search()
        if isinstance(found, str):
            return Bounds(-math.inf, full_sight)
        lower, upper = self._bounds_of(found)
        return Bounds(lower, max(lower, min(upper, full_sight)))

    @property
    def optimal_value(self) -> float | None:
        return self.bounds.lower if self.bounds.meet else None

    @property
    def attainable_value(self) -> float | None:
        return self.bounds.lower

    @property
    def best_return(self) -> float | None:
        return None

    @cached_property
    def notes(self) -> tuple[str, ...]:
        if self.bounds.meet:
            return super().notes
        if isinstance(problem := self.search(), str):
            return (*super().notes, f"The best value without seeing the state is not known: {problem}.")
        lower, upper = map(number, self.bounds)
        return (*super().notes, f"The bounds on the best value did not meet: it is from {lower} to {upper}.")

    @cached_property
    def why_no_verdict(self) -> str:
        if problem := super().why_no_verdict:
            return problem
        if self.bounds.lower >= self.optimal.solution.start_value - TOLERANCE:
            return ""  # Seeing the state would not help, so Q* tells the best actions.
        return "the agent cannot see the state, so Q* does not tell which actions are best"


@dataclass(frozen=True)
class PomdpReference(BeliefReference):
    """For a POMDP, where a learner's values are of observations or beliefs, and never those of a state."""

    world: PomdpWorld

    def _search(self, cancelled: Poll) -> "BeliefSolution":
        return _solve_briefly(self.world.pomdp, TOLERANCE, cancelled)

    @property
    def label(self) -> str:
        return "full sight"

    @property
    def is_q_star(self) -> bool:
        return False

    @property
    def comparable(self) -> bool:
        return False

    def beside(self, key: Any, action: int) -> ReferenceValue | None:
        return None


@dataclass(frozen=True)
class PartialGridReference(BeliefReference):
    """For a grid on which the agent can be unsure of where it is."""

    world: GridWorld
    sensor: Sensor = field(kw_only=True)

    def _search(self, cancelled: Poll) -> "BeliefSolution":
        world = self.world
        if world.gamma == 0:
            raise RltuiError("solving over beliefs needs a discount above 0")
        if world.size > MAX_GRID_STATES or outcome_count(world, self.stage, self.sensor) > MAX_GRID_OUTCOMES:
            raise RltuiError("this grid is too large to solve over beliefs")
        return _solve_briefly(grid_pomdp(world, self.stage, self.sensor), world.gamma * TOLERANCE, cancelled)

    def _bounds_of(self, solution: "BeliefSolution") -> Bounds:
        """The POMDP begins a step early."""
        return Bounds(solution.lower / self.world.gamma, solution.upper / self.world.gamma)


def _solve_briefly(model: "PomdpModel", tolerance: float, cancelled: Poll) -> "BeliefSolution":
    # SciPy is slow to import.
    from rltui.solvers.beliefs.horizon import horizon
    from rltui.solvers.beliefs.solve import solve_beliefs

    def should_stop() -> bool:
        check_cancelled(cancelled)  # It raises, so that bounds that were cut short are never kept.
        return False

    affordable = WORK / (math.sqrt(len(model.reward)) * max(horizon(model).max(), 1))
    trials = min(max(affordable, MIN_TRIALS), MAX_TRIALS)
    return solve_beliefs(model, math.inf, tolerance, should_stop, max_trials=trials)
