"""What a comparison has found so far. A snapshot never changes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.arrays import Floats, Ints, Records
from rltui.errors import RltuiError
from rltui.evaluation.measures import MEASURES, USUAL, Measure
from rltui.experiments.plan import Plan, Variant

MAX_DRAWN = 6


@dataclass(frozen=True)
class Band:
    """A mean over runs, and the half-width of its 95% confidence interval."""

    x: Ints
    mean: Floats
    margin: Floats
    smoothed: "Band | None" = None  # For a long curve: the same for each run's means over stretches of it.


def margin_of(variance: Floats | float, count: Floats | int) -> Floats:
    """By Student's t; NaN for fewer than two runs."""
    from scipy.special import stdtrit

    counts, places = np.unique(count, return_inverse=True)
    factors = stdtrit(counts - 1.0, 0.975) / np.sqrt(np.maximum(counts, 1))
    return np.asarray(factors[places].reshape(np.shape(count)) * np.sqrt(variance))


@dataclass(frozen=True, eq=False)
class VariantResult:
    """One variant. Runs that diverged are in `runs`, and in none of the averages."""

    variant: Variant
    runs: Records  # The fields of `Summary`.
    curves: Mapping[str, Band]
    estimate: Estimate | None  # Mean final values, and in each state the actions most often greedy.
    bias: float  # The mean over runs and states of value - truth.
    variance: float  # Between runs, of a state's value; the mean over states.
    truth: str
    optimal_value: float
    exact: bool  # Otherwise greedy values are means over rollouts.
    notes: tuple[str, ...]  # The solver's, on values that would surprise.

    @property
    def diverged(self) -> int:
        return int(self.runs["diverged"].sum())

    def numbers(self, field: str) -> Floats:
        values: Floats = self.runs[field]
        return values[~np.isnan(values)]

    def mean(self, field: str) -> tuple[float, float]:
        """With its 95% margin."""
        values = self.numbers(field)
        if len(values) < 2:
            return float(values[0]) if len(values) else math.nan, math.nan
        if field not in self._means:
            self._means[field] = float(values.mean()), float(margin_of(values.var(ddof=1), len(values)))
        return self._means[field]

    @cached_property
    def _means(self) -> dict[str, tuple[float, float]]:
        return {}

    def median(self, field: str) -> float:
        """The lower of the middle two, so that it is a real run's and survives infinities."""
        values = np.sort(self.numbers(field))
        return float(values[(len(values) - 1) // 2]) if len(values) else math.nan

    @property
    def optimal_share(self) -> float:
        """Of the runs, those whose final greedy policy is optimal."""
        steps = self.numbers("steps_to_optimal")
        return int(np.isfinite(steps).sum()) / (len(steps) + self.diverged) if len(steps) else math.nan

    def score(self, measure: Measure) -> tuple[float, float]:
        return self.mean(measure.field) if measure.curve else (self.median(measure.field), math.nan)


@dataclass(frozen=True)
class Comparison:
    """The results of a plan so far."""

    plan: Plan
    results: tuple[VariantResult, ...]
    seconds: float  # In the learning loop, over all runs.

    @property
    def done(self) -> int:
        return sum(len(result.runs) for result in self.results)

    @property
    def total(self) -> int:
        return self.plan.runs * len(self.results)

    @property
    def title(self) -> str:
        plan = self.plan
        counts = sorted({len(result.runs) for result in self.results})
        runs = f"{counts[0]:,}" + (f" to {counts[-1]:,}" if len(counts) > 1 else "")
        return (
            f"{plan.world.name}: {runs} {'run' if runs == '1' else 'runs'} of {plan.length:,} {plan.counting}"
        )

    @property
    def final_step(self) -> int:
        """How far a usual run got, which says what a changing world looked like at the end."""
        return int(max((result.median("steps") for result in self.results if len(result.runs)), default=0))

    @cached_property
    def measures(self) -> list[Measure]:
        """Those that apply, the most telling first."""
        algorithms = [variant.algorithm for variant in self.plan.variants]
        online = ["return", "length"] if self.plan.unit == "episodes" else ["return", "reward", "length"]
        returns, lengths = (
            np.concatenate([[], *(result.numbers(field) for result in self.results)])
            for field in ("online", "mean_length")
        )
        # Returns say nothing in a maze that pays 1 at its goal, nor where episodes only run out of time.
        endless = self.plan.unit == "steps" and (lengths >= self.plan.world.step_limit).all()
        if self.done and (endless or (len(returns) > 1 and (returns == np.median(returns)).mean() > 0.9)):
            online.append(online.pop(0))
        names = [*online, "error", "greedy"]
        if all(algorithm.plans or algorithm.is_prediction for algorithm in algorithms):
            names = ["error"] if any(algorithm.plans for algorithm in algorithms) else ["error", *online]
        if self.plan.world.model() is None:
            names = [name for name in names if name != "error"]
        asked = self.plan.asked
        names = [*(name for name in asked if name not in USUAL or self.plan.brief), *names]
        return [MEASURES[name] for name in dict.fromkeys(names) if name in self.plan.recorded]

    def measure(self, name: str | None = None) -> Measure:
        names = [measure.name for measure in self.measures]
        if name not in (None, *names):
            raise RltuiError(f"this comparison measures {', '.join(names)}, not {name!r:.40}")
        return MEASURES[name or names[0]]

    def with_a_curve(self, measure: Measure) -> Measure:
        """This measure or, if it has no curve, the first that has."""
        return next((each for each in (measure, *self.measures) if each.curve), measure)

    def leaders(self, measure: Measure, most: int = MAX_DRAWN) -> list[VariantResult]:
        """As many variants as can be told apart in a chart, the best ones if there are more, in order."""
        if len(self.results) <= most:
            return list(self.results)
        scores = np.array([result.score(measure)[0] for result in self.results])
        order = np.argsort(-scores if measure.higher_is_better else scores, kind="stable")
        return [self.results[index] for index in sorted(order[:most])]

    def best(self, measure: Measure | None = None) -> VariantResult | None:
        """The variant with the top score, even by chance. One with a run that diverged never leads."""
        return next(iter(self._ranked(measure or self.measure())), None)

    def winner(self, measure: Measure | None = None) -> VariantResult | None:
        """The best, if the runs show that it is better than each of the others."""
        return None if self.why_no_winner(measure) else self.best(measure)

    def why_no_winner(self, measure: Measure | None = None) -> str:
        """A sentence on why no variant is named the best, or "" if one is."""
        measure = measure or self.measure()
        ranked = self._ranked(measure)
        last_change = self.plan.world.last_change
        if not ranked:
            return "No variant is the best: none has only sound runs."
        if waiting := [result for result in self.results if not len(result.runs)]:
            return f"No variant is the best yet: {waiting[0].variant.label} has no finished run."
        if len({result.variant.world.gamma for result in ranked}) > 1:
            return "No variant is the best: with different discounts they solve different problems."
        ends = (int(end(result.runs["steps"])) for result in ranked for end in (np.min, np.max))
        if len(set(map(last_change, ends))) > 1:
            return (
                "No variant is the best: the world changes, and runs ended on different maps. Give --steps."
            )
        for other in ranked[1:]:
            if not _clearly_ahead(ranked[0], other, measure):
                first = ranked[0].variant.label
                second = other.variant.label
                return f"No variant is the best: {first} leads {second} by no more than chance."
        return ""

    def _ranked(self, measure: Measure) -> list[VariantResult]:
        """A tie goes to the sooner optimal."""
        sound = (r for r in self.results if not r.diverged and not math.isnan(r.score(measure)[0]))
        return sorted(sound, key=lambda result: (-_merit(result, measure), result.median("steps_to_optimal")))


def _merit(result: VariantResult, measure: Measure) -> float:
    score = result.score(measure)[0]
    score = round(score, 9) if measure.name == "error" else score  # Two errors may be rounding alone.
    return score if measure.higher_is_better else -score


def _clearly_ahead(first: VariantResult, second: VariantResult, measure: Measure) -> bool:
    """At about 95%: by the intervals of means, and otherwise by a sign test on runs of the same seed."""
    lead = _merit(first, measure) - _merit(second, measure)
    exact = first.variant.algorithm.plans
    exact = exact and second.variant.algorithm.plans  # Planners draw no random numbers.
    if measure.curve and lead > 0:
        return exact or lead > math.hypot(first.score(measure)[1], second.score(measure)[1])
    count = min(len(first.runs), len(second.runs))
    field, ahead = (measure.field, np.greater) if lead > 0 else ("steps_to_optimal", np.less)
    ours = first.runs[field][:count]
    theirs = second.runs[field][:count]
    wins = int(ahead(ours, theirs).sum())
    losses = int(ahead(theirs, ours).sum())
    return wins - losses > (0 if exact else 2 * math.sqrt(wins + losses))
