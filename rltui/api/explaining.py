"""Why a run has the values and the policy that it has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rltui.algorithms.parts.explanation import Explanation, text_lines
from rltui.api.results import RunResult
from rltui.api.sources import AlgorithmSource, Source, open_run
from rltui.api.tracing import Step, find_state, latest_step, with_explanation
from rltui.api.training import RunProgress, finish_run
from rltui.evaluation.reference import reference_of, solved
from rltui.evaluation.reference.base import Reference
from rltui.evaluation.stopping import stop_condition
from rltui.explain.credit import source_of, used_value
from rltui.explain.history import History, Searching
from rltui.explain.milestones import Mark, Milestones, change_marks
from rltui.explain.paths import Paths, compare_paths
from rltui.explain.replayed import Link, ReplayedStep
from rltui.explain.state_report import StateReport, report_on, start_state
from rltui.run.run import Run
from rltui.run.stop import StopReason, Watch
from rltui.worlds.spaces import StateData

MAX_CHAIN = 100
MAX_SHARED_CHAIN = 5  # Through shared weights, a chain need not lead to a reward.


@dataclass(frozen=True)
class ValueChange:
    """One step's change to one of a state's values."""

    step: int
    action: str | None  # None for V.
    old: float
    new: float
    flipped: bool  # The step also changed the state's greedy actions.


@dataclass(frozen=True)
class Cause:
    """An update, and what it bootstrapped from."""

    step: int
    state: StateData
    statements: Explanation
    used: str

    @property
    def explanation(self) -> list[str]:
        return text_lines(self.statements)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Explained(RunResult):
    """What is wrong in one state and its history, the greedy path against the best, and the timeline."""

    paths: Paths
    marks: list[Mark]
    history: StateReport
    changes: list[ValueChange]  # The latest, oldest first.
    last_flip: Step | None
    chain: list[Cause]  # From the latest update of the blamed value, or else of the state, towards a reward.

    @property
    def answer(self) -> str:
        """Whether the state's greedy action is wrong and, if so, why."""
        return self.history.answer.text

    @property
    def blamed_action(self) -> str | None:
        """The greedy action if its value is too high, or the best one if its value is too low."""
        blamed = self.history.answer.blamed
        return None if blamed is None else self.world.action_names(self.history.state)[blamed]

    def _figures(self) -> dict[str, Any]:
        world = self.world
        history = self.history
        paths = self.paths
        reference = None
        if history.reference is not None:
            reference = dict(zip(history.labels, history.reference.tolist(), strict=True))
        return {
            "steps": self.steps,
            "episodes": self.episodes,
            "answer": self.answer,
            "blamed_action": self.blamed_action,
            "greedy_path": [world.states.as_data(state) for state in paths.greedy],
            "best_path": [world.states.as_data(state) for state in paths.best],
            "parting": None if paths.parting is None else world.states.as_data(paths.parting),
            "reason": paths.sentence,
            "marks": [mark._asdict() for mark in self.marks],
            "state": world.states.as_data(history.state),
            "history": {
                "steps": history.steps.tolist(),
                "values": dict(zip(history.labels, history.values.T.tolist(), strict=True)),
                "exact": reference if history.reference_is_exact else None,
                "approximate": None if history.reference_is_exact else reference,
            },
            "changes": list(map(asdict, self.changes)),
            "last_flip": self.last_flip and with_explanation(self.last_flip),
            "chain": list(map(with_explanation, self.chain)),
        }


def why(
    world: Source | None = None,
    algo: AlgorithmSource | None = None,
    *,
    state: str | Sequence[float] | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    until: str | Sequence[str] = (),
    progress: RunProgress | None = None,
    **options: Any,
) -> Explained:
    """Train as `train` does, then explain `state`: by default, the one where the policy first goes wrong.

    A run that has begun is trained further only if a limit or a condition is given.
    """
    run, opened = open_run(world, algo, named_by_user=True, **options)
    engine = run.engine
    notes = opened.notes
    spent = run.engine.seconds
    chosen = None if state is None else find_state(engine, state)
    trains = not engine.steps or until or (episodes, steps) != (None, None)
    if (
        trains
        and finish_run(run, stop_condition(engine, episodes, steps, until), progress) is StopReason.DIVERGED
    ):
        notes += (f"Stopped early, as the values diverge at step {engine.steps + 1:,}.",)
    estimate = engine.estimate()
    reference = reference_of(engine)
    exact = solved(reference)
    paths = compare_paths(engine, estimate, reference)
    if chosen is None:
        chosen = start_state(run) if paths.parting is None else paths.parting

    def searching(share: float) -> bool | None:
        return progress and progress(run, share)

    history = History(run, Watch(chosen))
    report = report_on(history, reference, progress=searching)
    flip = None if engine.algorithm_spec.is_prediction else history.last_flip(engine.steps, searching)
    milestones = Milestones(run)
    while not milestones.finished and not searching(milestones.share):
        milestones.search(0.1)
    by_action = len(report.labels) > 1
    return Explained.of(
        opened,
        run,
        estimate,
        seconds=engine.seconds - spent,
        notes=notes,
        paths=paths,
        marks=sorted([*milestones.marks, *change_marks(run)]),
        history=report,
        changes=[
            ValueChange(step, report.labels[column] if by_action else None, old, new, flipped)
            for step, column, old, new, flipped in report.changes.tolist()
        ],
        last_flip=latest_step(run.fork(flip).engine, exact) if flip else None,
        chain=_chain(run, report.link, exact, searching),
    )


def _chain(
    run: Run, link: Link | str | None, reference: Reference | None, progress: Searching
) -> list[Cause]:
    chain: list[Cause] = []
    while isinstance(link, Link) and len(chain) < MAX_CHAIN:
        replayed = ReplayedStep(run, link.step)
        source = source_of(replayed, link, progress)
        used = source if isinstance(source, str) else used_value(replayed, link).text
        chain.append(
            Cause(
                link.step,
                run.engine.world.states.as_data(link.state),
                replayed.explanation(link, reference),
                used,
            )
        )
        link = source
        if replayed.shares_weights and len(chain) == MAX_SHARED_CHAIN:
            break
    return chain
