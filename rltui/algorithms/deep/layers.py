"""Dense layers with ReLU between them. Inputs that are zero, about half of them, are skipped."""

import numpy as np

from rltui.algorithms.deep.lanes import LANES, Lanes, Singles, aligned, load, padded, spread, store, total
from rltui.arrays import Ints, Records, unsigned
from rltui.jit import compiled, inline, subroutine

# All the weights are in one array. A layer has a line of `width` of them for each input, from `start` on.
# After the first layer the last input is always 1, and its line is the bias.
LAYER = np.dtype([("start", "i8"), ("inputs", "i8"), ("units", "i8"), ("width", "i8"), ("spot", "i8")])


@compiled
class Layers:
    """Room to work on several states. Each has `span` places in every array, a layer's from its `spot` on."""

    plan: Records
    span: int
    lit: Ints  # By row and layer, how many inputs are not zero.
    sources: Ints  # Which they are.
    levels: Singles  # What they are.
    sums: Singles  # The outputs, before ReLU.
    slopes: Singles  # The loss's derivative by each sum.

    def output_spot(self, row: int) -> int:
        spot: int = row * self.span + self.plan[len(self.plan) - 1]["spot"]
        return spot


def plan_layers(inputs: int, lit_inputs: int, units: tuple[int, ...]) -> tuple[Records, int, int]:
    """The plan, its span, and the number of weights."""
    plan, start, spot = np.zeros(len(units), LAYER), 0, 0
    for layer, count in enumerate(units):
        plan[layer] = start, inputs, count, padded(count), spot
        start, spot = start + inputs * padded(count), spot + padded(max(lit_inputs, count + 1))
        inputs = lit_inputs = count + 1
    return plan, spot, start


def make_layers(plan: Records, span: int, rows: int) -> Layers:
    lit, sources = np.zeros((rows, len(plan)), np.int64), np.zeros(rows * span, np.uint32)
    return Layers(plan, span, lit, sources, *(aligned(rows * span) for _ in range(3)))


@subroutine()
def forward(layers: Layers, depth: int, weights: Singles, first_row: int, end_row: int) -> None:
    """Work out one layer's sums, and from them the next layer's inputs."""
    layer, sources, levels, sums = layers.plan[depth], layers.sources, layers.levels, layers.sums
    start, width, units = layer["start"], layer["width"], layer["units"]
    column = 0
    while column < width:
        # Four sums at a time keep the processor busy while each waits for its last addition.
        wide = column + 4 * LANES <= width
        for row in range(first_row, end_row):
            spot = row * layers.span + layer["spot"]
            a = b = c = d = spread(0.0)
            for entry in range(spot, spot + layers.lit[row, depth]):
                level = spread(levels[unsigned(entry)])
                line = start + column + sources[unsigned(entry)] * width
                a += level * load(weights, line)
                if wide:
                    b += level * load(weights, line + LANES)
                    c += level * load(weights, line + 2 * LANES)
                    d += level * load(weights, line + 3 * LANES)
            store(sums, spot + column, a)
            if wide:
                store(sums, spot + column + LANES, b)
                store(sums, spot + column + 2 * LANES, c)
                store(sums, spot + column + 3 * LANES, d)
        column += 4 * LANES if wide else LANES
    if depth + 1 < len(layers.plan):
        for row in range(first_row, end_row):
            spot = row * layers.span + layer["spot"]
            entry = begin = row * layers.span + layers.plan[depth + 1]["spot"]
            for unit in range(units):
                output = sums[unsigned(spot + unit)]
                sources[unsigned(entry)], levels[unsigned(entry)] = unit, output
                entry += output > 0
            sources[entry], levels[entry] = units, 1.0
            layers.lit[row, depth + 1] = entry + 1 - begin


@subroutine()
def backward(layers: Layers, depth: int, weights: Singles, gradient: Singles, rows: int) -> None:
    """From one layer's slopes, add to its weights' gradient and work out the slopes of the layer below."""
    layer, slopes = layers.plan[depth], layers.slopes
    start, width, first = layer["start"], layer["width"], layer["spot"]
    below = layers.plan[max(depth - 1, 0)]["spot"]
    for row in range(rows):
        for column in range(below, first, LANES):
            store(slopes, row * layers.span + column, spread(0.0))
    column = 0
    while column < width:
        wide = column + 4 * LANES <= width
        for row in range(rows):
            spot, under = row * layers.span + first, row * layers.span + below
            a = b = c = d = load(slopes, spot + column)
            if wide:
                b, c = load(slopes, spot + column + LANES), load(slopes, spot + column + 2 * LANES)
                d = load(slopes, spot + column + 3 * LANES)
            for entry in range(spot, spot + layers.lit[row, depth]):
                source, level = layers.sources[unsigned(entry)], spread(layers.levels[unsigned(entry)])
                line = start + column + source * width
                blame = _share(weights, gradient, line, level, a)
                if wide:
                    blame += _share(weights, gradient, line + LANES, level, b)
                    blame += _share(weights, gradient, line + 2 * LANES, level, c)
                    blame += _share(weights, gradient, line + 3 * LANES, level, d)
                if depth > 0:
                    slopes[unsigned(under + source)] += total(blame)
            if depth > 0:
                slopes[under + layer["inputs"] - 1] = 0.0  # The bias has no unit behind it.
        column += 4 * LANES if wide else LANES


@inline
def _share(weights: Singles, gradient: Singles, spot: int, level: Lanes, slope: Lanes) -> Lanes:
    store(gradient, spot, load(gradient, spot) + level * slope)
    return slope * load(weights, spot)
