"""A network's work on a set of states. A state met again is not worked out again."""

import numpy as np
from numpy.typing import ArrayLike

from rltui.algorithms.deep.head import Head, pass_back, read_values
from rltui.algorithms.deep.inputs import Inputs
from rltui.algorithms.deep.lanes import Singles
from rltui.algorithms.deep.layers import Layers, backward, forward
from rltui.algorithms.row import Row
from rltui.arrays import Floats, Ints, Record, unsigned
from rltui.jit import compiled, kernel, subroutine

ROWS = np.dtype([("taken", "i8"), ("done", "i8")])


@compiled
class Network:
    inputs: Inputs
    layers: Layers
    head: Head
    choices: Ints
    states: Ints  # By row.
    hints: Ints  # By a state's last bits, the row that it may have.
    rows: Record

    def free_rows(self) -> None:
        self.rows["taken"], self.rows["done"] = 0, 0

    def row_for(self, state: int) -> int:
        hint = unsigned(state & (len(self.hints) - 1))
        row: int = self.hints[hint]
        taken = self.rows["taken"]
        # Written without a branch, which would be unpredictable.
        new = (row >= taken) | (self.states[unsigned(row)] != state)
        row = taken if new else row
        self.hints[hint], self.states[unsigned(row)], self.rows["taken"] = row, state, taken + new
        return row

    def values_in(self, row: int) -> Row:
        return Row(self.head.q, row, self.choices[self.states[row]])


def make_network(inputs: Inputs, layers: Layers, head: Head, choices: Ints) -> Network:
    hints = np.zeros(min(2**14, 1 << len(choices).bit_length()), np.int64)
    return Network(
        inputs, layers, head, choices, np.zeros(len(head.q), np.int64), hints, np.zeros(1, ROWS)[0]
    )


@subroutine()
def work_out(network: Network, first_weights: Singles, later_weights: Singles) -> None:
    """The values of the rows taken since the last call. The first layer may have weights of its own."""
    inputs, layers = network.inputs, network.layers
    begin, end = network.rows["done"], network.rows["taken"]
    network.rows["done"] = end
    base, count = inputs.active.shape
    for row in range(begin, end):
        state, entry = network.states[row], row * layers.span
        for age in range(inputs.stack):
            state, digit = divmod(state, base) if state >= base else (0, state)
            for column in range(count):
                layers.sources[entry] = age * inputs.size + inputs.active[digit, column]
                layers.levels[entry] = inputs.levels[digit, column]
                entry += 1
        layers.lit[row, 0] = inputs.stack * count
    for depth in range(len(layers.plan)):
        forward(layers, depth, later_weights if depth else first_weights, begin, end)
    for row in range(begin, end):
        read_values(
            network.head, layers.sums, layers.output_spot(row), row, network.choices[network.states[row]]
        )


@subroutine()
def add_gradient(network: Network, weights: Singles, gradient: Singles, rows: int) -> None:
    """Backpropagate the slopes at the outputs of the first `rows` rows."""
    layers = network.layers
    for row in range(rows):
        pass_back(network.head, layers.slopes, layers.output_spot(row), network.choices[network.states[row]])
    for depth in range(len(layers.plan) - 1, -1, -1):
        backward(layers, depth, weights, gradient, rows)


def values_of(network: Network, weights: Singles, states: ArrayLike) -> Floats:
    states = np.array(states, np.int64)
    if states.max() >= len(network.choices):
        raise IndexError(f"{states.max()} is not one of the learner's states")
    q = np.empty((len(states), network.head.q.shape[1]))
    _tabulate(network, weights, states, q)
    return q


@kernel
def _tabulate(network: Network, weights: Singles, states: Ints, q: Floats) -> None:
    for first in range(0, len(states), len(network.states)):
        count = min(len(network.states), len(states) - first)
        network.rows["done"], network.rows["taken"] = 0, count
        for row in range(count):
            network.states[row] = states[first + row]
        work_out(network, weights, weights)
        for row in range(count):
            for action in range(q.shape[1]):
                q[first + row, action] = network.head.q[row, action]
