"""Learners with a network, and those that cope with not seeing the whole state."""

from dataclasses import replace

from rltui.algorithms.algorithm import Algorithm

SIGHT = ("observe", "radius", "noise")


def with_senses(algorithm: Algorithm) -> Algorithm:
    """The algorithm with the settings that hide the state from it."""
    return replace(algorithm, settings=(*algorithm.settings, *SIGHT, "stack"))


DEEP: tuple[Algorithm, ...] = ()
