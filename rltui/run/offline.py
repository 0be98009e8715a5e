"""Transitions in a CSV file: reading them to learn offline, and writing a run's."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from rltui.algorithms.base import Learner
from rltui.algorithms.parts.observations import Observer
from rltui.algorithms.parts.records import LOGGED, NO_ACTION, Clock, Transition
from rltui.arrays import Ints, Record, Records, Rng
from rltui.errors import RltuiError
from rltui.files import csv_writer, expanded, read_text
from rltui.jit import compiled
from rltui.run.initial_table import find_action, is_summary, name_key, read_initial_table
from rltui.run.logged_world import END, LoggedWorld, clean_name
from rltui.settings.setting import Setting
from rltui.worlds.checks import check_outcomes, check_states
from rltui.worlds.continuous import RingEnv, exact_name, read_observation
from rltui.worlds.env import Env
from rltui.worlds.io.csv_table import DELIMITERS, Body, Header, as_text, find_header, from_text, read_flag
from rltui.worlds.io.rows import GROUPED
from rltui.worlds.world import World

COLUMNS = ("state", "action", "reward", "next_state", "terminated", "truncated")
_FIELDS = (*COLUMNS, "next_action")
TRANSITION = np.dtype(list(zip(_FIELDS, ("u4", "i4", "f8", "u4", "?", "?", "i4"), strict=True)), align=True)
_NEEDED = ("state", "reward", "next_state")
_REWARD = Setting("reward", 0.0, "")
_ONLY_ACTION = "go"  # For a file with no actions, as in prediction.
_Row = tuple[int, int, float, int, bool, bool, int]


@compiled
class Playback:
    """A learner reading recorded transitions: in order, and round again."""

    transitions: Records
    learner: Learner
    clock: Clock
    visits: Ints

    def step(self, t: Transition, rng: Rng) -> None:
        logged = self.transitions[self.clock.steps % len(self.transitions)]
        if self.clock.episode_steps == 0:
            self.learner.start_episode()
        self.place(logged, t, rng)
        t.action, t.next_action, t.reason = logged["action"], NO_ACTION, LOGGED
        t.reward, t.slip, t.td_error = logged["reward"], -1, 0.0
        t.terminated, t.truncated = logged["terminated"], logged["truncated"]
        if self.learner.needs_next_action() and not t.terminated:
            t.next_action = logged["next_action"]
        if self.can_learn(t):
            t.td_error = self.learner.learn(t, rng)
        self.visits[t.env_state] += 1

    def place(self, logged: Record, t: Transition, rng: Rng) -> None:
        t.state = t.env_state = logged["state"]
        t.next_state = t.next_env_state = logged["next_state"]

    def can_learn(self, t: Transition) -> bool:
        """Not where the file breaks off before the next action that Sarsa needs."""
        return t.terminated or t.next_action != NO_ACTION or not self.learner.needs_next_action()

    def check_next_actions(self, path: str) -> None:
        """In the middle of an episode a missing next action is a mistake in the file."""
        rows = self.transitions
        missing = (rows["next_action"] == NO_ACTION) & ~rows["terminated"] & ~rows["truncated"]
        if self.learner.needs_next_action() and missing.any():
            raise RltuiError(
                f"{path}: this algorithm needs the action after transition {missing.argmax() + 1:,}, "
                "and the next one starts elsewhere; add a next_action column"
            )


@compiled
class RingPlayback(Playback):
    """In a continuous world, whose states are rows of a ring, the transitions hold the observations."""

    env: RingEnv
    observer: Observer

    def place(self, logged: Record, t: Transition, rng: Rng) -> None:
        rows, row, next_row = self.env.observations, self.env.next_row(), self.env.next_row()
        for column in range(rows.shape[1]):
            rows[row, column] = logged["observation"][column]
            rows[next_row, column] = logged["next_observation"][column]
        t.env_state, t.state = row, self.observer.observe_start(row, rng)
        t.next_env_state, t.next_state = next_row, self.observer.observe_start(next_row, rng)


def transition_dtype(world: World) -> np.dtype[np.void]:
    if not (world.continuous and world.space):
        return TRANSITION
    rows = [(name, "f8", len(world.space.names)) for name in ("observation", "next_observation")]
    return np.dtype([*((name, TRANSITION[name]) for name in _FIELDS), *rows], align=True)


def read_transitions(path: Path, world: World) -> Records:
    numbers: dict[tuple[float, ...], int] = {}  # Of a continuous world's observations.

    def find_observation(name: str) -> int:
        return numbers.setdefault(tuple(world.row_of(read_observation(name))), len(numbers))

    with _body_of(path) as (body, header):
        rows = _transitions(body, header, world, find_observation if world.continuous else world.find_state)
        transitions = np.fromiter(rows, TRANSITION)
    if not len(transitions):
        raise RltuiError(f"{path}: there are no transitions below the header; add some")
    transitions["truncated"][-1] = True
    transitions["truncated"] &= ~transitions["terminated"]
    # Within an episode, the next action is that of the next row.
    now, then = transitions[:-1], transitions[1:]
    follows = (now["next_state"] == then["state"]) & ~now["terminated"] & ~now["truncated"]
    follows &= now["next_action"] == NO_ACTION
    now["next_action"][follows] = then["action"][follows]
    if not world.continuous:
        return transitions
    observed, observations = np.zeros(len(transitions), transition_dtype(world)), np.array(list(numbers))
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
    path, initial = expanded(offline), read_initial_table(expanded(initial_table)) if initial_table else None
    entries = initial.entries if initial else ()
    valued = {clean_name(entry.state) for entry in entries}
    # A name such as Total counts only if the transitions have it too.
    states = {clean_name(entry.state): None for entry in entries if not is_summary(entry.state)}
    actions = {
        clean_name(entry.action): None for entry in entries if entry.action and not is_summary(entry.action)
    }
    if initial and initial.array is not None:
        width = initial.array[:1].size
        states = dict.fromkeys(map(str, range(len(initial.array))))
        actions, valued = dict.fromkeys(map(str, range(width if width > 1 else 0))), set(states)
    left, ended = set[str](), set[str]()
    with _body_of(path) as (body, header):
        ending = "terminated" if "terminated" in header.columns else "done"
        says_ends = ending in header.columns
        for cells in _distinct(_cells(body, header, "state", "action", "next_state", "next_action", ending)):
            state, action, next_state, next_action, flag = (clean_name(from_text(cell)) for cell in cells)
            if not state:
                raise RltuiError("this row has no state")
            states |= dict.fromkeys((state, next_state or END))
            actions |= dict.fromkeys((action, next_action))
            left |= {state, next_state} if next_action and not says_ends else {state}
            # Where the file does not say, a state that is never left and has no given value is an end.
            if read_flag(flag) or not next_state or not (says_ends or next_state in valued):
                ended.add(next_state or END)
    if initial and initial.array is not None and states.keys() != valued:
        raise RltuiError(
            f"{initial.path} numbers its states from 0 to {len(valued) - 1:,}, but {path} has "
            f"{min(states.keys() - valued)!r:.40}; use a CSV of state,action,value"
        )
    check_states(len(states))
    check_outcomes(len(states) * len(actions))
    spellings: dict[str, str] = {}
    for state in states:
        if (other := spellings.setdefault(name_key(state), state)) != state:
            raise RltuiError(
                f"{path}: the states {other!r:.40} and {state!r:.40} are spelled almost alike; rename one"
            )
    names = {name_key(action): action for action in reversed(actions) if action}
    offered = tuple(action for action in actions if action and names[name_key(action)] == action)
    return LoggedWorld(
        name=path.stem,
        states=tuple(states) or (END,),
        actions=offered or (_ONLY_ACTION,),
        ends=frozenset(ended - left),
    )


@contextmanager
def _body_of(path: Path) -> Iterator[tuple[Body, Header]]:
    """Errors in the block get the file's name and line."""
    text = read_text(path)
    first, _, _ = text.partition("\n")
    without_actions = (Header(1, sign, first[:10_000].split(sign)) for sign in DELIMITERS)
    header = find_header(text) or next((h for h in without_actions if "next_state" in h.columns), None)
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
    state, next_state = named.index("state"), named.index("next_state")
    return (pick(row) for row in body if row[next_state] or not is_summary(row[state]))


