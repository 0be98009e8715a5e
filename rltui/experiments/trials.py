"""Carrying out the runs of a plan, each reduced to a summary. This is what other processes do too."""

import math
import threading
import time
from typing import Any

import numpy as np

from rltui.algorithms.base import ValueLearner
from rltui.algorithms.parts.values import ALL, ActionValues, StateValues
from rltui.arrays import Bools, Floats, Ints
from rltui.evaluation.measures import MEASURES, Needs
from rltui.evaluation.reference import exact_reference_of, reference_of
from rltui.evaluation.reference.base import Reference
from rltui.exact.evaluation import always_ends
from rltui.experiments.by_steps import score_by_steps
from rltui.experiments.engines import Engines
from rltui.experiments.plan import Plan
from rltui.experiments.scoring import CHECKS, Checks, Mistakes, Scorer, best_actions
from rltui.experiments.tables import score_tables, tabular_learner
from rltui.experiments.trial import RunOutcome, Trial, about_of
from rltui.jit import replaced
from rltui.run.engine import Engine
from rltui.run.run import next_slice
from rltui.run.samples import COLUMNS, NO_SAMPLES, Samples
from rltui.run.stop import StopCondition, StopReason
from rltui.run.watching import SLICE_SECONDS
from rltui.solvers.solution import Poll, check_cancelled
from rltui.worlds.world import World

