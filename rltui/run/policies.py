"""Fixed policies: named, or written as arrows for a grid and lines of `state,action` for a table."""

import csv
import io
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rltui.arrays import Bools, Floats, Ints, evenly
from rltui.errors import RltuiError, prefixed
from rltui.exact.optimal import solution_of
from rltui.files import read_text
from rltui.worlds.grid.dynamics import ARROWS
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.io.rows import split_fields
from rltui.worlds.mdp import Mdp
from rltui.worlds.table import TableWorld
from rltui.worlds.world import MOVE_NAMES, World

_ANY = "?"
_MOVES = {
    sign: name
    for signs in (ARROWS, "^v<>", "UDLR", "udlr", "⬆⬇⬅➡", "^V")
    for sign, name in zip(signs, MOVE_NAMES, strict=False)
}
_SILENT, _UNKNOWN = -1, -2  # In place of a cell's actions, which are otherwise the bits of a number.


class _Unmodelled(NamedTuple):
    """What a policy needs of a model, for a world that has none."""

    n_actions: Ints
    terminal: Bools
    width: int


def _states_of(world: World, step: int = 0) -> Mdp | _Unmodelled:
    if model := world.model(step):
        return model
    env = world.env(step)
    return _Unmodelled(env.n_actions, np.zeros(len(env.n_actions), bool), env.max_actions())


def read_actions(text: str, world: World, mdp: Mdp | _Unmodelled, complete: bool) -> Bools:
    """The actions named for each state. Unless `complete`, a state may have none: walls get moved."""
    lines = [
        (number, line.strip(" "))
        for number, line in enumerate(text.replace("\ufe0f", "").replace("\xa0", " ").splitlines(), 1)
        if line.strip(' \t,;"')
    ]
    if isinstance(world, GridWorld):
        return _read_arrows(lines, world, mdp, complete)
    taken = _read_table(lines, world, mdp)
    if complete and (missing := np.flatnonzero(~taken.any(1) & ~mdp.terminal).tolist()):
        state = missing[0]
        raise RltuiError(f"no line is for the state {world.state_name(state)!r:.40}; add one")
    return taken


def write_actions(world: World, taken: Bools) -> str:
    if isinstance(world, GridWorld):
        arrows = [ARROWS[MOVE_NAMES.index(name)] for name in world.action_names()]
        signs = [
            "".join(a for bit, a in enumerate(arrows) if bits >> bit & 1) for bits in range(1 << len(arrows))
        ]
        signs[0] = signs[-1] = _ANY
        cells = np.array(signs, object)[taken[: world.size] @ (1 << np.arange(len(arrows)))]
        blocks = ["\n".join(map(" ".join, block)) for block in cells.reshape(-1, *world.shape).tolist()]
        return blocks[0] if len(set(blocks)) == 1 else "\n\n".join(blocks)
    text = io.StringIO()
    for state in np.flatnonzero(~_states_of(world).terminal).tolist():
        names = [name for name, used in zip(world.action_names(state), taken[state], strict=False) if used]
        csv.writer(text, lineterminator="\n").writerow([world.state_name(state), *(names or [_ANY])])
    return text.getvalue().strip()


def _read_arrows(
    lines: list[tuple[int, str]], world: GridWorld, mdp: Mdp | _Unmodelled, complete: bool
) -> Bools:
    (rows, columns), names, inventories = world.shape, world.action_names(), world.layers
    if len(lines) == 1:
        lines = [(lines[0][0], row.strip()) for row in lines[0][1].split("/")]
    if len(lines) not in (rows, rows * inventories):
        raise RltuiError(f"{len(lines):,} rows of arrows do not fit a map of {rows:,}; give one for each")

    @cache
    def bits(cell: str) -> int:
        if cell == _ANY:
            return (1 << len(names)) - 1
        moves = {cell.lower()} if cell.lower() in names else {_MOVES.get(sign, "") for sign in cell}
        if moves and moves <= set(names):
            return sum(1 << names.index(move) for move in moves)
        return _SILENT if cell in world.tiles and not world.tiles[cell].holds_agent else _UNKNOWN

    cells = [_cells(line, number, columns) for number, line in lines]
    found = np.resize(np.array([list(map(bits, row)) for row in cells]), world.size)
    acts = ~mdp.terminal[:-1]
    # Where the agent stands on an exit or a jump, its action makes no difference.
    acts &= np.resize(~world.board().where(lambda tile: tile.on == "leave"), world.size)
    if missing := np.flatnonzero(acts & (found <= (_SILENT if complete else _UNKNOWN)))[:1].tolist():
        state = missing[0]
        row, column = divmod(state % (len(lines) * columns), columns)
        offered = "".join(ARROWS[MOVE_NAMES.index(name)] for name in names)
        raise RltuiError(
            f"line {lines[row][0]}: {world.state_name(state)} needs an arrow of {offered}, "
            f"or {_ANY} for any; not {cells[row][column]!r:.20}"
        )
    taken: Bools = (np.append(found.clip(0), 0)[:, None] >> np.arange(len(names)) & 1).astype(bool)
    return taken


