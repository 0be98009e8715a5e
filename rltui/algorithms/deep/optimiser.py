"""Gradient clipping, then Adam (Kingma & Ba 2015) or plain gradient descent."""

import math

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.deep.lanes import LANES, Singles, aligned, load, root, spread, store, total
from rltui.algorithms.deep.layers import Layers
from rltui.algorithms.deep.weights import Weights, kept
from rltui.arrays import Bools, Ints
from rltui.jit import compiled, subroutine

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8
# With more inputs than this, an update moves the weights of only those inputs that its batch used.
DENSE_INPUTS = 256
# Moments that decay to subnormal numbers would slow the processor many times over.
_FLUSH, _FLOOR = 1e-20, 1e-30


@compiled
class Optimiser:
    adam: bool
    clip: float
    gradient: Singles  # Zero between updates.
    means: Singles
    squares: Singles
    adam_steps: Ints  # One number.
    stretches: Ints  # The start and end of each stretch of weights to update.
    listed: Bools  # Inputs that have a stretch. Empty if the first layer is updated whole.


def optimiser_for(setup: Setup, weights: Weights, most_inputs: int) -> Optimiser:
    memory, size, inputs = setup.memory, len(weights.learned), weights.plan[0]["inputs"]
    lazy = inputs > DENSE_INPUTS and weights.noisy_from > 0
    return Optimiser(
        setup.settings["optimizer"] == "adam",
        setup.settings["clip"] or math.inf,
        aligned(size),
        kept(memory, "adam.means", size),
        kept(memory, "adam.squares", size),
        memory.array("adam.steps", 1, np.int64),
        np.zeros((most_inputs + 1, 2), np.int64),
        np.zeros(inputs if lazy else 0, bool),
    )


@subroutine()
def list_stretches(optimiser: Optimiser, layers: Layers, rows: int) -> int:
    """Where the gradient from the first `rows` rows can lie. Gives the number of stretches."""
    stretches, listed, width = optimiser.stretches, optimiser.listed, layers.plan[0]["width"]
    stretches[0, 0], stretches[0, 1] = len(listed) * width, len(optimiser.gradient)
    count = 1
    for row in range(rows if len(listed) else 0):
        for entry in range(row * layers.span, row * layers.span + layers.lit[row, 0]):
            source = layers.sources[entry]
            if not listed[source]:
                listed[source] = True
                stretches[count, 0], stretches[count, 1] = source * width, (source + 1) * width
                count += 1
    for stretch in range(1, count):
        listed[stretches[stretch, 0] // width] = False
    return count


@subroutine()
def descend(optimiser: Optimiser, weights: Singles, count: int, alpha: float) -> float:
    """Take a step in the first `count` stretches. Gives the gradient's length before clipping."""
    gradient, stretches, zero = optimiser.gradient, optimiser.stretches, spread(0.0)
    squared = spread(0.0)
    for stretch in range(count):
        for spot in range(stretches[stretch, 0], stretches[stretch, 1], LANES):
            squared += load(gradient, spot) * load(gradient, spot)
    length = math.sqrt(total(squared))
    scale = spread(optimiser.clip / length if length > optimiser.clip else 1.0)

    optimiser.adam_steps[0] += optimiser.adam
    steps = float(optimiser.adam_steps[0])
    unbias = math.sqrt(1 - BETA_2**steps)
    rate = spread(alpha * unbias / (1 - BETA_1**steps) if optimiser.adam else alpha)
    epsilon = spread(EPSILON * unbias)
    for stretch in range(count):
        for spot in range(stretches[stretch, 0], stretches[stretch, 1], LANES):
            move = scale * load(gradient, spot)
            if optimiser.adam:
                mean = spread(BETA_1) * load(optimiser.means, spot) + spread(1 - BETA_1) * move
                square = spread(BETA_2) * load(optimiser.squares, spot) + spread(_FLOOR)
                square += spread(1 - BETA_2) * move * move
                store(optimiser.means, spot, mean + spread(_FLUSH) - spread(_FLUSH))
                store(optimiser.squares, spot, square)
                move = mean / (root(square) + epsilon)
            store(weights, spot, load(weights, spot) - rate * move)
            store(gradient, spot, zero)
    return length
