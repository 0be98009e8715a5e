"""The numbers behind the measures: of an estimate at a check, and of the actions that a run took."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from rltui.arrays import Bools, Floats, Ints
from rltui.evaluation.evaluator import Evaluator
from rltui.run.engine import Engine
from rltui.solvers.bellman import bellman_backup
from rltui.worlds.mdp import Mdp

MOST_HELD = 100_000  # Values that wait to be scored.


class Scorer:
    """Scores values against one evaluator's exact ones. Each row of `values` is one check of a run."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator

    @cached_property
    def _distribution(self) -> Floats:
        evaluator = self.evaluator
        return state_distribution(evaluator.mdp, evaluator.probabilities)[evaluator.scored[0]]

    def _squared_errors(self, values: Floats) -> Floats:
        states, exact = self.evaluator.scored
        return np.square(values.take(states, 1) - exact)

    def rms_error(self, values: Floats) -> Floats:
        squares = self._squared_errors(values)
        return np.asarray(np.sqrt(squares.sum(1) / squares.shape[1]))

    def value_error(self, values: Floats) -> Floats:
        """√VE: each state's squared error counts by its share of the time. Sutton & Barto, section 9.2."""
        return np.asarray(np.sqrt((self._squared_errors(values) * self._distribution).sum(1)))

    def bellman_error(self, values: Floats) -> Floats:
        """The root mean square of what one exact backup would change."""
        evaluator = self.evaluator
        values = np.where(evaluator.mdp.terminal, 0.0, values)
        q = np.array([bellman_backup(evaluator.mdp, evaluator.world.gamma, row).q for row in values])
        backed_up = (
            np.nansum(evaluator.probabilities * q, axis=2) if evaluator.policy else np.fmax.reduce(q, axis=2)
        )
        return np.asarray(np.sqrt(np.square(backed_up - values)[:, ~evaluator.mdp.terminal].mean(1)))

    def start_value(self, values: Floats) -> Floats:
        return np.asarray((values * self.evaluator.mdp.start_probabilities).sum(1))

    def start_error(self, values: Floats) -> Floats:
        exact = self.evaluator.mdp.mean_over_starts(self.evaluator.values)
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
        if scorer is not self._scorer or len(self._rows) * len(rows[0]) > MOST_HELD:
            self._score()
        self._scorer = scorer
        self._rows += rows

    def curves(self) -> dict[str, Floats]:
        """NaN where there is no exact answer. With no checks, there are no curves."""
        self._score()
        return {name: np.concatenate(parts) for name, parts in self._scores.items() if parts}

    def _score(self) -> None:
        if self._scorer and self._rows:
            values, self._rows = np.array(self._rows), []
            unsolved = self._scorer.evaluator.solve()
            for name, parts in self._scores.items():
                parts.append(np.full(len(values), np.nan) if unsolved else CHECKS[name](self._scorer, values))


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


def best_actions(engine: Engine) -> Bools:
    """By Q*. A bandit needs no solver, which counts when every run has arms of its own."""
    mdp = engine.mdp
    if not mdp.is_bandit:
        return Evaluator.of(engine).optimal.solution.best
    rewards = np.add.reduceat(np.append(mdp.probability * mdp.reward, 0), mdp.first[:-1])
    q = np.where(mdp.available, rewards.reshape(-1, mdp.width), -np.inf)
    return np.asarray(q == q.max(1, keepdims=True))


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
        first, end = self._read % len(records), (written - 1) % len(records) + 1
        places: Any = slice(first, end) if first < end else np.arange(self._read, written) % len(records)
        totals = self.total + np.cumsum(~best[records["env_state"][places], records["action"][places]])
        self._at_ends.append(totals[(records["terminated"] | records["truncated"])[places]])
        self.total, self._read = int(totals[-1]), written

    def by_episode(self) -> Floats:
        totals = np.concatenate(self._at_ends, dtype=float)
        return totals[1:] - totals[:-1]
