"""One state's history as it is shown: its values over the run, the exact ones, and its latest updates."""

from dataclasses import dataclass

import numpy as np

from rltui.algorithms.parts.explanation import Explanation
from rltui.arrays import Floats, Ints, Records
from rltui.evaluation.reference import solved
from rltui.evaluation.reference.base import Reference
from rltui.explain.blame import Answer, answer_for
from rltui.explain.credit import used_value
from rltui.explain.history import History, Searching
from rltui.explain.replayed import Link, ReplayedStep
from rltui.run.run import Run
from rltui.run.watching import parse_state, watched_row
from rltui.worlds.spaces import StateKey

CHANGES_SHOWN = 40


@dataclass(frozen=True)
class StateReport:
    state: StateKey
    name: str
    step: int  # It is of the run up to here.
    labels: tuple[str, ...]  # Of the columns: the actions, or V alone.
    steps: Ints
    values: Floats  # A row for each of `steps`.
    reference: Floats | None  # What they should reach.
    reference_is_exact: bool
    answer: Answer
    changes: Records  # Of `Hit`: the latest, oldest first.
    link: Link | None  # The update to follow back: see `update_to_follow`.
    explanation: Explanation  # That update, written out.
    indirect: bool  # It was of another state, and reached this one by a trace or by shared weights.
    used: str  # What it bootstrapped from.


def start_state(run: Run) -> StateKey:
    """A state in which an episode starts or, without a model, the one that the agent has been in most."""
    engine = run.engine
    if engine.world.states.finite:
        return int(engine.model.starts[0] if engine.model else engine.visits.argmax())
    first = engine.at(run.timeline.first)
    if first.agent is None:  # It learns from a file.
        return tuple(first.transitions[0]["observation"].tolist())
    return first.state_key(first.agent.env_state)


def report_on(
    history: History,
    reference: Reference | None,
    link: Link | None = None,
    progress: Searching | None = None,
    found: int | None = None,
) -> StateReport:
    """`link` is the update that the user last went to. A preview has only the changes `found` so far."""
    run = history.run
    engine = history.run.engine
    exact = solved(reference)
    state = parse_state(history.watch.state, engine.world, engine.steps)
    changes = history.latest(engine.steps, found or CHANGES_SHOWN, progress).copy()
    steps, values = history.samples()
    labels = engine.world.action_names(state) if values.shape[1] > 1 else ("V",)
    answer = answer_for(run, reference, state, progress, replays=not found)
    link = update_to_follow(history, None if found else answer.blamed, link, progress)
    explanation = Explanation()
    used = ""
    indirect = False
    if link:
        replayed = ReplayedStep(run, link.step)
        explanation = replayed.explanation(link, exact)
        used = used_value(replayed, link).text
        indirect = len(replayed.updates) > 0 and replayed.index_of(link) is None
    return StateReport(
        state=state,
        name=engine.world.states.label(state),
        step=engine.steps,
        labels=labels,
        steps=steps,
        values=values,
        reference=_reference_row(reference, state, len(labels)),
        reference_is_exact=exact is not None and not exact.world.estimated,
        answer=answer,
        changes=changes,
        link=link,
        explanation=explanation,
        indirect=indirect,
        used=used,
    )


def update_to_follow(
    history: History, blamed: int | None, chosen: Link | None, progress: Searching | None = None
) -> Link | None:
    """The latest update of the `blamed` action's value, or else of any of the state's values.

    Once the user has `chosen` to move among this state's updates, it is the one that they have come to.
    """
    run = history.run
    state = history.watch.state
    has_columns = len(watched_row(run.engine, history.watch)) > 1
    is_moving = chosen is not None and chosen.state == state
    column = blamed if has_columns and not is_moving else None
    step = history.last_change(run.engine.steps, column, progress)
    return None if step is None else Link(step, state, column).unless(chosen)


def _reference_row(reference: Reference | None, state: StateKey, columns: int) -> Floats | None:
    estimate = reference.estimate_at(np.array([state])) if reference else None
    if estimate is None or estimate.q is None:
        return None
    return estimate.q[0, :columns] if columns > 1 else estimate.values
