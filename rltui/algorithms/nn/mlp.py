"""Dense layers with ReLU between them. The first reads only the inputs that are on."""

import math

import numpy as np

from rltui.algorithms.nn.matmul import (
    LINEAR,
    RELU,
    RELU_BACKWARD,
    Matrix,
    Product,
    Selection,
    dot_rows,
    matmul,
    transpose,
)
from rltui.algorithms.nn.simd import (
    LANES,
    Floats32,
    aligned,
    broadcast,
    load,
    maximum,
    nonzero_bits,
    padded,
    spread,
    store,
)
from rltui.arrays import Ints, Record, Records, unsigned
from rltui.jit import compiled, inline

# All the weights are in one array. A layer has a row of `width` of them for each input, from `start` on.
# After the first layer the last input is always 1, and its row is the bias.
LAYER = np.dtype([("start", "i8"), ("inputs", "i8"), ("units", "i8"), ("width", "i8"), ("offset", "i8")])
NARROW = 4
STRIP = 2 * LANES  # How many units a gradient is passed back to at once.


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
    narrow: Floats32  # The weights of a narrow layer, transposed.
    scratch: Floats32  # Room for some weights, transposed.
    indexes_on: Ints  # `span` places for the units that are on in some row, and then 0, 1, 2 and so on.
    n_on: Ints  # How many those are, by layer.

    def output_offset(self, row: int) -> int:
        offset: int = row * self.span + self.plan[len(self.plan) - 1]["offset"]
        return offset

    def inputs_of(self, depth: int, row: int) -> Matrix:
        """A layer's inputs, from `row` on."""
        if depth == 0:
            return Matrix(self.inputs, row * self.n_active, self.n_active, 1)
        return Matrix(self.outputs, row * self.span + self.plan[depth - 1]["offset"], self.span, 1)

    def by_unit(self, numbers: Floats32) -> Matrix:
        """A row for each unit of a narrow layer."""
        return Matrix(numbers, 0, padded(self.plan[len(self.plan) - 1]["inputs"]), 1)

    def load_narrow(self, weights: Floats32) -> None:
        """This comes before a forward pass, unless the last one had the same weights."""
        depth = len(self.plan) - 1
        if self.is_narrow(depth):
            layer = self.plan[depth]
            transpose(_matrix(weights, layer), self.by_unit(self.narrow), layer["inputs"], layer["units"])

    def product(self, left: Matrix, right: Matrix, out: Matrix, inner: Selection, activation: int) -> Product:
        return Product(left, right, out, inner, activation, self.outputs)

    def first(self, count: int) -> Selection:
        return Selection(self.indexes_on, self.span, count)

    def inputs_on(self, depth: int) -> Selection:
        """A layer's inputs that are on in some row of the latest forward pass. Often a third are not."""
        if depth == 0:
            return self.first(self.n_active)
        return Selection(self.indexes_on, self.plan[depth - 1]["offset"], self.n_on[depth])

    def is_sparse(self, depth: int) -> bool:
        sparse: bool = depth == 0 and self.n_active < self.plan[0]["inputs"]
        return sparse

    def is_narrow(self, depth: int) -> bool:
        """Whether it is a last layer with so few units that its inputs had better fill the lanes."""
        narrow: bool = 0 < depth == len(self.plan) - 1 and self.plan[depth]["units"] <= NARROW
        return narrow


def plan_layers(inputs: int, units: tuple[int, ...]) -> tuple[Records, int, int]:
    """The plan, its span, and the number of weights."""
    plan = np.zeros(len(units), LAYER)
    start = 0
    offset = 0
    for layer, count in enumerate(units):
        plan[layer] = start, inputs, count, padded(count), offset
        start = start + inputs * padded(count)
        offset = offset + padded(count + 1)
        inputs = count + 1
    return plan, offset, start


def make_layers(plan: Records, span: int, active_inputs: int, rows: int) -> Layers:
    """Until others are written, the first `active_inputs` are on, and are 1."""
    indexes = np.tile(np.arange(active_inputs, dtype=np.uint32), rows)
    return Layers(
        plan=plan,
        n_active=active_inputs,
        indexes=indexes,
        inputs=np.ones(len(indexes), np.float32),
        span=span,
        outputs=aligned(rows * span),
        grads=aligned(rows * span),
        narrow=aligned(NARROW * span),
        scratch=aligned(max(STRIP * plan["width"].max(), NARROW * span)),
        indexes_on=np.append(np.zeros(span), np.arange(max(span, rows, active_inputs))).astype(np.uint32),
        n_on=np.zeros(len(plan), np.int64),
    )


