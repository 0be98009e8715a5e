"""Figures of values and policies."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.errors import RltuiError
from rltui.formatting import short, tick
from rltui.render.lines import printable
from rltui.render.scene import Scene
from rltui.worlds.grid.dynamics import MOVE_SETS, STEPS
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.world import World

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_BARS = 60
MOST_INVENTORIES = 4
MOST_WITH_NUMBERS, MOST_WITH_ARROWS = 20, 64  # Cells along the longer side.
MOST_PIXELS = 1400
_GROUNDS = {"wall": "#3a3a3a", "gain": "#fff7d6", "loss": "#8c1c13", "portal": "#7b4fb5", "door": "#a9742b"}


def draw_values(figure: "Figure", estimates: Sequence[tuple[str, World, Estimate]], step: int) -> None:
    """A panel for each named estimate, all on one scale."""
    if not estimates:
        raise RltuiError("there are no values to draw: no run has finished")
    world = estimates[0][1]  # They differ at most in their rules.
    if not isinstance(world, GridWorld):
        return _draw_bars(figure, world, [(title, estimate) for title, _, estimate in estimates], step)
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    panels = [
        (title, Scene(cast(GridWorld, own), step, inventory, estimate.values, policy=estimate.policy))
        for title, own, estimate in estimates
        for inventory in range(min(1 << len(world.items), MOST_INVENTORIES))
    ]
    extents = [scene.extent for _, scene in panels]
    colours = ScalarMappable(Normalize(np.min(extents), np.max(extents)), "viridis")
    rows, columns = world.shape
    across = min(len(panels), 1 if columns > 2 * rows else 2)
    down, inches = math.ceil(len(panels) / across), min(0.62, 8 / max(rows, columns))
    figure.set_size_inches(across * (columns * inches + 0.5) + 1.2, down * (rows * inches + 0.6) + 0.5)
    for place, (title, scene) in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, place)
        carried = f"carrying {', '.join(world.carried(scene.inventory)) or 'nothing'}" * bool(world.items)
        axes.set_title(printable(", ".join(filter(None, (title, carried)))))
        _draw_map(axes, scene, colours, inches * 72)
    figure.colorbar(colours, ax=figure.axes, label="Value", aspect=max(6, 6 * down * rows * inches))


def _draw_map(axes: "Axes", scene: Scene, colours: Any, points: float) -> None:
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
    if max(rows, columns) > MOST_WITH_ARROWS:
        return
    styles = np.where(image[..., :3] @ (0.3, 0.59, 0.11) > 0.5, "black", "white")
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


def _draw_bars(figure: "Figure", world: World, estimates: Sequence[tuple[str, Estimate]], step: int) -> None:
    live = np.flatnonzero(~world.mdp(step).terminal)
    states = live[:MOST_BARS].tolist()
    figure.set_size_inches(2 + 4 * len(estimates), 1.4 + 0.28 * len(states))
    panels = figure.subplots(1, len(estimates), sharex=True, squeeze=False)[0]
    for axes, (title, estimate) in zip(panels, estimates, strict=True):
        labels, values = [], estimate.values[states]
        for state in states:
            best = [
                name
                for action, name in enumerate(world.action_names(state))
                if estimate.policy[state, action]
            ]
            labels.append(printable(f"{world.state_name(state):.24}: {', '.join(best):.24}"))
        bars = axes.barh(
            range(len(states)), np.where(np.isfinite(values), values, 0), tick_label=labels, color="#0072b2"
        )
        axes.bar_label(bars, [short(value, 7, 3) for value in values], padding=3, size=8)
        part = f" (the first {len(states)} of {len(live):,} states)" * (len(live) > len(states))
        axes.set(title=printable(title), xlabel=f"Value{part}", ylabel="State: best actions")
        axes.margins(x=0.2, y=0.02)
        axes.invert_yaxis()
