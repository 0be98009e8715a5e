"""How a state is shown to a network: as a few non-zero inputs."""

import numpy as np

from rltui.algorithms.nn.simd import Floats32
from rltui.algorithms.parts.observations import LOOKS, PartialObserver, as_grid, views_at, window
from rltui.algorithms.parts.setup import Setup
from rltui.arrays import Ints
from rltui.errors import RltuiError
from rltui.jit import compiled
from rltui.worlds.grid.world import GridWorld

# Every weight has four more numbers beside it, and the timeline keeps several copies of them all.
MAX_NUMBERS = 2**23


def check_size(count: int, what: str, cure: str, limit: int = MAX_NUMBERS) -> None:
    if count > limit:
        raise RltuiError(f"that needs {count:,} {what}, and the limit is {limit:,}; {cure}")


VIEW = window(2)


@compiled
class Inputs:
    """A state has `stack` digits. Each picks a row of these tables, for its own `size` inputs."""

    active: Ints
    activations: Floats32
    size: int
    stack: int


def make_inputs(setup: Setup) -> Inputs:
    observer, kind = setup.observer, setup.settings["inputs"]
    if isinstance(observer, PartialObserver):
        active, size = _looks(observer.views)
        return _tables(active, np.arange(len(active))[:, None] > 0, size, observer.stack)
    states = np.arange(len(observer.n_actions))
    if kind == "one-hot":
        return _tables(states[:, None], 1, len(states))
    grid = as_grid(setup.world, f"inputs {kind}", "inputs one-hot")
    count = {"coordinates": 3, "tiles": setup.settings["tile_size"], "view": len(VIEW)}[kind]
    check_size(len(states) * count, "inputs over all the states", "use inputs coordinates", 2**25)
    inventory, row, column = np.unravel_index(states % grid.size, (1 << len(grid.items), *grid.shape))
    if kind == "tiles":
        active, size = _tiles(grid, inventory, row, column, count)
        return _tables(active, 1, size)
    if kind == "view":
        views = views_at(grid, int(setup.clock.steps), VIEW)
        active, size = _looks(views.distinct)
        active, activations = active[views.of_state], np.ones((len(states), count))
    else:
        scaled = ((2 * place + 1) / side - 1 for place, side in zip((row, column), grid.shape, strict=True))
        activations = np.column_stack([*scaled, np.ones(len(states))])
        active, size = np.broadcast_to(np.arange(count), activations.shape), count
    items = np.arange(len(grid.items))
    carried = inventory[:, None] >> items & 1
    active = np.hstack([active, np.broadcast_to(size + items, carried.shape)])
    return _tables(active, np.hstack([activations, carried]), size + len(items))


def _tables(active: Ints, activations: np.typing.ArrayLike, size: int, stack: int = 1) -> Inputs:
    full = np.array(np.broadcast_to(activations, active.shape), np.float32, order="C")
    return Inputs(np.array(active, np.uint32, order="C"), full, size, stack)


def _looks(views: Ints) -> tuple[Ints, int]:
    """An input for each way that each cell of a view can look."""
    cells = views.shape[1]
    return views + np.arange(cells, dtype=np.uint32) * len(LOOKS), cells * len(LOOKS)


def _tiles(grid: GridWorld, inventory: Ints, row: Ints, column: Ints, side: int) -> tuple[Ints, int]:
    """`side` tilings, shifted diagonally a cell at a time, so that no two cells share all their tiles."""
    shift = np.arange(side)
    shape = (1 << len(grid.items), side, *((length + side - 2) // side + 1 for length in grid.shape))
    place = (inventory[:, None], shift, (row[:, None] + shift) // side, (column[:, None] + shift) // side)
    return np.asarray(np.ravel_multi_index(place, shape)), int(np.prod(shape))
