"""Learning from a file of transitions, without sampling the world."""

import csv
import io
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.method import Learner
from rltui.algorithms.records import LOGGED, NO_ACTION
from rltui.arrays import Ints, Record, Records, Rng
from rltui.errors import RltuiError
from rltui.files import read_text
from rltui.jit import compiled
from rltui.settings.setting import Setting
from rltui.worlds.rows import GROUPED
from rltui.worlds.transitions import FORMULA_SIGNS, Header, find_header
from rltui.worlds.world import World

COLUMNS = ("state", "action", "reward", "next_state", "terminated", "truncated")
_TRANSITION = np.dtype(list(zip(COLUMNS, ("u4", "i4", "f8", "u4", "?", "?"), strict=True)), align=True)
_SPELLINGS = {name.replace("_", ""): name for name in (*COLUMNS, "done")} | {
    "s": "state",
    "a": "action",
    "r": "reward",
    "terminal": "terminated",
    **dict.fromkeys(("s'", "s2", "next", "state'"), "next_state"),
}
_REWARD = Setting("reward", 0.0, "")
_FLAGS = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(
    ("0", "0.0", "false", "no", ""), False
)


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
    path = Path(os.path.expanduser(setup.settings["offline"]))  # noqa: PTH111 (pathlib raises on ~typo)
    # Kept with the run, so that going back does not depend on the file staying as it was.
    transitions = setup.memory.keep("transitions", lambda: read_transitions(path, setup.world))
    return Playback(transitions, learner, setup.clock, visits)


def read_transitions(path: Path, world: World) -> Records:
    text = read_text(path)
    header = find_header(text)
    if header is None:
        raise RltuiError(f"{path}: no row names the columns; begin with {','.join(COLUMNS)}")
    rows = csv.reader(
        islice(io.StringIO(text), header.line, None), delimiter=header.delimiter, skipinitialspace=True
    )
    # Among decimal commas, or beside a comma between cells, 1.234 and 1,234 could each be thousands.
    decimal_commas = header.delimiter != "," and re.search(r"\d,\d+\s*(?:[;\t|]|$)", text, re.MULTILINE)
    try:
        transitions = np.fromiter(_transitions(rows, header, world, bool(decimal_commas)), _TRANSITION)
    except (RltuiError, csv.Error) as error:
        raise RltuiError(f"{path}, line {header.line + rows.line_num}: {error}") from None
    if not len(transitions):
        raise RltuiError(f"{path}: there are no transitions below the header; add some")
    transitions["truncated"][-1] = True
    transitions["truncated"] &= ~transitions["terminated"]
    return transitions


def _transitions(
    rows: Iterator[list[str]], header: Header, world: World, decimal_commas: bool
) -> Iterator[tuple[int, int, float, int, bool, bool]]:
    named = [
        _SPELLINGS.get(re.sub(r"[\s_-]", "", re.sub("[’′]", "'", cell.lower()))) for cell in header.cells
    ]
    for column in COLUMNS:
        if named.count(column) > 1 or (column not in named and column in COLUMNS[:4]):
            raise RltuiError(f"exactly one column must be named {column}; use {','.join(COLUMNS)}")
    width, terminal = len(named), world.mdp().terminal
    positions = [named.index(column) if column in named else width for column in (*COLUMNS, "done")]

    @lru_cache(2**16)
    def read(*cells: str) -> tuple[int, int, float, int, bool, bool]:
        origin, action, reward, arrival, *flags = map(_plain, cells)
        state, after = world.find_state(origin), world.find_state(arrival)
        offered = () if terminal[state] and not world.change_steps else world.action_names(state)
        if action not in offered and (action := action.lower()) not in offered:
            raise RltuiError(f"{origin} offers {', '.join(offered) or 'no action'}, not {action!r:.40}")
        grouped = GROUPED.fullmatch(reward)
        if grouped and (grouped[1] == "," or decimal_commas):
            raise RltuiError(f"reward {reward} could be thousands or a decimal; write it like 1234 or 1.2340")
        for flag in {flag.lower() for flag in flags} - _FLAGS.keys():
            raise RltuiError(f"whether an episode ends is true or false, or 1 or 0; not {flag!r:.40}")
        terminated, truncated, done = (_FLAGS[flag.lower()] for flag in flags)
        # "done" does not tell the end from a time limit, but the world does.
        terminated = terminated if "terminated" in named else bool(terminal[after])
        paid = _REWARD.parse(reward if "." in reward else reward.replace(",", "."))
        return state, offered.index(action), paid, after, terminated, truncated or done

    for row in rows:
        if not "".join(row).strip() or row == header.cells or (row[0].startswith("#") and len(row) < 4):
            continue
        if len(row) < max(positions[:4]) + 1 or "".join(row[width:]).strip():
            raise RltuiError(
                f"{len(row)} cells for {width} columns; quote names that hold {header.delimiter!r}"
            )
        row += [""] * (width + 1 - len(row))
        yield read(*[row[position] for position in positions])


def _plain(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and cell[1:2] in FORMULA_SIGNS else cell