def _transitions(
    body: Body, header: Header, world: World, find_state: Callable[[str], int]
) -> Iterator[_Row]:
    named, model = header.columns, world.model()
    terminal: Any = model.terminal if model else getattr(world, "terminal", defaultdict(bool))

    def action_in(state: int, name: str) -> int:
        offered = () if terminal[state] and not world.change_steps else world.action_names(state)
        return find_action(
            name or (_ONLY_ACTION if offered == (_ONLY_ACTION,) else ""), offered, world.state_name(state)
        )

    @lru_cache(2**16)
    def read(cells: tuple[str, ...]) -> _Row:
        origin, action, reward, next_name, *flags, next_action = map(from_text, cells)
        state, next_state = find_state(origin), find_state(next_name)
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
    named = lru_cache(2**16)(lambda state: as_text(world.state_name(state)))
    move = lru_cache(2**16)(lambda state, action: as_text(world.action_names(state)[action]))
    # A fourth decimal keeps 1.234 from being taken for thousands.
    paid = lru_cache(2**10)(lambda reward: f"{reward}0" if GROUPED.fullmatch(str(reward)) else str(reward))

    def place(state: int) -> str:
        return exact_name(env.observations[state]) if isinstance(env, RingEnv) else named(state)

    def rows(steps: Records) -> list[tuple[object, ...]]:
        fields = steps[
            ["env_state", "action", "reward", "next_env_state", "terminated", "truncated", "next_action"]
        ].tolist()
        return [
            (place(state), move(state, action), paid(reward), place(next_state), int(ended), int(cut))
            + (("" if then == NO_ACTION else move(next_state, then),) if next_actions else ())
            for state, action, reward, next_state, ended, cut, then in fields
        ]

    return rows
