"""One run, from its start or from where it was saved, and its score."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeGuard

from rltui.api.limits import Limits
from rltui.api.results import RunResult
from rltui.api.sources import AlgorithmSource, Source, open_run
from rltui.api.transition_log import TransitionLog
from rltui.errors import RltuiError
from rltui.evaluation.acting import GreedyActor
from rltui.evaluation.diagnostics import Diagnosis, diagnose
from rltui.evaluation.reference import reference_of, solved
from rltui.evaluation.rollouts import episode_returns
from rltui.files import attempt_all, csv_writer, expanded
from rltui.files.jobs import current_job, job, real_path, same_file
from rltui.files.outputs import CURVES, SAVED_RUN, STEPS, Output, check_outputs, needs_force
from rltui.formats.catalogue import LoadedWorld
from rltui.run.curves import Curve
from rltui.run.engine import CURVE_BINS
from rltui.run.run import Run, divergence_advice
from rltui.run.stop import FOREVER, StopCondition, StopReason
from rltui.run.storage.container import is_saved_run
from rltui.run.storage.reading import other_run_in
from rltui.run.storage.writing import RunRecord, write_record, write_run
from rltui.settings.setting import whole_number
from rltui.worlds.opening import bundled_names

MAX_CURVE_ROWS = 100_000
CURVE_COLUMNS = ("episode", "return", "length", "td_error")
# Given the run and the share done, if that is known. True stops the run where it is.
RunProgress = Callable[[Run, float | None], bool | None]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Trained(RunResult):
    """A run where it stopped, and its scores."""

    stopped: str  # The value of a `StopReason`.
    greedy_value: float
    greedy_exact: bool  # Otherwise `greedy_value` is a mean over rollouts, or is from an estimated table.
    greedy_return: float | None  # The mean undiscounted return of rollouts, unless a given table scores it.
    optimal_value: float | None  # None if there is none.
    approximate_value: float | None  # Near the optimal value, from a fine grid over a continuous world.
    optimal: bool | None  # Whether the greedy policy is. None if that cannot be told.
    rms_error: float | None
    scored_against: str | None
    curve: Curve
    diagnoses: tuple[Diagnosis, ...]
    actor: GreedyActor

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The greedy action, as the environment takes it, for an observation and a mask as it gives them."""
        return self.actor.act(observation, mask)

    def fields(self, summary: bool) -> dict[str, Any]:
        return super().fields(summary) | ({} if summary else {"curve": _columns(self.curve)})

    def _figures(self) -> dict[str, Any]:
        counts = ("steps", "episodes", "stopped")
        greedy = ("greedy_value", "greedy_exact", "greedy_return", "optimal")
        reference = ("optimal_value", "approximate_value", "rms_error", "scored_against")
        figures = {name: getattr(self, name) for name in (*counts, *greedy, *reference)}
        return figures | {"diagnoses": list(map(asdict, self.diagnoses))}


@job()
def train(
    world: Source | None = None,
    algo: AlgorithmSource | None = None,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    until: str | Sequence[str] = (),
    save: str | Path | None = None,
    curves: str | Path | None = None,
    transitions: str | Path | None = None,
    force: bool = False,
    progress: RunProgress | None = None,
    **options: Any,
) -> Trained:
    """Run one algorithm, as `rltui train` does. `episodes` and `steps` count from where the run stands."""
    training = Training(
        world,
        algo,
        episodes=episodes,
        steps=steps,
        until=until,
        save=save,
        curves=curves,
        transitions=transitions,
        force=force,
        **options,
    )
    return training.score(training.finish(progress))


