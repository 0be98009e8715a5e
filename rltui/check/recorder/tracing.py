"""Noting on the first few losses where their operations stand in the script. This slows every operation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .loss_graph import PAIRS, SITE
from .values import IS_TENSOR

_SQUASHES = ("softmax", "log_softmax", "tanh", "sigmoid", "relu")
_ARITHMETIC = ("add", "sub", "rsub", "mul", "div", "truediv", "min", "max", "minimum", "maximum", "where")
_LOSSES = ("mse_loss", "smooth_l1_loss", "huber_loss", "l1_loss")


def tracing_mode(torch: Any, calling_site: Callable[[], int]) -> Any:
    origins: dict[int, tuple[int, int, tuple[tuple[int, ...], ...]]] = {}  # By the number of rows.

    def note(name: str, args: tuple[Any, ...], node: Any) -> None:
        if name in _SQUASHES and node:
            node.metadata[SITE] = calling_site()
        elif name in _ARITHMETIC or name in _LOSSES:
            shapes = tuple(tuple(arg.shape) for arg in args if IS_TENSOR[type(arg)] and arg.numel() > 1)
            if len(set(shapes)) < 2:
                return
            rows = min(torch.Size(shape).numel() for shape in shapes)
            if torch.broadcast_shapes(*shapes).numel() == rows * rows:
                origin = origins.setdefault(rows, (calling_site(), rows, shapes))
                if node:
                    node.metadata[PAIRS] = origin

    class Tracing(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, function: Any, types: Any, args: Any = (), named: Any = None) -> Any:
            result = function(*args, **(named or {}))
            if IS_TENSOR[type(result)] and not torch.compiler.is_compiling():
                note(getattr(function, "__name__", "").strip("_"), args, result.grad_fn)
            return result

    return Tracing()
