"""Sending a network's weights from before and after some of its updates, so that it can be shown.

An update is all the backward passes and optimizer steps between two steps of the environment.
"""

from __future__ import annotations

from collections.abc import Callable

from .layers import Layer
from .stream import Stream
from .values import tensor_bytes

# The gap between two copies grows with the run and with the network, so that their memory stays small.
GAP_SHARE = 0.02
USUAL_WEIGHTS = 25_000
MAX_WEIGHTS = 1_000_000


class WeightCopies:
    def __init__(self, stream: Stream, learning_layers: Callable[[], list[Layer]]) -> None:
        self.is_copying = False  # The weights from before the update under way have been sent.
        self._stream = stream
        self._learning_layers = learning_layers
        self._time = -1
        self._updates = 0
        self._due = 1

    @property
    def is_next_due(self) -> bool:
        return self._updates + 1 >= self._due

    def after_backward(self, time: int) -> None:
        if time == self._time:
            return
        self.finish_before(time)
        self._time = time
        self._updates += 1
        if self._updates >= self._due:
            size = sum(layer.size for layer in self._learning_layers())
            self._due += 1 + int(self._updates * GAP_SHARE * max(1, size / USUAL_WEIGHTS))
            self.is_copying = True
            self._send("weights_before", time, self._updates)

    def finish_before(self, time: int) -> None:
        if self.is_copying and time != self._time:
            self.is_copying = False
            self._send("weights_after")

    def _send(self, kind: str, *facts: int) -> None:
        layers = self._learning_layers()
        if sum(layer.size for layer in layers) > MAX_WEIGHTS:
            layers = []
        weights = {layer.number: b"".join(map(tensor_bytes, layer.parameters())) for layer in layers}
        self._stream.events.append(("network", kind, *facts, weights))
