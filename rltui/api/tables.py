"""Values, policies and action values in the shape of their world: rows of cells, or by state name."""

from collections.abc import Callable, Iterator
from itertools import compress
from typing import Any

import numpy as np

from rltui.algorithms.estimate import Estimate
from rltui.worlds.grid import GridWorld
from rltui.worlds.world import World

TABLES = ("values", "policy", "q")

Table = Iterator[list[Any]] | dict[str, Any] | None


def table(name: str, world: World, step: int, estimate: Estimate, inventory: int = 0) -> Table:
    """A grid's rows are made one at a time, so that a large one need never be whole in memory."""
    if name == "q" and estimate.q is None:
        return None
    terminal = world.mdp(step).terminal
    if isinstance(world, GridWorld):
        return _rows(_row_maker(name, world, terminal, estimate), world, step, inventory)
    entries = {}
    for state, ends in enumerate(terminal.tolist()):
        actions = () if ends else world.action_names(state)
        entry: Any = float(estimate.values[state])
        if name == "policy":
            entry = list(compress(actions, estimate.policy[state] > 0))
        elif name == "q" and estimate.q is not None:
            entry = dict(zip(actions, estimate.q[state].tolist(), strict=False))
        entries[world.state_name(state)] = entry
    return entries


def _rows(
    make: Callable[[slice], list[Any]], world: GridWorld, step: int, inventory: int
) -> Iterator[list[Any]]:
    for row, valued in enumerate(world.valued(step, inventory)):
        first = world.state_at(row, 0, inventory)
        cells = make(slice(first, first + len(valued)))
        for column in np.flatnonzero(~valued).tolist():
            cells[column] = None
        yield cells


def _row_maker(
    name: str, world: GridWorld, terminal: Any, estimate: Estimate
) -> Callable[[slice], list[Any]]:
    actions = world.action_names()
    bits = 1 << np.arange(len(actions))
    subsets = [tuple(compress(actions, bits & mask)) for mask in range(1 << len(actions))]

    def values(states: slice) -> list[Any]:
        return list((estimate.values[states] + 0.0).tolist())

    def policy(states: slice) -> list[Any]:
        masks = (estimate.policy[states] > 0) @ bits * ~terminal[states]
        return [list(subsets[mask]) for mask in masks.tolist()]

    def q(states: slice) -> list[Any]:
        assert estimate.q is not None
        rows = np.where(terminal[states, None], 0.0, estimate.q[states] + 0.0).tolist()
        return [dict(zip(actions, row, strict=False)) for row in rows]

    return {"values": values, "policy": policy, "q": q}[name]
