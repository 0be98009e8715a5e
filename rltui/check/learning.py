"""Whether a script learned: its first and last returns, beside random play and the best."""

import math
from dataclasses import dataclass, field

import numpy as np

from rltui.check.episodes import Episodes
from rltui.check.findings import Analysis
from rltui.check.record import Array, Record
from rltui.formatting import three_figures
from rltui.worlds.mdp import Mdp

WINDOW = 0.1  # The share of the episodes that count as the first, and as the last.
STANDARD_ERRORS = 3.0  # By which one mean must exceed another to count as better.
NEAR_THE_BEST = 0.25  # Of the way from the best return down to that of random play.
MAX_HORIZON = 20_000


@dataclass(frozen=True)
class Mean:
    value: float
    error: float = 0.0  # Its standard error.

    @classmethod
    def of(cls, returns: Array) -> "Mean | None":
        returns = returns[np.isfinite(returns)]
        if not len(returns):
            return None
        error = returns.std(ddof=1) / math.sqrt(len(returns)) if len(returns) > 1 else math.inf
        return cls(float(returns.mean()), float(error))

    def exceeds(self, other: "Mean") -> bool:
        rounding = 1e-9 * abs(other.value)
        return self.value - other.value > STANDARD_ERRORS * math.hypot(self.error, other.error) + rounding


@dataclass(frozen=True)
class Learning:
    """Mean returns of an episode, without discounting. Each is None where it is not known."""

    first: Mean | None = None
    last: Mean | None = None
    random: Mean | None = None
    best: Mean | None = None
    evaluation: Mean | None = None  # Of the episodes after the last that was learned from.
    # The step at which each episode of training ended, and its return.
    steps: Array = field(default_factory=lambda: np.zeros(0), compare=False)
    returns: Array = field(default_factory=lambda: np.zeros(0), compare=False)

    @property
    def learned(self) -> bool | None:
        """Whether it ends better than random play, or if that is not known, than it began."""
        baseline = self.random or self.first
        if self.last is None or baseline is None or math.isinf(self.last.error):
            return None
        if self.last.exceeds(baseline):
            return not self._is_stuck
        # A baseline from a few long episodes is too rough to count against a clear rise.
        return self.first is not None and self.last.exceeds(self.first) and self.last.value > baseline.value

    @property
    def _is_stuck(self) -> bool:
        """Whether it beats random play only as it did from the start, and stays far from the best."""
        if not (self.first and self.last and self.random and self.best and self.last.exceeds(self.random)):
            return False
        is_far = self.best.value - self.last.value > NEAR_THE_BEST * (self.best.value - self.random.value)
        return is_far and not self.last.exceeds(self.first)

    @property
    def sentences(self) -> str:
        if self.first is None or self.last is None:
            return "No episode was finished, so there are no returns."
        rival = "random play" if self.random else "it did at first"
        verdicts = {
            True: "It learned.",
            False: "It did not clearly improve."
            if self._is_stuck
            else f"It does not clearly do better than {rival}.",
            None: "There are too few episodes to tell whether it learned.",
        }
        first = three_figures(self.first.value)
        last = three_figures(self.last.value)
        returns = (
            f"Its return stayed at {last}." if first == last else f"Its return went from {first} to {last}."
        )
        parts = [verdicts[self.learned], returns]
        if self.evaluation:
            parts.append(f"In evaluation it got {three_figures(self.evaluation.value)}.")
        if self.random:
            best = f", and the best is {three_figures(self.best.value)}" if self.best else ""
            parts.append(f"Random play gets {three_figures(self.random.value)}{best}.")
        return " ".join(parts)

    def fields(self) -> dict[str, float | bool | None]:
        means = {"first": self.first, "last": self.last, "random": self.random, "best": self.best}
        returns = {f"{name}_return": mean.value if mean else None for name, mean in means.items()}
        if self.evaluation:
            returns["evaluation_return"] = self.evaluation.value
        return {"learned": self.learned, **returns}


def learning_of(analysis: Analysis, model: Mdp | None, random_returns: list[float]) -> Learning:
    """`model` is that of the script's environment, if it is known. Its answers are exact."""
    record = analysis.record
    episodes = analysis.episodes
    problem = record.env.problem
    ends = np.flatnonzero(
        episodes.last & ~episodes.is_reset & record.in_envs(lambda facts: facts.problem == problem)
    )
    if not len(ends):
        return Learning()
    finished = episodes.number[ends]
    is_training = np.ones(len(ends), bool)
    if analysis.learned_from is not None and analysis.learned_from[finished].any():
        is_training = analysis.learned_from[finished]
    is_later = np.arange(len(ends)) > np.flatnonzero(is_training)[-1]
    totals = episodes.totals[finished]
    returns = totals[is_training]
    random = Mean.of(np.array(random_returns))
    best = None
    if model:
        horizon = _horizon(record, episodes, ends[is_training])
        random = _expected_return(model, horizon, is_best=False) or random
        best = _expected_return(model, horizon, is_best=True)
    steps = ends[is_training] + 1
    return Learning(*ends_of(returns), random, best, Mean.of(totals[is_later]), steps, returns)


def ends_of(returns: Array) -> tuple[Mean | None, Mean | None]:
    """The means of the first returns, and of the last."""
    count = max(math.ceil(WINDOW * len(returns)), min(5, len(returns) // 2))
    return Mean.of(returns[:count]), Mean.of(returns[-count:])


def _horizon(record: Record, episodes: Episodes, ends: Array) -> int | None:
    """The most steps that an episode may have. None if there seems to be no limit."""
    lengths = episodes.lengths[episodes.number[ends]]
    longest = int(lengths.argmax())
    if not episodes.terminated[ends[longest]]:
        return int(lengths[longest])
    return record.env.step_limit if record.env.step_limit >= lengths[longest] else None


def _expected_return(model: Mdp, horizon: int | None, is_best: bool) -> Mean | None:
    """Of the best policy or the random one, by backward induction. None if that does not settle."""
    available = model.available
    pair = np.repeat(np.arange(available.size), np.diff(model.indptr))
    values = np.zeros(len(available))
    for _ in range(min(horizon or MAX_HORIZON, MAX_HORIZON)):
        outcomes = model.probability * (model.reward + values[model.successor])
        q = np.bincount(pair, outcomes, available.size).reshape(available.shape)
        if is_best:
            backed_up = np.where(available, q, -np.inf).max(axis=1)
        else:
            backed_up = q.sum(axis=1) / np.maximum(available.sum(axis=1), 1)
        backed_up[model.terminal] = 0.0
        has_settled = abs(backed_up - values).max() <= 1e-12 * abs(values).max()
        values = backed_up
        if has_settled:
            return Mean(model.mean_over_starts(values))
    return Mean(model.mean_over_starts(values)) if horizon and horizon <= MAX_HORIZON else None