class Training:
    """The stages of `train`: opening a run, taking it to its limit, writing its files, and scoring it."""

    def __init__(
        self,
        world: Source | None,
        algo: AlgorithmSource | None,
        *,
        episodes: int | None,
        steps: int | None,
        until: str | Sequence[str],
        save: str | Path | None,
        curves: str | Path | None,
        transitions: str | Path | None,
        force: bool,
        **options: Any,
    ) -> None:
        outputs = (curves, CURVES), (transitions, STEPS)
        check_run_outputs(world, save, *outputs, force=True)
        bins = curve_bins(episodes, steps) if curves else CURVE_BINS
        self.run, self._opened = open_run(world, algo, bins, named_by_user=True, **options)
        # Only now are all the inputs known, for which --force would be the wrong advice.
        check_run_outputs(world, save, *outputs, force=force, run=self.run)
        engine = self.run.engine
        if transitions and engine.algorithm_spec.plans:
            raise RltuiError(
                f"{engine.algorithm_spec.name} takes no actions, so it has no transitions to write"
            )
        self.save = save
        self._curves = curves
        self._transitions = transitions
        self._log: TransitionLog | None = None
        self._notes = list(self._opened.notes)
        self._first_step = engine.steps
        self._first_seconds = engine.seconds
        self._limits = Limits.given(engine, episodes, steps, until)
        if not self._limits and _is_saved(world):
            self._limits = Limits.saved_in(expanded(world))
            if self._limits:
                self._notes.append(f"This run was cut short, and goes on to its limit: {self._limits}.")
        self._stop = self._limits.stop_condition(engine)
        self._reached_limit = False

    @property
    def has_stepped(self) -> bool:
        return self.run.engine.steps > self._first_step

    def finish(self, progress: RunProgress | None) -> StopReason:
        """Run to the limit and write the files. Returns why it stopped."""
        with ExitStack() as cleanup:
            if self._transitions:
                log = TransitionLog(expanded(self._transitions), self.run.engine)
                self._log = cleanup.enter_context(log)
            try:
                stopped = finish_run(self.run, self._stop, progress, self._log)
            except OSError:  # The disk is too full for the transitions.
                self.write_run(RunRecord.of(self.run))
                raise
            except RltuiError:  # Such as a mistake in a user's algorithm.
                if self.has_stepped:
                    self.write_files(RunRecord.of(self.run))
                raise
            self._reached_limit = stopped not in (StopReason.INTERRUPTED, StopReason.DIVERGED)
            self.write_files(RunRecord.of(self.run))
        return stopped

    def write_files(self, record: RunRecord) -> None:
        """Write the saved run and the tables, and end the file of transitions."""
        attempt_all(lambda: self._notes.extend(self.write_run(record)), self._write_tables)

    def write_run(self, record: RunRecord) -> tuple[str, ...]:
        """Save the run, if that was asked for. One that is cut short keeps its limits."""
        if not self.save:
            return ()
        notes = {} if self._reached_limit else self._limits.as_notes()
        return write_record(record, self.save, notes)

    def _write_tables(self) -> None:
        if self._log:
            self._log.close()
        if self._curves:
            write_curve(self.run.engine.curve(), expanded(self._curves))

    def score(self, stopped: StopReason) -> Trained:
        notes = list(self._notes)
        if self._limits.until and stopped in (StopReason.STEPS, StopReason.EPISODES):
            notes.append(f"The limit on {stopped} came before {' or '.join(self._limits.until)}.")
        opened = replace(self._opened, notes=tuple(notes))
        return score_run(self.run, opened, stopped, self.run.engine.seconds - self._first_seconds)


def score_run(
    run: Run, opened: LoadedWorld, stopped: StopReason = StopReason.STEPS, seconds: float = 0.0
) -> Trained:
    """The run as it stands, against the exact answer."""
    engine = run.engine
    reference = reference_of(engine)
    estimate = engine.estimate()
    greedy = reference.greedy_value(engine, estimate, final=True)
    undiscounted = greedy.undiscounted
    if undiscounted is None and not (greedy.exact and engine.world.for_rollouts().compiled):
        undiscounted = float(episode_returns(engine).undiscounted.mean())
    exact = solved(reference)
    has_verdict = not (reference.why_no_verdict or engine.world.estimated)
    notes = opened.notes + engine.world.model_doubts + reference.notes
    if (
        exact
        and engine.algorithm_spec.aim == "on-policy"
        and engine.settings.get("explore", "epsilon-greedy") != "epsilon-greedy"
    ):
        notes += ("The error is against Q*, but this method learns the values of its exploring policy.",)
    diagnoses = diagnose(engine, estimate, greedy, finished=True)
    if stopped is StopReason.DIVERGED:
        diagnoses = [
            Diagnosis(f"The values diverge at step {engine.steps + 1:,}.", divergence_advice(engine.settings))
        ]
    rms_error = reference.rms_error(estimate)
    shown = estimate
    if stopped is StopReason.STALLED and exact:
        shown = estimate.with_infinities(exact.solution.values, exact.solution.q)
    return Trained.of(
        opened,
        run,
        shown,
        seconds=seconds,
        notes=notes,
        stopped=stopped.value,
        greedy_value=greedy.value,
        greedy_exact=greedy.exact and not engine.world.estimated,
        greedy_return=undiscounted,
        approximate_value=reference.approximate_value,
        actor=GreedyActor(engine, estimate),
        optimal_value=reference.optimal_value,
        optimal=reference.is_optimal(engine, estimate) if has_verdict else None,
        rms_error=None if math.isnan(rms_error) else rms_error,
        scored_against=exact.label if exact else None,
        curve=engine.curve(),
        diagnoses=tuple(diagnoses),
    )


