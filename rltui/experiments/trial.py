"""One run of a comparison, and what is measured of it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from rltui.arrays import Floats
from rltui.evaluation.reference.base import Reference
from rltui.run.samples import Samples

About = tuple[str, float, bool, tuple[str, ...]]  # The last fields of `VariantResult`.


class Summary(NamedTuple):
    """One run. NaN stands for what does not apply, was not asked for, or was lost to divergence."""

    seed: int
    steps: int
    diverged: bool
    total_reward: float = math.nan
    online: float = math.nan  # The mean return of its episodes.
    mean_length: float = math.nan
    last_return: float = math.nan
    last_length: float = math.nan
    greedy_value: float = math.nan
    greedy_never_ends: float = math.nan
    rms_error: float = math.nan
    steps_to_optimal: float = math.nan  # Infinite if it ends with another policy.
    episodes_finished: float = math.nan
    best_action: float = math.nan
    mistakes: float = math.nan
    error_over_run: float = math.nan
    value_error: float = math.nan
    bellman_error: float = math.nan
    start_value: float = math.nan
    start_error: float = math.nan
    updates: float = math.nan  # Until the policy was first optimal; infinite if it never was.


class RunOutcome(NamedTuple):
    variant: int
    summary: Summary
    arrays: dict[str, Floats]  # Its curves, its final values and policy, and their errors.
    seconds: float  # In the learning loop.
    cost: float  # Seconds that another such run would take, scoring included.
    about: About | None = None


@dataclass
class Trial:
    """A run that has been played, with what has been measured of it so far."""

    variant: int
    seed: int
    samples: Samples
    steps: int = 0
    diverged: bool = False
    seconds: float = 0.0
    cost: float = 0.0
    mistakes: list[int] = field(default_factory=list)  # By each stop, if its actions are judged.
    scores: dict[str, float] = field(default_factory=dict)
    arrays: dict[str, Floats] = field(default_factory=dict)
    about: About | None = None

    def outcome(self) -> RunOutcome:
        summary = Summary(self.seed, self.steps, self.diverged, **self.scores)
        return RunOutcome(self.variant, summary, self.arrays, self.seconds, self.cost, self.about)

    def note_optimal(self, optimal: bool, steps: float, updates: float) -> None:
        """Keep up the scores of when the greedy policy became optimal. Call it for each check in turn."""
        scores = self.scores
        since = min(steps, scores.get("steps_to_optimal", math.inf))
        scores["steps_to_optimal"] = since if optimal else math.inf
        scores["updates"] = min(scores.get("updates", math.inf), updates if optimal else math.inf)


def share_out(trials: list[Trial], scores: dict[str, Floats], arrays: dict[str, Floats]) -> None:
    """Give each run its own of scores and arrays that have a row for each."""
    for name, numbers in scores.items():
        for trial, number in zip(trials, numbers.tolist(), strict=True):
            trial.scores[name] = number
    for name, rows in arrays.items():
        for trial, row in zip(trials, rows, strict=True):
            trial.arrays[name] = row


def about_of(reference: Reference, exact: bool) -> About:
    world = reference.world
    # Where every run has a world of its own, no one value is the best possible.
    has_best = not reference.policy and world.for_seed(-1) is world
    best = reference.optimal_value if has_best else None
    label = "" if reference.solve() else reference.label
    notes = reference.notes if world.model(reference.stage) else ()
    return label, math.nan if best is None else best, exact, notes
