"""A sweep's scores, laid out by the values of the swept settings."""

from dataclasses import dataclass

import numpy as np

from rltui.arrays import Floats
from rltui.experiments.results import Comparison, Measure, Result
from rltui.experiments.spelling import KNOWN


@dataclass(frozen=True)
class Axis:
    name: str
    labels: list[str]


@dataclass(frozen=True)
class Surface:
    """One algorithm. A column is a value of the first swept setting, and a row one of the second."""

    title: str
    results: list[list[Result]]
    scores: Floats
    margins: Floats


def axes_of(comparison: Comparison) -> list[Axis]:
    return [
        Axis(KNOWN[name].label, [KNOWN[name].show(value) for value in values])
        for name, values in comparison.plan.sweeps.items()
    ]


def surfaces_of(comparison: Comparison, measure: Measure) -> list[Surface]:
    """An algorithm that does not use a swept setting has the same score all along it."""
    sweeps = comparison.plan.sweeps
    (first, columns), (second, rows) = [*sweeps.items(), ("", (None,))][:2]
    groups: dict[tuple[str, str], dict[tuple[object, object], Result]] = {}
    for result in comparison.results:
        variant = result.variant
        group = groups.setdefault((variant.algo, variant.title), {})
        for row in [variant.swept[second]] if second in variant.swept else rows:
            for column in [variant.swept[first]] if first in variant.swept else columns:
                group[row, column] = result
    surfaces = []
    for (_, title), group in groups.items():
        results = [[group[row, column] for column in columns] for row in rows]
        numbers = np.array([[result.score(measure) for result in line] for line in results])
        surfaces.append(Surface(title, results, numbers[..., 0], numbers[..., 1]))
    return surfaces
