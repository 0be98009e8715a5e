"""Dense layers with ReLU between them. Inputs that are zero, about half of them, are skipped."""

import numpy as np

from rltui.algorithms.nn.simd import (
    LANES,
    Floats32,
    Vector,
    aligned,
    broadcast,
    load,
    padded,
    reduce_sum,
    store,
)
from rltui.arrays import Ints, Records, unsigned
from rltui.jit import compiled, inline, subroutine

# All the weights are in one array. A layer has a row of `width` of them for each input, from `start` on.
# After the first layer the last input is always 1, and its row is the bias.
LAYER = np.dtype([("start", "i8"), ("inputs", "i8"), ("units", "i8"), ("width", "i8"), ("offset", "i8")])


@compiled
class Layers:
    """An MLP's buffers. Each state has `span` places in every array, a layer's from its `offset` on."""

    plan: Records
    span: int
    n_active: Ints  # By row and layer, how many inputs are not zero.
    indexes: Ints  # Which they are.
    activations: Floats32  # What they are.
    sums: Floats32  # The outputs, before ReLU.
    grads: Floats32  # The loss's derivative by each sum.

    def output_offset(self, row: int) -> int:
        offset: int = row * self.span + self.plan[len(self.plan) - 1]["offset"]
        return offset


def plan_layers(inputs: int, active_inputs: int, units: tuple[int, ...]) -> tuple[Records, int, int]:
    """The plan, its span, and the number of weights."""
    plan, start, offset = np.zeros(len(units), LAYER), 0, 0
    for layer, count in enumerate(units):
        plan[layer] = start, inputs, count, padded(count), offset
        start, offset = start + inputs * padded(count), offset + padded(max(active_inputs, count + 1))
        inputs = active_inputs = count + 1
    return plan, offset, start


def make_layers(plan: Records, span: int, rows: int) -> Layers:
    n_active, indexes = np.zeros((rows, len(plan)), np.int64), np.zeros(rows * span, np.uint32)
    return Layers(plan, span, n_active, indexes, *(aligned(rows * span) for _ in range(3)))


@subroutine()
def forward_layer(layers: Layers, depth: int, weights: Floats32, first_row: int, end_row: int) -> None:
    """Compute one layer's sums, and from them the next layer's inputs."""
    layer, indexes, activations, sums = layers.plan[depth], layers.indexes, layers.activations, layers.sums
    start, width, units = layer["start"], layer["width"], layer["units"]
    column = 0
    while column < width:
        # Four sums at a time keep the processor busy while each waits for its last addition.
        wide = column + 4 * LANES <= width
        for row in range(first_row, end_row):
            offset = row * layers.span + layer["offset"]
            a = b = c = d = broadcast(0.0)
            for entry in range(offset, offset + layers.n_active[row, depth]):
                activation = broadcast(activations[unsigned(entry)])
                weight_row = start + column + indexes[unsigned(entry)] * width
                a += activation * load(weights, weight_row)
                if wide:
                    b += activation * load(weights, weight_row + LANES)
                    c += activation * load(weights, weight_row + 2 * LANES)
                    d += activation * load(weights, weight_row + 3 * LANES)
            store(sums, offset + column, a)
            if wide:
                store(sums, offset + column + LANES, b)
                store(sums, offset + column + 2 * LANES, c)
                store(sums, offset + column + 3 * LANES, d)
        column += 4 * LANES if wide else LANES
    if depth + 1 < len(layers.plan):
        for row in range(first_row, end_row):
            offset = row * layers.span + layer["offset"]
            entry = begin = row * layers.span + layers.plan[depth + 1]["offset"]
            for unit in range(units):
                output = sums[unsigned(offset + unit)]
                indexes[unsigned(entry)], activations[unsigned(entry)] = unit, output
                entry += output > 0
            indexes[entry], activations[entry] = units, 1.0
            layers.n_active[row, depth + 1] = entry + 1 - begin


@subroutine()
def backward_layer(layers: Layers, depth: int, weights: Floats32, gradient: Floats32, rows: int) -> None:
    """Backpropagate through one layer: add to its weights' gradient, and compute its inputs'."""
    layer, grads = layers.plan[depth], layers.grads
    start, width, first = layer["start"], layer["width"], layer["offset"]
    below = layers.plan[max(depth - 1, 0)]["offset"]
    for row in range(rows):
        for column in range(below, first, LANES):
            store(grads, row * layers.span + column, broadcast(0.0))
    column = 0
    while column < width:
        wide = column + 4 * LANES <= width
        for row in range(rows):
            offset, under = row * layers.span + first, row * layers.span + below
            a = b = c = d = load(grads, offset + column)
            if wide:
                b, c = load(grads, offset + column + LANES), load(grads, offset + column + 2 * LANES)
                d = load(grads, offset + column + 3 * LANES)
            for entry in range(offset, offset + layers.n_active[row, depth]):
                source, activation = (
                    layers.indexes[unsigned(entry)],
                    broadcast(layers.activations[unsigned(entry)]),
                )
                weight_row = start + column + source * width
                grad_input = _accumulate(weights, gradient, weight_row, activation, a)
                if wide:
                    grad_input += _accumulate(weights, gradient, weight_row + LANES, activation, b)
                    grad_input += _accumulate(weights, gradient, weight_row + 2 * LANES, activation, c)
                    grad_input += _accumulate(weights, gradient, weight_row + 3 * LANES, activation, d)
                if depth > 0:
                    grads[unsigned(under + source)] += reduce_sum(grad_input)
            if depth > 0:
                grads[under + layer["inputs"] - 1] = 0.0  # The bias has no unit behind it.
        column += 4 * LANES if wide else LANES


@inline
def _accumulate(
    weights: Floats32, gradient: Floats32, offset: int, activation: Vector, grad: Vector
) -> Vector:
    store(gradient, offset, load(gradient, offset) + activation * grad)
    return grad * load(weights, offset)
