"""Transitions in a CSV file: reading them to learn offline, and writing a run's."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from operator import itemgetter
from pathlib import Path

import numpy as np

from rltui.algorithms.base import Learner
from rltui.algorithms.parts.records import LOGGED, NO_ACTION, Clock, Transition
from rltui.arrays import Ints, Records, Rng
from rltui.errors import RltuiError
from rltui.files import read_text, replacing
from rltui.jit import compiled
from rltui.settings.setting import Setting
from rltui.worlds.io.csv_table import Body, Header, as_text, find_header, from_text, read_flag
from rltui.worlds.io.rows import GROUPED
from rltui.worlds.world import World

COLUMNS = ("state", "action", "reward", "next_state", "terminated", "truncated")
TRANSITION = np.dtype(list(zip(COLUMNS, ("u4", "i4", "f8", "u4", "?", "?"), strict=True)), align=True)
_REWARD = Setting("reward", 0.0, "")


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
        t.state = t.env_state = logged["state"]
        t.next_state = t.next_env_state = logged["next_state"]
        t.action, t.next_action, t.reason = logged["action"], NO_ACTION, LOGGED
        t.reward, t.slip = logged["reward"], -1
        t.terminated, t.truncated = logged["terminated"], logged["truncated"]
        t.td_error = self.learner.learn(t, rng)
        self.visits[t.state] += 1


def read_transitions(path: Path, world: World) -> Records:
    text = read_text(path)
    header = find_header(text)
    if header is None:
        raise RltuiError(f"{path}: no row names the columns; begin with {','.join(COLUMNS)}")
    body = Body(text, header)
    try:
        transitions = np.fromiter(_transitions(body, header, world), TRANSITION)
    except (RltuiError, csv.Error) as error:
        raise RltuiError(f"{path}, line {body.line}: {error}") from None
    if not len(transitions):
        raise RltuiError(f"{path}: there are no transitions below the header; add some")
    transitions["truncated"][-1] = True
    transitions["truncated"] &= ~transitions["terminated"]
    return transitions


def _transitions(
    body: Body, header: Header, world: World
) -> Iterator[tuple[int, int, float, int, bool, bool]]:
    named = header.columns
    for column in COLUMNS:
        if named.count(column) > 1 or (column not in named and column in COLUMNS[:4]):
            raise RltuiError(f"exactly one column must be named {column}; use {','.join(COLUMNS)}")
    terminal = world.mdp().terminal
    pick = itemgetter(*(named.index(column) if column in named else -1 for column in (*COLUMNS, "done")))

    @lru_cache(2**16)
    def read(cells: tuple[str, ...]) -> tuple[int, int, float, int, bool, bool]:
        origin, action, reward, next_name, *flags = map(from_text, cells)
        state, next_state = world.find_state(origin), world.find_state(next_name)
        offered = () if terminal[state] and not world.change_steps else world.action_names(state)
        if action not in offered and (action := action.lower()) not in offered:
            raise RltuiError(f"{origin} offers {', '.join(offered) or 'no action'}, not {action!r:.40}")
        terminated, truncated, done = map(read_flag, flags)
        # "done" does not tell the end from a time limit, but the world does.
        terminated = terminated if "terminated" in named else bool(terminal[next_state])
        paid = _REWARD.parse(body.amount("reward", reward))
        return state, offered.index(action), paid, next_state, terminated, truncated or done

    return map(read, map(pick, body))


@contextmanager
def transition_writer(path: Path, world: World) -> Iterator[Callable[[Records], None]]:
    """A function that adds steps to the file, which is in place once the block ends."""
    with replacing(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
        writer, rows = csv.writer(text, lineterminator="\n"), _rows_for(world)
        writer.writerow(COLUMNS)
        yield lambda steps: writer.writerows(rows(steps))
        text.detach()


def _rows_for(world: World) -> Callable[[Records], list[tuple[object, ...]]]:
    place = lru_cache(2**16)(lambda state: as_text(world.state_name(state)))
    move = lru_cache(2**16)(lambda state, action: as_text(world.action_names(state)[action]))
    # A fourth decimal keeps 1.234 from being taken for thousands.
    paid = lru_cache(2**10)(lambda reward: f"{reward}0" if GROUPED.fullmatch(str(reward)) else str(reward))

    def rows(steps: Records) -> list[tuple[object, ...]]:
        fields = steps[
            ["env_state", "action", "reward", "next_env_state", "terminated", "truncated"]
        ].tolist()
        return [
            (place(state), move(state, action), paid(reward), place(next_state), int(ended), int(cut))
            for state, action, reward, next_state, ended, cut in fields
        ]

    return rows
