"""Which parts of a continuous world an agent has been in, over each pair of its dimensions."""

import numpy as np

from rltui.arrays import Bools, Floats, Ints
from rltui.worlds.spaces import States

MAX_DIMENSIONS = 16  # Only the first so many can be the axes of a map.
_CELLS = 20  # Along each.


def nothing_visited(states: States) -> Bools:
    """By first dimension, second dimension, and the cell along each of them."""
    assert states.map_box
    count = min(len(states.map_box.names), MAX_DIMENSIONS)
    return np.zeros((count, count, _CELLS, _CELLS), bool)


def mark_visited(visited: Bools, states: States, observations: Floats) -> None:
    cells = _cells(states, states.to_map(observations))
    for first, second in zip(*np.triu_indices(len(visited)), strict=True):
        visited[first, second, cells[:, first], cells[:, second]] = True


def were_visited(visited: Bools, states: States, pair: list[int], points: Floats) -> Bools:
    """For points of the map, whether the agent has been near them in these two dimensions."""
    first, second = sorted(pair)
    cells = _cells(states, points)
    found: Bools = visited[first, second, cells[:, first], cells[:, second]]
    return found


def _cells(states: States, points: Floats) -> Ints:
    assert states.map_box
    low = np.array(states.map_box.low[:MAX_DIMENSIONS])
    high = np.array(states.map_box.high[:MAX_DIMENSIONS])
    cells: Ints = ((points[:, :MAX_DIMENSIONS] - low) / (high - low) * _CELLS).clip(0, _CELLS - 1).astype(int)
    return cells
