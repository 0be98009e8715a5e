"""Sums of a network's activity and gradients over its gradient steps, to show each layer."""

import numpy as np

from rltui.algorithms.nn.mlp import Layers
from rltui.algorithms.nn.simd import Floats32
from rltui.arrays import Floats, Records, Struct
from rltui.jit import compiled, subroutine


class _Counts(Struct):
    is_on: bool
    gradient_steps: int
    rows: int


@compiled
class Tally:
    """The sums. They are no part of a run's state, and are switched on only in a replay of one update."""

    plan: Records
    counts: _Counts
    output_sizes: Floats  # By unit, in the places that `Layers.outputs` has for one row.
    squared_gradients: Floats  # By layer.

    def add(self, layers: Layers, gradient: Floats32, rows: int) -> None:
        """This comes between a backward pass and the optimizer's step."""
        if self.counts.is_on:
            _add(self, layers, gradient, rows)


def make_tally(plan: Records, span: int) -> Tally:
    return Tally(plan, np.zeros(1, _Counts.DTYPE)[0], np.zeros(span), np.zeros(len(plan)))


@subroutine()
def _add(tally: Tally, layers: Layers, gradient: Floats32, rows: int) -> None:
    tally.counts.gradient_steps += 1
    tally.counts.rows += rows
    for depth in range(len(tally.plan)):
        layer = tally.plan[depth]
        for unit in range(layer["units"]):
            place = layer["offset"] + unit
            for row in range(rows):
                tally.output_sizes[place] += abs(layers.outputs[row * layers.span + place])
            for source in range(layer["inputs"]):
                tally.squared_gradients[depth] += (
                    gradient[layer["start"] + source * layer["width"] + unit] ** 2
                )
