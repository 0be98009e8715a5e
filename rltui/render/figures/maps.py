"""Drawing one map of a figure: a heat map, or a grid with its walls and arrows."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.formatting import short
from rltui.render.figures.charts import BESIDE, MARK_COLOUR
from rltui.render.terminal.lines import printable
from rltui.render.terminal.state_map.grid import reward_note
from rltui.views.chart import HeatMap
from rltui.views.layouts import GridLayout
from rltui.views.scale import Range, finite_range
from rltui.views.state_map import VALUE, StateMap
from rltui.worlds.grid.dynamics import MOVE_SETS, STEPS
from rltui.worlds.grid.thin_walls import BELOW, RIGHT

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable

# Cells along a grid's longer side.
MAX_WITH_NUMBERS = 20
MAX_WITH_ARROWS = 64
MAX_PIXELS = 1400
_GROUNDS = {"wall": "#3a3a3a", "gain": "#fff7d6", "loss": "#8c1c13", "portal": "#7b4fb5", "door": "#a9742b"}
_ACTIONS: tuple[str, ...] = ("#80b1d3", "#fdb462", "#b3de69", "#bebada", "#8dd3c7")
_ACTIONS += ("#fb8072", "#ffffb3", "#fccde5", "#bc80bd", "#d9d9d9")
_TILES = ("#e8eef4", "#0072b2", "#e69f00")
_PATHS = ("#d55e00", "#000000", "#009e73")


def is_table(panel: HeatMap) -> bool:
    """Whether both its rows and its columns have names, as those of a sweep do."""
    return bool(panel.x_names and panel.y_names)


def map_size(panel: HeatMap) -> tuple[float, float]:
    """In inches, with its title and axes."""
    rows, columns = panel.cells.shape
    if panel.grid or panel.paths:
        return columns * _cell_inches(panel) + 0.5, rows * _cell_inches(panel) + 0.6
    if is_table(panel):
        return min(0.8 + 0.7 * columns, 10), min(0.9 + 0.45 * rows, 10)
    return 3.7, 3.3


def extent_of(maps: Sequence[HeatMap]) -> Range:
    """The lowest and the highest number that is shown by a colour."""
    return finite_range(np.concatenate([_coloured(one) for one in maps]))


def _coloured(heat_map: HeatMap) -> Floats:
    grid = heat_map.grid
    return grid.layout.coloured(grid.values) if grid and grid.values is not None else heat_map.cells.ravel()


def ink_on(colour: Any) -> Any:
    """Black or white, whichever can be read on an RGBA colour, or on each of an array of them."""
    return np.where(np.asarray(colour)[..., :3] @ (0.3, 0.59, 0.11) > 0.5, "black", "white").tolist()


def colour_scale(extent: Range, colours: Any = "viridis") -> "ScalarMappable":
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    low, high = extent
    return ScalarMappable(Normalize(low, high if high > low else low + 1), colours)


def draw_map(axes: "Axes", panel: HeatMap) -> None:
    axes.set_title(printable(panel.title))
    axes.tick_params(length=0, labelsize=8)
    if panel.grid:
        _draw_grid(axes, panel.grid, _scale_of(panel), 72 * _cell_inches(panel))
    else:
        _draw_heat(axes, panel, _scale_of(panel))
    if panel.agent:
        x, y = _centres(panel.x)[panel.agent[1]], _centres(panel.y)[panel.agent[0]]
        size = max(62 * _cell_inches(panel), 8) if panel.grid else 12
        axes.plot(
            x, y, "o", ms=size, mfc="none", mec=MARK_COLOUR, mew=2, scalex=False, scaley=False, zorder=5
        )


def draw_key(alike: Sequence["Axes"], panel: HeatMap) -> None:
    """A legend or a colour bar, to the right of some maps that have the same scale as `panel`."""
    from matplotlib.patches import Patch

    scale = _scale_of(panel)
    if panel.names:
        patches = [Patch(color=colour) for colour in scale.to_rgba(np.arange(len(panel.names)))]
        names = [printable(f"{name:.20}") for name in panel.names]
        alike[-1].legend(patches, names, title=panel.meaning, handlelength=1, **BESIDE)
    else:
        aspect = max(6, 6 * map_size(panel)[1])
        bar = alike[0].figure.colorbar(
            scale, ax=alike, label=printable(panel.meaning), aspect=aspect, pad=0.02
        )
        bar.ax.tick_params(labelsize=8)


def _cell_inches(panel: HeatMap) -> float:
    return float(min(0.62 if panel.grid else 0.33, 8 / max(panel.cells.shape)))


def _scale_of(panel: HeatMap) -> "ScalarMappable":
    from matplotlib.colors import ListedColormap

    if count := len(panel.names):
        return colour_scale((-0.5, count - 0.5), ListedColormap(_TILES if panel.paths else _ACTIONS[:count]))
    return colour_scale(panel.extent or extent_of([panel]), panel.colours)


def _draw_heat(axes: "Axes", panel: HeatMap, scale: "ScalarMappable") -> None:
    from matplotlib.ticker import MaxNLocator

    x, y = _centres(panel.x), _centres(panel.y)
    # As vectors, PDF viewers would show hairlines between the cells.
    mesh = axes.pcolormesh(_edges(x), _edges(y), panel.cells, cmap=scale.cmap, rasterized=True)
    mesh.set_norm(scale.norm)
    if panel.texts is not None:
        inks = ink_on(scale.to_rgba(panel.cells))
        size = 8 if is_table(panel) else min(110 / max(len(x), len(y)), 9)
        for (row, column), text in np.ndenumerate(panel.texts):
            is_blank = np.isnan(panel.cells[row, column])
            if is_table(panel) or not is_blank:
                ink = "black" if is_blank else inks[row][column]
                axes.text(x.item(column), y.item(row), text, size=size, color=ink, ha="center", va="center")
    for path, colour in zip(panel.paths, cycle(_PATHS)):
        axes.plot(path.x, path.y, "o-", color=colour, ms=2.5, lw=1.2)
        axes.set_aspect("equal")
    axes.yaxis.set_inverted(panel.downward)
    axes.set(xlabel=printable(panel.x_label), ylabel=printable(panel.y_label))
    sides = (axes.xaxis, x, panel.x, panel.x_names), (axes.yaxis, y, panel.y, panel.y_names)
    for axis, places, numbers, names in sides:
        if names:
            axis.set_ticks(places, list(map(printable, names)))
        elif len(places) <= 11 or not _is_even(numbers):
            every = slice(None, None, len(places) // 12 + 1)
            axis.set_ticks(places[every], [f"{number:g}" for number in numbers[every]])
        else:
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _centres(numbers: Floats) -> Floats:
    """Of the cells along an axis. Uneven values, such as 1, 2, 4 and 8, still get cells of one size."""
    return numbers if _is_even(numbers) else np.arange(len(numbers), dtype=float)


def _is_even(numbers: Floats) -> bool:
    return bool(np.allclose(np.diff(numbers, 2), 0))


def _edges(centres: Floats) -> Floats:
    """Of evenly spaced cells. matplotlib's own way gives a lone cell no width."""
    step = centres[1] - centres[0] if len(centres) > 1 else 1
    return np.append(centres, centres[-1] + step) - step / 2


