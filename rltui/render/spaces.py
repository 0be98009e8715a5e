"""A world without a model, in outline: what the agent observes and what it can do."""

from rich.segment import Segment

from rltui.formatting import tick
from rltui.render.control import DRAWINGS
from rltui.render.lines import Lines, fitted, wrapped
from rltui.render.palette import Palette
from rltui.worlds.control import ControlWorld, problem_of
from rltui.worlds.world import World


def space_lines(world: World, width: int, palette: Palette) -> Lines:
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
