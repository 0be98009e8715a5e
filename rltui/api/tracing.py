"""A few steps, each written out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.records import NO_ACTION
from rltui.api.job import Source, prepare, whole_number
from rltui.api.result import RunResult
from rltui.errors import RltuiError
from rltui.exact.errors import Unbounded
from rltui.runs.engine import Engine
from rltui.runs.narration import narrate
from rltui.runs.oracle import SMALL_WORLD
from rltui.runs.run import Diverged
from rltui.runs.truth import Question, Truth
from rltui.worlds.grid import GridWorld
from rltui.worlds.world import World

USUAL_STEPS = 10
MOST_STEPS = 1_000_000

State = list[int] | str  # A row and a column, or a name.


@dataclass(frozen=True, slots=True)
class Step:
    step: int  # From 1, as are episodes.
    episode: int
    state: State
    action: str | None  # None for a planner's backup.
    slipped_to: str | None
    reward: float
    next_state: State
    terminated: bool
    truncated: bool
    td_error: float
    explanation: list[str]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Traced(RunResult):
    trace: list[Step]

    def _figures(self) -> dict[str, Any]:
        return {"steps": self.steps, "episodes": self.episodes, "trace": map(asdict, self.trace)}


def trace(
    world: Source,
    algo: str | Path | Algorithm | None = None,
    *,
    steps: int | None = None,
    actions: str | Sequence[str] | None = None,
    skip: int = 0,
    **options: Any,
) -> Traced:
    """`actions` are taken in place of the learner's own. `skip` steps come first, and are not written out."""
    if steps is not None and actions is not None:
        raise RltuiError("give either steps or actions: each action is one step")
    count = whole_number("steps", USUAL_STEPS if steps is None else steps, 0, MOST_STEPS)
    skip, job = whole_number("skip", skip), prepare(world, algo, **options)
    run, notes, written = job.run(), job.opened.notes, []
    engine, spent = run.engine, run.engine.seconds

    @cache
    def truth(question: Question) -> Truth | None:
        with suppress(Unbounded):
            return question.answer() if len(engine.mdp.choices) <= SMALL_WORLD else None
        return None

    def write_down() -> None:
        written.append(_latest(engine, truth(Question.of(engine))))

    try:
        run.advance(skip)
        if actions is not None:
            run.drive(_action_names(actions, job.world), write_down)
        for _ in range(count if actions is None else 0):
            run.advance(1)
            write_down()
    except Diverged as error:
        notes += (f"Stopped early, as {error}",)
    return Traced.of(job, run, engine.estimate(), seconds=engine.seconds - spent, notes=notes, trace=written)


def _action_names(actions: str | Sequence[str], world: World) -> list[str]:
    if isinstance(world, GridWorld):
        names = (actions if isinstance(actions, str) else " ".join(actions)).lower().replace(",", " ").split()
    else:  # A table's names may have spaces and capitals.
        names = (
            [name.strip() for name in actions.split(",") if name.strip()]
            if isinstance(actions, str)
            else list(actions)
        )
    if not names:
        raise RltuiError("actions is empty; list them with commas, such as right,right")
    return names


def _latest(engine: Engine, truth: Truth | None) -> Step:
    step, world = engine.recent.latest(1)[0], engine.world
    terminated, truncated = bool(step["terminated"]), bool(step["truncated"])
    return Step(
        engine.steps,
        engine.episodes + (not (terminated or truncated)),
        _state(world, int(step["origin"])),
        None if step["action"] == NO_ACTION else world.action_names(step["origin"])[step["action"]],
        None if step["slip"] < 0 else world.slip_name(step["slip"]),
        float(step["reward"]),
        _state(world, int(step["arrival"])),
        terminated,
        truncated,
        float(step["td_error"]),
        narrate(engine, truth),
    )


def _state(world: World, state: int) -> State:
    place = world.locate(state) if isinstance(world, GridWorld) else None
    return list(place[:2]) if place else world.state_name(state)
