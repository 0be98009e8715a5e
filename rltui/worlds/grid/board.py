"""Tiles, and a map together with the meaning of its symbols."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rltui.arrays import Bools, Ints
from rltui.settings.setting import Setting, by_name
from rltui.worlds.checks import LayoutError, as_name, check_keys, under

_VALUES = by_name(
    Setting("wall", False, ""),
    Setting("start", False, ""),
    Setting("terminal", False, ""),
    Setting("reward", 0.0, ""),
    Setting("reward_sd", 0.0, "", low=0),
    Setting("on", "enter", "", choices=("enter", "leave")),
)


@dataclass(frozen=True)
class Tile:
    wall: bool = False
    start: bool = False
    reward: float | None = None  # None: the move pays what it would on plain floor.
    reward_sd: float = 0.0
    terminal: bool = False
    jump: str | None = None
    on: str = "enter"
    item: str | None = None
    needs: str | None = None

    def __post_init__(self) -> None:
        if self.wall and len(self.entries()) > 1:
            raise LayoutError("a wall is never entered, so it takes no other key; for a door use needs alone")
        if self.terminal and self.jump:
            raise LayoutError("a tile cannot both end the episode and jump; remove one")
        if self.start and not self.holds_agent:
            raise LayoutError("a start cannot be a door, nor end or jump on entering")

    @property
    def holds_agent(self) -> bool:
        """Whether the agent can be put here, whatever it carries."""
        return not (self.wall or self.needs or (self.on == "enter" and (self.terminal or self.jump)))

    @property
    def ordinary(self) -> bool:
        return not (self.wall or self.terminal or self.jump or self.item or self.needs)

    def entries(self) -> dict[str, Any]:
        """The keys that a layout needs to define this tile."""
        return {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}


DEFAULT_TILES = {
    ".": Tile(),
    "#": Tile(wall=True),
    "S": Tile(start=True),
    "G": Tile(reward=10.0, terminal=True),
    "H": Tile(reward=-10.0, terminal=True),
    "C": Tile(reward=-100.0, jump="start"),
}
ROLES = {"floor": ".", "wall": "#", "start": "S", "goal": "G", "hole": "H", "cliff": "C"}


def read_tile(entries: object) -> Tile:
    if not isinstance(entries, Mapping):
        raise LayoutError(f"a tile is written like {{ reward = 5, terminal = true }}, not {entries!r:.40}")
    check_keys(entries, [f.name for f in fields(Tile)], "tile key")
    values: dict[str, Any] = {}
    for key, given in entries.items():
        with under(key):
            values[key] = _VALUES[key].parse(given) if key in _VALUES else as_name(given, key)
    return Tile(**values)


def is_symbol(text: str) -> bool:
    """The characters left out separate cells, or quote them."""
    return len(text) == 1 and text.isprintable() and text not in " ,;'\""


Cells = NDArray[np.str_]


def cells_of(rows: Sequence[str]) -> Cells:
    return np.array(rows).view("U1").reshape(len(rows), -1)


def rows_text(cells: Cells) -> str:
    return "\n".join(np.ascontiguousarray(cells).view(f"U{cells.shape[1]}").ravel().tolist()) + "\n"


class Board:
    def __init__(self, cells: Cells, tiles: Mapping[str, Tile], items: tuple[str, ...]) -> None:
        codes = cells.view(np.uint32)
        counts = np.bincount(codes.ravel())
        self.items = items
        self.counts = {chr(code): int(counts[code]) for code in np.flatnonzero(counts)}
        if unknown := self.counts.keys() - tiles.keys():
            symbol = min(unknown)
            raise LayoutError(f"{symbol!r} is not a tile of this world; define it first")
        self.tiles = {symbol: tiles[symbol] for symbol in self.counts}  # Only those on the map.
        self._codes = codes

    @cached_property
    def kinds(self) -> Ints:
        """For each cell, the position of its tile in `tiles`."""
        codes = [ord(symbol) for symbol in self.tiles]
        positions = np.zeros(codes[-1] + 1, np.int32)
        positions[codes] = range(len(codes))
        return positions[self._codes]

    def where(self, test: Callable[[Tile], object]) -> Bools:
        return np.array([bool(test(tile)) for tile in self.tiles.values()])[self.kinds]

    def landing_symbols(self, jump: str) -> list[str]:
        """Where a jump lands. Episodes begin where a jump to "start" does."""
        if jump != "start":
            return [jump] if jump in self.tiles else []
        starts = [symbol for symbol, tile in self.tiles.items() if tile.start]
        return starts or [symbol for symbol, tile in self.tiles.items() if tile.ordinary]

    def landings(self, jump: str) -> Ints:
        symbols = self.landing_symbols(jump)
        return np.flatnonzero(np.array([symbol in symbols for symbol in self.tiles])[self.kinds])

    def check(self) -> None:
        if not self.landing_symbols("start"):
            raise LayoutError("the map has no cell to start on; add an S or some floor", key=("map",))
        for symbol, tile in self.tiles.items():
            if tile.jump and not self.landing_symbols(tile.jump):
                message = f"{symbol!r} jumps to {tile.jump!r}, which is not on the map; place one"
                raise LayoutError(message, key=("map",))
