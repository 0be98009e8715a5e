"""Carrying out the runs of a plan, each reduced to a summary. This is what other processes do too."""

import math
import time
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rltui.arrays import Floats, Ints
from rltui.evaluation.evaluator import Evaluator
from rltui.exact.evaluation import always_ends
from rltui.experiments.spec import Plan
from rltui.run.engine import Engine
from rltui.run.run import Run
from rltui.run.stop import StopCondition
from rltui.solvers.solution import Poll, check_cancelled

STEP_POINTS = 100  # The length of a curve by steps.


class Summary(NamedTuple):
    """One run. NaN stands for what does not apply, or was lost to divergence."""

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


@dataclass(frozen=True)
class RunOutcome:
    variant: int
    summary: Summary
    arrays: dict[str, Floats]  # Its curves, its final values and policy, and their errors.
    seconds: float  # In the learning loop.
    cost: float  # Seconds that another such run would take, scoring included.
    about: tuple[str, float, bool, tuple[str, ...]] | None = None  # The last fields of `VariantResult`.


def curve_marks(plan: Plan) -> Ints:
    """Where the curves of return and length have their points."""
    count = plan.length if plan.unit == "episodes" else min(plan.length, STEP_POINTS)
    return np.arange(1, count + 1) * plan.length // count


def check_marks(plan: Plan) -> Ints:
    """Where runs are measured against the truth: closer together early, when most is learned."""
    shares = np.arange(plan.checks + 1) / plan.checks
    marks = np.unique(np.ceil(shares**2 * plan.length).astype(int))
    return marks if plan.checks < plan.length else np.arange(plan.length + 1)


class Trials:
    """The runs of a plan. Job `n` is run `n // variants` of variant `n % variants`, so all advance."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._slice_steps = [16] * len(plan.variants)
        self._evaluators: dict[tuple[int, int], Evaluator] = {}  # By variant, and stage of its world.
        self._warm: set[int] = set()  # Variants that have been compiled and solved.
        self._marks = curve_marks(plan)
        self._checks = set(check_marks(plan).tolist())
        stops = sorted(self._checks.union(self._marks.tolist() if plan.unit == "steps" else ()))
        self._stops = {
            n: StopCondition(steps=n) if plan.unit == "steps" else StopCondition(episodes=n) for n in stops
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return Trials, (self.plan,)

    def __call__(self, jobs: range, cancelled: Poll = None) -> list[RunOutcome]:
        return [self._run(*divmod(job, len(self.plan.variants)), cancelled) for job in jobs]

    def warm_up(self) -> None:
        """Load the compiled code, so that the first job is as quick as the rest."""
        for variant in {variant.algorithm.name: variant for variant in self.plan.variants}.values():
            Engine(variant).compile()

    def _evaluator(self, engine: Engine, index: int, cancelled: Poll) -> Evaluator:
        key = index, engine.world.last_change(engine.steps)
        if key not in self._evaluators:
            evaluator = Evaluator.of(engine)
            evaluator.solve(cancelled)
            self._evaluators[key] = evaluator
        return self._evaluators[key]

    def _run(self, number: int, index: int, cancelled: Poll) -> RunOutcome:
        spec, by_steps = self.plan.variants[index].seeded(number), self.plan.unit == "steps"
        began, run = time.perf_counter(), Run(spec, 2 if by_steps else self.plan.length, rewindable=False)
        engine, seed = run.engine, spec.settings.get("seed", number)
        run.slice_steps = self._slice_steps[index]
        errors, optimal_since = [], math.inf
        totals: dict[int, tuple[float, ...]] = {}
        for stop, condition in self._stops.items():
            if run.finish(condition, partial(check_cancelled, cancelled)) == "diverged":
                return RunOutcome(
                    index, Summary(seed, engine.steps, True), {}, engine.seconds, engine.seconds
                )
            if by_steps:
                returns, lengths, _ = engine.state.items["curves"].sum(0).tolist()
                totals[stop] = engine.episodes, returns, lengths, returns + engine.clock.episode_return
            if stop in self._checks:
                estimate, evaluator = engine.estimate(), self._evaluator(engine, index, cancelled)
                errors.append(evaluator.rms_error(estimate))
                ranks = engine.memoryless and not evaluator.why_no_verdict
                optimal = ranks and evaluator.is_optimal(engine, estimate)
                optimal_since = min(optimal_since, engine.steps) if optimal else math.inf
        self._slice_steps[index] = run.slice_steps
        arrays = {"error": np.array(errors), "values": estimate.values, "policy": estimate.policy}
        arrays["miss"] = evaluator.differences(estimate)
        online: tuple[float, ...] = (math.nan,) * 5
        if not engine.algorithm.plans:
            online = self._by_steps(totals, arrays) if by_steps else self._by_episodes(engine, arrays)
        greedy = evaluator.greedy_value(engine, estimate)
        never_ends = float(not always_ends(engine.mdp, estimate.policy)) if greedy.exact else math.nan
        optimal_since = optimal_since if ranks else math.nan
        scores = (*online, greedy.value, never_ends, errors[-1], optimal_since)
        summary = Summary(seed, engine.steps, False, *scores)
        cost = time.perf_counter() - began if index in self._warm else engine.seconds
        self._warm.add(index)
        best = None if evaluator.policy else evaluator.optimal_value
        label, notes = "" if evaluator.solve() else evaluator.label, evaluator.notes if engine.model else ()
        about = label, math.nan if best is None else best, greedy.exact, notes
        return RunOutcome(index, summary, arrays, engine.seconds, cost, about)

    def _by_episodes(self, engine: Engine, arrays: dict[str, Floats]) -> tuple[float, ...]:
        curve, last = engine.curve(), self.plan.last
        arrays["return"], arrays["length"] = both = curve.returns, curve.lengths
        parts = (*both, *(one[-last:] for one in both))
        return float(curve.returns.sum()), *(float(part.sum()) / len(part) for part in parts)

    def _by_steps(self, totals: dict[int, tuple[float, ...]], arrays: dict[str, Floats]) -> tuple[float, ...]:
        """A point is the mean of the episodes that ended since the last; if none did, of the next to end."""
        sums = np.array([totals[mark] for mark in (0, *self._marks.tolist())])
        gains = np.diff(sums[:, :3], axis=0)
        ends = np.flatnonzero(gains[:, 0])
        arrays["reward"] = sums[1:, 3]
        if not len(ends):
            arrays["return"] = arrays["length"] = np.full(len(gains), math.nan)
            return sums[-1, 3], math.nan, math.nan, math.nan, math.nan
        nearest = gains[ends[np.searchsorted(ends, np.arange(len(gains))).clip(max=len(ends) - 1)]]
        arrays["return"], arrays["length"] = (nearest[:, 1:] / nearest[:, :1]).T
        first = min(np.searchsorted(self._marks, self.plan.length - self.plan.last, "right"), ends[-1])
        count, returns, lengths = gains[first:].sum(0)
        return sums[-1, 3], *(sums[-1, 1:3] / sums[-1, 0]), returns / count, lengths / count
