"""Transitions in a CSV file: reading them to learn offline, and writing a run's."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from rltui.arrays import Records
from rltui.errors import RltuiError
from rltui.files import csv_writer, expanded, read_text
from rltui.formats.csv_table import transitions_header
from rltui.formats.delimited import Body, Header, as_text, find_header, from_text, read_flag
from rltui.formats.initial_values import InitialTable, find_action, is_summary, name_key, read_initial_table
from rltui.formats.rows import GROUPED
from rltui.settings.setting import Setting
from rltui.worlds.checks import check_outcomes, check_states
from rltui.worlds.env import Env
from rltui.worlds.logged import END, LoggedWorld
from rltui.worlds.names import clean_name, read_observation
from rltui.worlds.real_env import RealEnv
from rltui.worlds.spaces import NO_ACTION, StateKey
from rltui.worlds.world import World

COLUMNS = ("state", "action", "reward", "next_state", "terminated", "truncated")
_FIELDS = (*COLUMNS, "next_action")
TRANSITION = np.dtype(list(zip(_FIELDS, ("u4", "i4", "f8", "u4", "?", "?", "i4"), strict=True)), align=True)
_NEEDED = ("state", "reward", "next_state")
_REWARD = Setting("reward", 0.0, "")
_ONLY_ACTION = "go"  # For a file with no actions, as in prediction.
_Row = tuple[int, int, float, int, bool, bool, int]


def transition_dtype(world: World) -> np.dtype[np.void]:
    box = world.states.box
    if world.states.finite or box is None:
        return TRANSITION
    rows = [(name, "f8", len(box.names)) for name in ("observation", "next_observation")]
    return np.dtype([*((name, TRANSITION[name]) for name in _FIELDS), *rows], align=True)


def read_transitions(path: Path, world: World) -> Records:
    numbers: dict[StateKey, int] = {}  # Of a continuous world's observations.

    def find_observation(name: str) -> int:
        return numbers.setdefault(world.states.from_observation(read_observation(name)), len(numbers))

    with _body_of(path) as (body, header):
        rows = _transitions(
            body, header, world, world.find_state if world.states.finite else find_observation
        )
        transitions = np.fromiter(rows, TRANSITION)
    if not len(transitions):
        raise RltuiError(f"{path}: there are no transitions below the header; add some")
    transitions["truncated"][-1] = True
    transitions["truncated"] &= ~transitions["terminated"]
    # Within an episode, the next action is that of the next row.
    now = transitions[:-1]
    then = transitions[1:]
    follows = (now["next_state"] == then["state"]) & ~now["terminated"] & ~now["truncated"]
    follows &= now["next_action"] == NO_ACTION
    now["next_action"][follows] = then["action"][follows]
    if world.states.finite:
        return transitions
    observed = np.zeros(len(transitions), transition_dtype(world))
    observations = np.array(list(numbers))
    for name in set(_FIELDS) - {"state", "next_state"}:
        observed[name] = transitions[name]
    observed["observation"] = observations[transitions["state"]]
    observed["next_observation"] = observations[transitions["next_state"]]
    return observed


def logged_world(offline: str | Path | None, initial_table: str | Path | None) -> LoggedWorld:
    """The states and actions that a file of transitions names, after those of the starting values."""
    if not offline:
        raise RltuiError(
            "name a WORLD, or a file of transitions with --offline; `rltui list` shows the worlds"
        )
    path = expanded(offline)
    initial = read_initial_table(expanded(initial_table)) if initial_table else None
    states, actions, valued = _names_in(initial) if initial else ({}, {}, set())
    valued_actions = list(actions)
    taken: set[str] = set()
    left: set[str] = set()
    ended: set[str] = set()
    with _body_of(path) as (body, header):
        ending = "terminated" if "terminated" in header.columns else "done"
        says_ends = ending in header.columns
        for cells in _distinct(_cells(body, header, "state", "action", "next_state", "next_action", ending)):
            state, action, next_state, next_action, flag = (clean_name(from_text(cell)) for cell in cells)
            if not state:
                raise RltuiError("this row has no state")
            states |= dict.fromkeys((state, next_state or END))
            actions |= dict.fromkeys((action, next_action))
            taken.add(name_key(action))
            left |= {state, next_state} if next_action and not says_ends else {state}
            # Where the file does not say, a state that is never left and has no given value is an end.
            if read_flag(flag) or not next_state or not (says_ends or next_state in valued):
                ended.add(next_state or END)
    if initial and initial.array is not None and states.keys() != valued:
        raise RltuiError(
            f"{initial.path} numbers its states from 0 to {len(valued) - 1:,}, but {path} has "
            f"{min(states.keys() - valued)!r:.40}; use a CSV of state,action,value"
        )
    columns = [entry.action for entry in initial.entries if entry.action] if initial else []
    if initial and valued_actions and taken.isdisjoint(map(name_key, [*valued_actions, *columns])):
        raise RltuiError(
            f"{initial.path} has values for the actions {', '.join(valued_actions):.60}, and {path} takes "
            "none of them; use the same names in both, and give each state a row of values"
        )
    check_states(len(states))
    check_outcomes(len(states) * len(actions))
    _refuse_near_duplicates(path, states)
    names = {name_key(action): action for action in reversed(actions) if action}
    offered = tuple(action for action in actions if action and names[name_key(action)] == action)
    return LoggedWorld(
        name=path.stem,
        state_names=tuple(states) or (END,),
        offered=offered or (_ONLY_ACTION,),
        ends=frozenset(ended - left),
    )


@contextmanager
def _body_of(path: Path) -> Iterator[tuple[Body, Header]]:
    """Errors in the block get the file's name and line."""
    text = read_text(path)
    # A file for prediction need not have actions.
    header = transitions_header(text) or find_header(text, lambda row: "next_state" in row.columns)
    if header is None:
        raise RltuiError(f"{path}: no row names the columns; begin with {','.join(COLUMNS)}")
    body = Body(text, header)
    try:
        for column in _FIELDS:
            if header.columns.count(column) > 1 or (column not in header.columns and column in _NEEDED):
                raise RltuiError(f"exactly one column must be named {column}; use {','.join(COLUMNS)}")
        yield body, header
    except (RltuiError, csv.Error) as error:
        raise RltuiError(f"{path}, line {body.line}: {error}") from None


