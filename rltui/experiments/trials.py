"""Carrying out the runs of a plan, each reduced to a summary. This is what other processes do too."""

import math
import threading
import time
from typing import Any, NamedTuple

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.algorithms.parts.values import ALL, StateValues
from rltui.arrays import Bools, Floats, Ints
from rltui.evaluation.measures import MEASURES, Needs
from rltui.evaluation.reference import exact_reference_of, reference_of
from rltui.evaluation.reference.base import Reference
from rltui.exact.evaluation import always_ends
from rltui.experiments.engines import Engines
from rltui.experiments.plan import Plan
from rltui.experiments.scoring import CHECKS, Checks, Mistakes, Scorer, best_actions
from rltui.run.engine import Engine
from rltui.run.run import next_slice
from rltui.run.stop import StopCondition, StopReason
from rltui.run.watching import SLICE_SECONDS
from rltui.solvers.solution import Poll, check_cancelled
from rltui.worlds.world import World

STEP_POINTS = 100  # The length of a curve by steps.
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
        wanted = plan.recorded
        self._by_steps = plan.unit == "steps"
        self._plays = any(Needs.PLAY in MEASURES[name].needs for name in wanted)
        self._judges_actions = any(MEASURES[name].judges_actions for name in wanted)
        bins = plan.length if self._plays and not self._by_steps else 2
        worlds: dict[int, tuple[int, World]] = {}
        self._engines = [Engines(variant, bins, worlds) for variant in plan.variants]
        self._slice_steps = [16] * len(plan.variants)
        self._scorers: dict[tuple[int, int], tuple[World, Scorer]] = {}  # By variant and stage.
        self._best: dict[float, tuple[object, Bools]] = {}  # By discount, with the model that they are for.
        self._warm: set[int] = set()  # Variants that have been compiled and solved.
        self._idle = threading.Lock()
        self._marks = curve_marks(plan)
        self._checked = [name for name in CHECKS if any(MEASURES[each].curve_name == name for each in wanted)]
        self._ranks = bool(wanted & {"greedy", "updates"})
        checks = check_marks(plan)
        self._check_shares = np.diff(checks, prepend=0) / plan.length
        self._checks = set(checks.tolist() if self._checked or self._ranks else ())
        stops = self._checks.union([0, *self._marks.tolist()] if self._by_steps else [plan.length])
        self._stops = {
            n: StopCondition(steps=n) if self._by_steps else StopCondition(episodes=n) for n in sorted(stops)
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return Trials, (self.plan,)

    def __call__(self, jobs: range, cancelled: Poll = None) -> list[RunOutcome]:
        # A cluster's worker may call this from several threads, and an engine serves one run at a time.
        trials = self if self._idle.acquire(blocking=False) else Trials(self.plan)
        try:
            with np.errstate(all="ignore"):
                return [trials._run(*divmod(job, len(self.plan.variants)), cancelled) for job in jobs]
        finally:
            if trials is self:
                self._idle.release()

    def warm_up(self) -> None:
        """Load the compiled code, so that the first job is as quick as the rest."""
        for variant in {variant.algorithm.name: variant for variant in self.plan.variants}.values():
            Engine(variant).compile()

    def _scorer(self, engine: Engine, index: int, cancelled: Poll) -> Scorer:
        world = engine.world
        key = index, world.last_change(engine.steps) if world.change_steps else 0
        if key not in self._scorers or self._scorers[key][0] is not world:
            self._scorers[key] = world, Scorer(exact_reference_of(engine))
            self._scorers[key][1].reference.solve(cancelled)
        return self._scorers[key][1]

    def _reference(self, engine: Engine, index: int, cancelled: Poll) -> Reference:
        return self._scorer(engine, index, cancelled).reference if engine.model else reference_of(engine)

    def _best_actions(self, engine: Engine) -> Bools:
        gamma = engine.world.gamma
        if gamma not in self._best or self._best[gamma][0] is not engine.model:
            self._best[gamma] = engine.model, best_actions(engine)
        return self._best[gamma][1]

    def _advance(
        self, engine: Engine, index: int, stop: StopCondition, mistakes: Mistakes | None, cancelled: Poll
    ) -> bool:
        """As `Run.finish` does, without its overhead, which a short run would feel. False if it diverged."""
        reason = None
        while not reason:
            usual = count = self._slice_steps[index]
            if self._by_steps and not (count := min(count, stop.steps - engine.steps)):
                break
            spent = engine.seconds
            if mistakes:
                best = self._best_actions(engine)
                count = min(count, len(engine.recent.records))
                reason = engine.advance(count, stop)
                mistakes.read(engine, best)
            else:
                reason = engine.advance(count, stop)
            if (spent := engine.seconds - spent) > SLICE_SECONDS or (count == usual and not reason):
                self._slice_steps[index] = next_slice(count, spent)
            if not reason:
                check_cancelled(cancelled)
        return reason is not StopReason.DIVERGED

    def _run(self, number: int, index: int, cancelled: Poll) -> RunOutcome:
        check_cancelled(cancelled)
        began = time.perf_counter()
        wanted = self.plan.recorded
        engine = self._engines[index].engine(number)
        seed = self.plan.variants[index].seed(number)
        plays = self._plays and not engine.algorithm_spec.plans
        mistakes = Mistakes() if plays and self._judges_actions else None
        checks = Checks(self._checked)
        totals: dict[int, tuple[float, ...]] = {}
        scores: dict[str, float] = {}
        scorer: Scorer | None = None
        for stop, condition in self._stops.items():
            if stop and not self._advance(engine, index, condition, mistakes, cancelled):
                # The step that blew up does not count, as in a run that is stepped through.
                summary = Summary(seed, engine.steps - 1, True)
                return RunOutcome(index, summary, {}, engine.seconds, engine.seconds)
            if self._by_steps:
                returns, lengths, _ = engine.bins.sums.sum(0).tolist()
                so_far = returns + engine.clock.episode_return
                totals[stop] = engine.episodes, returns, lengths, so_far, mistakes.total if mistakes else 0
            if stop in self._checks and engine.model:
                if not scorer or engine.world.change_steps:
                    scorer = self._scorer(engine, index, cancelled)
                if not self._ranks:
                    checks.add(scorer, _values(engine))
                    continue
                checks.add(scorer, (estimate := engine.estimate()).values)
                if _note_optimal(engine, scorer.reference, estimate, scores) and wanted == {"updates"}:
                    break
        arrays = checks.curves()
        scores |= {MEASURES[name].field: curve[-1] for name, curve in arrays.items()}
        if "mean-error" in wanted:
            scores["error_over_run"] = (arrays["error"] * self._check_shares).sum()
        if plays and self._by_steps:
            scores |= self._by_step(totals, arrays, bool(mistakes))
        elif plays:
            scores |= self._by_episode(engine, arrays, mistakes)
        about = None
        if "greedy" in wanted:
            about = _score_the_end(engine, self._reference(engine, index, cancelled), scores, arrays)
        cost = time.perf_counter() - began if index in self._warm else engine.seconds
        self._warm.add(index)
        summary = Summary(seed, engine.steps, False, **scores)
        return RunOutcome(index, summary, arrays, engine.seconds, cost, about)

    def _by_episode(
        self, engine: Engine, arrays: dict[str, Floats], mistakes: Mistakes | None
    ) -> dict[str, float]:
        count = self.plan.length
        last = self.plan.last
        returns, lengths = engine.bins.sums[:count, :2].T.copy()
        total = float(returns.sum())
        steps = float(lengths.sum())
        scores = {"total_reward": total, "online": total / count, "mean_length": steps / count}
        scores |= {"last_return": returns[-last:].sum() / last, "last_length": lengths[-last:].sum() / last}
        curves = {"return": returns, "length": lengths}
        if mistakes:
            curves["mistakes"] = counts = mistakes.by_episode()
            curves["best-action"] = 1 - counts / lengths
            scores |= {"mistakes": mistakes.total / count, "best_action": 1 - mistakes.total / steps}
        arrays |= {name: curve for name, curve in curves.items() if name in self.plan.recorded}
        return scores

    def _by_step(
        self, totals: dict[int, tuple[float, ...]], arrays: dict[str, Floats], judged: bool
    ) -> dict[str, float]:
        """A point is the mean of the episodes that ended since the last; if none did, of the next to end."""
        marks = [0, *self._marks.tolist()]
        sums = np.array([totals[mark] for mark in marks])
        episodes, _, _, rewards, mistakes = sums.T
        gains = np.diff(sums[:, :3], axis=0)
        ends = np.flatnonzero(gains[:, 0])
        curves = {"reward": rewards[1:], "episodes": episodes[1:]}
        scores = {"total_reward": rewards[-1], "episodes_finished": episodes[-1]}
        if judged:
            curves["best-action"] = 1 - np.diff(mistakes) / np.diff(marks)
            scores["best_action"] = 1 - mistakes[-1] / marks[-1]
        curves["return"] = curves["length"] = np.full(len(gains), math.nan)
        if len(ends):
            nearest = gains[ends[np.searchsorted(ends, np.arange(len(gains))).clip(max=len(ends) - 1)]]
            curves["return"], curves["length"] = (nearest[:, 1:] / nearest[:, :1]).T
            first = min(np.searchsorted(self._marks, self.plan.length - self.plan.last, "right"), ends[-1])
            count, returns, lengths = gains[first:].sum(0)
            scores["online"], scores["mean_length"] = sums[-1, 1:3] / episodes[-1]
            scores |= {"last_return": returns / count, "last_length": lengths / count}
        arrays |= {name: curve for name, curve in curves.items() if name in self.plan.recorded}
        return scores


def _values(engine: Engine) -> Floats:
    """Those of its estimate, but for the terminal states. Prediction can give them without a policy."""
    table = engine.algorithm.value_function()
    return table.rows(ALL)[:, 0].copy() if isinstance(table, StateValues) else engine.estimate().values


def _note_optimal(engine: Engine, reference: Reference, estimate: Estimate, scores: dict[str, float]) -> bool:
    """Keep up the scores of when the greedy policy became optimal. True if it is now."""
    if not (engine.model and engine.memoryless) or reference.why_no_verdict:
        scores["steps_to_optimal"] = math.nan
        return False
    optimal = reference.is_optimal(engine, estimate)
    since = min(engine.steps, scores.get("steps_to_optimal", math.inf))
    scores["steps_to_optimal"] = since if optimal else math.inf
    scores["updates"] = min(scores.get("updates", math.inf), engine.update_count if optimal else math.inf)
    return optimal


def _score_the_end(
    engine: Engine, reference: Reference, scores: dict[str, float], arrays: dict[str, Floats]
) -> About:
    """Add the final values and policy, and what the policy is worth."""
    estimate = engine.estimate()
    greedy = reference.greedy_value(engine, estimate)
    scores["greedy_value"] = greedy.value
    if greedy.exact or (engine.world.estimated and engine.memoryless):
        scores["greedy_never_ends"] = float(not always_ends(engine.mdp, estimate.policy))
    if engine.world.states.finite:
        arrays.update(
            values=estimate.values, policy=estimate.policy, miss=reference.differences(estimate.values)
        )
    # Where every run has a world of its own, no one value is the best possible.
    has_best = not reference.policy and engine.world.for_seed(-1) is engine.world
    best = reference.optimal_value if has_best else None
    label = "" if reference.solve() else reference.label
    notes = reference.notes if engine.model else ()
    return label, math.nan if best is None else best, greedy.exact, notes