def finish_run(
    run: Run, stop: StopCondition, progress: RunProgress | None, log: TransitionLog | None = None
) -> StopReason:
    """`Run.finish`, with the share done for `progress`, and every step written to `log`."""
    engine = run.engine
    first_step = engine.steps
    first_episode = engine.episodes

    def report() -> bool | None:
        steps = (engine.steps - first_step) / (stop.steps - first_step or 1)
        episodes = (engine.episodes - first_episode) / (stop.episodes - first_episode or 1)
        bounded = min(stop.steps, stop.episodes) < FOREVER
        return progress and progress(run, max(steps, episodes) if bounded else None)

    if not log:
        return run.finish(stop, report)

    def record_and_report() -> bool | None:
        log.record()
        return report()

    return run.finish(stop, record_and_report, log.interval)


def curve_bins(episodes: object, steps: object) -> int:
    """How many points to keep of the curves, so that a file can have a row for each episode."""
    limits = (
        whole_number(name, given)
        for name, given in (("episodes", episodes), ("steps", steps))
        if given is not None
    )
    return max(CURVE_BINS, min([MAX_CURVE_ROWS, *limits]))


def check_run_outputs(
    world: Source | None, save: str | Path | None, *others: Output, force: bool, run: Run | None = None
) -> None:
    """`check_outputs` for training, where a resumed run may replace its own file."""
    if save and world is None:
        raise RltuiError("--save needs a WORLD, since a saved run includes its world")
    inputs = run.engine.spec.inputs if run else []
    check_outputs((save, SAVED_RUN), *others, inputs=inputs, force=True)
    check_outputs(*others, force=force)
    if not save:
        return
    if _resumes(world, save):
        current_job().resumed = real_path(save)
    elif run:
        _check_save(run, save, force)


def _resumes(world: Source | None, save: str | Path) -> bool:
    """Whether `world` is a saved run, and `save` is its own file."""
    return _is_saved(world) and same_file(real_path(world), real_path(save))


def _is_saved(world: Source | None) -> TypeGuard[str | Path]:
    return isinstance(world, str | Path) and world not in bundled_names() and is_saved_run(world)


def _check_save(run: Run, path: str | Path, force: bool) -> None:
    check_outputs((path, SAVED_RUN), inputs=run.engine.spec.inputs, force=force)
    if not force and (other := other_run_in(path, run)):
        raise needs_force(f"{path} already holds {other}")


@job()
def save_run(run: Run, path: str | Path, force: bool = False) -> tuple[str, ...]:
    """Save a run. Returns notes on what could not be saved."""
    _check_save(run, path, force)
    return write_run(run, path)


def _columns(curve: Curve) -> dict[str, list[float]]:
    columns = curve.episodes, curve.returns, curve.lengths, curve.td_errors
    return {name: column.tolist() for name, column in zip(CURVE_COLUMNS, columns, strict=True)}


def write_curve(curve: Curve, path: Path) -> None:
    with csv_writer(path) as writer:
        writer.writerows([CURVE_COLUMNS, *zip(*_columns(curve).values(), strict=True)])
