"""Point-based solving of a POMDP: trials tighten two bounds until they meet at the start."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rltui.arrays import Floats
from rltui.solvers.beliefs.alpha_vectors import AlphaVectors
from rltui.solvers.beliefs.horizon import horizon
from rltui.solvers.beliefs.initial_bounds import blind_bound, fast_informed_bound
from rltui.solvers.beliefs.lower_bound import blind_lower_bound, prune_lower
from rltui.solvers.beliefs.sparse_beliefs import BeliefDynamics
from rltui.solvers.beliefs.trials import Path, Trial, back_up, bounds_at_start, extend
from rltui.solvers.beliefs.upper_bound import informed_upper_bound, prune_upper
from rltui.solvers.solution import TOLERANCE, Poll
from rltui.worlds.pomdp_model import PomdpModel

MAX_BYTES = 2**30  # Of both bounds. Pruning briefly needs as much again.
STEPS_PER_POLL = 16
GUIDED_SHARE = 0.25  # Of the backups. A guided one costs about three times as much, so this halves the time.
ROUNDING = 1e-14  # As a fraction of the values.

# As fractions of the present gap at the start.
GUIDED_TARGET = 0.9
SAMPLED_TARGET = 0.05
SAMPLED_LOSS = 0.03  # What the gains that are too small for a new vector may add up to.


@dataclass(frozen=True, eq=False)
class BeliefSolution(AlphaVectors):
    """Bounds on the optimal value of the start. From any belief, the greedy policy earns at least `value`."""

    lower: float
    upper: float
    is_exact: bool  # Whether the bounds are within the tolerance of each other.
    is_out_of_memory: bool  # Whether the search ended at MAX_BYTES.
    trials: int


def solve_beliefs(
    model: PomdpModel,
    seconds: float = 10.0,
    tolerance: float = TOLERANCE,
    should_stop: Poll = None,
    *,
    max_trials: float = math.inf,
    seed: int = 0,
) -> BeliefSolution:
    """The bounds hold however the search ends. `seconds` does not count compiling.

    With `seconds=math.inf` and a number of trials, the result is the same every time.
    """

    def deadline(allowed: float) -> Callable[[], bool]:
        end = time.monotonic() + allowed
        return lambda: time.monotonic() >= end or (should_stop is not None and should_stop())

    began = time.monotonic()
    # Near a discount of 1 these are slow to converge, and must leave time for the trials.
    blind = blind_bound(model, deadline(0.1 * seconds))
    informed = fast_informed_bound(model, deadline(0.3 * seconds))
    spent = time.monotonic() - began

    search = _Search(model, blind, informed, seed)
    is_over = deadline(seconds - spent)
    while search.trials < max_trials and search.gap() > tolerance and search.has_memory() and not is_over():
        search.run_trial(is_over)
    return search.solution(tolerance)


class _Search:
    def __init__(self, model: PomdpModel, blind: Floats, informed: Floats, seed: int) -> None:
        self.model = BeliefDynamics.of(model)
        self.lower = blind_lower_bound(blind, model.start, len(model.observations))
        self.upper = informed_upper_bound(informed)
        self.path = Path.at(model.start, len(model.actions), horizon(model))
        self.rng = np.random.default_rng(seed)
        self.trials = 0
        self.backups = 0
        self.guided_backups = 0
        self._compile()

    def _compile(self) -> None:
        """Call each kernel before the clock starts."""
        trial = self._next_trial()
        extend(self.model, self.lower, self.upper, self.path, trial, 0, self.rng)
        back_up(self.model, self.lower, self.upper, self.path, trial, 0)
        self._prune_lower()

    def bounds(self) -> tuple[float, float]:
        _, lower, upper = bounds_at_start(self.lower, self.upper, self.path)
        return lower, max(lower, upper)  # Rounding can make them cross.

    def gap(self) -> float:
        lower, upper = self.bounds()
        return upper - lower

    def has_memory(self) -> bool:
        lower = self.lower.values.nbytes + self.lower.successors.nbytes + self.lower.witnesses.nbytes
        return lower + self.upper.points.nbytes <= MAX_BYTES

    def run_trial(self, is_over: Callable[[], bool]) -> None:
        trial = self._next_trial()
        self.trials += 1
        self.path.length[0] = 1
        while not extend(self.model, self.lower, self.upper, self.path, trial, STEPS_PER_POLL, self.rng):
            if is_over():
                return
        self.backups += self.path.length[0]
        if trial.is_guided:
            self.guided_backups += self.path.length[0]
        while self.path.length[0] and self.has_memory() and not is_over():
            back_up(self.model, self.lower, self.upper, self.path, trial, STEPS_PER_POLL)
            if self.lower.is_full():
                self._prune_lower()
            if self.upper.is_full():
                self.upper = prune_upper(self.upper)

    def _next_trial(self) -> Trial:
        lower, upper = self.bounds()
        gap = upper - lower
        rounding = ROUNDING * max(abs(lower), abs(upper))
        if self.guided_backups < GUIDED_SHARE * self.backups:
            # Every real gain is kept, or the same trial could repeat for ever.
            return Trial(is_guided=True, target=GUIDED_TARGET * gap, min_gain=rounding)
        min_gain = max(rounding, SAMPLED_LOSS * gap * (1 - self.path.contraction))
        return Trial(is_guided=False, target=SAMPLED_TARGET * gap, min_gain=min_gain)

    def _prune_lower(self) -> None:
        best_at_start, _, _ = bounds_at_start(self.lower, self.upper, self.path)
        self.lower = prune_lower(self.lower, best_at_start)

    def solution(self, tolerance: float) -> BeliefSolution:
        is_out_of_memory = not self.has_memory()
        self._prune_lower()
        lower, upper = self.bounds()
        policy = self.lower.policy()
        return BeliefSolution(
            vectors=policy.vectors,
            actions=policy.actions,
            lower=lower,
            upper=upper,
            is_exact=upper - lower <= tolerance,
            is_out_of_memory=is_out_of_memory,
            trials=self.trials,
        )
