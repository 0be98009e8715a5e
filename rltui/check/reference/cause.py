"""Whether a script's code, its settings, its environment or its number of steps keeps it from learning."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from rltui.algorithms.catalogue import find_algorithm
from rltui.check.learning import Mean
from rltui.check.process import Script
from rltui.check.reference.runs import SeedRuns
from rltui.check.reference.settings import script_settings
from rltui.check.reference.world import world_of
from rltui.check.report import Report, Verdict
from rltui.errors import RltuiError
from rltui.run.spec import default_algorithm
from rltui.worlds.world import World

LEARNED = 0.25  # Of the way from random play to the highest return that is known.
USUAL_STEPS = 30_000  # rltui's settings get so many, time allowing, to show what can be earned.
MAX_STEPS = 2_000_000
LONGER_SECONDS = 6.0  # For one set of settings to go on beyond the script's steps.

Progress = Callable[[float | None, str], None]  # It may raise, to cancel.


class FailureCause(StrEnum):
    CODE = "code"
    SETTINGS = "settings"
    ENVIRONMENT = "environment"
    TOO_FEW_STEPS = "too-few-steps"


class SettingsChange(NamedTuple):
    """The script's settings, with one group of them replaced by rltui's."""

    name: str
    old: dict[str, Any]
    new: dict[str, Any]
    runs: SeedRuns


@dataclass
class ReferenceResult:
    """A script beside rltui's runs. Returns are those of the last episodes, and of the middle seed."""

    report: Report
    ours: SeedRuns
    theirs: SeedRuns | None  # With the script's settings, if its algorithm is known.
    cause: FailureCause | None = None
    steps: int = 0  # After which the runs show the cause.
    changes: list[SettingsChange] = field(default_factory=list)  # Those that were tried.
    cure: SettingsChange | None = None

    @property
    def script_steps(self) -> int:
        learning = self.report.learning
        return int(learning.steps[-1]) if len(learning.steps) else len(self.report.record.steps)

    @property
    def random(self) -> Mean | None:
        """If random play is not known, the first episodes of rltui's runs stand for it."""
        firsts = [returns.returns[:5] for returns in self.ours.returns()]
        return self.report.learning.random or Mean.of(np.concatenate(firsts))

    def progress(self, reached: Mean | None) -> float:
        """The share of the way from the baseline to the highest return. 0 unless it clearly beats that."""
        baseline = self._baseline
        if not (reached and baseline and reached.exceeds(baseline)):
            return 0.0
        finals = [runs.median_by(runs.steps) for runs in (self.ours, self.theirs) if runs]
        known = [reached, self.report.learning.last, self.report.learning.best, *finals]
        highest = max(each.value for each in known if each)
        return (reached.value - baseline.value) / (highest - baseline.value)

    @property
    def _baseline(self) -> Mean | None:
        """Random play, or where a script that has not learned began, if that is higher."""
        learning = self.report.learning
        first = None if learning.learned else learning.first
        return max(filter(None, (self.random, first)), key=lambda mean: mean.value, default=None)

    def progress_of(self, runs: SeedRuns | None, steps: int | None = None) -> float:
        return self.progress(runs.median_by(steps or runs.steps)) if runs else 0.0


def compare(script: Script, report: Report, progress: Progress) -> ReferenceResult:
    if not len(report.record.steps):
        raise RltuiError("the script took no step, so its environment is not known")
    progress(None, "the environment")
    with world_of(script, report) as world:
        return _Experiment(world, report, progress).run()


