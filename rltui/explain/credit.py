"""Credit assignment: the value that an update bootstrapped from, and the earlier update that produced it."""

from collections import defaultdict
from dataclasses import dataclass
from operator import itemgetter

from rltui.algorithms.parts.updates import (
    Backup,
    BestAction,
    Bootstrapped,
    EpisodeReturn,
    ModelMean,
    NetworkStep,
    NextAction,
    OtherTable,
    PolicyMean,
    StateValue,
    ValueUpdates,
)
from rltui.arrays import Floats
from rltui.explain.history import History, Searching
from rltui.explain.replayed import Link, ReplayedStep, WeightedValue
from rltui.formatting import compact, number
from rltui.run.run import Run
from rltui.run.stop import Watch
from rltui.worlds.spaces import NO_ACTION, StateKey

SHARED_WEIGHTS = "States share weights, so no single update produced that value."


@dataclass(frozen=True)
class UsedValue:
    """The estimate that went into a target. With no `state` there was none, and `text` says why."""

    text: str
    state: StateKey | None = None
    column: int | None = None  # None for V, and for all the actions together.
    table: int | None = None  # Which of the algorithm's tables, if it has several.


_UNKNOWN = UsedValue("Which value this update used is not known.")


def used_value(replayed: ReplayedStep, link: Link) -> UsedValue:
    """The value that an update bootstrapped from."""
    match replayed.record:
        case Backup(weights):
            return _largest_term(replayed, _backup_outcomes(replayed, weights))
        case NetworkStep():
            return UsedValue("All states share the network's weights, so no single update produced a value.")
        case ValueUpdates(numbers) if len(numbers):
            index = replayed.index_of(link)
            return _used_by(replayed, len(numbers) - 1 if index is None else index)
    return _UNKNOWN


def source_of(replayed: ReplayedStep, link: Link, progress: Searching | None = None) -> Link | str:
    """The last update to change the value that this one used, or else why there is none."""
    used = used_value(replayed, link)
    if used.state is None:
        return used.text
    in_this_step = Link(replayed.step, used.state, used.column, before=replayed.index_of(link) or 0)
    if replayed.index_of(in_this_step) is not None:
        return in_this_step
    history = History(replayed.run, Watch(used.state, column=used.column))
    step = replayed.last_step_read
    while len(hits := history.latest(step, 1, progress)):
        step = int(hits[0]["step"])
        if used.table is None or _table_updated(replayed.run, step) == used.table:
            return Link(step, used.state, used.column)
        step -= 1
    return f"{used.text} No update had changed that since the run began."


def _table_updated(run: Run, step: int) -> int | None:
    values = ReplayedStep(run, step).values
    return values.table if values else None


def _used_by(replayed: ReplayedStep, index: int) -> UsedValue:
    target = replayed.target(index)
    if not replayed.knows_next_states(target):
        return _UNKNOWN
    if isinstance(target, EpisodeReturn):
        return UsedValue("Its target is a return, worked out when the episode ended.")
    if isinstance(target, ModelMean):
        return _largest_term(replayed, replayed.outcomes_of(target, index))
    update = replayed.updates[index]
    if not update.discount or (target.terminated and target.is_sum):
        return UsedValue(f"Its target, {number(update.target)}, uses no other value.")
    if target.terminated:
        return UsedValue(f"s′ is terminal, so its target is the reward alone: {compact(update.reward)}.")
    return _next_value_used(replayed, index, target)


def _next_value_used(replayed: ReplayedStep, index: int, target: Bootstrapped) -> UsedValue:
    state = replayed.next_state_of(target)
    name = replayed.label(state)
    column = table = None
    match target.next_value:
        case StateValue():
            what = f"V of {name}"
        case PolicyMean():
            what = f"the mean Q of {name}"
        case NextAction(action):
            column = action
        case OtherTable(action, updated):
            column = action
            table = 1 - updated
        case BestAction():
            column = _best_action(replayed.values_before(state, index), int(replayed.t.next_action))
        case None:
            what = f"the values of {name}"
    if column is not None:
        what = f"Q of {name} {replayed.engine.world.action_names(state)[column]}"
    return UsedValue(f"It used {what}, {number(replayed.updates[index].bootstrap)}.", state, column, table)


def _best_action(row: Floats, next_action: int) -> int:
    """Of tied actions, the one that is taken next, or else the first."""
    is_best = next_action != NO_ACTION and row[next_action] == row.max()
    return next_action if is_best else int(row.argmax())


def _backup_outcomes(replayed: ReplayedStep, weights: Floats) -> list[WeightedValue]:
    mdp = replayed.previous.mdp
    state = int(replayed.t.state)
    values = replayed.values_read()
    return [
        (int(mdp.successor[outcome]), weight * mdp.probability[outcome], values[mdp.successor[outcome]])
        for action, weight in enumerate(weights[: mdp.n_actions[state]].tolist())
        if weight
        for outcome in mdp.outcomes(state, action)
    ]


def _largest_term(replayed: ReplayedStep, outcomes: list[WeightedValue]) -> UsedValue:
    """For an expected update: the next state whose value counts for the most in the sum."""
    sizes: defaultdict[tuple[int, float], float] = defaultdict(float)
    for state, weight, value in outcomes:
        sizes[state, value] += abs(weight * value)
    (state, value), size = max(sizes.items(), key=itemgetter(1))
    if not size:
        return UsedValue("Every next value in its sum was 0, so it comes from rewards alone.")
    return UsedValue(f"Its largest term used V of {replayed.label(state)}, {number(value)}.", state)
