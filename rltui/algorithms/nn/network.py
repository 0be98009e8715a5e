"""A network's work on a set of states. A state met again is not computed again."""

import numpy as np
from numpy.typing import ArrayLike

from rltui.algorithms.nn.heads import Head, head_backward, head_forward
from rltui.algorithms.nn.inputs import Inputs
from rltui.algorithms.nn.mlp import Layers, backward_layer, forward_layer
from rltui.algorithms.nn.simd import Floats32
from rltui.algorithms.parts.values import Row
from rltui.arrays import Floats, Ints, Record, unsigned
from rltui.jit import compiled, inline, kernel, subroutine

ROWS = np.dtype([("taken", "i8"), ("done", "i8")])


@compiled
class Network:
    inputs: Inputs
    layers: Layers
    head: Head
    n_actions: Ints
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
        return Row(self.head.q, row, self.n_actions[self.states[row]])


def make_network(inputs: Inputs, layers: Layers, head: Head, n_actions: Ints) -> Network:
    hints = np.zeros(min(2**14, 1 << len(n_actions).bit_length()), np.int64)
    return Network(
        inputs, layers, head, n_actions, np.zeros(len(head.q), np.int64), hints, np.zeros(1, ROWS)[0]
    )


@subroutine()
def forward(network: Network, first_weights: Floats32, later_weights: Floats32) -> None:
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
                layers.indexes[entry] = age * inputs.size + inputs.active[digit, column]
                layers.activations[entry] = inputs.activations[digit, column]
                entry += 1
        layers.n_active[row, 0] = inputs.stack * count
    for depth in range(len(layers.plan)):
        forward_layer(layers, depth, later_weights if depth else first_weights, begin, end)
    for row in range(begin, end):
        head_forward(
            network.head, layers.sums, layers.output_offset(row), row, network.n_actions[network.states[row]]
        )


@subroutine()
def backward(network: Network, weights: Floats32, gradient: Floats32, rows: int) -> None:
    """Backpropagate the gradients at the outputs of the first `rows` rows."""
    layers = network.layers
    for row in range(rows):
        head_backward(
            network.head, layers.grads, layers.output_offset(row), network.n_actions[network.states[row]]
        )
    for depth in range(len(layers.plan) - 1, -1, -1):
        backward_layer(layers, depth, weights, gradient, rows)


def values_of(network: Network, weights: Floats32, states: ArrayLike) -> Floats:
    states = np.array(states, np.int64)
    if states.max() >= len(network.n_actions):
        raise IndexError(f"{states.max()} is not one of the learner's states")
    q = np.empty((len(states), network.head.q.shape[1]))
    _tabulate(network, weights, states, q)
    return q


@kernel
def _tabulate(network: Network, weights: Floats32, states: Ints, q: Floats) -> None:
    for first in range(0, len(states), len(network.states)):
        count = min(len(network.states), len(states) - first)
        network.rows["done"], network.rows["taken"] = 0, count
        for row in range(count):
            network.states[row] = states[first + row]
        forward(network, weights, weights)
        for row in range(count):
            for action in range(q.shape[1]):
                q[first + row, action] = network.head.q[row, action]


@inline
def probe(network: Network, weights: Floats32) -> float:
    """The size of the first row's values under new weights, which shows at once if they have diverged."""
    network.rows["done"], network.rows["taken"] = 0, 1
    forward(network, weights, weights)
    return abs(network.values_in(0).mean())
