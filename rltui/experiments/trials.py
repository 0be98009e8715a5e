"""Carrying out the runs of a plan, each boiled down to a summary. This is what other processes do too."""

import math
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rltui.arrays import Floats, Ints
from rltui.exact.errors import Poll, check
from rltui.exact.evaluation import always_ends
from rltui.experiments.judge import Judges
from rltui.experiments.plan import Plan
from rltui.runs.engine import Engine, next_slice
from rltui.runs.loop import FOREVER, Until
from rltui.runs.rollouts import greedy_value
from rltui.settings.setting import Settings
from rltui.worlds.world import World

STEP_POINTS = 100  # The length of a curve by steps.
SLICE_SECONDS = 0.05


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
class Outcome:
    variant: int
    summary: Summary
    arrays: dict[str, Floats]  # Its curves, its final values and policy, and their errors.
    seconds: float  # In the learning loop.
    cost: float  # Seconds that another such run would take, scoring included.
    about: tuple[str, float, bool, tuple[str, ...]] | None = None  # The last fields of `Result`.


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
    """Job `n` is run `n // variants` of variant `n % variants`, so that all of them fill in together."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._worlds: dict[str, World] = {}
        self._slices = [16] * len(plan.variants)
        self._judges = Judges()
        self._warm: set[int] = set()  # Variants that have been compiled and solved.
        self._marks = curve_marks(plan)
        self._checks = set(check_marks(plan).tolist())
        self._stops = sorted(self._checks.union(self._marks.tolist() if plan.unit == "steps" else ()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Trials, (self.plan,)

    def __call__(self, jobs: range, cancelled: Poll = None) -> list[Outcome]:
        return [self._run(*divmod(job, len(self.plan.variants)), cancelled) for job in jobs]

    def warm_up(self) -> None:
        """Load the compiled code, so that the first job is as quick as the rest."""
        for index in {variant.algo: index for index, variant in enumerate(self.plan.variants)}.values():
            self._engine(index, self.plan.variants[index].settings).compile()

    def _engine(self, index: int, settings: Settings) -> Engine:
        plan, variant = self.plan, self.plan.variants[index]
        if (rules := str(variant.rules)) not in self._worlds:
            self._worlds[rules] = plan.world_of(variant)
        bins = 2 if plan.unit == "steps" else plan.length
        return Engine(self._worlds[rules], variant.algorithm, settings, bins)

    def _run(self, run: int, index: int, cancelled: Poll) -> Outcome:
        settings, by_steps = self.plan.variants[index].seeded(run), self.plan.unit == "steps"
        began, engine = time.perf_counter(), self._engine(index, settings)
        errors, optimal_since = [], math.inf
        totals: dict[int, tuple[float, ...]] = {}
        for stop in self._stops:
            if not self._advance(engine, index, stop, cancelled):
                return Outcome(
                    index, Summary(settings["seed"], engine.steps, True), {}, engine.seconds, engine.seconds
                )
            if by_steps:
                returns, lengths, _ = engine.memory.items["curves"].sum(0).tolist()
                totals[stop] = engine.episodes, returns, lengths, returns + engine.clock["episode_return"]
            if stop in self._checks:
                estimate, judge = engine.estimate(), self._judges.of(engine, index, cancelled)
                errors.append(judge.rms_error(estimate))
                optimal_since = min(optimal_since, engine.steps) if judge.is_optimal(estimate) else math.inf

        arrays = {"error": np.array(errors), "values": estimate.values, "policy": estimate.policy}
        arrays["miss"] = judge.misses(estimate)
        online: tuple[float, ...] = (math.nan,) * 5
        if not engine.algorithm.plans:
            online = self._by_steps(totals, arrays) if by_steps else self._by_episodes(engine, arrays)
        greedy = greedy_value(engine, estimate)
        never_ends = float(not always_ends(engine.mdp, estimate.policy)) if greedy.exact else math.nan
        optimal_since = optimal_since if greedy.exact and judge.ranks_policies else math.nan
        scores = (*online, greedy.value, never_ends, errors[-1], optimal_since)
        summary = Summary(settings["seed"], engine.steps, False, *scores)
        cost = time.perf_counter() - began if index in self._warm else engine.seconds
        self._warm.add(index)
        about = judge.label, judge.optimal_value, greedy.exact, judge.notes
        return Outcome(index, summary, arrays, engine.seconds, cost, about)

    def _advance(self, engine: Engine, index: int, stop: int, cancelled: Poll) -> bool:
        """False if the values diverge on the way to `stop`."""
        steps, episodes = (stop, FOREVER) if self.plan.unit == "steps" else (FOREVER, stop)
        until = Until(episodes=episodes)
        while (first := engine.steps) < steps and engine.episodes < episodes:
            check(cancelled)
            count, spent = self._slices[index], engine.seconds
            if engine.advance(min(count, steps - first), until) and engine.diverged:
                return False
            taken, spent = engine.steps - first, engine.seconds - spent
            self._slices[index] = next_slice(count, taken, spent, SLICE_SECONDS)
        return True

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
