"""One map together with the meaning of its symbols."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rltui.arrays import Bools, Ints
from rltui.worlds.checks import LayoutError
from rltui.worlds.tile import Tile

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
        for symbol in self.counts.keys() - tiles.keys():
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
