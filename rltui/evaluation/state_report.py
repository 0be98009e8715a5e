"""One state's history as it is shown: its values over the run, the exact ones, and its latest updates."""

from dataclasses import dataclass

from rltui.arrays import Floats, Ints, Records
from rltui.evaluation.credit import Link, ReplayedStep
from rltui.evaluation.evaluator import Evaluator
from rltui.evaluation.stopping import acting_state
from rltui.run.history import History, Searching

CHANGES_SHOWN = 40


@dataclass(frozen=True)
class StateReport:
    state: int
    step: int  # It is of the run up to here.
    labels: tuple[str, ...]  # Of the columns: the actions, or V alone.
    steps: Ints
    values: Floats  # A row for each of `steps`.
    exact: Floats | None
    changes: Records  # Of `Hit`: the latest, oldest first.
    link: Link | None  # The latest update that changed it.
    explanation: list[str]  # That update, written out.
    used: str  # What it bootstrapped from.


def report_on(
    history: History, evaluator: Evaluator | None, link: Link | None = None, progress: Searching | None = None
) -> StateReport:
    """`evaluator` must have an exact answer. `link` picks one of several updates in the latest step."""
    run, state = history.run, history.watch.state
    engine = run.engine
    acting_state(state, engine.world, engine.steps)
    changes = history.latest(engine.steps, CHANGES_SHOWN, progress).copy()
    steps, values = history.samples()
    labels = engine.world.action_names(state) if values.shape[1] > 1 else ("V",)
    if engine.method.value_table() is not engine.method.policy_table() or len(labels) == 1:
        changes["flipped"] = False  # These values do not decide the greedy actions.
    exact = None
    if evaluator and not evaluator.average:  # Differential values are known only up to a constant.
        exact = (
            evaluator.solution.q[state, : len(labels)] if len(labels) > 1 else evaluator.values[state, None]
        )
    if not len(changes):
        return StateReport(state, engine.steps, labels, steps, values, exact, changes, None, [], "")
    last = int(changes[-1]["step"])
    link = Link(last, state).unless(link)
    replayed = ReplayedStep(run, last)
    lines, used = replayed.lines(link, evaluator), replayed.bootstrap(link).text
    return StateReport(state, engine.steps, labels, steps, values, exact, changes, link, lines, used)
