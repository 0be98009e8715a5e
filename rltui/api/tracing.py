"""A few steps, each with its explanation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from rltui.algorithms.parts.explanation import Explanation, text_lines
from rltui.api.results import RunResult
from rltui.api.sources import AlgorithmSource, Source, open_run
from rltui.errors import RltuiError
from rltui.evaluation.reference import reference_of, solved
from rltui.evaluation.reference.base import SMALL_WORLD, Reference
from rltui.evaluation.reference.exact import ExactReference
from rltui.explain.narration import narrate
from rltui.run.engine import Engine
from rltui.run.run import Diverged
from rltui.run.stop import FOREVER, StopCondition, StopReason, Watch
from rltui.run.watching import parse_state, watched_row
from rltui.settings.setting import whole_number
from rltui.worlds.grid.dynamics import MOVE_NAMES
from rltui.worlds.spaces import NO_ACTION, StateData, StateKey
from rltui.worlds.world import World

DEFAULT_STEPS = 10
MAX_STEPS = 1_000_000


@dataclass(frozen=True, slots=True)
class Step:
    """One transition or backup, and the lines that explain its update."""

    step: int  # From 1, as are episodes.
    episode: int
    state: StateData
    action: str | None  # None for a planner's backup.
    slipped_to: str | None
    reward: float
    next_state: StateData
    terminated: bool
    truncated: bool
    td_error: float
    statements: Explanation

    @property
    def explanation(self) -> list[str]:
        return text_lines(self.statements)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Traced(RunResult):
    """A run, and the steps that were traced."""

    trace: list[Step]

    def _figures(self) -> dict[str, Any]:
        return {"steps": self.steps, "episodes": self.episodes, "trace": map(with_explanation, self.trace)}


def trace(
    world: Source | None = None,
    algo: AlgorithmSource | None = None,
    *,
    steps: int | None = None,
    actions: str | Sequence[str] | None = None,
    skip: int = 0,
    state: str | Sequence[float] | None = None,
    **options: Any,
) -> Traced:
    """Explain each step, or with `state` only those that change that state's values.

    `actions` replace the learner's own; `skip` steps are taken first, and not shown.
    """
    if steps is not None and actions is not None:
        raise RltuiError("give either steps or actions: each action is one step")
    most = MAX_STEPS if state is None else 10**15
    count = whole_number("steps", DEFAULT_STEPS if steps is None else steps, 0, most)
    skip = whole_number("skip", skip)
    run, opened = open_run(world, algo, named_by_user=True, **options)
    engine = run.engine
    notes = opened.notes
    traced: list[Step] = []
    spent = run.engine.seconds
    if steps is None and not engine.world.can_be_stepped:
        count = min(len(engine.transitions), MAX_STEPS)
    watch = None if state is None else Watch(find_state(engine, state))
    seen = np.zeros(0)

    def record() -> None:
        nonlocal seen
        if watch:
            before = seen
            seen = watched_row(engine, watch)
            if np.array_equal(before, seen):
                return
        if len(traced) == MAX_STEPS:
            raise RltuiError(f"over {MAX_STEPS:,} of these steps change that state; trace fewer")
        traced.append(latest_step(engine, quick_reference(engine)))

    try:
        run.advance(skip)
        seen = watched_row(engine, watch) if watch else seen
        if actions is not None:
            run.drive(_action_names(actions, engine.world), record)
        stop = StopCondition(steps=engine.steps + (count if actions is None else 0), watch=watch)
        while engine.steps < stop.steps:
            if run.advance(FOREVER if watch else 1, stop) is StopReason.UNTIL or not watch:
                record()
    except Diverged as error:
        notes += (f"Stopped early, as {error}",)
    if watch and not traced:
        notes += (f"None of these steps changed a value of {engine.world.states.label(watch.state)}.",)
    if reference := quick_reference(engine):
        notes += reference.notes
    return Traced.of(
        opened, run, engine.estimate(), seconds=engine.seconds - spent, notes=notes, trace=traced
    )


def quick_reference(engine: Engine) -> ExactReference | None:
    """The exact answer, unless the world is too large to be solved just for a trace."""
    return solved(reference_of(engine)) if len(engine.visits) <= SMALL_WORLD else None


def find_state(engine: Engine, state: str | int | Sequence[float]) -> StateKey:
    """A state, from its name, its row and column, or an observation. It must have values to learn."""
    name = state if isinstance(state, str) else ",".join(map(str, np.ravel(state)))
    return parse_state(name, engine.world, engine.steps)


def _action_names(actions: str | Sequence[str], world: World) -> list[str]:
    names = world.actions.parse(actions)
    if not names:
        raise RltuiError("actions is empty; list them with commas, such as right,right")
    return names


def with_explanation(record: Any) -> dict[str, Any]:
    """The fields of a dataclass for JSON, with lines of text in place of its `statements`."""
    names = ("explanation" if each.name == "statements" else each.name for each in fields(record))
    return {name: getattr(record, name) for name in names}


def latest_step(engine: Engine, reference: Reference | None) -> Step:
    step = engine.recent.latest(1)[0]
    world = engine.world
    terminated = bool(step.terminated)
    truncated = bool(step.truncated)
    is_backup = step.action == NO_ACTION
    return Step(
        engine.steps,
        engine.episodes + (not (terminated or truncated)),
        world.states.as_data(engine.state_key(step.env_state)),
        None if is_backup else engine.env.action_name(world.actions, step.env_state, step.action),
        None if step.slip < 0 else MOVE_NAMES[step.slip],
        float(step.reward),
        world.states.as_data(engine.state_key(step.next_env_state)),
        terminated,
        truncated,
        float(step.td_error),
        narrate(engine, reference),
    )