class _Experiment:
    def __init__(self, world: World, report: Report, progress: Progress) -> None:
        self._world = world
        self._progress = progress
        self._settings = settings = script_settings(report)
        self._algorithm = find_algorithm(settings.algorithm) if settings else default_algorithm(world)
        theirs = SeedRuns(world, self._algorithm, settings.merged) if settings else None
        self._found = ReferenceResult(report, SeedRuns(world, self._algorithm, {}), theirs)

    def run(self) -> ReferenceResult:
        found = self._found
        found.steps = found.script_steps
        self._advance(found.ours, found.steps, "rltui's settings")
        if found.theirs:
            self._advance(found.theirs, found.steps, "the script's settings")
        self._go_on(found.ours, USUAL_STEPS, "rltui's settings")
        found.cause = self._cause()
        if found.cause is FailureCause.SETTINGS:
            self._find_cure()
        return found

    def _cause(self) -> FailureCause | None:
        found = self._found
        report = found.report
        script = found.progress(report.learning.last)
        theirs = found.progress_of(found.theirs)
        ours = found.progress_of(found.ours, found.steps)
        if report.has_bug:
            return FailureCause.CODE if script < max(LEARNED, theirs / 2) else None
        if script >= LEARNED:
            return None
        if theirs >= max(LEARNED, 2 * script):
            # Where the updates are shown to be right, the difference is in something that was not read.
            return None if report.verdict == Verdict.PASS else FailureCause.CODE
        if ours >= 2 * LEARNED:
            return FailureCause.SETTINGS if found.theirs else None
        if found.theirs:
            self._go_on(found.theirs, 0, "the script's settings")
        if found.progress_of(found.theirs) >= LEARNED:
            assert found.theirs
            found.steps = found.theirs.steps
            return FailureCause.TOO_FEW_STEPS
        if found.progress_of(found.ours) < LEARNED:
            found.steps = found.ours.steps
            return FailureCause.ENVIRONMENT
        if ours < LEARNED:
            found.steps = self._steps_to_learn(found.ours)
        if found.theirs:
            return FailureCause.SETTINGS
        return None if ours >= LEARNED else FailureCause.TOO_FEW_STEPS

    def _steps_to_learn(self, runs: SeedRuns) -> int:
        steps = self._found.script_steps
        while steps < runs.steps and self._found.progress_of(runs, steps) < 2 * LEARNED:
            steps *= 2
        return min(steps, runs.steps)

    def _advance(self, runs: SeedRuns, steps: int, name: str) -> None:
        runs.advance_to(steps, lambda: self._progress(None, f"{name}, {steps:,} steps"))

    def _go_on(self, runs: SeedRuns, least_steps: int, name: str) -> None:
        """Double the steps until the runs have learned, or the time is up."""
        deadline = time.monotonic() + LONGER_SECONDS
        while runs.steps < MAX_STEPS and time.monotonic() < deadline:
            if runs.steps >= least_steps and self._found.progress_of(runs) >= LEARNED:
                return
            self._advance(runs, 2 * runs.steps, name)

    def _find_cure(self) -> None:
        found = self._found
        assert found.theirs
        self._advance(found.theirs, found.steps, "the script's settings")
        before = found.progress_of(found.theirs, found.steps)
        gap = found.progress_of(found.ours, found.steps) - before
        for change in self._changes():
            self._advance(change.runs, found.steps, f"changing {change.name}")
            found.changes.append(change)
            if found.progress_of(change.runs) >= before + gap / 2:
                break
        best = max(found.changes, key=lambda change: found.progress_of(change.runs), default=None)
        if best and found.progress_of(best.runs) >= before + gap / 3:
            found.cure = best

    def _changes(self) -> Iterator[SettingsChange]:
        """One for each group of settings that differs from rltui's, from the most different."""
        assert self._settings and self._found.theirs
        ours = self._found.ours.settings
        theirs = self._found.theirs.settings
        groups = sorted(self._settings.groups.items(), key=lambda item: -_distance(item[1], ours))
        for name, group in groups:
            if _distance(group, ours):
                others = {key: value for key, value in self._settings.merged.items() if key not in group}
                runs = SeedRuns(self._world, self._algorithm, others)
                old = {key: value for key, value in theirs.items() if runs.settings.get(key) != value}
                new = {key: value for key, value in runs.settings.items() if theirs.get(key) != value}
                yield SettingsChange(name, old, new, runs)


def _distance(settings: Any, ours: dict[str, Any]) -> float:
    """For numbers, the logarithm of their ratio. γ and λ are compared by the horizons that they give."""
    distances = [0.0]
    for name, value in settings.items():
        other = ours.get(name, value)
        if name in ("gamma", "lambda"):
            value, other = 1.001 - value, 1.001 - other
        is_positive = all(type(each) in (int, float) and each > 0 for each in (value, other))
        distances.append(abs(np.log(value / other)) if is_positive else float(value != other))
    return max(distances)
