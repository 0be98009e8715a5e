"""Dense layers with ReLU between them. The first reads only the inputs that are on."""

import math

import numpy as np

from rltui.algorithms.nn.matmul import Matrix, Selection, dot_rows, matmul, transpose
from rltui.algorithms.nn.simd import (
    LANES,
    Floats32,
    aligned,
    broadcast,
    is_positive,
    load,
    maximum,
    padded,
    spread,
    store,
)
from rltui.arrays import Ints, Record, Records, unsigned
from rltui.jit import compiled, inline, subroutine

# All the weights are in one array. A layer has a row of `width` of them for each input, from `start` on.
# After the first layer the last input is always 1, and its row is the bias.
LAYER = np.dtype([("start", "i8"), ("inputs", "i8"), ("units", "i8"), ("width", "i8"), ("offset", "i8")])
NARROW = 4


@compiled
class Layers:
    """An MLP's buffers, with a row for each state of a batch."""

    plan: Records
    n_active: int  # How many inputs are on, and a row's places in the next two arrays.
    indexes: Ints  # Which they are.
    inputs: Floats32
    span: int  # A row's places in the next two arrays. A layer's are from its `offset` on.
    outputs: Floats32  # After ReLU, except in the last layer. Each layer's are followed by a 1.
    grads: Floats32  # The loss's derivative by each output, before ReLU.
    scratch: Floats32  # Room for one layer's weights, transposed.
    indexes_on: Ints  # `span` places for the units that are on in some row, and then 0, 1, 2 and so on.

    def output_offset(self, row: int) -> int:
        offset: int = row * self.span + self.plan[len(self.plan) - 1]["offset"]
        return offset

    def inputs_of(self, depth: int, row: int) -> Matrix:
        """A layer's inputs, from `row` on."""
        if depth == 0:
            return Matrix(self.inputs, row * self.n_active, self.n_active, 1)
        return Matrix(self.outputs, row * self.span + self.plan[depth - 1]["offset"], self.span, 1)

    def scratch_for(self, depth: int) -> Matrix:
        return Matrix(self.scratch, 0, padded(self.plan[depth]["inputs"]), 1)

    def first(self, count: int) -> Selection:
        return Selection(self.indexes_on, self.span, count)

    def is_sparse(self, depth: int) -> bool:
        sparse: bool = depth == 0 and self.n_active < self.plan[0]["inputs"]
        return sparse

    def is_narrow(self, depth: int) -> bool:
        """Whether it is a last layer with so few units that its inputs had better fill the lanes."""
        narrow: bool = 0 < depth == len(self.plan) - 1 and self.plan[depth]["units"] <= NARROW
        return narrow


def plan_layers(inputs: int, units: tuple[int, ...]) -> tuple[Records, int, int]:
    """The plan, its span, and the number of weights."""
    plan, start, offset = np.zeros(len(units), LAYER), 0, 0
    for layer, count in enumerate(units):
        plan[layer] = start, inputs, count, padded(count), offset
        start, offset, inputs = start + inputs * padded(count), offset + padded(count + 1), count + 1
    return plan, offset, start


def make_layers(plan: Records, span: int, active_inputs: int, rows: int) -> Layers:
    """Until others are written, the first `active_inputs` are on, and are 1."""
    indexes = np.tile(np.arange(active_inputs, dtype=np.uint32), rows)
    inputs, outputs, grads = np.ones(len(indexes), np.float32), aligned(rows * span), aligned(rows * span)
    scratch = aligned(int((plan["units"] * (plan["inputs"] + LANES))[1:].max(initial=0)))
    indexes_on = np.append(np.zeros(span), np.arange(max(span, rows, active_inputs))).astype(np.uint32)
    return Layers(plan, active_inputs, indexes, inputs, span, outputs, grads, scratch, indexes_on)


@inline
def forward_layers(layers: Layers, first: Floats32, later: Floats32, begin: int, end: int) -> None:
    """The outputs of the rows from `begin` to `end`, with weights for the first layer and for the later."""
    plan, rows = layers.plan, end - begin
    for depth in range(len(plan)):
        layer, floor = plan[depth], 0.0 if depth + 1 < len(plan) else -math.inf
        inputs, weights = layers.inputs_of(depth, begin), _matrix(later if depth else first, layer)
        outputs = Matrix(layers.outputs, begin * layers.span + layer["offset"], layers.span, 1)
        if layers.is_sparse(depth):
            _sparse_forward(layers, first, begin, end, floor)
        elif layers.is_narrow(depth):
            transpose(weights, layers.scratch_for(depth), layer["inputs"], layers.first(layer["units"]))
            dot_rows(inputs, layers.scratch_for(depth), outputs, rows, layer["units"])
        else:
            on = _inputs_on(layers, depth, begin, rows)
            matmul(inputs, weights, outputs, layers.first(rows), on, layer["width"], floor)
        for row in range(rows):
            layers.outputs[unsigned(outputs.offset(row, layer["units"]))] = 1.0


