"""Learners with a network, and those that cope with not seeing the whole state."""

from rltui.algorithms.algorithm import Algorithm

DEEP: tuple[Algorithm, ...] = ()
