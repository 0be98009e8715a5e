"""Running totals over runs. They are added one by one, in order, so the grouping never shows in a sum."""

import math

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.arrays import Floats, Ints, evenly
from rltui.evaluation.measures import MEASURES
from rltui.experiments.plan import Plan, Variant
from rltui.experiments.results import Band, VariantResult, margin_of
from rltui.experiments.scoring import CHECKS
from rltui.experiments.trial import About, RunOutcome, Summary
from rltui.experiments.trials import check_marks, curve_marks

_SUMMARY = np.dtype(list(Summary.__annotations__.items()))
SMOOTHED_POINTS = 50


class Moments:
    """Sums of differences from the first row, which keeps the variance's digits. NaN is left out."""

    def __init__(self, first: Floats) -> None:
        self._origin = np.nan_to_num(first)
        self._sums = np.zeros((3, *first.shape))  # Of 1, the difference and its square.

    def add(self, rows: list[Floats]) -> None:
        terms = np.empty((len(rows) + 1, *self._sums.shape))
        terms[0] = self._sums
        known, differences, squares = terms[1:].swapaxes(0, 1)
        differences[:] = rows
        differences -= self._origin
        known[:] = ~(unknown := np.isnan(differences))
        differences[unknown] = 0
        np.square(differences, out=squares)
        self._sums = terms.sum(0)  # Along the first axis numpy adds in order.

    @property
    def count(self) -> Floats:
        return np.array(self._sums[0])

    @property
    def mean(self) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self._origin + self._sums[1] / self._sums[0])

    @property
    def variance(self) -> Floats:
        count, total, squares = self._sums
        with np.errstate(all="ignore"):
            return np.asarray(np.maximum(squares - total**2 / count, 0) / (count - 1))


def _smoothed(rows: Floats) -> Floats:
    """Each row's means over `SMOOTHED_POINTS` stretches."""
    starts = np.arange(SMOOTHED_POINTS) * rows.shape[1] // SMOOTHED_POINTS
    return np.asarray(np.add.reduceat(rows, starts, axis=1) / np.diff(starts, append=rows.shape[1]))


class Aggregator:
    def __init__(self, plan: Plan, variant: Variant) -> None:
        self._plan = plan
        self._variant = variant
        self._runs = np.empty(plan.runs, _SUMMARY)
        self._count = 0
        self._moments: dict[tuple[str, int], Moments] = {}
        self._about: About = "", math.nan, True, ()
        self._result: VariantResult | None = None

    def add(self, outcomes: list[RunOutcome]) -> None:
        rows: dict[tuple[str, int], list[Floats]] = {}
        for outcome in outcomes:
            self._runs[self._count] = tuple(outcome.summary)
            self._count += 1
            self._about = outcome.about or self._about
            for name, row in outcome.arrays.items():
                # Runs can end on either side of a change to the world, with other states that count.
                rows.setdefault((name, len(row)), []).append(row)
        for (name, length), group in list(rows.items()):
            if name in MEASURES and name not in CHECKS and length > 2 * SMOOTHED_POINTS:
                rows[f"smoothed {name}", SMOOTHED_POINTS] = list(_smoothed(np.array(group)))
        for key, group in rows.items():
            if key not in self._moments:
                self._moments[key] = Moments(group[0])
            self._moments[key].add(group)
        self._result = None

    def result(self) -> VariantResult:
        if self._result is None:
            self._result = self._summed_up()
        return self._result

    def _summed_up(self) -> VariantResult:
        by_count = sorted(self._moments.items(), key=lambda item: item[1].count.max(initial=0))
        found = {name: moments for (name, _), moments in by_count}

        def band(name: str, x: Ints) -> Band:
            smoothed = None
            if f"smoothed {name}" in found:
                smoothed = band(f"smoothed {name}", _smoothed(x[None].astype(float))[0].round().astype(int))
            return Band(x, found[name].mean, margin_of(found[name].variance, found[name].count), smoothed)

        curves = {
            name: band(name, (check_marks if name in CHECKS else curve_marks)(self._plan))
            for name in MEASURES
            if name in found
        }
        estimate = None
        bias = math.nan
        variance = math.nan
        if "policy" in found:
            votes = found["policy"].mean
            winners = (votes >= votes.max(1, keepdims=True) - 1e-9) & (votes > 0)
            estimate = Estimate(found["values"].mean, evenly(winners))
            if found["miss"].count.size:
                bias = float(found["miss"].mean.mean())
                variance = float(found["miss"].variance.mean())
        return VariantResult(
            self._variant, self._runs[: self._count], curves, estimate, bias, variance, *self._about
        )
