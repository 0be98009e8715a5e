"""Turning an algorithm's records into something to draw."""

import numpy as np

from rltui.algorithms.estimate import Overlay
from rltui.arrays import Floats, Ints


def strongest(label: str, states: Ints, strengths: Floats) -> Overlay:
    """A state that appears more than once gets the highest of its strengths."""
    order = np.argsort(strengths)
    return Overlay(label, dict(zip(states[order].tolist(), strengths[order].tolist(), strict=True)))