def _draw_grid(axes: "Axes", state_map: StateMap, scale: "ScalarMappable", points: float) -> None:
    """`points` is the side of a cell."""
    from matplotlib.colors import to_rgba

    layout = state_map.layout
    assert isinstance(layout, GridLayout) and state_map.values is not None
    world = layout.world
    rows, columns = world.shape
    stride = math.ceil(max(rows, columns) / MAX_PIXELS)
    cells = layout.cells[::stride, ::stride]
    values = layout.shown(state_map.values)[::stride, ::stride]
    image = scale.to_rgba(values)
    image[~np.isfinite(values)] = to_rgba("#bbbbbb")
    for symbol, role in layout.roles.items():
        if role != "floor":
            image[cells == symbol] = to_rgba(_GROUNDS[role])
    axes.imshow(image, interpolation="nearest", extent=(-0.5, columns - 0.5, rows - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    if world.edges is not None and stride == 1:
        _draw_thin_walls(axes, world.edges, points)
    if max(rows, columns) > MAX_WITH_ARROWS:
        return
    inks = np.array(ink_on(image))
    roomy = max(rows, columns) <= MAX_WITH_NUMBERS
    if roomy:
        axes.set(xticks=range(columns), yticks=range(rows))
        axes.hlines(np.arange(rows + 1) - 0.5, -0.5, columns - 0.5, "white", lw=0.8)
        axes.vlines(np.arange(columns + 1) - 0.5, -0.5, rows - 0.5, "white", lw=0.8)
    _write_in_cells(axes, state_map, layout, inks, roomy, points)
    if state_map.policy is not None:
        _draw_arrows(axes, layout, state_map.policy, inks, roomy)


def _draw_thin_walls(axes: "Axes", edges: Bools, points: float) -> None:
    for colour, share in (("white", 0.14), ("black", 0.09)):  # Edged, to show on dark cells too.
        wall: dict[str, Any] = {"lw": share * points, "capstyle": "projecting", "zorder": 3}
        y, x = np.nonzero(edges[..., BELOW])
        axes.hlines(y + 0.5, x - 0.5, x + 0.5, colour, **wall)
        y, x = np.nonzero(edges[..., RIGHT])
        axes.vlines(x + 0.5, y - 0.5, y + 0.5, colour, **wall)


def _write_in_cells(
    axes: "Axes", state_map: StateMap, layout: GridLayout, inks: Any, roomy: bool, points: float
) -> None:
    """The symbol of each special tile and, if the cells are `roomy`, the numbers."""
    assert state_map.values is not None
    values = layout.shown(state_map.values)
    for (row, column), symbol in np.ndenumerate(layout.cells):
        role = layout.roles[symbol]
        ink: dict[str, Any] = {"color": inks[row, column], "ha": "center", "va": "center"}
        if role not in ("wall", "floor"):
            rise, size = (0.24, 0.3) if roomy else (0, 0.7)
            axes.text(column, row - rise, str(symbol), size=size * points, weight="bold", **ink)
            if roomy:
                axes.text(
                    column, row + 0.07, reward_note(layout.world.tiles[symbol]), size=0.17 * points, **ink
                )
            if roomy and state_map.quantity is VALUE and layout.is_exit(symbol):
                axes.text(column, row + 0.32, "0", size=0.19 * points, **ink)
        elif role == "floor" and roomy:
            axes.text(column, row + 0.32, short(float(values[row, column]), 5), size=0.19 * points, **ink)
            if symbol != ".":
                axes.text(column - 0.34, row - 0.32, str(symbol), size=0.2 * points, weight="bold", **ink)


def _draw_arrows(axes: "Axes", layout: GridLayout, policy: Floats | Bools, inks: Any, roomy: bool) -> None:
    """A lone arrow lies across the middle of its cell, and tied ones spread out from it."""
    chosen = (layout.shown(policy) > 0) & layout.floor[..., None]
    if not chosen.any():
        return
    y, x, action = np.nonzero(chosen)
    length, width, rise = (0.27, 0.035, 0.11) if roomy else (0.42, 0.06, 0)
    lone = chosen.sum(2)[y, x] == 1
    moves = np.array([STEPS[move] for move in MOVE_SETS[layout.world.moves]], float)[action].T
    dy, dx = moves / np.maximum(np.hypot(*moves), 1) * np.where(lone, 1.7, 1) * length
    in_cells: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "xy"}
    shape: dict[str, Any] = {"width": width, "headwidth": 4, "headlength": 3.6, "headaxislength": 3.2}
    axes.quiver(x - lone * dx / 2, y - rise - lone * dy / 2, dx, dy, color=inks[y, x], **in_cells, **shape)
