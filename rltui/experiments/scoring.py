"""The numbers behind the measures: of an estimate at a check, and of the actions that a run took."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from rltui.arrays import Bools, Floats, Ints
from rltui.evaluation.reference import exact_reference_of
from rltui.evaluation.reference.exact import ExactReference
from rltui.run.engine import Engine
from rltui.solvers.bellman import bellman_backup
from rltui.worlds.mdp import Mdp

MAX_HELD = 100_000  # Values that wait to be scored.


class Scorer:
    """Scores values against one reference's exact ones. Each row of `values` is one check of a run."""

    def __init__(self, reference: ExactReference) -> None:
        self.reference = reference

    @cached_property
    def _distribution(self) -> Floats:
        reference = self.reference
        return state_distribution(reference.mdp, reference.probabilities)[reference.scored[0]]

    def score(self, name: str, values: Floats) -> Floats:
        """By one of `CHECKS`. NaN if there is no exact answer."""
        return np.full(len(values), np.nan) if self.reference.solve() else CHECKS[name](self, values)

    def rms_error(self, values: Floats) -> Floats:
        return self.reference.rms_errors(values)

    def value_error(self, values: Floats) -> Floats:
        """√VE: each state's squared error counts by its share of the time. Sutton & Barto, section 9.2."""
        squares = np.square(self.reference.differences(values))
        return np.asarray(np.sqrt((squares * self._distribution).sum(1)))

    def bellman_error(self, values: Floats) -> Floats:
        """The root mean square of what one exact backup would change."""
        reference = self.reference
        values = np.where(reference.mdp.terminal, 0.0, values)
        q = np.array([bellman_backup(reference.mdp, reference.world.gamma, row).q for row in values])
        backed_up = (
            np.nansum(reference.probabilities * q, axis=2) if reference.policy else np.fmax.reduce(q, axis=2)
        )
        return np.asarray(np.sqrt(np.square(backed_up - values)[:, ~reference.mdp.terminal].mean(1)))

    def start_value(self, values: Floats) -> Floats:
        return np.asarray((values * self.reference.mdp.start_probabilities).sum(1))

    def start_error(self, values: Floats) -> Floats:
        exact = self.reference.mdp.mean_over_starts(self.reference.values)
        return np.square(self.start_value(values) - exact)


# The measures whose curves have a point at each check.
CHECKS: dict[str, Callable[[Scorer, Floats], Floats]] = {
    "error": Scorer.rms_error,
    "value-error": Scorer.value_error,
    "bellman-error": Scorer.bellman_error,
    "start-value": Scorer.start_value,
    "start-error": Scorer.start_error,
}


class Checks:
    """A run's values at its checks. They are scored many at a time, which is far quicker in a small world."""

    def __init__(self, names: Iterable[str]) -> None:
        self._scores: dict[str, list[Floats]] = {name: [] for name in names}
        self._scorer: Scorer | None = None
        self._rows: list[Floats] = []

    def add(self, scorer: Scorer, *rows: Floats) -> None:
        if scorer is not self._scorer or len(self._rows) * len(rows[0]) > MAX_HELD:
            self._score()
        self._scorer = scorer
        self._rows += rows

    def curves(self) -> dict[str, Floats]:
        """NaN where there is no exact answer. With no checks, there are no curves."""
        self._score()
        return {name: np.concatenate(parts) for name, parts in self._scores.items() if parts}

    def _score(self) -> None:
        if self._scorer and self._rows:
            values = np.array(self._rows)
            self._rows = []
            for name, parts in self._scores.items():
                parts.append(self._scorer.score(name, values))


def state_distribution(mdp: Mdp, policy: Floats) -> Floats:
    """μ: the share of its steps that a policy takes from each state."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    count = len(mdp.terminal)
    rows = np.repeat(np.arange(count * mdp.max_actions), np.diff(mdp.indptr))
    # A trace of discount makes the visits finite even if episodes never end.
    chances = policy.ravel()[rows] * mdp.probability * (1 - 1e-9)
    arrivals = sparse.csc_array((chances, (mdp.successor, rows // mdp.max_actions)), shape=(count, count))
    visits = spsolve(sparse.eye_array(count, format="csc") - arrivals, mdp.start_probabilities)
    visits = np.where(mdp.terminal, 0.0, np.maximum(visits, 0))
    return np.asarray(visits / visits.sum())


def best_actions(engine: Engine) -> Bools:
    """By Q*. A bandit needs no solver, which counts when every run has arms of its own."""
    mdp = engine.mdp
    if not mdp.is_bandit:
        return exact_reference_of(engine).optimal.solution.best
    rewards = np.add.reduceat(np.append(mdp.probability * mdp.reward, 0), mdp.indptr[:-1])
    q = np.where(mdp.available, rewards.reshape(-1, mdp.max_actions), -np.inf)
    return np.asarray(q == q.max(1, keepdims=True))


class Mistakes:
    """Counts a run's actions that are not among the best by Q*, from the engine's latest steps."""

    def __init__(self) -> None:
        self.total = 0
        self._read = 0
        self._at_ends: list[Ints] = [np.zeros(1, np.int64)]

    def read(self, engine: Engine, best: Bools) -> None:
        """Call it before the ring of steps has come full circle."""
        records = engine.recent.records
        written = int(engine.recent.written[0])
        if written == self._read:
            return
        first = self._read % len(records)
        end = (written - 1) % len(records) + 1
        places: Any = slice(first, end) if first < end else np.arange(self._read, written) % len(records)
        totals = self.total + np.cumsum(~best[records["env_state"][places], records["action"][places]])
        self._at_ends.append(totals[(records["terminated"] | records["truncated"])[places]])
        self.total = int(totals[-1])
        self._read = written

    def by_episode(self) -> Floats:
        totals = np.concatenate(self._at_ends, dtype=float)
        return totals[1:] - totals[:-1]
