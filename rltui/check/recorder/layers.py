"""The linear layers of a script's networks: which of them are given the state, and which give the result."""

from __future__ import annotations

import math
import sys
import weakref
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from .steps import Steps

NO_SOURCE = -1
MAX_LEVELS = 101  # Of a real action. There is an odd number, so that one of them is 0.
MAX_OUTPUTS = 10  # A layer that is no wider is recorded as a head, however few the actions are.


class Layer:
    def __init__(self, number: int, weight: Any, bias: Any, is_first: bool, source: int) -> None:
        self.number = number
        self.weight = weakref.ref(weight)  # A script may make a new target network for each copy.
        self.bias = _nothing if bias is None else weakref.ref(bias)
        self.input: Callable[[], Any] = _nothing  # That of its latest call.
        self.width: int = weight.shape[0]
        self.size: int = weight.numel()
        self.is_first = is_first
        self.source = source  # The layer that seems to feed it, or NO_SOURCE.

    def parameters(self) -> list[Any]:
        return [tensor for tensor in (self.weight(), self.bias()) if tensor is not None]

    def grad_norm(self) -> float:
        norms = (tensor.grad.norm().item() for tensor in self.parameters() if tensor.grad is not None)
        return math.hypot(*norms)


def _nothing() -> None:
    return None


class LayerRecorder:
    def __init__(self, torch: Any, steps: Steps, calling_site: Callable[[], int]) -> None:
        self.latest: Layer | None = None  # To be called.
        self._torch = torch
        self._steps = steps
        self._calling_site = calling_site
        self._known: dict[int, Layer] = {}  # By the id of the weight.
        self._count = 0
        self._state_widths: set[int] = set()
        self._latest_by_width: dict[int, Layer] = {}

    def called(self, input: Any, weight: Any, bias: Any) -> Layer | None:
        """None for a weight that is no parameter, and is not made from one."""
        layer = self._known.get(id(weight))
        if layer is None or layer.weight() is not weight:
            weight = self._parameter_for(weight)
            if weight is None:
                return None
            layer = self._known.get(id(weight))
            if layer is None or layer.weight() is not weight:
                layer = self._add(input, weight, bias)
        layer.input = weakref.ref(input)
        self.latest = self._latest_by_width[layer.width] = layer
        return layer

    def living(self) -> list[Layer]:
        return [layer for layer in self._known.values() if layer.weight() is not None]

    def is_head(self, layer: Layer) -> bool:
        may_be_levels = not self._steps.action_count and layer.width % 2 and layer.width <= MAX_LEVELS
        return layer.width <= MAX_OUTPUTS or layer.width == self._steps.action_count or bool(may_be_levels)

    def among(self, parameters: list[Any]) -> list[Layer]:
        found = (self._known.get(id(parameter)) for parameter in parameters)
        return [layer for layer in found if layer is not None]

    def _add(self, input: Any, weight: Any, bias: Any) -> Layer:
        outputs, inputs = weight.shape
        follows_a_head = self.latest is None or self.is_head(self.latest)
        is_first = inputs not in self._latest_by_width or (inputs in self._state_widths and follows_a_head)
        if is_first:
            self._state_widths.add(inputs)
        source = NO_SOURCE if is_first else self._source(input)
        layer = self._known[id(weight)] = Layer(self._count, weight, bias, is_first, source)
        self._count += 1
        facts = self._name(weight), inputs, outputs, source, self._calling_site()
        self._steps.stream.events.append(("network", "layer", *facts))
        return layer

    def _source(self, input: Any) -> int:
        """Two branches of a network are given the same tensor."""
        shared = (layer.source for layer in self._known.values() if layer.input() is input)
        return next(shared, self._latest_by_width[input.shape[-1]].number)

    def _parameter_for(self, weight: Any) -> Any:
        """A noisy layer makes a new weight for each call, from a parameter of the same shape."""
        if weight.dim() != 2:
            return None
        if isinstance(weight, self._torch.nn.Parameter) or (weight.is_leaf and weight.requires_grad):
            return weight
        module = next(self._calling_modules(), None)
        parameters = () if module is None else module.parameters()
        return next((parameter for parameter in parameters if parameter.shape == weight.shape), None)

    def _name(self, weight: Any) -> str:
        """Its name in the outermost module that is being called."""
        name = "linear"
        for module in self._calling_modules():
            names = (path for path, parameter in module.named_parameters() if parameter is weight)
            name = next(names, "").rpartition(".")[0] or name
        return name

    def _calling_modules(self) -> Iterator[Any]:
        """From the innermost."""
        frame: FrameType | None = sys._getframe()
        while frame:
            is_method = frame.f_code.co_varnames[:1] == ("self",)
            module = frame.f_locals.get("self") if is_method else None
            if isinstance(module, self._torch.nn.Module):
                yield module
            frame = frame.f_back
