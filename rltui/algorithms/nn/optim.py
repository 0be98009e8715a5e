"""Gradient clipping, then Adam (Kingma & Ba 2015) or plain gradient descent."""

import math

import numpy as np

from rltui.algorithms.nn.inputs import Inputs
from rltui.algorithms.nn.mlp import Layers
from rltui.algorithms.nn.simd import (
    LANES,
    Floats32,
    aligned,
    broadcast,
    load,
    nonzero_bits,
    reduce_sum,
    sqrt,
    store,
)
from rltui.algorithms.nn.weights import aligned_state
from rltui.algorithms.parts.setup import Setup
from rltui.arrays import Bools, Ints
from rltui.jit import compiled, subroutine

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8
# With more inputs than this, an update moves the weights of only those inputs that its batch used.
DENSE_INPUTS = 256
# Moments that decay to subnormal numbers would slow the processor many times over.
_FLUSH, _FLOOR = 1e-20, 1e-30


@compiled
class Optimizer:
    adam: bool
    clip: float
    gradient: Floats32  # Zero between updates.
    means: Floats32
    squares: Floats32
    adam_steps: Ints  # One number.
    ranges: Ints  # The start and end of each range of weights to update.
    listed: Bools  # Inputs that have a range. Empty if the first layer is updated whole.

    def step(self, params: Floats32, layers: Layers, rows: int, alpha: float) -> float:
        """Descend the gradient from the first `rows` rows. Returns its length before clipping."""
        return _descend(self, params, _list_ranges(self, layers, rows), alpha)


def make_optimizer(setup: Setup, name: str, size: int, inputs: Inputs, dense: bool = False) -> Optimizer:
    """For `size` weights. Unless `dense`, a gradient is zero at the weights of inputs that are off."""
    run_state, lazy = setup.state, inputs.size > DENSE_INPUTS and not dense
    return Optimizer(
        adam=setup.settings["optimizer"] == "adam",
        clip=setup.settings["clip"] or math.inf,
        gradient=aligned(size),
        means=aligned_state(run_state, f"{name}.means", size),
        squares=aligned_state(run_state, f"{name}.squares", size),
        adam_steps=run_state.array(f"{name}.steps", 1, np.int64),
        ranges=np.zeros((setup.settings["batch"] * inputs.n_active + 1 if lazy else 1, 2), np.int64),
        listed=np.zeros(inputs.size if lazy else 0, bool),
    )


@subroutine()
def _list_ranges(optimizer: Optimizer, layers: Layers, rows: int) -> int:
    """Where the gradient from the first `rows` rows can lie. Returns the number of ranges."""
    ranges, listed, width = optimizer.ranges, optimizer.listed, layers.plan[0]["width"]
    ranges[0, 0], ranges[0, 1] = len(listed) * width, len(optimizer.gradient)
    count = 1
    for entry in range(rows * layers.n_active if len(listed) else 0):
        source = layers.indexes[entry]
        if not listed[source]:
            listed[source] = True
            ranges[count, 0], ranges[count, 1] = source * width, (source + 1) * width
            count += 1
    for index in range(1, count):
        listed[ranges[index, 0] // width] = False
    return count


@subroutine()
def _descend(optimizer: Optimizer, weights: Floats32, count: int, alpha: float) -> float:
    """Take a step in the first `count` ranges. Returns the gradient's length before clipping."""
    gradient, ranges, zero = optimizer.gradient, optimizer.ranges, broadcast(0.0)
    squared = broadcast(0.0)
    for index in range(count):
        for offset in range(ranges[index, 0], ranges[index, 1], LANES):
            squared += load(gradient, offset) * load(gradient, offset)
    length = math.sqrt(reduce_sum(squared))
    scale = broadcast(optimizer.clip / length if length > optimizer.clip else 1.0)

    optimizer.adam_steps[0] += optimizer.adam
    steps = float(optimizer.adam_steps[0])
    unbias = math.sqrt(1 - BETA_2**steps)
    rate = broadcast(alpha * unbias / (1 - BETA_1**steps) if optimizer.adam else alpha)
    epsilon = broadcast(EPSILON * unbias)
    for index in range(count):
        for offset in range(ranges[index, 0], ranges[index, 1], LANES):
            move = scale * load(gradient, offset)
            store(gradient, offset, zero)
            if optimizer.adam:
                mean = broadcast(BETA_1) * load(optimizer.means, offset) + broadcast(1 - BETA_1) * move
                square = broadcast(BETA_2) * load(optimizer.squares, offset) + broadcast(_FLOOR)
                square += broadcast(1 - BETA_2) * move * move
                store(optimizer.means, offset, mean + broadcast(_FLUSH) - broadcast(_FLUSH))
                store(optimizer.squares, offset, square)
                if not nonzero_bits(mean):  # The weights of a unit that is never on.
                    continue
                move = mean / (sqrt(square) + epsilon)
            store(weights, offset, load(weights, offset) - rate * move)
    return length
