"""The numbers behind the measures: of an estimate at a check, and of the actions that a run took."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.arrays import Bools, Floats, Ints, evenly
from rltui.evaluation.evaluator import Evaluator
from rltui.run.engine import Engine
from rltui.run.policies import resolve_policy
from rltui.solvers.bellman import bellman_backup
from rltui.worlds.mdp import Mdp


class Scorer:
    """Scores estimates against one evaluator's exact values. A score is NaN where there are none."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator

    @cached_property
    def policy(self) -> Floats:
        """The policy being predicted, or else the best one."""
        evaluator = self.evaluator
        if evaluator.policy:
            return resolve_policy(evaluator.policy, evaluator.world, evaluator.stage)
        return evenly(evaluator.solution.best)

    @cached_property
    def distribution(self) -> Floats:
        return state_distribution(self.evaluator.mdp, self.policy)

    @cached_property
    def exact_start(self) -> float:
        return (
            math.nan if self.evaluator.solve() else self.evaluator.mdp.mean_over_starts(self.evaluator.values)
        )

    @cached_property
    def _start_probabilities(self) -> Floats:
        return self.evaluator.mdp.start_probabilities

    @cached_property
    def best_actions(self) -> Bools:
        mdp = self.evaluator.mdp
        # A bandit needs no solver, which counts when every run has arms of its own.
        if mdp.terminal[mdp.successor].all():
            q = bellman_backup(mdp, 1.0, np.zeros(len(mdp.terminal))).q
            return np.asarray(q == np.fmax.reduce(q, axis=1, keepdims=True))
        return self.evaluator.optimal.solution.best

    def rms_error(self, estimate: Estimate) -> float:
        return self.evaluator.rms_error(estimate)

    def value_error(self, estimate: Estimate) -> float:
        """√VE: each state's squared error counts by its share of the time. Sutton & Barto, section 9.2."""
        if self.evaluator.solve():
            return math.nan
        errors = np.where(self.distribution > 0, estimate.values - self.evaluator.values, 0.0)
        return math.sqrt((self.distribution * errors * errors).sum())

    def bellman_error(self, estimate: Estimate) -> float:
        """The root mean square of what one exact backup would change."""
        evaluator = self.evaluator
        q = bellman_backup(evaluator.mdp, evaluator.world.gamma, estimate.values).q
        backed_up = np.nansum(self.policy * q, axis=1) if evaluator.policy else np.fmax.reduce(q, axis=1)
        errors = (backed_up - estimate.values)[~evaluator.mdp.terminal]
        return math.sqrt((errors * errors).mean())

    def start_value(self, estimate: Estimate) -> float:
        return float((self._start_probabilities * estimate.values).sum())

    def start_error(self, estimate: Estimate) -> float:
        error = self.start_value(estimate) - self.exact_start
        return error * error


# The measures whose curves have a point at each check.
CHECKS: dict[str, Callable[[Scorer, Estimate], float]] = {
    "error": Scorer.rms_error,
    "value-error": Scorer.value_error,
    "bellman-error": Scorer.bellman_error,
    "start-value": Scorer.start_value,
    "start-error": Scorer.start_error,
}


def state_distribution(mdp: Mdp, policy: Floats) -> Floats:
    """μ: the share of its steps that a policy takes from each state."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    count = len(mdp.terminal)
    rows = np.repeat(np.arange(count * mdp.width), np.diff(mdp.first))
    # A trace of discount makes the visits finite even if episodes never end.
    chances = policy.ravel()[rows] * mdp.probability * (1 - 1e-9)
    arrivals = sparse.csc_array((chances, (mdp.successor, rows // mdp.width)), shape=(count, count))
    visits = spsolve(sparse.eye_array(count, format="csc") - arrivals, mdp.start_probabilities)
    visits = np.where(mdp.terminal, 0.0, np.maximum(visits, 0))
    return np.asarray(visits / visits.sum())


class Mistakes:
    """Counts a run's actions that are not among the best by Q*, from the engine's latest steps."""

    def __init__(self) -> None:
        self.total, self._read = 0, 0
        self._at_ends: list[Ints] = [np.zeros(1, np.int64)]

    def read(self, engine: Engine, best: Bools) -> None:
        """Call it before the ring of steps has come full circle."""
        records, written = engine.recent.records, int(engine.recent.written[0])
        if written == self._read:
            return
        places = np.arange(self._read, written) % len(records)
        totals = self.total + np.cumsum(~best[records["env_state"][places], records["action"][places]])
        self._at_ends.append(totals[(records["terminated"] | records["truncated"])[places]])
        self.total, self._read = int(totals[-1]), written

    def by_episode(self) -> Floats:
        totals = np.concatenate(self._at_ends, dtype=float)
        return totals[1:] - totals[:-1]
