"""One run, from its start or from where it was saved, and its score."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from rltui.algorithms.algorithm import Algorithm
from rltui.api.job import Source, prepare
from rltui.api.outputs import check_outputs
from rltui.api.result import RunResult
from rltui.api.stopping import Goal, Progress, pursue
from rltui.errors import RltuiError
from rltui.exact.errors import Unbounded
from rltui.files import write_text
from rltui.runs.curves import Curve
from rltui.runs.diagnoses import Diagnosis, diagnose, divergence_advice
from rltui.runs.rollouts import greedy_value
from rltui.runs.saved import is_saved_run, save_run
from rltui.runs.truth import Question

CURVE_POINTS = 1024
MOST_CURVE_ROWS = 100_000
CURVE_COLUMNS = ("episode", "return", "length", "td_error")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Trained(RunResult):
    stopped: str  # episodes, steps, until, converged, stalled, diverged or interrupted.
    greedy_value: float
    greedy_exact: bool  # Otherwise `greedy_value` is a mean over rollouts.
    optimal_value: float | None  # None if there is none.
    rms_error: float | None
    scored_against: str | None
    curve: Curve
    diagnoses: tuple[Diagnosis, ...]

    def fields(self, summary: bool) -> dict[str, Any]:
        return super().fields(summary) | ({} if summary else {"curve": _columns(self.curve)})

    def _figures(self) -> dict[str, Any]:
        names = ("steps", "episodes", "stopped", "greedy_value", "greedy_exact", "optimal_value", "rms_error")
        figures = {name: getattr(self, name) for name in (*names, "scored_against")}
        return figures | {"diagnoses": list(map(asdict, self.diagnoses))}


def train(
    world: Source,
    algo: str | Path | Algorithm | None = None,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    until: str | Sequence[str] = (),
    save: str | Path | None = None,
    curves: str | Path | None = None,
    transitions: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Trained:
    """`episodes` and `steps` count from where the run stands. The rest is as in `rltui train`."""
    job = prepare(world, algo, **options)
    goal = Goal.of(episodes, steps, until, job.algorithm.plans)
    check_files(world, algo, options, save, curves, transitions)
    bins = min(goal.episodes, goal.steps, MOST_CURVE_ROWS) if curves else 0
    run = job.run(max(CURVE_POINTS, bins))
    engine, notes = run.engine, list(job.opened.notes)
    spent, first = engine.seconds, engine.steps
    try:
        stopped = pursue(run, goal, progress, Path(transitions).expanduser() if transitions else None)
    except RltuiError:
        if save and engine.steps > first:  # Such as a full disk, or a mistake in a user's algorithm.
            save_run(run, save)
        raise
    if save:
        notes += save_run(run, save)
    if curves:
        _write_curve(engine.curve(), Path(curves).expanduser())
    if goal.conditions and stopped in ("steps", "episodes"):
        notes.append(f"The limit on {stopped} came before {' or '.join(goal.conditions)}.")

    aim, answer = Question.of(engine), cache(Question.answer)
    estimate, optimal, truth = engine.estimate(), None, None
    try:
        truth = answer(aim)
        optimal = answer(replace(aim, epsilon=0.0, policy=None, policy_name="")).solution.start_value
    except Unbounded as error:
        notes.append(str(error))
    blown = Diagnosis(f"The values diverge at step {engine.steps + 1:,}.", divergence_advice(engine))
    greedy, shown = greedy_value(engine, estimate), estimate
    if stopped == "stalled" and truth:
        shown = estimate.with_infinities(truth.solution.values, truth.solution.q)
        notes += truth.solution.notes
    return Trained.of(
        job,
        run,
        shown,
        seconds=engine.seconds - spent,
        notes=tuple(notes),
        stopped=stopped,
        greedy_value=greedy.value,
        greedy_exact=greedy.exact,
        optimal_value=optimal,
        rms_error=truth.score(estimate).rms_error if truth else None,
        scored_against=truth.label if truth else None,
        curve=engine.curve(),
        diagnoses=(*[blown] * (stopped == "diverged"), *diagnose(engine, estimate)),
    )


def check_files(
    world: Source,
    algo: object,
    options: Mapping[str, Any],
    save: str | Path | None,
    *others: str | Path | None,
) -> None:
    """Only a saved run is replaced by one, and it may be the one that is being resumed."""
    inputs = [algo, options.get("policy"), options.get("offline")]
    if save and is_saved_run(save):
        check_outputs(save, inputs=inputs)
        check_outputs(*others, inputs=[world, *inputs, save])
        return
    check_outputs(save, *others, inputs=[world, *inputs])
    if save and (path := Path(save).expanduser()).exists() and path.stat().st_size:
        raise RltuiError(f"{save} is not a saved run, so it is not overwritten; choose another name")


def _columns(curve: Curve) -> dict[str, list[float]]:
    columns = curve.episodes, curve.returns, curve.lengths, curve.td_errors
    return {name: column.tolist() for name, column in zip(CURVE_COLUMNS, columns, strict=True)}


def _write_curve(curve: Curve, path: Path) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [CURVE_COLUMNS, *zip(*_columns(curve).values(), strict=True)]
    )
    write_text(path, text.getvalue())
