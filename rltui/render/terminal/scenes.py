"""The car, the pole, the arm and the pendulum, drawn from an observation."""

import math
from collections.abc import Callable

import numpy as np

from rltui.arrays import Floats
from rltui.render.terminal.canvas import DotCanvas
from rltui.render.terminal.lines import Lines
from rltui.render.terminal.palette import Palette
from rltui.worlds.control.dynamics import CAR_GOAL, TRACK_END
from rltui.worlds.control.states import AcrobotStates, CartPoleStates, MountainCarStates, PendulumStates
from rltui.worlds.spaces import States


def mountain_car(observation: Floats, width: int, height: int, palette: Palette) -> Lines:
    styles = palette.styles
    canvas = DotCanvas(width, height, (-1.25, -0.5, 0.65, 0.75))
    road = np.linspace(-1.2, 0.6, 60)
    canvas.line(np.column_stack([road, 0.45 * np.sin(3 * road)]), styles["dim"])
    foot = 0.45 * math.sin(3 * CAR_GOAL)
    flag = [(0, 0), (0, 0.28), (0.13, 0.22), (0, 0.16)]
    canvas.line(np.add(flag, (CAR_GOAL, foot)), styles["good"])
    position = observation[0]
    slope = math.atan(1.35 * math.cos(3 * position))
    centre = position - 0.07 * math.sin(slope), 0.45 * math.sin(3 * position) + 0.07 * math.cos(slope)
    canvas.block(centre, (0.1, 0.05), styles["hidden"], slope)
    return canvas.lines()


def cart_pole(observation: Floats, width: int, height: int, palette: Palette) -> Lines:
    """The pole is drawn longer than it is, so that a small angle shows."""
    styles = palette.styles
    canvas = DotCanvas(width, height, (-2.9, -0.5, 2.9, 3.1))
    ends = [(-TRACK_END, -0.1), (-TRACK_END, -0.4), (TRACK_END, -0.4), (TRACK_END, -0.1)]
    canvas.line(ends, styles["dim"])
    position = observation[0]
    angle = observation[2]
    canvas.line([(position, 0), (position + 3 * math.sin(angle), 3 * math.cos(angle))], styles["warning"])
    canvas.block((position, 0), (0.45, 0.2), styles["hidden"])
    return canvas.lines()


def acrobot(observation: Floats, width: int, height: int, palette: Palette) -> Lines:
    styles = palette.styles
    canvas = DotCanvas(width, height, (-2.1, -2.1, 2.1, 2.1))
    canvas.points([(x, 1) for x in np.linspace(-2.1, 2.1, 15)], styles["good"])
    first, second = np.arctan2(observation[[1, 3]], observation[[0, 2]])
    elbow = np.array([math.sin(first), -math.cos(first)])
    hand = elbow + (math.sin(first + second), -math.cos(first + second))  # noqa: RUF005
    canvas.block(elbow / 2, (0.04, 0.5), styles["accent"], first)
    canvas.block((elbow + hand) / 2, (0.04, 0.5), styles["hidden"], first + second)
    return canvas.lines()


def pendulum(observation: Floats, width: int, height: int, palette: Palette) -> Lines:
    """Dots mark the circle that its end follows, and a notch marks the top."""
    styles = palette.styles
    canvas = DotCanvas(width, height, (-1.25, -1.25, 1.25, 1.25))
    around = np.linspace(0, 2 * math.pi, 24, endpoint=False)
    canvas.points(np.column_stack([np.sin(around), np.cos(around)]), styles["dim"])
    canvas.line([(0, 1.1), (0, 1.25)], styles["good"])
    cos, sin, _ = observation
    end = np.array([-sin, cos])
    angle = math.atan2(sin, cos)
    canvas.block(end / 2, (0.03, 0.5), styles["accent"], angle)
    canvas.block(end, (0.1, 0.1), styles["hidden"], angle)
    return canvas.lines()


_SCENES: dict[type[States], Callable[[Floats, int, int, Palette], Lines]] = {
    MountainCarStates: mountain_car,
    CartPoleStates: cart_pole,
    AcrobotStates: acrobot,
    PendulumStates: pendulum,
}


def draw_scene(states: States, observation: Floats, width: int, height: int, palette: Palette) -> Lines:
    """Nothing, for a kind of states that has no drawing."""
    draw = _SCENES.get(type(states))
    return draw(observation, width, height, palette) if draw else []
