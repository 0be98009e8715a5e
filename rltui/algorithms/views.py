"""What can be seen from each cell of a grid."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rltui.arrays import Ints
from rltui.errors import RltuiError
from rltui.worlds.grid import GridWorld
from rltui.worlds.tile import Tile
from rltui.worlds.world import World

# Floor, wall, exit, jump, item, gain and loss. Exits look alike, whatever they pay.
LOOKS = ".#EJ*+-"
WALL = LOOKS.index("#")
SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))

Offsets = tuple[tuple[int, int], ...]


class Views(NamedTuple):
    distinct: Ints  # A row for each view: positions in LOOKS, a column for each offset.
    of_state: Ints  # The row of each state, or -1 where the agent never acts.


def window(radius: int) -> Offsets:
    reach = range(-radius, radius + 1)
    return tuple((down, right) for down in reach for right in reach)


def as_grid(world: World, setting: str, cure: str) -> GridWorld:
    if not isinstance(world, GridWorld):
        raise RltuiError(f"{setting} needs a grid, and {world.name} is a table; use {cure}")
    return world


def views_at(world: GridWorld, step: int, offsets: Offsets) -> Views:
    """With SIDES as the offsets, anything but a wall looks like floor."""
    return _views(world, world.last_change(step), offsets)


@lru_cache(maxsize=2)  # A run is rebuilt on every step back.
def _views(world: GridWorld, step: int, offsets: Offsets) -> Views:
    board, margin = world.board(step), int(np.max(offsets))
    inventories = map(world.carried, range(1 << len(world.items)))
    by_tile = [
        [LOOKS.index(_look(tile, carried)) for tile in board.tiles.values()] for carried in inventories
    ]
    looks = np.array(by_tile, np.uint8)[:, board.kinds]
    if offsets == SIDES:
        looks[looks != WALL] = 0
    looks = np.pad(looks, ((0, 0), (margin, margin), (margin, margin)), constant_values=WALL)
    terminal = world.mdp(step).terminal
    states = np.flatnonzero(~terminal)
    inventory, row, column = np.unravel_index(states, (len(looks), *world.shape))
    seen = np.stack(
        [looks[inventory, row + margin + down, column + margin + right] for down, right in offsets], 1
    )
    distinct, rows = np.unique(seen.view(f"V{len(offsets)}").ravel(), return_inverse=True)
    of_state = np.full(len(terminal), -1)
    of_state[states] = rows
    return Views(distinct.view(np.uint8).reshape(-1, len(offsets)), of_state)


def _look(tile: Tile, carried: tuple[str, ...]) -> str:
    if tile.wall or tile.needs not in (None, *carried):
        return "#"
    if tile.terminal or tile.jump:
        return "E" if tile.terminal else "J"
    if tile.item:
        return "." if tile.item in carried else "*"
    return "." if not tile.reward else "+" if tile.reward > 0 else "-"