@inline
def forward_layers(layers: Layers, first: Floats32, later: Floats32, begin: int, end: int) -> None:
    """The outputs of the rows from `begin` to `end`, with weights for the first layer and for the later."""
    plan = layers.plan
    rows = end - begin
    for depth in range(len(plan)):
        layer = plan[depth]
        hidden = depth + 1 < len(plan)
        inputs = layers.inputs_of(depth, begin)
        weights = _matrix(later if depth else first, layer)
        outputs = Matrix(layers.outputs, begin * layers.span + layer["offset"], layers.span, 1)
        if layers.is_sparse(depth):
            _sparse_forward(layers, first, begin, end, 0.0 if hidden else -math.inf)
        elif layers.is_narrow(depth):
            dot_rows(inputs, layers.by_unit(layers.narrow), outputs, rows, layer["units"])
        else:
            _list_inputs_on(layers, depth, inputs, rows)
            on = layers.inputs_on(depth)
            activation = RELU if hidden else LINEAR
            matmul(
                layers.product(inputs, weights, outputs, on, activation), layers.first(rows), layer["width"]
            )
        for row in range(rows):
            layers.outputs[unsigned(outputs.offset(row, layer["units"]))] = 1.0


@inline
def backward_layers(layers: Layers, weights: Floats32, gradient: Floats32, rows: int) -> None:
    """Backpropagate from the last layer's `grads` in the first `rows` rows. `gradient` must be zero."""
    plan = layers.plan
    batch = layers.first(rows)
    units = layers.first(plan[len(plan) - 1]["units"])  # Those that have a gradient.
    for depth in range(len(plan) - 1, -1, -1):
        layer = plan[depth]
        inputs = layers.inputs_of(depth, 0)
        scratch = layers.by_unit(layers.scratch)
        own = Matrix(layers.grads, layer["offset"], layers.span, 1)
        by_weight = _matrix(gradient, layer)
        if layers.is_narrow(depth):  # The forward pass had no use for them.
            _list_inputs_on(layers, depth, inputs, rows)
        on = layers.inputs_on(depth)
        if layers.is_sparse(depth):
            _sparse_backward(layers, gradient, rows)
        elif layers.is_narrow(depth):
            matmul(layers.product(own.transposed(), inputs, scratch, batch, LINEAR), units, scratch.row_step)
            for source in range(layer["inputs"]):
                for unit in range(layer["units"]):
                    gradient[unsigned(by_weight.offset(source, unit))] = scratch.at(unit, source)
        else:
            matmul(layers.product(inputs.transposed(), own, by_weight, batch, LINEAR), on, layer["width"])
        if depth:
            _pass_back(layers, depth, _matrix(weights, layer), own, units, batch)
            units = Selection(on.indexes, on.start, on.size - 1)


@inline
def _pass_back(
    layers: Layers, depth: int, weights: Matrix, own: Matrix, units: Selection, rows: Selection
) -> None:
    """The `grads` of the layer below: own · weightsᵀ through ReLU, in strips that fit the cache."""
    below = layers.plan[depth - 1]
    for first in range(0, below["units"], STRIP):
        count = min(STRIP, below["units"] - first)
        strip = Matrix(layers.scratch, 0, padded(count), 1)
        transpose(weights.from_row(first), strip, count, layers.plan[depth]["units"])
        out = Matrix(layers.grads, below["offset"] + first, layers.span, 1)
        matmul(layers.product(own, strip, out, units, RELU_BACKWARD), rows, padded(count))


@inline
def _list_inputs_on(layers: Layers, depth: int, inputs: Matrix, rows: int) -> None:
    if depth == 0:
        return
    below = layers.plan[depth - 1]
    end = below["offset"]
    for column in range(0, below["width"], LANES):
        largest = broadcast(0.0)
        for row in range(rows):
            largest = maximum(largest, inputs.load(row, column))
        bits = nonzero_bits(largest) & (1 << min(below["units"] - column, LANES)) - 1  # Not the 1 after them.
        for lane in range(LANES):  # Without a branch, which would be unpredictable.
            layers.indexes_on[unsigned(end)] = column + lane
            end += bits >> lane & 1
    layers.indexes_on[end] = below["units"]
    layers.n_on[depth] = end + 1 - below["offset"]


@inline
def _matrix(weights: Floats32, layer: Record) -> Matrix:
    return Matrix(weights, layer["start"], layer["width"], 1)


@inline
def _sparse_forward(layers: Layers, weights: Floats32, begin: int, end: int, floor: float) -> None:
    width = layers.plan[0]["width"]
    count = layers.n_active
    for row in range(begin, end):
        for column in range(0, width, LANES):
            total = broadcast(0.0)
            for entry in range(row * count, (row + 1) * count):
                weight = load(weights, layers.indexes[unsigned(entry)] * width + column)
                total += spread(layers.inputs, entry) * weight
            store(layers.outputs, row * layers.span + column, maximum(broadcast(floor), total))


@inline
def _sparse_backward(layers: Layers, gradient: Floats32, rows: int) -> None:
    width = layers.plan[0]["width"]
    count = layers.n_active
    for row in range(rows):
        for entry in range(row * count, (row + 1) * count):
            first = layers.indexes[unsigned(entry)] * width
            value = spread(layers.inputs, entry)
            for column in range(0, width, LANES):
                grad = value * load(layers.grads, row * layers.span + column)
                store(gradient, first + column, load(gradient, first + column) + grad)
