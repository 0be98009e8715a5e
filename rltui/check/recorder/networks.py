"""Recording what a script's PyTorch networks give, and what each loss does with it.

The networks are never called, and nothing is drawn at random, so the script runs as it would unwatched.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

from .layers import Layer, LayerRecorder
from .loss_graph import CALL, DENSITY, ENTROPY, LossGraph
from .steps import Steps
from .tracing import tracing_mode
from .transitions import MAX_WIDTH
from .values import IS_TENSOR, as_float32, tensor_bytes
from .weight_copies import WeightCopies

TRACED_LOSSES = 3
MAX_TRACED_CALLS = 20_000
# A script that replays its steps makes many alike updates. After the first few, only some are read in full.
FULL_LOSSES = 200
FULL_EVERY = 7
MAX_ACTING_ROWS = 15
GAUSSIAN = -1  # In place of a layer, for a call that gives a Gaussian's log-density.
_RESHAPES = ("ViewBackward", "UnsafeViewBackward", "SqueezeBackward")


class Networks:
    def __init__(
        self, torch: Any, steps: Steps, calling_site: Callable[[], int], note_training: Callable[[], None]
    ) -> None:
        self._note_training = note_training
        self._torch = torch
        self._thread = steps.thread
        self._stream = steps.stream
        self._transitions = steps.transitions
        self._calling_site = calling_site
        self._layers = LayerRecorder(torch, steps, calling_site)
        self._copies = WeightCopies(steps.stream, self._learning_layers)
        self._states = b""  # What the latest first layer was given.
        self._rows = 1
        self._called: dict[int, Layer] = {}  # The heads, since the latest loss that followed a call.
        self._has_new_calls = False
        self._latest_time = 0  # Of a loss.
        self._is_brief = False  # The next loss is only counted.
        self._is_skipped = False  # So is the batch that is going through a network.
        self._calls = 0
        self._losses = 0
        self._optimized: set[int] = set()  # The ids of the parameters that some optimizer was given.
        self._tracing: Any = None

    def watch(self) -> None:
        try:
            self._add_hooks()
        except AttributeError:
            self._stream.note_unseen("its networks, as that needs PyTorch 2.3 or later")

    def _add_hooks(self) -> None:
        torch = self._torch
        self._transitions.are_wanted = True
        functional = torch.nn.functional
        functional.linear = self._after(functional.linear, self._linear)
        # TorchScript would otherwise try to compile the recorder.
        torch.jit._builtins._register_builtin(functional.linear, "aten::linear")
        torch.autograd.backward = self._around_backward(torch.autograd.backward)
        module = torch.nn.Module
        module.load_state_dict = self._after(module.load_state_dict, self._weights_loaded)
        optimizer = torch.optim.Optimizer
        optimizer.add_param_group = self._after(optimizer.add_param_group, self._parameters_added)
        hooks = sys.modules["torch.optim.optimizer"]  # `torch.optim` deletes this name.
        hooks.register_optimizer_step_post_hook(self._after(lambda *_: None, self._optimizer_step))
        for gaussian in (torch.distributions.Normal, torch.distributions.MultivariateNormal):
            gaussian.__init__ = self._after(gaussian.__init__, self._gaussian_made)
            gaussian.log_prob = self._after(gaussian.log_prob, self._log_prob)
            gaussian.entropy = self._after(gaussian.entropy, self._entropy)

    def _after(self, function: Any, note: Callable[..., None]) -> Any:
        """`function`, followed by `note` with its result and its arguments."""
        is_compiling = self._torch.compiler.is_compiling

        @wraps(function)
        def call(*args: Any, **named: Any) -> Any:
            result = function(*args, **named)
            if not is_compiling() and self._stream.is_connected and not self._thread.is_in_env:
                try:
                    note(result, *args, **named)
                except Exception as error:  # The script must not crash for a fault of ours.
                    self._stream.note_failure(error)
            return result

        return call

    def _linear(self, output: Any, input: Any, weight: Any, bias: Any = None) -> None:
        if not IS_TENSOR[type(input)] or self._torch._C._is_tracing():
            return
        layer = self._layers.called(input, weight, bias)
        if layer is None:
            return
        if layer.is_first:
            self._copies.finish_before(self._transitions.count)
            self._switch_tracing()
            self._rows = input.numel() // input.shape[-1]
            self._is_skipped = self._is_brief and self._rows > MAX_ACTING_ROWS
            is_kept = input.shape[-1] <= MAX_WIDTH and not self._is_skipped
            self._states = tensor_bytes(input) if is_kept else b""
        if self._layers.is_head(layer):
            if not self._has_new_calls:
                self._called.clear()
                self._has_new_calls = True
            self._called[layer.number] = layer
            if self._is_skipped:
                return
            node = output.grad_fn
            # A change in place would take a view's node out of the graph.
            while type(node).__name__.startswith(_RESHAPES):
                node = node.next_functions[0][0]
            self._add_call(layer.number, self._transitions.count, self._states, output, layer.width, node)

    def _add_call(self, layer: int, time: int, states: bytes, output: Any, width: int, node: Any) -> None:
        if node is not None:
            node.metadata[CALL] = self._calls
        self._stream.events.append(("network", "call", layer, time, states, tensor_bytes(output), width))
        self._calls += 1

    def _switch_tracing(self) -> None:
        """PyTorch keeps a stack of modes for each thread, and the script may have put one above ours."""
        is_wanted = self._losses < TRACED_LOSSES and self._calls < MAX_TRACED_CALLS
        if is_wanted == (self._tracing is not None) or threading.current_thread() != threading.main_thread():
            return
        if is_wanted and not self._torch.overrides._get_current_function_mode():
            self._tracing = tracing_mode(self._torch, self._calling_site).__enter__()
        elif not is_wanted and self._torch.overrides._get_current_function_mode() is self._tracing:
            self._tracing.__exit__(None, None, None)
            self._tracing = None

    def _gaussian_made(self, _: None, gaussian: Any, *args: Any, **named: Any) -> None:
        if self._layers.latest is not None:
            gaussian._rltui_origin = self._transitions.count, self._states, self._rows

    def _log_prob(self, result: Any, gaussian: Any, value: Any) -> None:
        """A call whose output is the log-density, and then the mean, deviation and value of each number."""
        if not hasattr(gaussian, "_rltui_origin"):
            return
        time, states, count = gaussian._rltui_origin
        size = gaussian.mean.numel()
        if value.numel() != size or size % count:
            return
        columns = [
            part.detach().reshape(count, -1) for part in (result, gaussian.mean, gaussian.stddev, value)
        ]
        output = self._torch.cat([columns[0].sum(1, keepdim=True), *columns[1:]], 1)
        if result.grad_fn is not None:
            result.grad_fn.metadata[DENSITY] = True
        self._add_call(GAUSSIAN, time, states, output, output.shape[1], result.grad_fn)

    def _entropy(self, result: Any, gaussian: Any) -> None:
        if result.grad_fn is not None:
            result.grad_fn.metadata[ENTROPY] = True

    def _weights_loaded(self, *_: Any, **named: Any) -> None:
        if self._losses:
            self._stream.events.append(("network", "load", self._calling_site(), self._losses))

    def _parameters_added(self, _: None, optimizer: Any, param_group: Any) -> None:
        self._optimized.update(map(id, param_group["params"]))

    def _learning_layers(self) -> list[Layer]:
        weights: list[tuple[Layer, Any]] = [(layer, layer.weight()) for layer in self._layers.living()]
        return [
            layer for layer, weight in weights if id(weight) in self._optimized or weight.grad is not None
        ]

    def _optimizer_step(self, _: None, optimizer: Any, *others: Any) -> None:
        for group in optimizer.param_groups:
            layers = self._layers.among(group["params"])
            numbers = [layer.number for layer in layers]
            grad_norms = [layer.grad_norm() for layer in layers] if self._copies.is_copying else []
            facts = type(optimizer).__name__, float(group.get("lr") or 0), numbers, grad_norms
            self._stream.events.append(("network", "optimizer_step", *facts))

    def _around_backward(self, backward: Any) -> Any:
        @wraps(backward)
        def call(tensors: Any, *args: Any, **named: Any) -> Any:
            finish = None
            if self._stream.is_connected and IS_TENSOR[type(tensors)] and self._calls:
                try:
                    finish = self._before_backward(tensors)
                except Exception as error:
                    self._stream.note_failure(error)
            result = backward(tensors, *args, **named)
            if finish:
                finish()
            return result

        return call

    def _before_backward(self, loss: Any) -> Any:
        """Returns what is to be called once the gradients have been worked out."""
        graph = LossGraph(None if self._is_brief else loss.grad_fn, keeps_pairs=self._losses < TRACED_LOSSES)
        heads = {number: self._head_state(layer) for number, layer in self._called.items()}
        gradients: dict[int | None, Any] = {}  # At each call's output, and under None at the entropy.
        nodes = [*graph.nodes.items(), (None, graph.entropy)]
        hooks = [node.register_prehook(_keeper(gradients, key)) for key, node in nodes if node]

        def send(_: None) -> None:
            for hook in hooks:
                hook.remove()
            entropy = gradients.pop(None, None)
            facts = {
                "time": self._transitions.count,
                "site": self._calling_site(),
                "value": loss.item() if loss.numel() == 1 else loss.detach().mean().item(),
                "raw_uses": graph.uses,
                "errors": graph.errors,
                "gradients": {call: tensor_bytes(gradient) for call, gradient in gradients.items()},
                "entropy_gradient": 0.0 if entropy is None else entropy.mean().item(),
                "clip": graph.clip,
                "pairs": graph.pairs,
                "heads": heads,
            }
            self._stream.events.append(("network", "loss", facts))
            self._copies.after_backward(self._transitions.count)
            self._note_training()
            self._losses += 1
            self._plan_next_loss()
            self._has_new_calls = False

        return self._after(lambda: None, send)

    def _plan_next_loss(self) -> None:
        steps = self._transitions.count - self._latest_time
        self._latest_time = self._transitions.count
        replays = steps > 0 and self._rows > max(4 * steps, MAX_ACTING_ROWS)
        is_spared = self._losses > FULL_LOSSES and self._losses % FULL_EVERY > 0
        self._is_brief = replays and is_spared and not self._copies.is_next_due

    def _head_state(self, layer: Layer) -> tuple[float, float, bool]:
        """The sum of its weights, the size of the gradient that it holds, and whether it has an optimizer."""
        weight = layer.weight()
        if weight is None:
            return 0.0, 0.0, False
        total = float(as_float32(weight).sum(dtype="float64"))
        held = 0.0 if weight.grad is None or self._is_brief else weight.grad.norm().item()
        return total, held, id(weight) in self._optimized


def _keeper(gradients: dict[Any, Any], key: Any) -> Callable[[tuple[Any, ...]], None]:
    def keep(given: tuple[Any, ...]) -> None:
        if given[0] is not None:
            gradients[key] = given[0]

    return keep
