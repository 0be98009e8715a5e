"""Learning from a file of transitions, without sampling the world."""

import csv
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter
from pathlib import Path

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.method import Learner
from rltui.algorithms.records import LOGGED, NO_ACTION
from rltui.arrays import Ints, Record, Records, Rng
from rltui.errors import RltuiError
from rltui.files import expanded, read_text
from rltui.jit import compiled
from rltui.settings.setting import Setting
from rltui.worlds.columns import Body, Header, find_header, from_text, read_flag
from rltui.worlds.world import World

COLUMNS = ("state", "action", "reward", "next_state", "terminated", "truncated")
TRANSITION = np.dtype(list(zip(COLUMNS, ("u4", "i4", "f8", "u4", "?", "?"), strict=True)), align=True)
_REWARD = Setting("reward", 0.0, "")


@compiled
class Playback:
    """Goes through the transitions in order, and round again."""

    transitions: Records
    learner: Learner
    clock: Record
    visits: Ints

    def tick(self, step: Record, rng: Rng) -> None:
        logged = self.transitions[self.clock["steps"] % len(self.transitions)]
        if self.clock["episode_steps"] == 0:
            self.learner.begin()
        state, after = logged["state"], logged["next_state"]
        step["state"], step["after"], step["origin"], step["arrival"] = state, after, state, after
        step["action"], step["next_action"], step["reason"] = logged["action"], NO_ACTION, LOGGED
        step["reward"], step["slip"] = logged["reward"], -1
        step["terminated"], step["truncated"] = logged["terminated"], logged["truncated"]
        step["td_error"] = self.learner.learn(step, rng)
        self.visits[state] += 1


def playback_for(setup: Setup, learner: Learner, visits: Ints) -> Playback:
    if setup.settings.get("observe", "state") != "state":
        raise RltuiError("a file of transitions holds true states: with offline, observe must be state")
    path = expanded(setup.settings["offline"])
    # Kept with the run, so that going back does not depend on the file staying as it was.
    transitions = setup.memory.keep("transitions", lambda: read_transitions(path, setup.world))
    return Playback(transitions, learner, setup.clock, visits)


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
        origin, action, reward, arrival, *flags = map(from_text, cells)
        state, after = world.find_state(origin), world.find_state(arrival)
        offered = () if terminal[state] and not world.change_steps else world.action_names(state)
        if action not in offered and (action := action.lower()) not in offered:
            raise RltuiError(f"{origin} offers {', '.join(offered) or 'no action'}, not {action!r:.40}")
        terminated, truncated, done = map(read_flag, flags)
        # "done" does not tell the end from a time limit, but the world does.
        terminated = terminated if "terminated" in named else bool(terminal[after])
        paid = _REWARD.parse(body.amount("reward", reward))
        return state, offered.index(action), paid, after, terminated, truncated or done

    return map(read, map(pick, body))
