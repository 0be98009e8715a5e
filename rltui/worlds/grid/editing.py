"""Edits to a grid. Each returns a new world, or raises `RltuiError` if that would be unusable."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from rltui.errors import RltuiError
from rltui.worlds.checks import check_states
from rltui.worlds.grid.board import Cells, Tile, is_symbol, read_tile
from rltui.worlds.grid.thin_walls import BELOW, RIGHT
from rltui.worlds.grid.world import AT_STEP, GridWorld, MapChange
from rltui.worlds.toml_text import load_toml, toml_entries


def floor(rows: int, columns: int) -> Cells:
    if min(rows, columns) < 1:
        raise RltuiError(f"a map needs at least 1 row and 1 column, not {rows}x{columns}")
    check_states(rows * columns)
    return np.full((rows, columns), ".")


def blank(rows: int, columns: int) -> GridWorld:
    """Open floor, from a start at the top left to a goal at the bottom right."""
    cells = floor(rows, columns)
    cells[-1, -1] = "G"
    cells[0, 0] = "S"
    return GridWorld(cells=cells)


def paint(world: GridWorld, cells: Iterable[tuple[int, int]], symbol: str, step: int = 0) -> GridWorld:
    """Paint on the map that is in force after `step` steps."""
    if symbol not in world.tiles:
        raise RltuiError(f"{symbol!r:.20} is not a tile of this world; define it first")
    maps = world.maps
    painted = maps[world.stage(step)] = world.cells_at(step).copy()
    painted.flat[[world.states.state_at(row, column) for row, column in cells]] = symbol
    return world if np.array_equal(painted, world.cells_at(step)) else _with_maps(world, maps)


def place(world: GridWorld, cell: tuple[int, int], symbol: str) -> GridWorld:
    """Make `cell` the only one with `symbol`, on every map."""
    world.states.state_at(*cell)
    if world.tiles[world.cells[cell]].wall:
        raise RltuiError(f"({cell[0]},{cell[1]}) is a wall; choose an open cell, as ROW,COLUMN from 0")
    maps = [np.where(cells == symbol, ".", cells) for cells in world.maps]
    for cells in maps:
        cells[cell] = symbol
    return _with_maps(world, maps)


def set_tile(world: GridWorld, symbol: str, tile: Tile | str) -> GridWorld:
    """Define or redefine a symbol. A new symbol that it jumps to becomes plain floor."""
    tile = parse_tile(tile) if isinstance(tile, str) else tile
    landing = {tile.jump: Tile()} if tile.jump and is_symbol(tile.jump) else {}
    return replace(world, tiles={**landing, **world.tiles, symbol: tile})


def set_cell(world: GridWorld, cell: tuple[int, int], tile: Tile | str, step: int = 0) -> GridWorld:
    """Give one cell this tile, under another symbol if other cells share its own."""
    tile = parse_tile(tile) if isinstance(tile, str) else tile
    symbol = str(world.cells_at(step)[cell])
    if tile == world.tiles[symbol]:
        return world
    is_shared = sum(np.count_nonzero(cells == symbol) for cells in world.maps) > 1
    if not is_shared and symbol != ".":
        return set_tile(world, symbol, tile)
    landings = {other.jump for other in world.tiles.values()}
    if symbol in landings:
        raise RltuiError(f"jumps land on every cell marked {symbol}, so change that tile as a whole")
    same = (name for name, other in world.tiles.items() if other == tile and name not in landings)
    unused = (name for name in ascii_uppercase + ascii_lowercase if name not in world.tiles)
    new_symbol = next(chain(same, unused), None)
    if new_symbol is None:
        raise RltuiError("every letter is a tile already; define a tile with another symbol")
    return paint(set_tile(world, new_symbol, tile), [cell], new_symbol, step)


def parse_tile(text: str) -> Tile:
    """From typed text such as `reward = 5, terminal = true`."""
    body = text.strip().removeprefix("{").removesuffix("}").strip(" ,")
    try:
        entries = load_toml(f"tile = {{ {body} }}")["tile"]
    except RltuiError:
        example = 'reward = 5, terminal = true, or jump = "start"'
        raise RltuiError(f"a tile is written like {example}; not {text!r:.60}") from None
    return read_tile(entries)


def tile_text(tile: Tile) -> str:
    """Text that `parse_tile` reads back as `tile`."""
    return ", ".join(toml_entries(tile.entries()))


def resize(world: GridWorld, rows: int, columns: int) -> GridWorld:
    """Crop, or add floor, at the bottom and on the right."""
    kept = np.s_[: min(rows, world.shape[0]), : min(columns, world.shape[1])]
    maps = [floor(rows, columns) for _ in world.maps]
    for new, old in zip(maps, world.maps, strict=True):
        new[kept] = old[kept]
    edges = None
    if world.edges is not None:
        edges = np.zeros((rows, columns, 2), bool)
        edges[kept] = world.edges[kept]
    return _with_maps(world, maps, wind=(world.wind + (0,) * columns)[:columns], edges=edges)


def toggle_thin_wall(world: GridWorld, cell: tuple[int, int], step: tuple[int, int]) -> GridWorld:
    """Add or remove the wall between `cell` and its neighbour one `step` away. It is on every map."""
    row, column = cell[0] + step[0], cell[1] + step[1]
    world.states.state_at(*cell)
    if not (0 <= row < world.shape[0] and 0 <= column < world.shape[1]):
        raise RltuiError("the edge of the map is a wall already")
    edges = np.zeros((*world.shape, 2), bool) if world.edges is None else world.edges.copy()
    edges[min(row, cell[0]), min(column, cell[1]), BELOW if step[0] else RIGHT] ^= True
    return replace(world, edges=edges)


def set_wind(world: GridWorld, wind: Sequence[int] | str) -> GridWorld:
    """One strength for each column, as numbers or typed; none at all for no wind."""
    if isinstance(wind, str):
        try:
            wind = [int(part) for part in wind.strip("[] ").replace(",", " ").split()]
        except ValueError:
            raise RltuiError(f"wind is a whole number for each column, not {wind!r:.60}") from None
    return replace(world, wind=tuple(map(int, wind)))


def add_change(world: GridWorld, at_step: int | str) -> GridWorld:
    """The new map begins as a copy of the one in force at that step."""
    step = AT_STEP.parse(at_step)
    return replace(world, changes=(*world.changes, MapChange(step, world.cells_at(step))))


def remove_change(world: GridWorld, at_step: int) -> GridWorld:
    if at_step not in world.change_steps:
        raise RltuiError(f"the map does not change at step {at_step}")
    return replace(world, changes=tuple(change for change in world.changes if change.at_step != at_step))


def _with_maps(world: GridWorld, maps: list[Cells], **rest: Any) -> GridWorld:
    changes = tuple(map(MapChange, world.change_steps, maps[1:]))
    return replace(world, cells=maps[0], changes=changes, **rest)
