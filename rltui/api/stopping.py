"""When a run should stop, and getting it there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from rltui.algorithms.planning.sweeper import Sweeper
from rltui.api.job import whole_number
from rltui.arrays import Record
from rltui.errors import RltuiError
from rltui.exact.reach import reachable
from rltui.runs.engine import Engine
from rltui.runs.loop import FOREVER, Until
from rltui.runs.recording import write_transitions
from rltui.runs.run import Diverged, Run
from rltui.runs.truth import Question, follows_best_actions
from rltui.settings.setting import Setting

USUAL_EPISODES = 500
UNTIL_STEPS = 10_000_000  # The limit when only a condition is given, which may never be met.
HOPELESS_STEPS = 10**11  # An hour's work for the fastest algorithm.
REPORT_SECONDS = 0.1

# Given the run and the share done, if that is known. True stops the run where it is.
Progress = Callable[[Run, float | None], bool | None]

_NUMBERS = {"reward": Setting("reward", 0.0, ""), "td-error": Setting("td_error", 0.0, "", low=0)}
_FORMS = "optimal, cell=ROW,COLUMN, state=NAME, reward=X or td-error=X"


@dataclass(frozen=True)
class Goal:
    """Whichever comes first. The counts are from where the run stands."""

    episodes: int = FOREVER
    steps: int = FOREVER
    conditions: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        episodes: int | None = None,
        steps: int | None = None,
        until: str | Sequence[str] = (),
        plans: bool = False,
    ) -> "Goal":
        conditions = (until,) if isinstance(until, str) else tuple(until)
        if episodes is None and steps is None and not plans:
            return cls(steps=UNTIL_STEPS, conditions=conditions) if conditions else cls(USUAL_EPISODES)
        return cls(
            FOREVER if episodes is None else whole_number("episodes", episodes),
            FOREVER if steps is None else whole_number("steps", steps),
            conditions,
        )

    @property
    def is_bounded(self) -> bool:
        return min(self.episodes, self.steps) < FOREVER


def pursue(run: Run, goal: Goal, progress: Progress | None = None, transitions: Path | None = None) -> str:
    """Returns why it stopped: episodes, steps, until, converged, stalled, diverged or interrupted."""
    engine = run.engine
    first_step, first_episode, end = engine.steps, engine.episodes, engine.steps + goal.steps
    until, optimal = _conditions(goal.conditions, engine)
    until = replace(until, episodes=min(first_episode + goal.episodes, FOREVER), settled=True)
    _refuse_the_endless(goal, engine)
    truth, test_due, why = cache(Question.answer), first_step + 1 if optimal else FOREVER, ""

    def should_stop() -> bool:
        nonlocal test_due, why
        if engine.steps >= test_due:
            if follows_best_actions(engine, truth(Question.of(engine, optimal=True))):
                why = "until"
            # At fixed steps, so that timing changes nothing; ever more rarely, as each test takes a pass.
            test_due = engine.steps + 1 + engine.steps // 200 + len(engine.mdp.choices) // 200
        shares = (
            (engine.steps - first_step) / (goal.steps or 1),
            (engine.episodes - first_episode) / (goal.episodes or 1),
        )
        if progress and progress(run, max(shares) if goal.is_bounded else None) and max(shares) < 1:
            why = why or "interrupted"
        return bool(why)

    try:
        if transitions:
            write_transitions(run, transitions, goal.steps, until, should_stop)
        while not transitions and engine.steps < end:
            stopped = run.advance(min(end, test_due) - engine.steps, until, REPORT_SECONDS)
            if should_stop() or stopped:
                break
    except Diverged:
        return "diverged"
    if engine.steps > first_step and not why:
        why = _what_was_met(engine.recent.latest(1)[0], until)
    if why == "converged" and isinstance(engine.method, Sweeper) and engine.method.stalled():
        return "stalled"
    return why or ("episodes" if engine.episodes >= until.episodes else "steps")


def _what_was_met(step: Record, until: Until) -> str:
    _, state, floor, ceiling, td_error, _ = until.limits()
    reward = step["reward"]
    met = step["arrival"] == state or reward <= floor or reward >= ceiling or abs(step["td_error"]) > td_error
    return "until" if met else "converged" if step["settled"] else ""


def _conditions(conditions: Sequence[str], engine: Engine) -> tuple[Until, bool]:
    until, optimal, seen = Until(), False, set()
    for condition in conditions:
        kind, _, value = (part.strip() for part in condition.partition("="))
        kind = {"cell": "state", "td_error": "td-error"}.get(kind.lower(), kind.lower())
        if kind in seen:
            raise RltuiError(f"until takes one condition of each kind, and {condition!r:.40} is a second")
        seen.add(kind)
        if kind == "optimal" and not value:
            optimal = True
        elif kind == "state" and value:
            until = replace(until, state=_enterable(value, engine))
        elif kind in _NUMBERS:
            until = replace(until, **{_NUMBERS[kind].name: _NUMBERS[kind].parse(value)})
        else:
            raise RltuiError(f"until takes {_FORMS}, not {condition!r:.40}")
    if optimal and engine.algorithm.aim == "policy":
        raise RltuiError(f"{engine.algorithm.name} only evaluates a policy, so it cannot run until optimal")
    return until, optimal


def _enterable(name: str, engine: Engine) -> int:
    world = engine.world
    state = world.find_state(name)
    if not any(state in world.mdp(step).successor for step in (engine.steps, *world.change_steps)):
        raise RltuiError(
            f"no move ever ends in {world.state_name(state)}; run until another cell, or a reward"
        )
    return state


def _refuse_the_endless(goal: Goal, engine: Engine) -> None:
    limit = engine.world.step_limit
    if goal.steps < FOREVER or engine.algorithm.plans or goal.episodes * limit < HOPELESS_STEPS:
        return
    if not (engine.world.change_steps or (reachable(engine.mdp) & engine.mdp.terminal).any()):
        raise RltuiError(
            f"nothing ends an episode of {engine.world.name} but the limit of {limit:,} steps, so "
            f"{goal.episodes:,} episodes would take hours; give --steps or a lower --max-steps"
        )
