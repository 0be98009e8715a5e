"""The observations of the control problems. Gymnasium's own environments have these too."""

import numpy as np

from rltui.arrays import Floats
from rltui.worlds.control.dynamics import FASTEST_1, FASTEST_2, MAX_SPIN
from rltui.worlds.spaces import Box, ContinuousStates

_ARM = Box(
    ("θ1", "θ2", "spin 1", "spin 2"),
    (-np.pi, -np.pi, -FASTEST_1, -FASTEST_2),
    (np.pi, np.pi, FASTEST_1, FASTEST_2),
)
_ROD = Box(("angle", "spin"), (-np.pi, -MAX_SPIN), (np.pi, MAX_SPIN))


class MountainCarStates(ContinuousStates):
    """A car's position and velocity."""


class CartPoleStates(ContinuousStates):
    """A cart's position and velocity, and its pole's angle and spin."""

    first_axes = (2, 3)


class AcrobotStates(ContinuousStates):
    """The cosine, the sine and the spin of an arm's two angles. The angles themselves make a better map."""

    first_axes = (0, 2)

    @property
    def map_box(self) -> Box:
        return _ARM

    def to_map(self, observations: Floats) -> Floats:
        angles = np.arctan2(observations[:, [1, 3]], observations[:, [0, 2]])
        return np.column_stack([angles, observations[:, 4:]])

    def from_map(self, points: Floats) -> Floats:
        first = points[:, 0]
        second = points[:, 1]
        return np.column_stack([np.cos(first), np.sin(first), np.cos(second), np.sin(second), points[:, 2:]])


class PendulumStates(ContinuousStates):
    """The cosine and the sine of a pendulum's angle, and its spin. The angle itself makes a better map."""

    @property
    def map_box(self) -> Box:
        return _ROD

    def to_map(self, observations: Floats) -> Floats:
        return np.column_stack([np.arctan2(observations[:, 1], observations[:, 0]), observations[:, 2]])

    def from_map(self, points: Floats) -> Floats:
        return np.column_stack([np.cos(points[:, 0]), np.sin(points[:, 0]), points[:, 1]])