STEP_POINTS = 100  # The length of a curve by steps.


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
        stops = sorted(self._checks.union([0, *self._marks.tolist()] if self._by_steps else [plan.length]))
        self._stops = {
            n: StopCondition(steps=n) if self._by_steps else StopCondition(episodes=n) for n in stops
        }
        is_check = np.isin(stops, list(self._checks))
        self._copy_at = np.where(is_check, is_check.cumsum() - 1, -1)
        self._blank = replaced(
            NO_SAMPLES, marks=np.array(stops), by_steps=self._by_steps, copy_at=np.full(len(stops), -1)
        )
        self._tabular: dict[int, ValueLearner] = {}  # By variant: those scored from copies of a table.

    def __reduce__(self) -> tuple[Any, ...]:
        return Trials, (self.plan,)

    def __call__(self, jobs: range, cancelled: Poll = None) -> list[RunOutcome]:
        # A cluster's worker may call this from several threads, and an engine serves one run at a time.
        trials = self if self._idle.acquire(blocking=False) else Trials(self.plan)
        try:
            with np.errstate(all="ignore"):
                return trials._outcomes(jobs, cancelled)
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
        self, engine: Engine, trial: Trial, stop: StopCondition, mistakes: Mistakes | None, cancelled: Poll
    ) -> bool:
        """As `Run.finish` does, without its overhead, which a short run would feel. False if it diverged."""
        index = trial.variant
        reason = None
        while not reason:
            usual = count = self._slice_steps[index]
            if self._by_steps and not (count := min(count, stop.steps - engine.steps)):
                break
            spent = engine.seconds
            if mistakes:
                best = self._best_actions(engine)
                count = min(count, len(engine.recent.records))
                reason = engine.advance(count, stop, None, trial.samples)
                mistakes.read(engine, best)
            else:
                reason = engine.advance(count, stop, None, trial.samples)
            if (spent := engine.seconds - spent) > SLICE_SECONDS or (count == usual and not reason):
                self._slice_steps[index] = next_slice(count, spent)
            if not reason:
                check_cancelled(cancelled)
        return reason is not StopReason.DIVERGED

    def _outcomes(self, jobs: range, cancelled: Poll) -> list[RunOutcome]:
        """The runs are played one by one, and then scored together as far as they can be."""
        count = len(self.plan.variants)
        trials = [self._play(*divmod(job, count), cancelled) for job in jobs]
        for first in range(min(count, len(trials))):
            if finished := [trial for trial in trials[first::count] if not trial.diverged]:
                self._score_together(finished)
        return [trial.outcome() for trial in trials]

    def _play(self, number: int, index: int, cancelled: Poll) -> Trial:
        check_cancelled(cancelled)
        began = time.perf_counter()
        variant = self.plan.variants[index]
        engine = self._engines[index].engine(number)
        stops_early = self.plan.recorded == {"updates"}
        learner = tabular_learner(engine, len(self._checks)) if self._checks and not stops_early else None
        table = learner.q if learner else None
        trial = Trial(index, variant.seed(number), self._new_samples(table))
        plays = self._plays and not variant.algorithm.plans
        mistakes = Mistakes() if plays and self._judges_actions else None
        checks = Checks(self._checked)
        # The loop takes the samples by itself, so it is stopped only for what Python must see.
        for stop in self._stops if mistakes or (self._checks and not table) else [self.plan.length]:
            is_check = stop in self._checks and engine.model and not table
            if not (is_check or mistakes or stop == self.plan.length):
                continue
            if stop and not self._advance(engine, trial, self._stops[stop], mistakes, cancelled):
                # The step that blew up does not count, as in a run that is stepped through.
                trial.steps = engine.steps - 1
                trial.diverged = True
                trial.scores.clear()
                trial.seconds = trial.cost = engine.seconds
                return trial
            if mistakes:
                trial.mistakes.append(mistakes.total)
            if is_check and self._check(engine, trial, checks, cancelled) and stops_early:
                break
        if learner:
            self._tabular[index] = learner
            self._scorer(engine, index, cancelled)
        else:
            trial.arrays |= checks.curves()
            if "greedy" in self.plan.recorded:
                _score_the_end(engine, self._reference(engine, index, cancelled), trial)
        if plays and not self._by_steps:
            trial.scores |= self._by_episode(engine, trial.arrays, mistakes)
        trial.steps = engine.steps
        trial.seconds = engine.seconds
        trial.cost = time.perf_counter() - began if index in self._warm else engine.seconds
        return trial

    def _new_samples(self, table: ActionValues | None) -> Samples:
        blank = self._blank
        taken = np.zeros(1, np.int64)
        totals = np.zeros((len(blank.marks), len(COLUMNS)))
        if not table:
            return replaced(blank, taken=taken, totals=totals)
        size, width = table.table.shape
        copies = np.empty((width, len(self._checks), size))
        copying = {"table": table.table, "updates": table.updates.written, "copy_at": self._copy_at}
        return replaced(blank, taken=taken, totals=totals, copies=copies, **copying)

    def _check(self, engine: Engine, trial: Trial, checks: Checks, cancelled: Poll) -> bool:
        """Measure a run against the truth where it stands. True if its greedy policy is optimal."""
        scorer = self._scorer(engine, trial.variant, cancelled)
        if not self._ranks:
            checks.add(scorer, _values(engine))
            return False
        estimate = engine.estimate()
        checks.add(scorer, estimate.values)
        if not engine.memoryless or scorer.reference.why_no_verdict:
            trial.scores["steps_to_optimal"] = math.nan
            return False
        optimal = scorer.reference.is_optimal(engine, estimate)
        trial.note_optimal(optimal, engine.steps, engine.update_count)
        return optimal

    def _score_together(self, trials: list[Trial]) -> None:
        """Add the scores that need no engine, for runs of one variant."""
        began = time.perf_counter()
        index = trials[0].variant
        if index in self._tabular:
            scorer = self._scorers[index, 0][1]
            score_tables(trials, self._tabular[index], scorer, self._checked, self.plan.recorded)
        for trial in trials:
            for name in self._checked:
                if name in trial.arrays:
                    trial.scores[MEASURES[name].field] = trial.arrays[name][-1]
            if "mean-error" in self.plan.recorded:
                trial.scores["error_over_run"] = (trial.arrays["error"] * self._check_shares).sum()
        if self._plays and self._by_steps and not self.plan.variants[index].algorithm.plans:
            score_by_steps(trials, self.plan, self._marks)
        if index in self._warm:
            trials[0].cost += time.perf_counter() - began
        self._warm.add(index)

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


def _values(engine: Engine) -> Floats:
    """Those of its estimate, but for the terminal states. Prediction can give them without a policy."""
    table = engine.algorithm.value_function()
    return table.rows(ALL)[:, 0].copy() if isinstance(table, StateValues) else engine.estimate().values


def _score_the_end(engine: Engine, reference: Reference, trial: Trial) -> None:
    """Add the final values and policy, and what the policy is worth."""
    estimate = engine.estimate()
    greedy = reference.greedy_value(engine, estimate)
    trial.scores["greedy_value"] = greedy.value
    if greedy.exact or (engine.world.estimated and engine.memoryless):
        trial.scores["greedy_never_ends"] = float(not always_ends(engine.mdp, estimate.policy))
    if engine.world.states.finite:
        trial.arrays.update(
            values=estimate.values, policy=estimate.policy, miss=reference.differences(estimate.values)
        )
    trial.about = about_of(reference, greedy.exact)