def _distinct(rows: Iterator[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    seen = set()
    for row in rows:
        if row not in seen:
            seen.add(row)
            yield row


def _cells(body: Body, header: Header, *columns: str) -> Iterator[tuple[str, ...]]:
    """These columns of every row but one of totals. A column that the file lacks reads as empty."""
    named = header.columns
    pick = itemgetter(*(named.index(column) if column in named else -1 for column in columns))
    state = named.index("state")
    next_state = named.index("next_state")
    return (pick(row) for row in body if row[next_state] or not is_summary(row[state]))


def _transitions(
    body: Body, header: Header, world: World, find_state: Callable[[str], int]
) -> Iterator[_Row]:
    named = header.columns
    model = world.model()
    # In a continuous world the states here are numbers for observations, and none is known to be terminal.
    terminal: Any = world.terminal() if world.states.finite else defaultdict(bool)

    def action_in(state: int, name: str) -> int:
        offered = () if terminal[state] and not world.change_steps else world.action_names(state)
        if not name and offered == (_ONLY_ACTION,):
            return 0
        if "action" not in named and not name:
            raise RltuiError(f"no column is named action; use {','.join(COLUMNS)}")
        return find_action(name, offered, world.state_name(state) if world.states.finite else world.name)

    @lru_cache(2**16)
    def read(cells: tuple[str, ...]) -> _Row:
        origin, action, reward, next_name, *flags, next_action = map(from_text, cells)
        state = find_state(origin)
        next_state = find_state(next_name)
        terminated, truncated, done = map(read_flag, flags)
        # "done" does not tell the end from a time limit, but a model does.
        terminated = (
            terminated if "terminated" in named else bool(terminal[next_state] or (done and not model))
        )
        then = action_in(next_state, next_action) if next_action and not terminated else NO_ACTION
        paid = _REWARD.parse(body.amount("reward", reward))
        return state, action_in(state, action), paid, next_state, terminated, truncated or done, then

    return map(read, _cells(body, header, *COLUMNS, "done", "next_action"))


@contextmanager
def transition_writer(
    path: Path, world: World, next_actions: bool = False, env: Env | None = None
) -> Iterator[Callable[[Records], None]]:
    """A function that adds steps to the file, which is in place once the block ends.

    A continuous world's states are looked up in `env`.
    """
    rows = _rows_for(world, next_actions, env)
    with csv_writer(path) as writer:
        writer.writerow(_FIELDS if next_actions else COLUMNS)
        yield lambda steps: writer.writerows(rows(steps))


def _rows_for(
    world: World, next_actions: bool, env: Env | None
) -> Callable[[Records], list[tuple[object, ...]]]:
    named = lru_cache(2**16)(lambda key: as_text(world.states.exact_name(key)))
    listed = lru_cache(2**16)(lambda state, action: as_text(world.action_names(state)[action]))
    # A fourth decimal keeps 1.234 from being taken for thousands.
    paid = lru_cache(2**10)(lambda reward: f"{reward}0" if GROUPED.fullmatch(str(reward)) else str(reward))

    def place(state: int) -> str:
        return named(env.key_of(state) if env else state)

    def move(state: int, action: int) -> str:
        if isinstance(env, RealEnv):
            return as_text(env.action_name(world.actions, state, action, digits=17))
        return listed(state, action)

    def rows(steps: Records) -> list[tuple[object, ...]]:
        fields = steps[
            ["env_state", "action", "reward", "next_env_state", "terminated", "truncated", "next_action"]
        ].tolist()
        return [
            (place(state), move(state, action), paid(reward), place(next_state), int(ended), int(cut))
            + (("" if then == NO_ACTION else listed(next_state, then),) if next_actions else ())
            for state, action, reward, next_state, ended, cut, then in fields
        ]

    return rows


def _names_in(initial: InitialTable) -> tuple[dict[str, None], dict[str, None], set[str]]:
    """Its states and its actions, in order, and all the states to which it gives a value."""
    if initial.array is not None:
        width = initial.array[:1].size
        states = dict.fromkeys(map(str, range(len(initial.array))))
        return states, dict.fromkeys(map(str, range(width if width > 1 else 0))), set(states)
    entries = initial.entries
    # A name such as Total counts only if the transitions have it too.
    states = {clean_name(entry.state): None for entry in entries if not is_summary(entry.state)}
    actions = {
        clean_name(entry.action): None for entry in entries if entry.action and not is_summary(entry.action)
    }
    return states, actions, {clean_name(entry.state) for entry in entries}


def _refuse_near_duplicates(path: Path, states: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for state in states:
        if (other := spellings.setdefault(name_key(state), state)) != state:
            raise RltuiError(
                f"{path}: the states {other!r:.40} and {state!r:.40} are spelled almost alike; rename one"
            )