@inline
def backward_layers(layers: Layers, weights: Floats32, gradient: Floats32, rows: int) -> None:
    """Backpropagate from the last layer's `grads` in the first `rows` rows. `gradient` must be zero."""
    plan, grads, batch = layers.plan, layers.grads, layers.first(rows)
    units = layers.first(plan[len(plan) - 1]["units"])  # Those that have a gradient.
    for depth in range(len(plan) - 1, -1, -1):
        layer, inputs, scratch = plan[depth], layers.inputs_of(depth, 0), layers.scratch_for(depth)
        own, by_weight = Matrix(grads, layer["offset"], layers.span, 1), _matrix(gradient, layer)
        on = _inputs_on(layers, depth, 0, rows)
        if layers.is_sparse(depth):
            _sparse_backward(layers, gradient, rows)
        elif layers.is_narrow(depth):
            matmul(own.transposed(), inputs, scratch, units, batch, scratch.row_step, -math.inf)
            for source in range(layer["inputs"]):
                for unit in range(layer["units"]):
                    gradient[unsigned(by_weight.offset(source, unit))] = scratch.at(unit, source)
        else:
            matmul(inputs.transposed(), own, by_weight, on, batch, layer["width"], -math.inf)
        if depth:
            width, by_input = plan[depth - 1]["width"], Matrix(grads, inputs.start, layers.span, 1)
            transpose(_matrix(weights, layer), scratch, layer["inputs"] - 1, units)  # Not the bias.
            matmul(own, scratch, by_input, batch, units, width, -math.inf)
            units = Selection(on.indexes, on.start, on.size - 1)
            for row in range(rows):
                for offset in range(inputs.offset(row, 0), inputs.offset(row, width), LANES):
                    store(grads, offset, load(grads, offset) * is_positive(load(layers.outputs, offset)))


@subroutine()
def _inputs_on(layers: Layers, depth: int, begin: int, rows: int) -> Selection:
    """The inputs of a layer that are not zero in all of these rows. Often a third of them are."""
    if depth == 0:
        return layers.first(layers.n_active)
    inputs, below, count = layers.inputs_of(depth, begin), layers.plan[depth - 1], 0
    if rows < 4:  # Too few to repay the search.
        return layers.first(below["units"] + 1)
    for column in range(0, below["width"], LANES):
        total = broadcast(0.0)
        for row in range(rows):
            total += load(layers.outputs, inputs.offset(row, column))
        store(layers.scratch, column, total)
    for unit in range(below["units"]):
        layers.indexes_on[unsigned(below["offset"] + count)] = unit
        count += layers.scratch[unsigned(unit)] != 0
    layers.indexes_on[below["offset"] + count] = below["units"]  # The bias.
    return Selection(layers.indexes_on, below["offset"], count + 1)


@inline
def _matrix(weights: Floats32, layer: Record) -> Matrix:
    return Matrix(weights, layer["start"], layer["width"], 1)


@inline
def _sparse_forward(layers: Layers, weights: Floats32, begin: int, end: int, floor: float) -> None:
    width, count = layers.plan[0]["width"], layers.n_active
    for row in range(begin, end):
        for column in range(0, width, LANES):
            total = broadcast(0.0)
            for entry in range(row * count, (row + 1) * count):
                weight = load(weights, layers.indexes[unsigned(entry)] * width + column)
                total += spread(layers.inputs, entry) * weight
            store(layers.outputs, row * layers.span + column, maximum(broadcast(floor), total))


@inline
def _sparse_backward(layers: Layers, gradient: Floats32, rows: int) -> None:
    width, count = layers.plan[0]["width"], layers.n_active
    for row in range(rows):
        for entry in range(row * count, (row + 1) * count):
            first, value = layers.indexes[unsigned(entry)] * width, spread(layers.inputs, entry)
            for column in range(0, width, LANES):
                grad = value * load(layers.grads, row * layers.span + column)
                store(gradient, first + column, load(gradient, first + column) + grad)