def _cells(line: str, number: int, columns: int) -> list[str]:
    separator = next((sign for sign in "\t;,|" if sign in line), None)
    if separator:
        cells = split_fields(line.strip("|"), separator, number)
        cells = cells if any(cells[columns:]) else cells[:columns]
    else:
        cells = line.split() if " " in line or columns == 1 else list(line)
    if len(cells) != columns:
        raise RltuiError(
            f"line {number}: {len(cells):,} cells do not fit a map {columns:,} wide; "
            "put spaces between cells, and write a tie like ↑→"
        )
    return cells


def _read_table(lines: list[tuple[int, str]], world: World, mdp: Mdp | _Unmodelled) -> Bools:
    taken = np.zeros((len(mdp.n_actions), mdp.width), bool)
    for position, (number, line) in enumerate(lines):
        if position == 0 and re.fullmatch(r"\W*state\W+actions?\W*", line.lower()) and len(lines) > 1:
            continue
        with prefixed(f"line {number}"):
            state, chosen = _split_line(line, number, world)
            offered = world.action_names(state)
            if unknown := set(chosen or [""]) - {*offered, _ANY}:
                name = min(unknown)
                raise RltuiError(f"{world.state_name(state)} offers {', '.join(offered)}, not {name!r:.40}")
        taken[state, : len(offered)] |= [name in chosen or _ANY in chosen for name in offered]
    return taken


def _split_line(line: str, number: int, world: World) -> tuple[int, list[str]]:
    """Names can hold any sign, so the separator is the first that leaves the name of a state before it."""
    problem = RltuiError(f"write a state and its action, like state,action; not {line!r:.40}")
    for separator in ",;\t:= ":
        name, *chosen = split_fields(line, separator, number)
        try:
            if chosen:
                return world.find_state(name), [action for action in chosen if action]
        except RltuiError as error:
            problem = error if separator != " " else problem
    raise problem


def resolve_policy(text: str, world: World, step: int = 0) -> Floats:
    """Action probabilities for each state; random where `text` does not say. Shared: do not change it."""
    return _resolve(text.strip(), world, world.last_change(step))


def policy_text(world: World, probabilities: Floats) -> str:
    """Text for the policy that takes, equally often, the actions that have any probability."""
    return write_actions(world, probabilities > 0)


def read_policy(path: Path, world: World) -> str:
    """The `policy` setting for a file, which must say what to do wherever the agent can stand."""
    text = read_text(path)
    with prefixed(path):
        return write_actions(world, read_actions(text, world, _states_of(world), complete=True))


def paint_policy(
    text: str, world: GridWorld, cells: Iterable[tuple[int, int]], action: str, inventory: int | None = None
) -> str:
    """The policy with an action's name, or "random", painted on `cells`, for one inventory or for all."""
    names = world.action_names()
    if action not in (*names, "random"):
        raise RltuiError(f"this world's actions are {', '.join(names)}, not {action!r:.40}")
    taken = resolve_policy(text, world) > 0
    inventories = range(world.layers) if inventory is None else [inventory]
    states = [world.state_at(row, column, carried) for row, column in cells for carried in inventories]
    taken[states] = [action in (name, "random") for name in names]
    return write_actions(world, taken)


@lru_cache(2)
def _resolve(text: str, world: World, step: int) -> Floats:
    if isinstance(world, TableWorld) and text in world.policies:
        return world.policy(text)
    env = world.env(step)
    offered = np.arange(env.max_actions()) < env.n_actions[:, None]
    taken = offered if text.lower() == "random" else _actions(text, world, step)
    taken = (taken | ~taken.any(1, keepdims=True)) & offered
    return np.ascontiguousarray(evenly(taken))


def _actions(text: str, world: World, step: int) -> Bools:
    mdp = _states_of(world, step)
    taken = np.zeros((len(mdp.n_actions), mdp.width), bool)
    if text.lower() == "optimal":
        return solution_of(world, step).best
    if "\n" not in text and isinstance(world, GridWorld):
        taken[:] = [name == text.lower() for name in world.action_names()]
    elif "\n" not in text:
        for state in np.flatnonzero(~mdp.terminal).tolist():
            taken[state, : mdp.n_actions[state]] = [name == text for name in world.action_names(state)]
    if taken.any():
        return taken
    try:
        return read_actions(text, world, mdp, complete=False)
    except RltuiError as error:
        if any(sign in text for sign in "\n,:") or not text.strip("<>^v?→←↑↓ /"):
            raise RltuiError(f"policy: {error}") from None
        form = "a grid of arrows" if isinstance(world, GridWorld) else "lines of state,action"
        example = world.action_names(int(mdp.starts[0]) if isinstance(mdp, Mdp) else 0)[-1]
        raise RltuiError(
            f"policy must be random, optimal, an action such as {example!r:.40}, or {form}; not {text!r:.40}"
        ) from None
