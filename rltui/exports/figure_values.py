"""Figures of values and policies."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.errors import RltuiError
from rltui.exports.figure_tables import Panel, draw_tables, ink_on
from rltui.formatting import short, tick
from rltui.render.lines import printable
from rltui.render.plots import finite_range
from rltui.render.scene import Scene
from rltui.worlds.grid.dynamics import MOVE_SETS, STEPS
from rltui.worlds.grid.thin_walls import BELOW, RIGHT
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.table import TableWorld
from rltui.worlds.world import World

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_INVENTORIES = 4
MOST_WITH_NUMBERS, MOST_WITH_ARROWS = 20, 64  # Cells along the longer side.
MOST_PIXELS = 1400
_GROUNDS = {"wall": "#3a3a3a", "gain": "#fff7d6", "loss": "#8c1c13", "portal": "#7b4fb5", "door": "#a9742b"}


def draw_values(
    figure: "Figure",
    estimates: Sequence[tuple[str, World, Estimate]],
    step: int,
    extent: tuple[float, float] | None = None,
    across: int | None = None,
) -> None:
    """A panel for each named estimate, all on one scale. `extent` fixes it, and `across` a row's panels."""
    if not estimates:
        raise RltuiError("there are no values to draw: no run has finished")
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    world = estimates[0][1]  # They differ at most in their rules.
    if isinstance(world, TableWorld):
        live = np.concatenate([estimate.values[: len(world.actions)] for _, _, estimate in estimates])
        colours = ScalarMappable(Normalize(*(extent or finite_range(live))), "viridis")
        return draw_tables(figure, cast(Sequence[Panel], estimates), colours, across)
    if not isinstance(world, GridWorld):
        raise RltuiError(f"{world.name} has no map or table to draw values on; --curves draws its learning")

    panels = [
        (title, Scene(cast(GridWorld, own), step, inventory, estimate.values, policy=estimate.policy))
        for title, own, estimate in estimates
        # Of a racetrack's velocities, only that at rest.
        for inventory in range(min(1 << len(world.items), MOST_INVENTORIES))
    ]
    extents = extent or [scene.extent for _, scene in panels]
    colours = ScalarMappable(Normalize(np.min(extents), np.max(extents)), "viridis")
    rows, columns = world.shape
    across = min(len(panels), across or (1 if columns > 2 * rows else 2))
    down, inches = math.ceil(len(panels) / across), min(0.62, 8 / max(rows, columns))
    figure.set_size_inches(across * (columns * inches + 0.5) + 1.2, down * (rows * inches + 0.6) + 0.5)
    for place, (title, scene) in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, place)
        axes.set_title(printable(", ".join(filter(None, (title, world.layer_name(scene.inventory))))))
        draw_map(axes, scene, colours, inches * 72)
    figure.colorbar(colours, ax=figure.axes, label="Value", aspect=max(6, 6 * down * rows * inches))


def draw_map(axes: "Axes", scene: Scene, colours: Any, points: float) -> None:
    """`points` is the side of a cell."""
    from matplotlib.colors import to_rgba

    assert scene.heat is not None and scene.policy is not None
    world, (rows, columns) = scene.world, scene.world.shape
    stride = math.ceil(max(rows, columns) / MOST_PIXELS)
    cells = world.cells_at(scene.step)[::stride, ::stride]
    values = scene.heat[scene.layer].reshape(rows, columns)[::stride, ::stride]
    image = colours.to_rgba(values)
    image[~np.isfinite(values)] = to_rgba("#bbbbbb")
    for symbol, role in scene.roles.items():
        if role != "floor":
            image[cells == symbol] = to_rgba(_GROUNDS[role])
    axes.imshow(image, interpolation="nearest", extent=(-0.5, columns - 0.5, rows - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=8)
    if world.edges is not None and stride == 1:
        for colour, share in (("white", 0.14), ("black", 0.09)):  # Edged, to show on dark cells too.
            wall: dict[str, Any] = {"lw": share * points, "capstyle": "projecting", "zorder": 3}
            y, x = np.nonzero(world.edges[..., BELOW])
            axes.hlines(y + 0.5, x - 0.5, x + 0.5, colour, **wall)
            y, x = np.nonzero(world.edges[..., RIGHT])
            axes.vlines(x + 0.5, y - 0.5, y + 0.5, colour, **wall)
    if max(rows, columns) > MOST_WITH_ARROWS:
        return
    styles = np.array(ink_on(image))
    roomy = max(rows, columns) <= MOST_WITH_NUMBERS
    if roomy:
        axes.set(xticks=range(columns), yticks=range(rows))
        axes.hlines(np.arange(rows + 1) - 0.5, -0.5, columns - 0.5, "white", lw=0.8)
        axes.vlines(np.arange(columns + 1) - 0.5, -0.5, rows - 0.5, "white", lw=0.8)
    for (row, column), symbol in np.ndenumerate(cells):
        role, reward = scene.roles[symbol], world.tiles[symbol].reward
        ink: dict[str, Any] = {"color": styles[row, column], "ha": "center", "va": "center"}
        if role == "wall":
            continue
        if symbol != "." and (roomy or role != "floor"):
            dx, dy, size = (
                (-0.34, -0.32, 0.2) if role == "floor" else (0, -0.1 * roomy, 0.32 if roomy else 0.7)
            )
            axes.text(column + dx, row + dy, str(symbol), size=size * points, weight="bold", **ink)
        if roomy:
            paid = "" if reward is None else "+" * (reward > 0) + tick(reward)
            text = short(float(values[row, column]), 5) if role == "floor" else paid
            axes.text(column, row + 0.32, text, size=0.19 * points, **ink)

    chosen = (scene.policy[scene.layer] > 0).reshape(rows, columns, -1) & scene.floor[..., None]
    y, x, action = np.nonzero(chosen)
    moves = np.array([STEPS[move] for move in MOVE_SETS[world.moves]], float)[action]
    lone = (chosen.sum(2)[y, x] == 1)[:, None]
    # A lone arrow lies across the middle of its cell, and tied ones spread out from it.
    arrows = (
        moves
        / np.maximum(np.hypot(*moves.T), 1)[:, None]
        * np.where(lone, 1.7, 1)
        * (0.27 if roomy else 0.42)
    )
    tails = np.stack((y - 0.11 * roomy, x), 1) - lone * arrows / 2
    style: dict[str, Any] = {
        "width": 0.035 if roomy else 0.06,
        "headwidth": 4,
        "headlength": 3.6,
        "headaxislength": 3.2,
    }
    if len(arrows):
        axes.quiver(
            *tails.T[::-1],
            *arrows.T[::-1],
            color=styles[y, x],
            angles="xy",
            scale_units="xy",
            scale=1,
            units="xy",
            **style,
        )
