"""One state's history as it is shown: its values over the run, the exact ones, and its latest updates."""

from dataclasses import dataclass

import numpy as np

from rltui.algorithms.parts.explanation import Explanation
from rltui.arrays import Floats, Ints, Records
from rltui.evaluation.reference import solved
from rltui.evaluation.reference.base import Reference
from rltui.explain.credit import used_value
from rltui.explain.history import History, Searching
from rltui.explain.replayed import Link, ReplayedStep
from rltui.run.run import Run
from rltui.run.watching import parse_state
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
    answer: Floats | None  # What they should reach.
    answer_is_exact: bool
    changes: Records  # Of `Hit`: the latest, oldest first.
    link: Link | None  # The latest update that changed it.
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
    count: int = CHANGES_SHOWN,
) -> StateReport:
    """`link` picks one of several updates in the latest step."""
    run = history.run
    engine = history.run.engine
    exact = solved(reference)
    state = parse_state(history.watch.state, engine.world, engine.steps)
    changes = history.latest(engine.steps, count, progress).copy()
    steps, values = history.samples()
    labels = engine.world.action_names(state) if values.shape[1] > 1 else ("V",)
    link = Link(int(changes[-1]["step"]), state).unless(link) if len(changes) else None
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
        answer=_answer(reference, state, len(labels)),
        answer_is_exact=exact is not None and not exact.world.estimated,
        changes=changes,
        link=link,
        explanation=explanation,
        indirect=indirect,
        used=used,
    )


def _answer(reference: Reference | None, state: StateKey, columns: int) -> Floats | None:
    estimate = reference.estimate_at(np.array([state])) if reference else None
    if estimate is None or estimate.q is None:
        return None
    return estimate.q[0, :columns] if columns > 1 else estimate.values
