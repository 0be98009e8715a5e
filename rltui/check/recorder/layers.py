"""The linear layers of a script's networks: which of them are given the state, and which give the result."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from .steps import Steps

MAX_OUTPUTS = 10  # A layer that is no wider is recorded as a head, however few the actions are.


class Layer:
    def __init__(self, number: int, weight: Any, is_first: bool) -> None:
        self.number = number
        self.weight = weakref.ref(weight)  # A script may make a new target network for each copy.
        self.width: int = weight.shape[0]
        self.is_first = is_first


class Layers:
    def __init__(self, torch: Any, steps: Steps, calling_site: Callable[[], int]) -> None:
        self._torch = torch
        self._steps = steps
        self._calling_site = calling_site
        self._known: dict[int, Layer] = {}  # By the id of the weight.
        self._count = 0
        self._state_widths: set[int] = set()
        self._output_widths: set[int] = set()

    def of(self, weight: Any, previous: Layer | None) -> Layer | None:
        """None for a weight that is worked out anew for each call."""
        layer = self._known.get(id(weight))
        if layer is not None and layer.weight() is weight:
            return layer
        return self._add(weight, previous) if weight.is_leaf and weight.dim() == 2 else None

    def is_head(self, layer: Layer) -> bool:
        return layer.width <= MAX_OUTPUTS or layer.width == self._steps.action_count

    def among(self, parameters: list[Any]) -> list[Layer]:
        found = (self._known.get(id(parameter)) for parameter in parameters)
        return [layer for layer in found if layer is not None]

    def _add(self, weight: Any, previous: Layer | None) -> Layer:
        outputs, inputs = weight.shape
        follows_a_head = previous is None or self.is_head(previous)
        is_first = inputs not in self._output_widths or (inputs in self._state_widths and follows_a_head)
        if is_first:
            self._state_widths.add(inputs)
        self._output_widths.add(outputs)
        layer = self._known[id(weight)] = Layer(self._count, weight, is_first)
        self._count += 1
        self._steps.stream.events.append(
            ("network", "layer", self._name(weight), inputs, outputs, self._calling_site())
        )
        return layer

    def _name(self, weight: Any) -> str:
        """Its name in the outermost module that is being called."""
        name = "linear"
        frame: FrameType | None = sys._getframe()
        while frame:
            is_method = frame.f_code.co_varnames[:1] == ("self",)
            module: Any = frame.f_locals.get("self") if is_method else None
            if isinstance(module, self._torch.nn.Module):
                names = (path for path, parameter in module.named_parameters() if parameter is weight)
                name = next(names, "").rpartition(".")[0] or name
            frame = frame.f_back
        return name
