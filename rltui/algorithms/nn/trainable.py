"""A plain network with its weights and its optimizer."""

import numpy as np

from rltui.algorithms.nn.heads import make_head
from rltui.algorithms.nn.inputs import Inputs
from rltui.algorithms.nn.network import (
    Network,
    backward,
    forward_again,
    make_network,
    plan_network,
    values_of,
)
from rltui.algorithms.nn.optim import Optimizer, make_optimizer
from rltui.algorithms.nn.simd import Floats32
from rltui.algorithms.nn.tally import Tally, make_tally
from rltui.algorithms.nn.weights import aligned_state, initialise
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.values import Row
from rltui.arrays import Floats, Ints
from rltui.jit import compiled, replaced


@compiled
class Trainable:
    """To learn from a batch: `forward`, then `add_grad` for each sample, then `step`."""

    network: Network
    params: Floats32
    optimizer: Optimizer
    rows: Ints  # The network's row for each sample of the batch.
    tally: Tally

    def outputs_for(self, state: int) -> Row:
        """Good until the network is next used."""
        self.network.free_rows()
        row = self.network.row_for(state)
        forward_again(self.network, self.params, self.params)
        return self.network.values_in(row)

    def forward(self, states: Ints, count: int) -> None:
        network = self.network
        network.free_rows()
        for sample in range(count):
            self.rows[sample] = network.row_for(states[sample])
        forward_again(network, self.params, self.params)
        network.clear_grads(network.rows["taken"])

    def outputs(self, sample: int) -> Row:
        return self.network.values_in(self.rows[sample])

    def add_grad(self, sample: int, output: int, grad: float) -> None:
        """Add to the loss's derivative by one of a sample's outputs, before the head scales that."""
        layers = self.network.layers
        layers.grads[layers.output_offset(self.rows[sample]) + output] += grad

    def step(self, alpha: float) -> float:
        """One gradient step. Returns the gradient's norm before clipping."""
        network = self.network
        rows = self.network.rows["taken"]
        backward(network, self.params, self.optimizer.gradient, rows)
        self.tally.add(network.layers, self.optimizer.gradient, rows)
        grad_norm = self.optimizer.step(self.params, network.layers, rows, alpha)
        network.layers.load_narrow(self.params)
        return grad_norm

    def table(self, states: Ints) -> Floats:
        """The outputs for any number of states, in Python."""
        return values_of(self.network, self.params, states)

    def sharing(self, other: "Trainable") -> "Trainable":
        """This, working in the buffers of one that differs only in having more outputs, to spare the cache.

        Neither may then be used between the other's `forward` and `step`.
        """
        own = self.network.layers
        layers = replaced(other.network.layers, plan=own.plan, narrow=own.narrow)
        optimizer = replaced(self.optimizer, gradient=other.optimizer.gradient[: len(self.params)])
        return replaced(self, network=replaced(self.network, layers=layers), optimizer=optimizer)


def make_trainable(setup: Setup, name: str, inputs: Inputs, outputs: int, scale: float = 1.0) -> Trainable:
    """An output of 1 stands for `scale`. The `name` also picks the first weights."""
    settings = setup.settings
    fresh = name not in setup.state.items
    plan, span, size = plan_network(settings, inputs, outputs)
    rows = settings["batch"]
    params = aligned_state(setup.state, name, size)
    if fresh:
        initialise(params, plan, inputs.n_active, np.random.default_rng([settings["seed"], *name.encode()]))
    head = make_head(False, 0, (0.0, 1.0), scale, outputs, rows)
    network = make_network(inputs, plan, span, head)
    network.layers.load_narrow(params)
    optimizer = make_optimizer(setup, name, size, inputs)
    return Trainable(network, params, optimizer, np.zeros(rows, np.int64), make_tally(plan, span))
