"""A script's network, rebuilt from its copied weights, so that it can be asked about any state.

That works for a chain of linear layers with one activation function. It is believed only if it gives the
outputs that were recorded.
"""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
from scipy.special import expit, ndtr

from rltui.check.network_record import floats
from rltui.check.networks.experience import inputs_of
from rltui.check.networks.heads import Heads
from rltui.check.record import Array
from rltui.check.recorder.layers import NO_SOURCE

Activation = Callable[[Array], Array]
Weights = Mapping[int, bytes]  # By layer.

ACTIVATIONS: dict[str, Activation] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "leaky relu": lambda x: np.maximum(x, 0.01 * x),
    "elu": lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0))),
    "gelu": lambda x: x * ndtr(x),
    "silu": lambda x: x * expit(x),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "sigmoid": expit,
    "none": lambda x: x,
}
_COPIES_TRIED = 3


class RebuiltNetwork:
    def __init__(self, heads: Heads) -> None:
        self._experience = heads.experience
        self._networks = heads.experience.record.networks
        self.activation_of = cache(self._find_activation)

    def chain(self, head: int) -> list[int]:
        """The layers from the first to a head."""
        source = self._networks.layers[head].source
        return [head] if source == NO_SOURCE else [*self.chain(source), head]

    def outputs(self, head: int, weights: Weights, observations: Array) -> list[Array] | None:
        """Those of each layer of a head's chain, after its activation. None if it cannot be rebuilt."""
        encode = self._experience.encode
        activation = self.activation_of(head)
        if encode is None or activation is None or not weights.keys() >= set(self.chain(head)):
            return None
        inputs = encode(observations, self._networks.layers[self.chain(head)[0]].inputs)
        return self._forward(head, weights, inputs, activation)

    def _forward(self, head: int, weights: Weights, inputs: Array, activation: Activation) -> list[Array]:
        outputs = []
        for number in self.chain(head):
            layer = self._networks.layers[number]
            matrix, bias = np.split(floats(weights[number]), [layer.inputs * layer.outputs])
            sums = inputs @ matrix.reshape(layer.outputs, layer.inputs).T + (bias if len(bias) else 0)
            inputs = sums if number == head else activation(sums)
            outputs.append(inputs)
        return outputs

    def _find_activation(self, head: int) -> Activation | None:
        """One with which a call for a loss gives what was recorded."""
        networks = self._networks
        chain = self.chain(head)
        copies = [copy for copy in networks.copies if copy.before.keys() >= set(chain)]
        for copy in copies[:_COPIES_TRIED]:
            first_loss = networks.losses[networks.losses_at(copy.time)[0]]
            calls = [call for call in networks.calls[: first_loss.calls][::-1] if call.layer == head][:1]
            inputs = inputs_of(calls)
            if inputs.shape[1] != networks.layers[chain[0]].inputs:
                continue
            recorded = floats(calls[0].outputs)
            for activation in ACTIVATIONS.values():
                rebuilt = self._forward(head, copy.before, inputs, activation)[-1].ravel()
                if np.allclose(rebuilt, recorded, rtol=0, atol=1e-4 * abs(recorded).max()):
                    return activation
        return None
