"""A whole world printed once, for the commands."""

from functools import partial

from rich.segment import Segment

from rltui.algorithms.parts.estimate import Estimate
from rltui.formatting import tick
from rltui.render.control import DRAWINGS
from rltui.render.grid import draw_grid, fitting_zoom, shows_all, window_on
from rltui.render.lines import Drawn, Lines, fitted, printable, wrapped
from rltui.render.palette import Palette
from rltui.render.scene import ZOOMS, Scene
from rltui.render.table_sheet import table_sheet
from rltui.worlds.control import ControlWorld, problem_of
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.world import World

MOST_STATES = 200
MOST_INVENTORIES = 8


def sheet(world: World, estimate: Estimate | None, step: int) -> Drawn:
    """The map; with an estimate, its values and arrows. A world without a grid is a table."""
    if isinstance(world, GridWorld):
        return Drawn(partial(_grids, world, estimate, step))
    return Drawn(partial(_without_grid, world, estimate, step))


def _grids(world: GridWorld, estimate: Estimate | None, step: int, width: int, palette: Palette) -> Lines:
    heat, policy = (estimate.values, estimate.policy) if estimate else (None, None)
    lines: Lines = []
    layers = min(1 << len(world.items), MOST_INVENTORIES)  # Of the velocities, only that at rest.
    for inventory in range(layers if estimate else 1):
        if world.layers > 1 and estimate:
            lines.append([Segment(printable(world.layer_name(inventory)))])
        scene = Scene(world, step, inventory, heat, policy=policy)
        lines += whole_grid(scene, width, 2 * min(world.shape[0], 100) + 1, palette)
    return lines


def _without_grid(world: World, estimate: Estimate | None, step: int, width: int, palette: Palette) -> Lines:
    if world.model(step) is None:
        return _spaces(world, width, palette)
    return table_sheet(world, estimate, step, width, palette)


def _spaces(world: World, width: int, palette: Palette) -> Lines:
    """What the agent can do, and what it observes."""
    lines: Lines = []
    if problem := problem_of(world):
        start = ControlWorld(dynamics=problem).starts(1)[0]
        lines += DRAWINGS[problem](start, min(width, 32), 8, palette)
    lines += wrapped(f"actions: {', '.join(world.action_names(0))}", width)
    for name, low, high in zip(*world.space or (), strict=True):
        lines.append(
            [Segment(fitted(name, 12)), Segment(f" {tick(low)} to {tick(high)}", palette.styles["dim"])]
        )
    return lines


def whole_grid(scene: Scene, width: int, height: int, palette: Palette) -> Lines:
    """All of a map in at most this much room, at the top left."""
    zoom = fitting_zoom(scene, width, height, square=scene.heat is None)
    if zoom.stride:
        zoom = next(
            (size for size in ZOOMS if size.stride and shows_all(scene.world.shape, size, width, height)),
            ZOOMS[-1],
        )
    window = window_on(scene, zoom, width, height, (0, 0), None)
    return draw_grid(scene, window.at_top_left(), palette)


def outline(world: World, width: int, height: int, palette: Palette) -> Lines:
    """The map or the transitions, in at most this much room."""
    if isinstance(world, GridWorld):
        return whole_grid(Scene(world), width, min(height, 2 * world.shape[0] + 1), palette)
    return _without_grid(world, None, 0, width, palette)[:height]
