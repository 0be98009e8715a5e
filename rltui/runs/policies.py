"""The fixed policies that the `policy` setting names or spells out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from rltui.arrays import Bools, Floats, evenly
from rltui.errors import RltuiError
from rltui.exact.optimal import solve
from rltui.files import read_text
from rltui.runs.policy_text import read_actions, write_actions
from rltui.worlds.grid import GridWorld
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World


@dataclass(frozen=True)
class _Request:
    text: str
    gamma: float
    identity: int  # Of `mdp`, which is kept alive here so that nothing else can take the number.
    mdp: Mdp = field(compare=False)
    world: World = field(compare=False)


def resolve_policy(text: str, world: World, mdp: Mdp) -> Floats:
    """Action probabilities for each state; random where `text` does not say. Shared: do not change it."""
    return _resolve(_Request(text.strip(), world.gamma, id(mdp), mdp, world))


def policy_text(world: World, probabilities: Floats) -> str:
    """Text for the policy that takes, equally often, the actions that have any probability."""
    return write_actions(world, probabilities > 0)


def read_policy(path: Path, world: World) -> str:
    """The `policy` setting for a file, which must say what to do wherever the agent can stand."""
    text = read_text(path)
    try:
        return write_actions(world, read_actions(text, world, world.mdp(), complete=True))
    except RltuiError as error:
        raise RltuiError(f"{path}: {error}") from None


def paint_policy(
    text: str, world: GridWorld, cells: Iterable[tuple[int, int]], action: str, inventory: int | None = None
) -> str:
    """The policy with an action's name, or "random", painted on `cells`, for one inventory or for all."""
    names = world.action_names()
    if action not in (*names, "random"):
        raise RltuiError(f"this world's actions are {', '.join(names)}, not {action!r:.40}")
    taken = resolve_policy(text, world, world.mdp()) > 0
    inventories = range(1 << len(world.items)) if inventory is None else [inventory]
    states = [world.state_at(row, column, carried) for row, column in cells for carried in inventories]
    taken[states] = [action in (name, "random") for name in names]
    return write_actions(world, taken)


@lru_cache(2)
def _resolve(request: _Request) -> Floats:
    mdp = request.mdp
    taken = _actions(request.text, request.world, mdp)
    taken = (taken | ~taken.any(1, keepdims=True)) & (np.arange(mdp.width) < mdp.choices[:, None])
    return np.ascontiguousarray(evenly(taken))


def _actions(text: str, world: World, mdp: Mdp) -> Bools:
    taken = np.zeros((len(mdp.choices), mdp.width), bool)
    if text.lower() == "random":
        return taken
    if text.lower() == "optimal":
        return solve(mdp, world.gamma, name=world.state_name).best
    if "\n" not in text and isinstance(world, GridWorld):
        taken[:] = [name == text.lower() for name in world.action_names()]
    elif "\n" not in text:
        for state in np.flatnonzero(~mdp.terminal).tolist():
            taken[state, : mdp.choices[state]] = [name == text for name in world.action_names(state)]
    if taken.any():
        return taken
    try:
        return read_actions(text, world, mdp, complete=False)
    except RltuiError as error:
        if any(sign in text for sign in "\n,:") or not text.strip("<>^v?→←↑↓ /"):
            raise RltuiError(f"policy: {error}") from None
        form = "a grid of arrows" if isinstance(world, GridWorld) else "lines of state,action"
        example = world.action_names(int(mdp.starts[0]))[-1]
        raise RltuiError(
            f"policy must be random, optimal, an action such as {example!r:.40}, or {form}; not {text!r:.40}"
        ) from None
