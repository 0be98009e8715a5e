"""Searching backwards along transitions."""

from typing import NamedTuple

import numpy as np

from rltui.arrays import Bools, Ints
from rltui.jit import kernel


class Spread(NamedTuple):
    order: Ints  # The states found, nearest first.
    distance: Ints  # -1 where not found.
    touched: Bools  # The usable actions that may lead to a state that was found.

    @property
    def found(self) -> Bools:
        return self.distance >= 0


class Graph:
    """For each state, the actions that may lead to it. `first` and `successor` are as in an MDP."""

    def __init__(self, width: int, first: Ints, successor: Ints) -> None:
        self.width = width
        self._first = np.zeros((len(first) - 1) // width + 2, np.uint32)
        self._rows = np.empty(len(successor), np.uint32)
        _transpose(np.ascontiguousarray(first), successor, self._first, self._rows)

    def spread(self, seeds: Bools, usable: Bools, *, forced: bool = False) -> Spread:
        """The states from which some usable action (if `forced`, every one) may lead on to `seeds`."""
        size = len(seeds)
        needed = usable.sum(1, np.int32) if forced else np.ones(size, np.int32)
        order, distance, untouched = np.empty(size, np.uint32), np.full(size, -1, np.int32), usable.copy()
        count = _spread(
            self.width, self._first, self._rows, seeds, untouched.ravel(), needed, order, distance
        )
        return Spread(order[:count], distance, usable & ~untouched)


@kernel
def _transpose(first: Ints, successor: Ints, into: Ints, rows: Ints) -> None:
    for outcome in range(len(successor)):
        into[successor[outcome] + 2] += 1
    for state in range(1, len(into)):
        into[state] += into[state - 1]
    for row in range(len(first) - 1):
        for outcome in range(first[row], first[row + 1]):
            rows[into[successor[outcome] + 1]] = row
            into[successor[outcome] + 1] += 1


@kernel
def _spread(
    width: int,
    first: Ints,
    rows: Ints,
    seeds: Bools,
    usable: Bools,
    needed: Ints,
    order: Ints,
    distance: Ints,
) -> int:
    done = count = 0
    for seed in range(len(seeds)):
        if seeds[seed]:
            order[count], distance[seed] = seed, 0
            count += 1
    while done < count:
        state = order[done]
        done += 1
        for entry in range(first[state], first[state + 1]):
            if usable[rows[entry]]:
                usable[rows[entry]] = False
                source = rows[entry] // np.uint32(width)
                needed[source] -= 1
                if needed[source] == 0 and distance[source] < 0:
                    order[count], distance[source] = source, distance[state] + 1
                    count += 1
    return count
